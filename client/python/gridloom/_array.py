"""A handle to an array on the service."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

import gridloom as gl

from . import _values
from ._connection import Connection, as_dict, current
from ._errors import ArgumentTypeError, Error, InvalidRequest
from ._memory import check_room
from ._progress import Bar
from .v1 import gridloom_pb2 as wire

Operand: TypeAlias = "Array | complex | np.generic | NDArray[Any] | Sequence[Any]"
_Method: TypeAlias = Callable[["Array", Operand], "Array"]
_BASIC = (int, slice, type(None), type(...), np.integer)
_LEAST_CHECKED_BYTES = 1 << 30


def _operators(function: str) -> tuple[_Method, _Method, _Method]:
    """The plain, the reflected and the in-place one."""

    def plain(self: Array, other: Operand, /) -> Array:
        return evaluate(function, self, other) if _is_operand(other) else NotImplemented

    def reflected(self: Array, other: Operand, /) -> Array:
        return evaluate(function, other, self) if _is_operand(other) else NotImplemented

    def in_place(self: Array, other: Operand, /) -> Array:
        gl._calls.run(function, *_operands((self, other)), in_place=True)
        return self

    return plain, reflected, in_place


def _method(name: str) -> Callable[..., Array]:
    def method(self: Array, *args: Any, **options: Any) -> Array:
        # numpy.mean(x) and the like call this, with out=None and dtype=None.
        given = {key: value for key, value in options.items() if value is not None or key == "axis"}
        return checked(getattr(gl, name)(self, *args, **given))

    return method


class Array:
    """Its memory is freed with the last view of it. `numpy.asarray` fetches its elements."""

    __slots__ = (
        "__weakref__",
        "_connection",
        "_likeness",
        "_name",
        "_path",
        "_root",
        "dtype",
        "shape",
    )

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    __array_priority__ = 100  # so that NumPy's operators leave the work to these

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__ = _operators("less")[0]
    __le__ = _operators("less_equal")[0]
    __gt__ = _operators("greater")[0]
    __ge__ = _operators("greater_equal")[0]
    __eq__ = _operators("equal")[0]  # type: ignore[assignment]
    __ne__ = _operators("not_equal")[0]  # type: ignore[assignment]

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    argsort = _method("argsort")
    astype = _method("astype")
    clip = _method("clip")
    conj = _method("conj")
    cumsum = _method("cumsum")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    prod = _method("prod")
    ravel = _method("ravel")
    round = _method("round")
    squeeze = _method("squeeze")
    std = _method("std")
    sum = _method("sum")
    take = _method("take")
    var = _method("var")
    real = property(_method("real"))
    imag = property(_method("imag"))
    mT = property(_method("matrix_transpose"))

    def __neg__(self) -> Array:
        return evaluate("negative", self)

    def __pos__(self) -> Array:
        return evaluate("positive", self)

    def __abs__(self) -> Array:
        return evaluate("abs", self)

    def __invert__(self) -> Array:
        return evaluate("bitwise_invert", self)

    def __init__(self, connection: Connection, base: Array | None = None) -> None:
        self._connection = connection
        self._name = connection.new_name()
        # The array that this is a view of, and how it came from that.
        self._root: str = base._root if base is not None else self._name
        self._path: Hashable = ()

    def _describe(self, dtype: np.dtype[Any], shape: Sequence[int], mark: str = "") -> Array:
        self.dtype, self.shape = dtype, tuple(shape)
        self._likeness = (dtype, self.shape, mark)
        return self

    def _name_on(self, connection: Connection) -> str:
        if self._connection is not connection:
            raise InvalidRequest("this array belongs to another connection")
        return self._name

    def __del__(self) -> None:
        self._connection.free(self._name)

    def __reduce__(self) -> Any:
        raise ArgumentTypeError("an array lives on its service; use numpy.asarray or gridloom.save")

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __repr__(self) -> str:
        try:
            values = gl._display.text_of(self)
        except Error as error:
            values = f"<{error}>"
        shape = (
            f", shape={self.shape}" if "..." in values or self.size == 0 or values[0] == "<" else ""
        )
        return f"Array({values}{shape}, dtype={self.dtype})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec or not self.shape else repr(self)

    def _repr_html_(self) -> str:
        return gl._display.html_of(self)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        if api_version is not None and not "2021.12" <= api_version <= gl.__array_api_version__:
            raise InvalidRequest(f"the array API's version {api_version} is not supported")
        return gl

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        """Of a copy in the client's memory."""
        if copy is False:
            raise BufferError("an array on the service cannot be shared without a copy")
        return np.asarray(self).__dlpack__(
            stream=stream, max_version=max_version, dl_device=dl_device
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return np.empty(0).__dlpack_device__()

    @property
    def device(self) -> Connection:
        return self._connection

    def to_device(self, device: Connection, /, *, stream: None = None) -> Array:
        return gl.asarray(self, device=device)

    def reshape(self, *shape: Any) -> Array:
        return gl.reshape(self, shape[0] if len(shape) == 1 else shape)

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Array:
        parts = index if isinstance(index, tuple) else (index,)
        if not _is_basic(parts):
            return gl._indexing.chosen(self, parts)
        view = wire.View()
        _values.set_index(view.index, parts)
        return self._view(view)

    def __setitem__(self, index: Any, value: Any) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        if not _is_basic(parts):
            gl._indexing.assign_chosen(self, parts, value)
            return
        assign(self if index is ... else self[index], value)

    def transpose(self, *axes: int | Sequence[int]) -> Array:
        """A view with its axes in this order, or reversed."""
        order = axes[0] if len(axes) == 1 else axes or range(self.ndim - 1, -1, -1)
        return self._view(wire.View(axes=_values.extents(order)))

    @property
    def T(self) -> Array:
        return self.transpose()

    def copy(self) -> Array:
        result = Array(self._connection)._describe(self.dtype, self.shape)
        call = wire.Call(array=result._name, function="copy", args=[{"array": self._name}])
        self._connection.submit(wire.Step(call=call), ("copy", self._likeness))
        return result

    @property
    def shards(self) -> list[dict[str, Any]]:
        """The box that each worker holds of this array, or of the one that it is a view of."""
        return [
            as_dict(shard) for shard in self._connection.ask(wire.Step(locate=self._name)).shards
        ]

    def _view(self, view: wire.View) -> Array:
        how = view.SerializeToString()
        result = Array(self._connection, self)
        result._path = hash((self._path, how))
        view.array, view.of = result._name, self._name
        info = self._connection.submit(wire.Step(view=view), (how, self._likeness))
        return result._describe(self.dtype, info.shape, self._likeness[2])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidRequest("an array on the service cannot be fetched without a copy")
        if self.nbytes >= _LEAST_CHECKED_BYTES:
            check_room(self.nbytes)
        result = np.empty(self.shape, self.dtype)
        rest = result.reshape(-1).view(np.uint8).data

        def take(data: bytes) -> None:
            nonlocal rest
            rest[: len(data)] = data
            rest = rest[len(data) :]
            bar.show(bar.done + len(data), result.nbytes)

        with Bar("download", "B") as bar:
            self._connection.ask(wire.Step(read=self._name), take)
        return result if dtype is None else result.astype(dtype, copy=False)

    def item(self) -> Any:
        """The one element, as a Python value."""
        if self.size != 1:
            raise ArgumentTypeError(f"an array of shape {self.shape} is not one value")
        return self.__array__().item()

    def __matmul__(self, other: Operand, /) -> Array:
        return gl.matmul(self, gl._creation.beside(self, other))

    def __rmatmul__(self, other: Operand, /) -> Array:
        return gl.matmul(gl._creation.beside(self, other), self)

    def __imatmul__(self, other: Operand, /) -> Array:
        assign(self, self @ other)
        return self

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise ArgumentTypeError(f"{self.dtype} of shape {self.shape} is not one integer")
        return operator.index(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())


def evaluate(function: str, *operands: Operand) -> Array:
    """An element-wise function."""
    return gl._calls.call(function, *_operands(operands))


def assign(target: Array, value: Any) -> None:
    if _is_sequence(value) and not (target.dtype.kind == "V" and _values.is_record(value)):
        value = gl._creation.beside(target, np.asarray(value, target.dtype))
    gl._calls.run("fill", target, value)


def _is_basic(index: tuple[Any, ...]) -> bool:
    return all(isinstance(part, _BASIC) and not isinstance(part, bool) for part in index)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _is_operand(value: Any) -> bool:
    return isinstance(
        value, Array | int | float | complex | np.number | np.bool | np.ndarray | list | tuple
    )


def _operands(values: Sequence[Any]) -> list[Any]:
    """What is neither an array on the service nor a number is uploaded."""
    if any(value is None for value in values):
        raise ArgumentTypeError("an operand is an array or a number, not None")
    return [
        gl._creation.uploaded(connection_of(values), np.asarray(value))
        if _is_sequence(value)
        else value
        for value in values
    ]


class Padded:
    """An array with an edge rule, from `gridloom.padded`."""

    def __init__(self, array: Array, modes: tuple[str, ...], value: Any) -> None:
        self.array, self.modes, self.value = array, modes, value


def checked(x: object) -> Array:
    if not isinstance(x, Array):
        raise ArgumentTypeError(
            f"a gridloom array is needed, not {type(x).__name__}; make one with gridloom.asarray"
        )
    return x


class Footprint(NamedTuple):
    """From `gridloom.footprint`."""

    array: Array
    declared: wire.Footprint
    entries: Array | None


def connection_of(args: Sequence[Any]) -> Connection:
    for argument in args:
        if isinstance(argument, Array):
            return argument._connection
        if isinstance(argument, Connection):
            return argument
    return current()


def set_arguments(connection: Connection, targets: Any, values: Sequence[Any]) -> Hashable:
    """Returns all about the arguments that the service's verdict on them can depend on."""
    likeness: list[Hashable] = []
    arrays: list[Array] = []
    for value in values:
        target: wire.Argument = targets.add()
        if isinstance(value, Array):
            target.array = value._name_on(connection)
            arrays.append(value)
            likeness.append(value._likeness)
        elif isinstance(value, Padded):
            target.padded.array = value.array._name_on(connection)
            target.padded.mode.extend(value.modes)
            arrays.append(value.array)
            fill = _values.set_number(target.padded.value, value.value)
            likeness.append((value.array._likeness, value.modes, fill))
        elif isinstance(value, Footprint):
            target.footprint.CopyFrom(value.declared)
            target.footprint.array = value.array._name_on(connection)
            # Where a box lies does not change the verdict.
            box = tuple(
                (axis.follows, axis.HasField("follows"), axis.scale, axis.divisor)
                for axis in value.declared.box
            )
            likeness.append((value.array._likeness, box))
            if value.entries is not None:
                target.footprint.index = value.entries._name_on(connection)
                likeness.append(("index", value.entries._likeness))
        elif _values.is_record(value):
            target.record.SetInParent()
            fields = _values.flattened(value)
            likeness.append(
                ("record", *(_values.set_number(target.record.fields.add(), f) for f in fields))
            )
        else:
            number = value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value
            likeness.append((type(number).__name__, _values.set_number(target.number, number)))
            if isinstance(number, np.generic) and number.dtype != np.float16:
                target.number.dtype = number.dtype.name
    roots = [array._root for array in arrays]
    if len(set(roots)) < len(roots):  # so some may overlap
        likeness.extend((roots.index(array._root), array._path) for array in arrays)
    return tuple(likeness)
