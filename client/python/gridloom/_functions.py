"""Makes, reduces, loads and saves arrays."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _values
from ._array import Array, checked, connection_of
from ._calls import call
from ._connection import Connection, current
from ._errors import InvalidRequest
from .v1 import gridloom_pb2 as wire

_CHUNK_BYTES = 1 << 20

Shape = int | Sequence[int]


def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, copy: bool | None = None, **placement: Any
) -> Array:
    """Uploads anything that NumPy takes for an array. `split` and `weights` place it."""
    if isinstance(obj, Array):
        if not (copy or placement) and (dtype is None or np.dtype(dtype) == obj.dtype):
            return obj
        converts = dtype is not None and np.dtype(dtype) != obj.dtype
        return call(
            "copy", obj, dtype=dtype if converts else None, placement=_placement(**placement)
        )
    return uploaded(current(), np.asarray(obj, dtype), **placement)


def beside(array: Array, obj: Any) -> Array:
    """`obj` as an array on the connection that `array` has."""
    return obj if isinstance(obj, Array) else uploaded(connection_of([array]), np.asarray(obj))


def uploaded(connection: Connection, source: NDArray[Any], **placement: Any) -> Array:
    native = source.dtype.newbyteorder("=")
    result = Array(connection)._describe(native, source.shape)
    upload = wire.Upload(
        array=result._name,
        dtype=_values.type_name(native),
        shape=source.shape,
        placement=_placement(**placement),
    )
    with connection.lock:
        connection.ask(wire.Step(upload=upload))
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        size = _CHUNK_BYTES // native.itemsize
        chunk: Any
        for chunk in np.nditer(source, flags, op_dtypes=[native], order="C", buffersize=size):
            connection.post(np.ascontiguousarray(chunk).view(np.uint8).data)
    return result


def zeros(shape: Shape, dtype: DTypeLike | None = None, **placement: Any) -> Array:
    """The default type is float64. A structured one makes records, as for `Reduce` of a struct."""
    return _zeros(current(), shape, dtype, wire.Zeros(placement=_placement(**placement)))


def _zeros(
    connection: Connection, shape: Shape, dtype: DTypeLike | None, step: wire.Zeros
) -> Array:
    native = np.dtype(dtype).newbyteorder("=")
    result = Array(connection)._describe(native, _values.extents(shape))
    step.array, step.dtype = result._name, _values.type_name(native)
    step.shape.extend(result.shape)
    connection.submit(
        wire.Step(zeros=step), ("zeros", result._likeness, step.placement.SerializeToString())
    )
    return result


def zeros_like(x: Array, /, dtype: DTypeLike | None = None) -> Array:
    """It is split as `x` is."""
    dtype = checked(x).dtype if dtype is None else dtype
    return _zeros(x._connection, x.shape, dtype, wire.Zeros(like=x._name))


def full(
    shape: Shape, fill_value: complex, dtype: DTypeLike | None = None, **placement: Any
) -> Array:
    result = zeros(shape, np.asarray(fill_value).dtype if dtype is None else dtype, **placement)
    result[...] = fill_value
    return result


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return checked(x).transpose(axes)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    **placement: Any,
) -> Array:
    start, stop = (0, start) if stop is None else (start, stop)
    if step == 0:
        raise InvalidRequest("arange needs a step other than 0")
    dtype = np.result_type(start, stop, step) if dtype is None else dtype
    count = max(
        -int((start - stop) // step)
        if np.result_type(start, stop, step).kind == "i"
        else math.ceil((stop - start) / step),
        0,
    )
    return call(
        "iota",
        start,
        step,
        shape=_values.extents(count),
        dtype=dtype,
        placement=_placement(**placement),
    )


def astype(x: Array, dtype: DTypeLike, /) -> Array:
    return call("copy", checked(x), dtype=dtype)


def reshape(x: Array, /, shape: Shape) -> Array:
    """A copy with the elements in C order. One extent may be -1."""
    return call("reshape", checked(x), shape=_values.extents(shape))


def transpose(x: Array, /, axes: Sequence[int] | None = None) -> Array:
    return checked(x).T if axes is None else permute_dims(x, axes)


def redistribute(
    x: Array, /, split: Shape | None = None, weights: Sequence[float] | None = None
) -> Array:
    """A copy that is split along these axes, and in proportion to these weights, one per worker."""
    return call(
        "copy",
        checked(x),
        placement=_placement(
            range(x.ndim) if split is None and weights is None else split, weights
        ),
    )


def _placement(
    split: Shape | None = None, weights: Sequence[float] | None = None
) -> wire.Placement:
    axes = None if split is None else _values.extents(split)
    return wire.Placement(split=axes, weights=weights, replicated=axes == ())


def load(path: str | os.PathLike[str], **placement: Any) -> Array:
    """Reads an .npy file that every rank can see."""
    step = wire.Step(load=_file(path))
    return loaded(step, step.load, **placement)


def loaded(step: wire.Step, source: wire.File | wire.Published, **placement: Any) -> Array:
    """The array that a step brings in. `source` is the step's own part."""
    connection = current()
    result = Array(connection)
    source.array = result._name
    source.placement.CopyFrom(_placement(**placement))
    info = connection.ask(step).array
    return result._describe(_values.named_type(info.dtype), info.shape)


def save(path: str | os.PathLike[str], x: Array) -> None:
    """Writes an .npy file. An earlier one is replaced whole, or not at all."""
    checked(x)._connection.ask(wire.Step(save=_file(path, x._name)))


def _file(path: str | os.PathLike[str], array: str = "") -> wire.File:
    return wire.File(array=array, path=os.path.join(os.getcwd(), os.path.expanduser(path)))
