"""Times each operation over sizes, shapes and element types, and marks the cliffs with `!`.

One thing varies at a time, from a square array of float32. A cliff takes over twice as long as the
median shape, as the median type both for an element and for a byte, or, for an element, as the size
before it. Each case is first checked against NumPy, at up to 2^22 elements."""

from __future__ import annotations

import argparse
import math
import multiprocessing
import re
import statistics
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
from common import seconds

import gridloom as gl

HEAT = gl.Kernel(
    "void heat(Near<float, 1, 1> u, Out<float> y) { y = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1); }",
    "heat",
)


def stencil(a: gl.Array) -> gl.Array:
    result = gl.zeros(a.shape, a.dtype)
    HEAT(a, result)
    return result


def plain_stencil(a: Any) -> Any:
    u = np.pad(a, 1)
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


# `a` has values from 0 to 100, and `at` as many random places in it.
OPERATIONS = {
    "fill": "gl.full(a.shape, 1, a.dtype)",
    "copy": "a.copy()",
    "transpose": "a.T.copy()",
    "ravel": "gl.ravel(a)",
    "concat": "gl.concat([a, a], 1)",
    "add": "a + a[::-1]",
    "add a row": "a + a[0]",
    "add a column": "a + a[:, :1]",
    "compare": "a == 1",
    "exp": "gl.exp(a / 2)",
    "slices": "a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]",
    "stencil": "stencil(a)",
    "sum": "gl.sum(a)",
    "sum down": "gl.sum(a, 0)",
    "sum across": "gl.sum(a, 1)",
    "max": "gl.max(a)",
    "argmax": "gl.argmax(a)",
    "argmax across": "gl.argmax(a, 1)",
    "scan": "gl.cumsum(a, dtype=a.dtype)",
    "scan down": "gl.cumsum(a, 0, a.dtype)",
    "scan across": "gl.cumsum(a, 1, a.dtype)",
    "sort": "gl.sort(a, None)",
    "sort across": "gl.sort(a, 1)",
    "argsort": "gl.argsort(gl.ravel(a), stable=True)",
    "histogram": "gl.histogram(a, 64, (0, 100))[0]",
    "mask": "a[a == 1]",
    "take": "gl.take(a, at)",
    "matvec": "a @ a[0]",
}

Maker = Callable[[Callable[[int, int], gl.Array], int], gl.Array]
SHAPES: dict[str, Maker] = {
    "square": lambda new, side: new(side, side),
    "odd": lambda new, side: new(side - 1, side + 1),
    "n x 3": lambda new, side: new(side * side // 3, 3),
    "n x 33": lambda new, side: new(side * side // 33, 33),
    "3 x n": lambda new, side: new(3, side * side // 3),
    "inner": lambda new, side: new(side + 2, side + 2)[1:-1, 1:-1],
    "::2": lambda new, side: new(side, 2 * side)[:, ::2],
    "::-1": lambda new, side: new(side, side)[:, ::-1],
    ".T": lambda new, side: new(side, side).T,
}
TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"]


class Case(NamedTuple):
    size: int
    shape: str = "square"
    dtype: str = "f4"


def sweeps(size: int, largest: int) -> Iterator[tuple[str, dict[str, Case]]]:
    yield "shape", {shape: Case(size, shape) for shape in SHAPES}
    yield "type", {dtype: Case(size, dtype=dtype) for dtype in TYPES}
    yield "size", {f"1e{power}": Case(10**power) for power in range(3, largest + 1)}


def names_for(formula: CodeType, case: Case) -> dict[str, Any]:
    rng = gl.random.default_rng(0)
    a = SHAPES[case.shape](
        lambda *shape: gl.astype(100 * rng.random(shape, gl.float32), case.dtype),
        math.isqrt(case.size),
    )
    at = rng.integers(0, a.size, a.size * ("at" in formula.co_names), gl.int32)
    return {"gl": gl, "stencil": stencil, "a": a, "at": at}


def best_ms(operation: str, case: Case) -> float:
    """With the wait for the result, and NaN for what is refused."""
    formula, times = compile(OPERATIONS[operation], operation, "eval"), []
    try:
        names = names_for(formula, case)
        for _ in range(3):
            gl.sync()
            times.append(1e3 * seconds(lambda: eval(formula, names), gl.sync))
    except (gl.ArgumentTypeError, gl.OutOfMemory):
        return math.nan
    return min(times)


def check(device: str, operation: str, cases: list[Case]) -> None:
    """This also leaves the kernels in the cache."""
    formula = compile(OPERATIONS[operation], operation, "eval")
    with gl.local(device=device):
        for case in cases:
            names = names_for(formula, case._replace(size=min(case.size, 1 << 22)))
            try:
                ours = np.asarray(eval(formula, names))
            except gl.ArgumentTypeError:
                continue
            a, at = np.asarray(names["a"]), np.asarray(names["at"])
            if a.dtype.kind in "fc":
                a = a.astype(np.promote_types(a.dtype, float))
            plain = eval(formula, {"gl": np, "stencil": plain_stencil, "a": a, "at": at})
            rounding = 1e-2 if "cumsum" in formula.co_names else 1e-4  # it rounds at each term
            tolerance = rounding if ours.dtype.kind in "fc" else 0
            np.testing.assert_allclose(ours, plain, tolerance, err_msg=f"{operation}, {case}")


def cliffs(kind: str, cases: list[Case], times: list[float]) -> list[bool]:
    def is_slow(costs: list[float]) -> list[bool]:
        usual = statistics.median(cost for cost in costs if not math.isnan(cost))
        return [cost > 2 * usual for cost in costs]

    if kind == "size":
        each = [ms / case.size for ms, case in zip(times, cases, strict=True)]
        return [ms > 2 * before for ms, before in zip(each, [math.inf, *each], strict=False)]
    by_byte = [ms / np.dtype(case.dtype).itemsize for ms, case in zip(times, cases, strict=True)]
    return [a and b for a, b in zip(is_slow(times), is_slow(by_byte), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="chooses among the operations")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--vary", nargs="*", default=["shape", "type", "size"])
    parser.add_argument("--largest", type=int, help="size, as a power of 10 [8, or 9 on a GPU]")
    options = parser.parse_args()
    size, largest = (1 << 28, 9) if options.device == "cuda" else (1 << 22, 8)
    chosen = [each for each in sweeps(size, options.largest or largest) if each[0] in options.vary]
    operations = [name for name in OPERATIONS if re.search(options.pattern, name)]
    with multiprocessing.get_context("spawn").Pool() as pool:
        work = [(options.device, op, [*cases.values()]) for _, cases in chosen for op in operations]
        pool.starmap(check, work, 1)
    with gl.local(device=options.device):
        for kind, cases in chosen:
            print(f"\n{'ms, by ' + kind:14}", *(f"{name:>7} " for name in cases))
            for operation in operations:
                times = [best_ms(operation, case) for case in cases.values()]
                marks = cliffs(kind, [*cases.values()], times)
                cells = (f"{ms:7.2f}{' !'[mark]}" for ms, mark in zip(times, marks, strict=True))
                print(f"{operation:14}", *cells, flush=True)


if __name__ == "__main__":
    main()
