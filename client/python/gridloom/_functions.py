"""Makes, reduces, loads and saves arrays."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _values
from ._array import Array
from ._connection import current
from ._errors import ArgumentTypeError
from .v1 import gridloom_pb2 as wire

_CHUNK_BYTES = 1 << 20

Shape = int | Sequence[int]


def asarray(obj: Any, /, dtype: DTypeLike | None = None, *, copy: bool | None = None) -> Array:
    """Uploads anything that NumPy takes for an array. A gridloom array stays where it is."""
    if isinstance(obj, Array):
        if dtype is not None and np.dtype(dtype) != obj.dtype:
            raise ArgumentTypeError(f"converting {obj.dtype} to {np.dtype(dtype)} takes a kernel")
        return obj.copy() if copy else obj
    source = np.asarray(obj, dtype)
    native = source.dtype.newbyteorder("=")
    connection = current()
    result = Array(connection)._describe(native, source.shape)
    upload = wire.Upload(array=result._name, dtype=_values.type_name(native), shape=source.shape)
    with connection.lock:
        connection.ask(wire.Step(upload=upload))
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        size = _CHUNK_BYTES // native.itemsize
        chunk: Any
        for chunk in np.nditer(source, flags, op_dtypes=[native], order="C", buffersize=size):
            connection.post(np.ascontiguousarray(chunk).view(np.uint8).data)
    return result


def zeros(shape: Shape, dtype: DTypeLike | None = None) -> Array:
    """The default type is float64. A structured one makes records, as for `Reduce` of a struct."""
    connection = current()
    native = np.dtype(dtype).newbyteorder("=")
    result = Array(connection)._describe(native, _values.extents(shape))
    step = wire.Zeros(array=result._name, dtype=_values.type_name(native), shape=result.shape)
    connection.submit(wire.Step(zeros=step), ("zeros", result._likeness))
    return result


def zeros_like(x: Array, /, dtype: DTypeLike | None = None) -> Array:
    return zeros(x.shape, x.dtype if dtype is None else dtype)


def full(shape: Shape, fill_value: complex, dtype: DTypeLike | None = None) -> Array:
    result = zeros(shape, np.asarray(fill_value).dtype if dtype is None else dtype)
    result[...] = fill_value
    return result


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return checked(x).transpose(axes)


def sum(x: Array, /) -> Array:
    """The sum of all elements, as a 0-d array, with the same bits on any number of ranks."""
    return checked(x)._call("sum")


def min(x: Array, /) -> Array:
    return checked(x)._call("min")


def max(x: Array, /) -> Array:
    return checked(x)._call("max")


def load(path: str | os.PathLike[str]) -> Array:
    """Reads an .npy file that every rank can see."""
    connection = current()
    result = Array(connection)
    info = connection.ask(wire.Step(load=_file(result, path))).array
    return result._describe(_values.named_type(info.dtype), info.shape)


def save(path: str | os.PathLike[str], x: Array) -> None:
    """Writes an .npy file. An earlier one is replaced whole, or not at all."""
    checked(x)._connection.ask(wire.Step(save=_file(x, path)))


def checked(x: object) -> Array:
    if not isinstance(x, Array):
        raise ArgumentTypeError(
            f"a gridloom array is needed, not {type(x).__name__}; make one with gridloom.asarray"
        )
    return x


def _file(array: Array, path: str | os.PathLike[str]) -> wire.File:
    return wire.File(array=array._name, path=os.path.join(os.getcwd(), os.path.expanduser(path)))
