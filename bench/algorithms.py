"""The algorithms beside NumPy, each on one thread of a CPU."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["GRIDLOOM_THREADS"] = "1"

import numpy as np

import gridloom as gl

SIZE = 1 << 24


def cases() -> Iterator[tuple[str, list[Any], Callable[..., Any]]]:
    rng = np.random.default_rng(0)
    single, double = rng.random(SIZE, np.float32), rng.random(SIZE)
    small, places = rng.integers(0, 256, SIZE, np.int32), rng.integers(0, SIZE, SIZE)
    yield "arange", [], lambda xp: xp.arange(SIZE)
    for x in (single, double):
        for shape, axis in [((4096, -1), 0), ((4096, -1), 1), ((-1, 4), 0), ((-1, 4), 1)]:
            name = f"{x.dtype} {x.reshape(shape).shape}, axis {axis}"
            yield f"sum, {name}", [x.reshape(shape)], lambda xp, x, axis=axis: xp.sum(x, axis)
    square = single.reshape(4096, -1)
    yield "max, axis 0", [square], lambda xp, x: xp.max(x, 0)
    yield "max, axis 1", [square], lambda xp, x: xp.max(x, 1)
    yield "argmax", [single], lambda xp, x: xp.argmax(x)
    yield "argmax, axis 0", [square], lambda xp, x: xp.argmax(x, 0)
    yield "count", [small], lambda xp, x: gl.count_if(x) if xp is gl else np.count_nonzero(x)
    yield "scan, int32", [small], lambda xp, x: xp.cumsum(x)
    yield "scan, float64", [double], lambda xp, x: xp.cumsum(x)
    yield "scan, axis 0", [square], lambda xp, x: xp.cumsum(x, 0)
    yield "histogram", [double], lambda xp, x: xp.histogram(x, 100, (0, 1))[0]
    yield "bincount", [small], lambda xp, x: xp.bincount(x)
    yield "bincount, weighted", [small, double], lambda xp, x, w: xp.bincount(x, w)
    yield "take", [single, places], lambda xp, x, at: xp.take(x, at)
    yield "transpose", [square], lambda xp, x: x.T.copy()
    yield "sort, float32", [single], lambda xp, x: xp.sort(x)
    yield "sort, float64", [double], lambda xp, x: xp.sort(x)
    yield "sort, rows", [square], lambda xp, x: xp.sort(x)
    yield "argsort", [single[: SIZE // 4]], lambda xp, x: xp.argsort(x, stable=True)
    yield "matmul", [double[: 1 << 22].reshape(2048, -1)], lambda xp, x: xp.matmul(x, x)


def best_ms(call: Callable[..., Any], *args: Any) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        result = call(*args)
        gl.sync()
        times.append(1e3 * (time.perf_counter() - start))
        del result
    return min(times)


def main() -> None:
    with gl.local(device="cpu"):
        print(f"{'algorithm':42}{'ms':>9}{'NumPy':>9}{'ratio':>8}")
        for name, values, call in cases():
            arrays = [gl.asarray(x) for x in values]
            exact = (x.astype(float) if x.dtype == np.float32 else x for x in values)
            np.testing.assert_allclose(call(gl, *arrays), call(np, *exact), rtol=1e-5)
            ours, theirs = best_ms(call, gl, *arrays), best_ms(call, np, *values)
            print(f"{name:42}{ours:9.2f}{theirs:9.2f}{theirs / ours:7.2f}x", flush=True)


if __name__ == "__main__":
    main()
