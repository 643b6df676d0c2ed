"""Three of the workloads with no kernel, as a NumPy user would write them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from common import Size, call_value, laplace
from workloads import Launch, checked_cg, checked_stencil, random

import gridloom as gl


def heat(size: Size) -> Launch:
    def step(u: gl.Array) -> None:
        u[1:-1, 1:-1] += 0.2 * laplace(u)

    def reference(_: object, u: gl.Array) -> tuple[gl.Array]:
        step(u)
        return (u,)

    def launch() -> list[gl.Array]:
        return [gl.repeat(size.steps, step, u)]

    u = random(size, "float32")
    return checked_stencil(launch, [u], reference, size)


def cg(size: Size) -> Launch:
    def solve(b: gl.Array, steps: int) -> gl.Array:
        x, r, framed = gl.zeros_like(b), b.copy(), gl.pad(b, 1)

        def body(rr: gl.Array) -> gl.Array:
            p, ap = framed[1:-1, 1:-1], -laplace(framed)
            alpha = rr / gl.sum(p * ap)
            x[...] += alpha * p
            r[...] -= alpha * ap
            following = gl.sum(r * r)
            p[...] = r + following / rr * p
            return following

        gl.repeat(steps, body, gl.sum(b * b))
        return x

    return checked_cg(solve, size)


def options(size: Size) -> Launch:
    arrays = [random(size, "float32", seed, 1, 2) for seed in (1, 2, 3)]
    sample = [array[: 1 << 20] for array in arrays]
    expected = call_value(np, np.vectorize(math.erf), *(np.asarray(x, float) for x in sample))
    np.testing.assert_allclose(float(call_value(gl, gl.erf, *sample)), expected, rtol=1e-6)
    return lambda: call_value(gl, gl.erf, *arrays)


NUMPY_STYLE: dict[str, Callable[[Size], Launch]] = {
    "heat2d_numpy": heat,
    "cg_numpy": cg,
    "options_numpy": options,
}
