"""What each point may read of an array that a `Whole` parameter gets."""

from __future__ import annotations

import operator
from typing import NamedTuple

from . import _values
from ._array import Array, Footprint, checked
from ._errors import ArgumentTypeError
from .v1 import gridloom_pb2 as wire


class follow(NamedTuple):
    """From start + low to start + high, both included. start is i[axis] // divisor * scale."""

    axis: int
    low: int = 0
    high: int = 0
    scale: int = 1
    divisor: int = 1


def footprint(array: Array, *box: follow | slice | int, index: Array | None = None) -> Footprint:
    """Declares what each point reads, so that a worker holds and receives only that.

    `box` has a `follow`, a slice or a position for each of the array's axes; the rest are whole.
    `index` lists positions along the first axis instead: one for each point, or a row of them.
    """
    shape = checked(array).shape
    if len(box) > len(shape):
        raise ArgumentTypeError(f"a footprint of {len(box)} axes does not fit the shape {shape}")
    if index is None:
        box += (slice(None),) * (len(shape) - len(box))
    axes = [_axis(part, extent) for part, extent in zip(box, shape, strict=False)]
    return Footprint(array, wire.Footprint(box=axes), index if index is None else checked(index))


def _axis(part: follow | slice | int, extent: int) -> wire.FootprintAxis:
    if isinstance(part, follow):
        axis, low, high, scale, divisor = _values.extents(part)
        return wire.FootprintAxis(follows=axis, low=low, high=high, scale=scale, divisor=divisor)
    if not isinstance(part, slice):
        at = operator.index(part)
        part = slice(at, at + 1 or None)
    start, stop, step = part.indices(extent)
    if step != 1:
        raise ArgumentTypeError("a footprint's slice has no step")
    return wire.FootprintAxis(low=start, high=None if stop == extent else stop - 1)
