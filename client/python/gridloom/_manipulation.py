"""Rearranges arrays. Where a view will do, the result is one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from . import _loops, _values
from ._algorithms import cumsum, searchsorted, take
from ._array import Array, checked
from ._calls import Axes, call
from ._creation import Shape, arange, asarray, beside, matrix_shape, zeros, zeros_like
from ._errors import InvalidRequest, ShapeError

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "concatenate",
    "diff",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "meshgrid",
    "moveaxis",
    "pad",
    "permute_dims",
    "ravel",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "transpose",
    "unstack",
]

broadcast_shapes = np.broadcast_shapes


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return checked(x).transpose(axes)


def transpose(x: Array, /, axes: Sequence[int] | None = None) -> Array:
    return checked(x).T if axes is None else permute_dims(x, axes)


def matrix_transpose(x: Array, /) -> Array:
    matrix_shape(x)
    return moveaxis(x, -1, -2)


def moveaxis(x: Array, source: Shape, destination: Shape, /) -> Array:
    moved, places = (_values.axes_of(checked(x).ndim, each) for each in (source, destination))
    if len(moved) != len(places):
        raise ShapeError(f"the axes {source} cannot move to {destination}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return x.transpose(order)


def expand_dims(x: Array, /, axis: Shape = 0) -> Array:
    ndim = checked(x).ndim + len(_values.extents(axis))
    return _index_on(x, _values.axes_of(ndim, axis), None, ndim)


def squeeze(x: Array, /, axis: Axes = None) -> Array:
    ones = [i for i, extent in enumerate(checked(x).shape) if extent == 1]
    axes = ones if axis is None else _values.axes_of(x.ndim, axis)
    if not set(axes) <= set(ones):
        raise ShapeError(f"axis {axis} of the shape {x.shape} has not just one element")
    return _index_on(x, axes, 0, x.ndim)


def flip(x: Array, /, axis: Axes = None) -> Array:
    return _index_on(x, _values.axes_of(checked(x).ndim, axis), slice(None, None, -1), x.ndim)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def _index_on(x: Array, axes: Sequence[int], subscript: Any, ndim: int) -> Array:
    return x[tuple(subscript if axis in axes else slice(None) for axis in range(ndim))]


def _part(x: Array, axis: int, start: int | None, stop: int | None) -> Array:
    return _index_on(x, [axis], slice(start, stop), x.ndim)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """In C order. One extent may be -1. It is a view if only axes of one element come or go."""
    wanted = _values.extents(shape)
    if wanted.count(-1) == 1 and math.prod(wanted) < 0 and checked(x).size % math.prod(wanted) == 0:
        wanted = tuple(x.size // -math.prod(wanted) if n == -1 else n for n in wanted)
    if not copy and [n for n in wanted if n != 1] == [n for n in checked(x).shape if n != 1]:
        if wanted == x.shape:
            return x[...]
        return _index_on(squeeze(x), [i for i, n in enumerate(wanted) if n == 1], None, len(wanted))
    if copy is False:
        raise InvalidRequest(f"the shape {x.shape} becomes {wanted} only in a copy")
    return call("reshape", checked(x), shape=wanted)


def ravel(x: Array, /) -> Array:
    return reshape(x, -1)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A copy, which takes no memory as long as only expressions use it."""
    return call("broadcast_to", checked(x), shape=_values.extents(shape))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    shape = broadcast_shapes(*(checked(x).shape for x in arrays))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in arrays)


def meshgrid(*arrays: Array, indexing: str = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise InvalidRequest(f"indexing is xy or ij, not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = (
        expand_dims(ravel(x).copy(), [other for other in axes if other != axis])
        for x, axis in zip(arrays, axes, strict=True)
    )
    return broadcast_arrays(*lines)


def concat(arrays: Sequence[Array], /, axis: int | None = 0) -> Array:
    parts = [ravel(asarray(x)) if axis is None else asarray(x) for x in arrays]
    if not parts:
        raise InvalidRequest("there are no arrays to join")
    (axis,) = _values.axes_of(parts[0].ndim, axis or 0)
    if len({(x.ndim, *x.shape[:axis], *x.shape[axis + 1 :]) for x in parts}) > 1:
        raise ShapeError(f"the shapes {[x.shape for x in parts][:9]} do not join on axis {axis}")
    ends = [0, *itertools.accumulate(x.shape[axis] for x in parts)]
    shape = (*parts[0].shape[:axis], ends[-1], *parts[0].shape[axis + 1 :])
    result = zeros(shape, np.result_type(*{x.dtype for x in parts}), device=parts[0].device)
    for x, (start, stop) in zip(parts, itertools.pairwise(ends), strict=True):
        _part(result, axis, start, stop)[...] = x
    return result


concatenate = concat


def stack(arrays: Sequence[Array], /, axis: int = 0) -> Array:
    return concat([expand_dims(asarray(x), axis) for x in arrays], axis)


def roll(x: Array, /, shift: Shape, axis: Axes = None) -> Array:
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), x.shape)
    result = checked(x)
    for count, given in np.broadcast(shift, axis):
        (along,) = _values.axes_of(x.ndim, given)
        cut = int(count) % max(x.shape[along], 1)
        source, result = result, zeros_like(x)
        _part(result, along, cut, None)[...] = _part(source, along, None, x.shape[along] - cut)
        _part(result, along, None, cut)[...] = _part(source, along, x.shape[along] - cut, None)
    return x.copy() if result is x else result


def tile(x: Array, repetitions: Shape, /) -> Array:
    counts = _values.extents(repetitions)
    result = expand_dims(x, range(len(counts) - checked(x).ndim))
    for axis, count in enumerate(counts, result.ndim - len(counts)):
        result = result if count == 1 else _repeated(result, axis, count, 0)
    return result.copy() if set(counts) <= {1} else result


def _repeated(x: Array, axis: int, count: int, place: int) -> Array:
    if 0 < count <= 16 and place == 0:
        return concat([x] * count, axis)
    shape = (*x.shape[:axis], count * x.shape[axis], *x.shape[axis + 1 :])
    if 0 < count <= 16:
        result = zeros(shape, x.dtype, device=x.device)
        for first in range(count):
            _index_on(result, [axis], slice(first, None, count), x.ndim)[...] = x
        return result
    wide = expand_dims(x, axis + place)
    wide = broadcast_to(wide, (*wide.shape[: axis + place], count, *x.shape[axis + place :]))
    return reshape(wide, shape)


@overload
def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array: ...
@overload
def repeat(
    x: float,
    repeats: Callable[..., Any],
    /,
    *state: Array,
    until: Callable[..., Array] | None = None,
) -> Any: ...
def repeat(
    x: Any, repeats: Any, /, *state: Array, axis: int | None = None, until: Any = None
) -> Any:
    """`repeat(x, repeats)` repeats elements, as the array API says. `repeat(n, body)` is a loop.

    The loop records `body(*state)` once, and the server runs it `n` times. `body` updates arrays in
    place and returns None, or returns the new state. `until(*state)` gives a 0-d bool array, which
    is tested before each step. It returns the final state: one array, a tuple of several, or None.
    """
    if callable(repeats):
        return _loops.repeat(x, repeats, *state, until=until)
    if state or until:
        raise InvalidRequest("this is no loop, so it takes only `axis=`")
    x = ravel(x) if axis is None else checked(x)
    (axis,) = _values.axes_of(x.ndim, axis or 0)
    if isinstance(repeats, int | np.integer):
        return _repeated(x, axis, int(repeats), 1)
    counts = broadcast_to(beside(x, repeats), x.shape[axis]).astype(np.int64)
    if (counts < 0).any():
        raise InvalidRequest("an element cannot be repeated fewer than 0 times")
    places = arange(int(counts.sum()), device=x.device)
    return take(x, searchsorted(cumsum(counts), places, side="right"), axis)


def pad(x: Array, /, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """`mode` is constant, edge, reflect, symmetric or wrap, as in NumPy."""
    widths = np.broadcast_to(pad_width, (checked(x).ndim, 2)).tolist()
    if (
        mode not in ("constant", "edge", "reflect", "symmetric", "wrap")
        or np.min(widths, initial=0) < 0
    ):
        raise InvalidRequest(f"pad cannot add {pad_width} elements in the mode {mode!r}")
    result = zeros(
        [n + sum(width) for n, width in zip(x.shape, widths, strict=True)], x.dtype, device=x.device
    )
    result[tuple(slice(low, low + n) for n, (low, _) in zip(x.shape, widths, strict=True))] = x
    for axis, (low, high) in enumerate(
        widths if mode != "constant" or repr(constant_values) != "0" else []
    ):
        lines = moveaxis(result, axis, 0)
        before, after = np.broadcast_to(constant_values, (x.ndim, 2))[axis].tolist()
        _extend(lines, low, x.shape[axis], mode, before)
        _extend(lines[::-1], high, x.shape[axis], mode, after)
    return result


def _extend(lines: Array, edge: int, extent: int, mode: str, value: complex) -> None:
    """Fills what lies before `edge`, from the `extent` lines after it."""
    if edge > 0 and extent == 0 and mode != "constant":
        raise ShapeError(f"an empty axis cannot be padded in the mode {mode!r}")
    if mode in ("constant", "edge") or extent <= 1:
        lines[:edge] = lines[edge] if edge > 0 and mode != "constant" else value
        return
    skip = int(mode == "reflect")
    while edge > 0:
        count = min(edge, extent - skip)
        start = edge + (extent - count if mode == "wrap" else skip)
        lines[edge - count : edge] = lines[start : start + count][:: 1 if mode == "wrap" else -1]
        edge -= count


def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    (axis,) = _values.axes_of(checked(x).ndim, axis)
    if n < 0:
        raise InvalidRequest(f"there is no difference of order {n}")
    parts = [beside(x, part) for part in (prepend, x, append) if part is not None]
    one = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if len(parts) > 1 and n > 0:
        x = concat([part if part.ndim else broadcast_to(part, one) for part in parts], axis)
    for _ in range(n):
        later, earlier = _part(x, axis, 1, None), _part(x, axis, None, -1)
        x = later != earlier if x.dtype == np.bool else later - earlier
    return x
