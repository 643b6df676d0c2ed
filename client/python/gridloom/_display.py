"""Shows an array, and fetches no more of it than is shown."""

from __future__ import annotations

import base64
import html
import io
import itertools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._array import Array

_THUMBNAIL_PIXELS = 160
_MOST_SHARDS = 16


def text_of(x: Array) -> str:
    options = np.get_printoptions()
    edge = options["edgeitems"]
    if x.size <= options["threshold"]:
        return np.array2string(
            np.asarray(x), separator=", ", prefix="Array(", threshold=sys.maxsize
        )
    # One element between the ends makes NumPy print its dots there.
    corners = np.zeros([min(n, 2 * edge + 1) for n in x.shape], x.dtype)
    ends = [[slice(edge), slice(-edge, None)] if n > 2 * edge else [slice(None)] for n in x.shape]
    for corner in itertools.product(*ends):
        corners[corner] = np.asarray(x[corner])
    return np.array2string(corners, separator=", ", prefix="Array(", threshold=0)


def html_of(x: Array) -> str:
    shards = x.shards
    rows = "".join(
        f"<tr><td>{shard['worker']}</td><td>{_box(shard)}</td><td>{shard['bytes']:,}</td></tr>"
        for shard in shards[:_MOST_SHARDS]
    )
    if len(shards) > _MOST_SHARDS:
        rows += f"<tr><td colspan=3>and {len(shards) - _MOST_SHARDS} more</td></tr>"
    table = f"<table><tr><th>Worker</th><th>Shard</th><th>Bytes</th></tr>{rows}</table>"
    picture = _thumbnail(x) if x.size > 1 and x.dtype.kind != "V" else ""
    beside = f"<div style='display:flex;gap:2em;align-items:start'>{picture}{table}</div>"
    return f"<pre>{html.escape(repr(x))}</pre>{beside}"


def _box(shard: dict[str, Any]) -> str:
    return ", ".join(f"{low}:{high}" for low, high in zip(shard["low"], shard["high"], strict=True))


def _thumbnail(x: Array) -> str:
    """Samples of the last two axes, in the middle of the others."""
    from PIL import Image

    middle = [n // 2 for n in x.shape[:-2]]
    samples = [slice(None, None, -(-n // _THUMBNAIL_PIXELS)) for n in x.shape[-2:]]
    file = io.BytesIO()
    Image.fromarray(_grey(np.atleast_2d(np.asarray(x[(*middle, *samples)])))).save(file, "PNG")
    height = _THUMBNAIL_PIXELS if x.ndim > 1 else 24
    return (
        f"<img src='data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}' "
        f"style='width:{_THUMBNAIL_PIXELS}px;height:{height}px;image-rendering:pixelated'>"
    )


def _grey(values: NDArray[Any]) -> NDArray[np.uint8]:
    values = (abs(values) if values.dtype.kind == "c" else values).astype(float) / 2
    finite = values[np.isfinite(values)]
    ends = (finite.min(), finite.max()) if finite.size else (0, 1)
    return np.asarray(np.nan_to_num(np.interp(values, ends, (0, 255))), np.uint8)
