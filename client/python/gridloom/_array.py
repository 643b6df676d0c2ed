"""A handle to an array on the service."""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _values
from ._connection import Connection, as_dict, current
from ._errors import ArgumentTypeError, InvalidRequest
from .v1 import gridloom_pb2 as wire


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
        return f"gridloom.Array(shape={self.shape}, dtype={self.dtype})"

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
        view = wire.View()
        for subscript in index if isinstance(index, tuple) else (index,):
            _values.set_subscript(view.index.add(), subscript)
        return self._view(view)

    def __setitem__(self, index: Any, value: Any) -> None:
        target = self[index]
        step = wire.Step(call=wire.Call(function="fill"))
        likeness = set_arguments(self._connection, step.call.args, (target, value))
        self._connection.submit(step, ("fill", likeness))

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
        result = np.empty(self.shape, self.dtype)
        rest = result.reshape(-1).view(np.uint8).data

        def take(data: bytes) -> None:
            nonlocal rest
            rest[: len(data)] = data
            rest = rest[len(data) :]

        self._connection.ask(wire.Step(read=self._name), take)
        return result if dtype is None else result.astype(dtype, copy=False)

    def item(self) -> Any:
        """The one element, as a Python value."""
        if self.size != 1:
            raise ArgumentTypeError(f"an array of shape {self.shape} is not one value")
        return self.__array__().item()

    def __matmul__(self, other: Array) -> Array:
        from ._algorithms import matmul

        return matmul(self, other)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise ArgumentTypeError(f"{self!r} is not one integer")
        return operator.index(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())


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
            likeness.append(_values.set_number(target.number, number))
    roots = [array._root for array in arrays]
    if len(set(roots)) < len(roots):  # so some may overlap
        likeness.extend((roots.index(array._root), array._path) for array in arrays)
    return tuple(likeness)
