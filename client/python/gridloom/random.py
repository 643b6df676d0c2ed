"""Seeded random numbers, as NumPy's generators spell them. They do not depend on the ranks."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _values
from ._algorithms import sort, take
from ._array import Array
from ._calls import call
from ._creation import Shape, arange, placed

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
        return self.random(_size(size, low, high)) * (high - low) + low

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Shape | None = None) -> Array:
        return self.standard_normal(_size(size, loc, scale)) * scale + loc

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

    def permutation(self, x: int | Array) -> Array:
        if isinstance(x, Array):
            return take(x, self.permutation(len(x)), 0)
        return sort(arange(x), key=self.integers(2**64, size=x, dtype=np.uint64))


def _size(size: Shape | None, *parameters: Any) -> Shape:
    return np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size


def default_rng(seed: Any = None) -> Generator:
    return Generator(seed)
