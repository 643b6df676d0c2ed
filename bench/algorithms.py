"""The algorithms and the array functions beside NumPy, each on one thread of a CPU.

Arguments are patterns, which choose among the cases."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["GRIDLOOM_THREADS"] = "1"

import numpy as np
from common import seconds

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


def array_functions() -> Iterator[tuple[str, list[Any], Callable[..., Any]]]:
    rng = np.random.default_rng(0)
    single, double = rng.random((2, SIZE), np.float32) + 0.5, rng.random((2, SIZE)) + 0.5
    whole = rng.integers(1, 1000, (2, SIZE), np.int32)
    square = single[0].reshape(4096, -1)
    formulas = [
        *[
            (f"xp.{name}(a)", x)
            for name in ["exp", "log", "sin", "tanh", "atan", "sqrt"]
            for x in (single, double)
        ],
        *[
            (text, single)
            for text in [
                "a + b",
                "a / b",
                "a ** b",
                "a % b",
                "a < b",
                "xp.floor(a)",
                "xp.isnan(a)",
                "xp.maximum(a, b)",
                "xp.where(a < 1, a, b)",
                "xp.clip(a, 0.7, 1.2)",
            ]
        ],
        *[
            (text, whole)
            for text in [
                "a * b",
                "a // b",
                "a // 7",
                "a & b",
                "xp.astype(a, xp.float64)",
                "xp.unique(a)",
                "xp.isin(a, b[:100])",
                "xp.searchsorted(xp.sort(b[:1000]), a)",
            ]
        ],
        *[
            (text, double)
            for text in [
                "xp.mean(a)",
                "xp.std(a)",
                "xp.nanmean(a)",
                "xp.nanmax(a)",
                "xp.all(a > 0)",
                "a[a < 1]",
                "xp.nonzero(a < 1)[0]",
                "xp.vecdot(a, b)",
            ]
        ],
        *[
            (text, [square, square])
            for text in [
                "xp.concat([a, b], axis=1)",
                "xp.roll(a, 1, 1)",
                'xp.pad(a, 2, "wrap")',
                "xp.repeat(a, 2, axis=0)",
                "xp.tile(a, (1, 2))",
                "xp.triu(a)",
                "xp.diff(a)",
                "xp.ones_like(a)",
            ]
        ],
        ("xp.linspace(0, 1, a.size)", double),
        ("2 * a + 3 * b - a * b", double),
        ("xp.sqrt(a * a + b * b) / (1 + a)", single),
        ("xp.sum((a - b) ** 2)", double),
        ("xp.exp(-a * a) * xp.sin(3 * b) + a", double),
        (
            "a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] - 4 * a[1:-1, 1:-1]",
            [square, square],
        ),
    ]
    for text, operands in formulas:
        yield f"{text:.32}, {operands[0].dtype}", list(operands), eval(f"lambda xp, a, b: {text}")


def best_ms(call: Callable[..., Any], *args: Any) -> float:
    return 1e3 * min(seconds(lambda: call(*args), gl.sync) for _ in range(5))


def main() -> None:
    with gl.local(device="cpu"):
        print(f"{'algorithm':42}{'ms':>9}{'NumPy':>9}{'ratio':>8}")
        for name, values, call in [*cases(), *array_functions()]:
            if not re.search("|".join(sys.argv[1:]), name):
                continue
            arrays = [gl.asarray(x) for x in values]
            exact = (x.astype(float) if x.dtype == np.float32 else x for x in values)
            assert np.allclose(call(gl, *arrays), call(np, *exact), 1e-5, 1e-5), name
            ours, theirs = best_ms(call, gl, *arrays), best_ms(call, np, *values)
            print(f"{name:42}{ours:9.2f}{theirs:9.2f}{theirs / ours:7.2f}x", flush=True)


if __name__ == "__main__":
    main()
