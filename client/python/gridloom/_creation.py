"""Makes arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _values
from ._array import Array, checked, connection_of, evaluate
from ._calls import call
from ._connection import Connection, current
from ._errors import InvalidRequest, ShapeError
from ._progress import Bar
from .v1 import gridloom_pb2 as wire

__all__ = [
    "arange",
    "asarray",
    "astype",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "ones",
    "ones_like",
    "redistribute",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]

_CHUNK_BYTES = 1 << 20

Shape = int | Sequence[int]


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: Connection | None = None,
    copy: bool | None = None,
    **placement: Any,
) -> Array:
    """Uploads anything that NumPy takes for an array. `split` and `weights` place it."""
    is_there = isinstance(obj, Array) and device in (None, obj._connection)
    converts = is_there and dtype is not None and np.dtype(dtype) != obj.dtype
    if copy is False and (converts or placement or not is_there):
        raise InvalidRequest("this needs a copy, which copy=False forbids")
    if not is_there:
        return uploaded(connection_of([device]), np.asarray(obj, dtype), **placement)
    if not (copy or placement or converts):
        return checked(obj)
    return call("copy", obj, dtype=dtype if converts else None, placement=placed(**placement))


def from_dlpack(x: Any, /, *, device: Connection | None = None, copy: bool | None = None) -> Array:
    return asarray(x if isinstance(x, Array) else np.from_dlpack(x), device=device, copy=copy)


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
        placement=placed(**placement),
    )
    with connection.lock:
        connection.ask(wire.Step(upload=upload))
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        size = _CHUNK_BYTES // native.itemsize
        chunk: Any
        with Bar("upload", "B") as bar:
            for chunk in np.nditer(source, flags, op_dtypes=[native], order="C", buffersize=size):
                connection.post(np.ascontiguousarray(chunk).view(np.uint8).data)
                bar.show(bar.done + chunk.nbytes, source.nbytes)
    return result


def zeros(
    shape: Shape,
    dtype: DTypeLike | None = None,
    *,
    device: Connection | None = None,
    **placement: Any,
) -> Array:
    """The default type is float64. A structured one makes records, as for `Reduce` of a struct."""
    return _zeros(connection_of([device]), shape, dtype, wire.Zeros(placement=placed(**placement)))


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


def zeros_like(
    x: Array, /, dtype: DTypeLike | None = None, *, device: Connection | None = None
) -> Array:
    """It is split as `x` is."""
    dtype = checked(x).dtype if dtype is None else dtype
    connection = connection_of([device, x])
    return _zeros(
        connection, x.shape, dtype, wire.Zeros(like=x._name if connection is x._connection else "")
    )


empty, empty_like = zeros, zeros_like


def full(
    shape: Shape,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    *,
    device: Connection | None = None,
    **placement: Any,
) -> Array:
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, Array) else np.asarray(fill_value)).dtype
    return _filled(zeros(shape, dtype, device=device, **placement), fill_value)


def full_like(
    x: Array,
    /,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    *,
    device: Connection | None = None,
) -> Array:
    return _filled(zeros_like(x, dtype, device=device), fill_value)


def ones(
    shape: Shape,
    dtype: DTypeLike | None = None,
    *,
    device: Connection | None = None,
    **placement: Any,
) -> Array:
    return full(shape, 1, np.dtype(dtype), device=device, **placement)


def ones_like(
    x: Array, /, dtype: DTypeLike | None = None, *, device: Connection | None = None
) -> Array:
    return full_like(x, 1, dtype, device=device)


def _filled(x: Array, value: Any) -> Array:
    x[...] = value
    return x


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Connection | None = None,
    **placement: Any,
) -> Array:
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = (
        x.item() if isinstance(x, np.generic | Array) else x for x in (start, stop, step)
    )
    if step == 0:
        raise InvalidRequest("arange needs a step other than 0")
    dtype = np.result_type(start, stop, step) if dtype is None else dtype
    count = max(
        -int((start - stop) // step)
        if all(isinstance(each, int) for each in (start, stop, step))
        else math.ceil((stop - start) / step),
        0,
    )
    return call(
        "iota",
        start,
        step,
        near=device,
        shape=_values.extents(count),
        dtype=dtype,
        placement=placed(**placement),
    )


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    *,
    dtype: DTypeLike | None = None,
    device: Connection | None = None,
    endpoint: bool = True,
) -> Array:
    if num < 0:
        raise InvalidRequest(f"linspace cannot make {num} numbers")
    steps, places = max(num - endpoint, 1), arange(num, dtype=np.float64, device=device)
    result = places * ((stop - start) / steps) + start
    if endpoint and num > 1:
        result = evaluate("where", places == steps, stop, result)
    if dtype is not None and np.dtype(dtype).kind in "iu":
        result = evaluate("floor", result)
    return asarray(result, dtype)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Connection | None = None,
) -> Array:
    rows, columns = _diagonals(n_rows, n_rows if n_cols is None else n_cols, k, device)
    return astype(rows == columns, np.dtype(dtype))


def tril(x: Array, /, k: int = 0) -> Array:
    rows, columns = _diagonals(*matrix_shape(x), k, x.device)
    return evaluate("where", columns <= rows, x, False)


def triu(x: Array, /, k: int = 0) -> Array:
    rows, columns = _diagonals(*matrix_shape(x), k, x.device)
    return evaluate("where", columns >= rows, x, False)


def _diagonals(rows: int, columns: int, k: int, device: Connection | None) -> tuple[Array, Array]:
    k = max(-rows, min(k, columns))
    return arange(k, k + rows, device=device)[:, None], arange(columns, device=device)


def matrix_shape(x: Array) -> tuple[int, int]:
    if checked(x).ndim < 2:
        raise ShapeError(f"a matrix needs two axes, unlike the shape {x.shape}")
    return x.shape[-2], x.shape[-1]


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: Connection | None = None
) -> Array:
    if device not in (None, checked(x).device) or (not copy and np.dtype(dtype) == x.dtype):
        return asarray(x, dtype, device=device)
    return call("copy", x, dtype=dtype)


def redistribute(
    x: Array, /, split: Shape | None = None, weights: Sequence[float] | None = None
) -> Array:
    """A copy that is split along these axes, and in proportion to these weights, one per worker."""
    return call(
        "copy",
        checked(x),
        placement=placed(range(x.ndim) if split is None and weights is None else split, weights),
    )


def placed(split: Shape | None = None, weights: Sequence[float] | None = None) -> wire.Placement:
    axes = None if split is None else _values.extents(split)
    return wire.Placement(split=axes, weights=weights, replicated=axes == ())


def loaded(step: wire.Step, source: wire.File | wire.Published, **placement: Any) -> Array:
    """The array that a step brings in. `source` is the step's own part."""
    connection = current()
    result = Array(connection)
    source.array = result._name
    source.placement.CopyFrom(placed(**placement))
    info = connection.ask(step).array
    return result._describe(_values.named_type(info.dtype), info.shape)
