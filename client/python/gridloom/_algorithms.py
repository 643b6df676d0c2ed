"""The algorithms. docs/algorithms.md says what each means."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _values
from ._array import Array, checked
from ._calls import Axes, Function, call
from ._creation import beside
from ._errors import InvalidRequest

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "bincount",
    "combine",
    "count_if",
    "cumsum",
    "histogram",
    "matmul",
    "max",
    "max_element",
    "min",
    "min_element",
    "prod",
    "reduce",
    "scan",
    "searchsorted",
    "sort",
    "sparse_matvec",
    "sum",
    "take",
    "transform",
]

Operator = Function | str


def transform(function: Function, *args: Any) -> Array:
    """What the function returns for each element of its arguments, which broadcast."""
    return call("transform", *args, op=function)


def combine(arrays: Sequence[Array], op: Operator = "plus") -> Array:
    """Reduces arrays of one type element by element, from the first to the last."""
    return call("combine", *arrays, op=op)


def reduce(
    x: Array,
    /,
    op: Operator = "plus",
    axis: Axes = None,
    *,
    initial: Any = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Array:
    """`op` is plus, times, min, max, fmin, fmax, or a struct such as `Reduce` takes."""
    return call("reduce", checked(x), initial, op=op, axis=axis, keepdims=keepdims, dtype=dtype)


def sum(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    initial: Any = None,
    keepdims: bool = False,
) -> Array:
    """With the same bits on any number of ranks."""
    return call("sum", checked(x), initial, axis=axis, keepdims=keepdims, dtype=dtype)


def prod(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    initial: Any = None,
    keepdims: bool = False,
) -> Array:
    return call("prod", checked(x), initial, axis=axis, keepdims=keepdims, dtype=dtype)


def min(x: Array, /, axis: Axes = None, *, initial: Any = None, keepdims: bool = False) -> Array:
    return call("min", checked(x), initial, axis=axis, keepdims=keepdims)


def max(x: Array, /, axis: Axes = None, *, initial: Any = None, keepdims: bool = False) -> Array:
    return call("max", checked(x), initial, axis=axis, keepdims=keepdims)


def count_if(
    x: Array, /, predicate: Function | None = None, axis: Axes = None, *, keepdims: bool = False
) -> Array:
    """Without a predicate, it counts what is not 0."""
    return call("count_if", checked(x), op=predicate, axis=axis, keepdims=keepdims)


def argmin(
    x: Array, /, axis: int | None = None, *, keepdims: bool = False, less: Function | None = None
) -> Array:
    """The first position of the least element."""
    return call("argmin", checked(x), op=less, axis=axis, keepdims=keepdims)


def argmax(
    x: Array, /, axis: int | None = None, *, keepdims: bool = False, less: Function | None = None
) -> Array:
    return call("argmax", checked(x), op=less, axis=axis, keepdims=keepdims)


def min_element(x: Array, /, less: Function | None = None) -> tuple[Array, Array]:
    """The least element, and its first position in the flattened array."""
    at = argmin(x, less=less)
    return min(x) if less is None else take(x, at), at


def max_element(x: Array, /, less: Function | None = None) -> tuple[Array, Array]:
    at = argmax(x, less=less)
    return max(x) if less is None else take(x, at), at


def scan(
    x: Array,
    /,
    op: Operator = "plus",
    axis: int | None = None,
    *,
    exclusive: bool = False,
    initial: Any = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """Each element's reduction of those up to it or, if `exclusive`, of those before it."""
    return call("scan", checked(x), initial, op=op, axis=axis, exclusive=exclusive, dtype=dtype)


def cumsum(x: Array, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    return scan(x, axis=axis, dtype=dtype)


def histogram(
    x: Array,
    /,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    *,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """The counts and the edges, as NumPy gives them. `bins` is their number, or their edges."""
    if np.ndim(bins) > 0:
        edges = beside(x, bins)
    elif operator.index(bins) < 1:
        raise InvalidRequest(f"a histogram needs at least 1 bin, not {bins}")
    else:
        ends = range or ((min(x), max(x)) if checked(x).size else (0, 1))
        dtype = np.float32 if checked(x).dtype == np.float32 else np.float64
        shape = _values.extents(operator.index(bins) + 1)
        edges = call("histogram_edges", *ends, near=x, shape=shape, dtype=dtype)
    return call("histogram", checked(x), edges, weights), edges


def bincount(
    x: Array, /, weights: Array | None = None, minlength: int = 0, *, length: int | None = None
) -> Array:
    """Without `length`, it waits for the greatest element to learn the result's."""
    if length is None:
        length = builtins.max(int(max(x)) + 1 if checked(x).size else 0, minlength)
    return call("bincount", checked(x), weights, shape=_values.extents(length))


def take(x: Array, indices: Any, /, axis: int | None = None) -> Array:
    return call("take", checked(x), beside(x, indices), axis=axis)


def searchsorted(
    x1: Array, x2: Any, /, side: str = "left", *, sorter: Array | None = None
) -> Array:
    if side not in ("left", "right"):
        raise InvalidRequest(f"side is left or right, not {side!r}")
    ordered = checked(x1) if sorter is None else take(x1, sorter)
    return call("lower_bound" if side == "left" else "upper_bound", ordered, beside(x1, x2))


def sort(
    x: Array,
    /,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    key: Array | None = None,
    less: Function | None = None,
) -> Array:
    """By the elements or by those of `key`, and always stable."""
    return call("sort", key, checked(x), op=less, axis=axis, descending=descending)


def argsort(
    x: Array,
    /,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    less: Function | None = None,
) -> Array:
    return call("argsort", checked(x), op=less, axis=axis, descending=descending)


def matmul(a: Array, b: Array, /) -> Array:
    return call("matmul", checked(a), checked(b))


def sparse_matvec(values: Array, columns: Array, lengths: Array, x: Array, /) -> Array:
    """Row i has `values[i, k]` in column `columns[i, k]`, for k below `lengths[i]`."""
    return call("sparse_matvec", *map(checked, (values, columns, lengths, x)))
