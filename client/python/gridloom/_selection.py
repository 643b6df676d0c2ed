"""Finds elements by their values. Those whose result's size depends on the data wait for it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import _values
from ._algorithms import argsort, count_if, cumsum, sort, take
from ._array import Array, checked
from ._calls import call
from ._creation import arange, asarray, astype, beside, ones
from ._elementwise import clip
from ._errors import ShapeError
from ._manipulation import diff, expand_dims, ravel, reshape

__all__ = [
    "UniqueAll",
    "UniqueCounts",
    "UniqueInverse",
    "flatnonzero",
    "isin",
    "nonzero",
    "take_along_axis",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


def flatnonzero(x: Array, /) -> Array:
    flags = astype(x, np.bool, copy=False)
    return call("nonzero", flags, shape=[int(count_if(flags))])


def nonzero(x: Array, /) -> tuple[Array, ...]:
    if checked(x).ndim == 0:
        raise ShapeError("a 0-d array has no positions")
    rest = flatnonzero(x)
    later: list[Array] = []
    for extent in reversed(x.shape[1:]):
        later.insert(0, rest % extent)
        rest = rest // extent
    return rest, *later


def take_along_axis(x: Array, indices: Array, /, axis: int = -1) -> Array:
    (axis,) = _values.axes_of(checked(x).ndim, axis)
    if checked(indices).ndim != x.ndim:
        raise ShapeError(f"indices of shape {indices.shape} need the axes of {x.shape}")
    lines = (
        indices if i == axis else expand_dims(arange(n, device=x.device), range(1, x.ndim - i))
        for i, n in enumerate(x.shape)
    )
    return x[tuple(lines)]


def isin(x1: Any, x2: Any, /, *, invert: bool = False) -> Array:
    values = beside(x2, x1) if isinstance(x2, Array) else asarray(x1)
    known = sort(beside(values, x2), None)
    found = _found_among(known, values)
    return ~found if invert else found


def _found_among(known: Array, values: Array) -> Array:
    """Many integers are looked up in a table of the range, if that is short. Finding it waits."""
    are_whole = all(np.can_cast(x.dtype, np.int64) for x in (known, values))
    if are_whole and known.size > 0 and values.size >= 1 << 16 and not values.device.counters:
        low, high = int(known[0]) - 1, int(known[-1]) + 1
        if high - low < values.size >> 2 and max(-low, high) < 1 << 62:
            table = call("contains", known, arange(low, high + 1, device=values.device))
            places = clip(astype(values, np.int64), low, high) - low
            return take(table, astype(places, np.min_scalar_type(high - low)))
    return call("contains", known, values)


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def _runs(ordered: Array) -> tuple[Array, Array]:
    """Where runs of equal elements start, as flags and as positions."""
    flags = ones(ordered.size, np.bool, device=ordered.device)
    flags[1:] = ordered[1:] != ordered[:-1]
    return flags, flatnonzero(flags)


def unique_values(x: Array, /) -> Array:
    """In rising order. Each NaN is a value of its own."""
    return unique_counts(x).values


unique = unique_values


def unique_counts(x: Array, /) -> UniqueCounts:
    ordered = sort(x, None)
    _, starts = _runs(ordered)
    return UniqueCounts(take(ordered, starts), diff(starts, append=beside(x, x.size)))


def unique_inverse(x: Array, /) -> UniqueInverse:
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique_all(x: Array, /) -> UniqueAll:
    flat = ravel(x)
    order = argsort(flat)
    ordered = take(flat, order)
    flags, starts = _runs(ordered)
    inverse = reshape(sort(cumsum(flags) - 1, key=order), x.shape)
    counts = diff(starts, append=beside(x, x.size))
    return UniqueAll(take(ordered, starts), take(order, starts), inverse, counts)
