"""Subscripts with masks and index arrays, by NumPy's rules."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._algorithms import count_if
from ._array import Array, assign, evaluate
from ._calls import call, run
from ._creation import beside, full
from ._errors import IndexingError
from ._manipulation import expand_dims, moveaxis
from ._selection import nonzero


def chosen(x: Array, index: tuple[Any, ...]) -> Array:
    parts = _as_arrays(x, index)
    if _is_mask(parts[0]) and len(parts) == 1 and parts[0].shape == x.shape != ():
        return call("extract", parts[0], x, shape=[int(count_if(parts[0]))])
    view, axis, lists = _arranged(x, parts)
    return call("take", view, *lists, axis=axis)


def assign_chosen(x: Array, index: tuple[Any, ...], value: Any) -> None:
    mask, *others = parts = _as_arrays(x, index)
    is_one = np.ndim(value) == 0 and x.dtype.kind != "V"
    if _is_mask(mask) and not others and mask.shape == x.shape[: mask.ndim] and is_one:
        # Which needs no count, and so no wait.
        one = full((), value, x.dtype, device=x.device)
        assign(x, evaluate("where", expand_dims(mask, range(mask.ndim, x.ndim)), one, x))
        return
    view, axis, lists = _arranged(x, parts)
    if not np.isscalar(value) and not isinstance(value, Array):
        value = beside(x, np.asarray(value, x.dtype))
    run("put", view, value, *lists, axis=axis)


def _is_mask(part: Any) -> bool:
    return isinstance(part, Array) and part.dtype == np.bool


def _as_arrays(x: Array, index: tuple[Any, ...]) -> list[Any]:
    def converted(part: Any) -> Any:
        if part is None or part is ... or isinstance(part, slice | Array):
            return part
        values = np.asarray(part, int if isinstance(part, list) and not part else None)
        if values.dtype.kind not in "biu":
            raise IndexingError(f"an index is made of integers or bools, not {values.dtype}")
        return beside(x, values) if values.ndim else full((), values[()], device=x.device)

    return [converted(part) for part in index]


def _arranged(x: Array, parts: list[Any]) -> tuple[Array, int, list[Array]]:
    """A view whose listed axes follow each other, the first of them, and their lists."""
    taken = sum(
        part.ndim if _is_mask(part) else part is not None and part is not ... for part in parts
    )
    basic: list[Any] = []
    lists: dict[int, Array] = {}  # by the view's axis
    masked: dict[int, int] = {}
    for part in parts:
        if part is ...:
            basic += [slice(None)] * (x.ndim - taken)
        elif not isinstance(part, Array):
            basic.append(part)
        elif not _is_mask(part):
            if part.dtype.kind not in "iu":
                raise IndexingError(f"an index is made of integers or bools, not {part.dtype}")
            lists[len(basic)] = part
            basic.append(slice(None))
        else:
            mask = part if part.ndim else part[None]
            for extent, positions in zip(mask.shape, nonzero(mask), strict=True):
                lists[len(basic)], masked[len(basic)] = positions, extent
                basic.append(slice(None) if part.ndim else None)
    view = x[tuple(basic)]
    if sum(part is ... for part in parts) > 1:
        raise IndexingError("an index can have only one ellipsis")
    if any(extent not in (view.shape[axis], 0) for axis, extent in masked.items()):
        raise IndexingError(f"a mask does not fit an array of shape {x.shape}")
    places = [i for i, part in enumerate(parts) if isinstance(part, Array)]
    if places[-1] - places[0] < len(places):
        return view, min(lists), list(lists.values())
    return moveaxis(view, list(lists), range(len(lists))), 0, list(lists.values())
