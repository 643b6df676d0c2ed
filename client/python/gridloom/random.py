"""Seeded random numbers, as NumPy's generators spell them. They do not depend on the ranks."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _values
from ._algorithms import sort, take
from ._array import Array
from ._calls import call
from ._creation import Shape, arange, asarray, placed
from ._elementwise import add, subtract
from ._errors import InvalidRequest

__all__ = ["Generator", "default_rng"]


class Generator:
    """In the body of a loop, each step draws other numbers."""

    def __init__(self, seed: Any = None) -> None:
        self._keys = np.random.default_rng(seed).bit_generator

    def _draw(
        self, function: str, size: Shape, dtype: DTypeLike, *bounds: int, **placement: Any
    ) -> Array:
        key, shape = int(self._keys.random_raw()), _values.extents(size)
        return call(function, key, *bounds, shape=shape, dtype=dtype, placement=placed(**placement))

    def random(self, size: Shape = (), dtype: DTypeLike = np.float64, **placement: Any) -> Array:
        return self._draw("uniform", size, dtype, **placement)

    def standard_normal(
        self, size: Shape = (), dtype: DTypeLike = np.float64, **placement: Any
    ) -> Array:
        return self._draw("normal", size, dtype, **placement)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Shape | None = None) -> Array:
        width = np.subtract(high, low) if _are_local(low, high) else subtract(high, low)
        return add(self.random(_size(size, low, high)) * width, low)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Shape | None = None) -> Array:
        if _are_local(scale) and np.any(np.less(scale, 0)):
            raise InvalidRequest(f"a scale cannot be negative, as {scale} is")
        return add(self.standard_normal(_size(size, loc, scale)) * scale, loc)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Shape = (),
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        low, high = (0, low) if high is None else (low, high)
        return self._draw("integers", size, dtype, low, high - (not endpoint))

    def permutation(self, x: Any) -> Array:
        if np.ndim(x) > 0:
            return take(asarray(x), self.permutation(len(x)), 0)
        return sort(arange(x), key=self.integers(2**64, size=x, dtype=np.uint64))


def _are_local(*values: Any) -> bool:
    return not any(isinstance(value, Array) for value in values)


def _size(size: Shape | None, *parameters: Any) -> Shape:
    return np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size


def default_rng(seed: Any = None) -> Generator:
    return Generator(seed)
