"""Reductions and products that are made of others."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _values
from ._algorithms import argmax, argmin, count_if, matmul, max, min, prod, reduce, scan, sum
from ._array import Array, checked
from ._calls import Axes
from ._creation import astype
from ._elementwise import abs, conj, isclose, isnan, sqrt, square, where
from ._errors import InvalidRequest, ShapeError
from ._manipulation import moveaxis, pad, reshape

__all__ = [
    "all",
    "allclose",
    "any",
    "count_nonzero",
    "cumprod",
    "cumulative_prod",
    "cumulative_sum",
    "mean",
    "nanargmax",
    "nanargmin",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "std",
    "tensordot",
    "var",
    "vecdot",
]


def all(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return min(astype(x, np.bool, copy=False), axis, initial=True, keepdims=keepdims)


def any(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return max(astype(x, np.bool, copy=False), axis, initial=False, keepdims=keepdims)


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    return bool(all(isclose(a, b, rtol, atol)))


def count_nonzero(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return count_if(x, None, axis, keepdims=keepdims)


def _count(x: Array, axis: Axes) -> int:
    return math.prod(x.shape[i] for i in _values.axes_of(x.ndim, axis))


def _floating(x: Array) -> Array:
    return x if checked(x).dtype.kind in "fc" else astype(x, np.float64)


def mean(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return sum(_floating(x), axis, keepdims=keepdims) / _count(x, axis)


def var(
    x: Array,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    correction: float = 0,
    ddof: float = 0,
) -> Array:
    """`ddof` is NumPy's name for `correction`."""
    squares = sum(square(abs(x - mean(x, axis, keepdims=True))), axis, keepdims=keepdims)
    freedom = _count(x, axis) - correction - ddof
    return squares / float(freedom if freedom > 0 else math.nan)


def std(
    x: Array,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    correction: float = 0,
    ddof: float = 0,
) -> Array:
    return sqrt(var(x, axis, keepdims=keepdims, correction=correction, ddof=ddof))


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    return _cumulative(x, "plus", axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    return _cumulative(x, "times", axis, dtype, 1 if include_initial else None)


def cumprod(x: Array, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return scan(x, "times", axis, dtype=dtype)


def _cumulative(
    x: Array, op: str, axis: int | None, dtype: DTypeLike | None, first: int | None
) -> Array:
    if axis is None and checked(x).ndim > 1:
        raise ShapeError(f"an array of shape {x.shape} needs an axis here")
    result = scan(x, op, axis, dtype=dtype)
    widths = [(int(i == (axis or 0) % result.ndim), 0) for i in range(result.ndim)]
    return result if first is None else pad(result, widths, constant_values=first)


def _without_nans(x: Array, value: float) -> Array:
    return where(isnan(x), value, x) if checked(x).dtype.kind in "fc" else x


def nansum(
    x: Array, /, axis: Axes = None, *, keepdims: bool = False, dtype: DTypeLike | None = None
) -> Array:
    return sum(_without_nans(x, 0), axis, dtype, keepdims=keepdims)


def nanprod(
    x: Array, /, axis: Axes = None, *, keepdims: bool = False, dtype: DTypeLike | None = None
) -> Array:
    return prod(_without_nans(x, 1), axis, dtype, keepdims=keepdims)


def nancumsum(x: Array, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return scan(_without_nans(x, 0), "plus", axis, dtype=dtype)


def nanmin(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return reduce(x, "fmin", axis, keepdims=keepdims)


def nanmax(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return reduce(x, "fmax", axis, keepdims=keepdims)


def nanargmin(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """It waits, to refuse what has only NaNs."""
    return _position(argmin, x, math.inf, axis, keepdims)


def nanargmax(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _position(argmax, x, -math.inf, axis, keepdims)


def _position(
    seek: Callable[..., Array], x: Array, last: float, axis: int | None, keepdims: bool
) -> Array:
    found = seek(_without_nans(x, last), axis, keepdims=keepdims)
    if any(all(isnan(x), axis)):
        raise InvalidRequest("there are only NaNs to choose from")
    return found


def _nan_average(terms: Array, x: Array, axis: Axes, keepdims: bool, less: float = 0) -> Array:
    total = sum(where(isnan(x), 0, terms), axis, keepdims=keepdims)
    count = count_nonzero(~isnan(x), axis, keepdims=keepdims) - less
    return astype(where(count > 0, total / count, math.nan), total.dtype)


def nanmean(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _nan_average(_floating(x), x, axis, keepdims)


def nanvar(x: Array, /, axis: Axes = None, *, keepdims: bool = False, ddof: float = 0) -> Array:
    return _nan_average(square(abs(x - nanmean(x, axis, keepdims=True))), x, axis, keepdims, ddof)


def nanstd(x: Array, /, axis: Axes = None, *, keepdims: bool = False, ddof: float = 0) -> Array:
    return sqrt(nanvar(x, axis, keepdims=keepdims, ddof=ddof))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    a, b = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ShapeError(f"the shapes {x1.shape} and {x2.shape} differ on axis {axis}")
    terms = conj(a) * b
    return sum(terms, -1, terms.dtype)


def tensordot(x1: Array, x2: Array, /, axes: int | Sequence[Any] = 2) -> Array:
    left, right = (
        (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(_values.extents, axes)
    )
    a, b = moveaxis(x1, left, range(-len(left), 0)), moveaxis(x2, right, range(len(right)))
    rows, inner, columns = (
        a.shape[: a.ndim - len(left)],
        b.shape[: len(right)],
        b.shape[len(right) :],
    )
    if a.shape[len(rows) :] != inner:
        raise ShapeError(f"the shapes {x1.shape} and {x2.shape} differ on the axes {axes}")
    m, k, n = map(math.prod, (rows, inner, columns))
    return reshape(matmul(reshape(a, (m, k)), reshape(b, (k, n))), rows + columns)
