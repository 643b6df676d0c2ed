"""The workloads as a Gridloom user would write them, each checked against NumPy."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from common import Size, call_value, cg_step, heat_step, wave_step
from stencils import STENCILS, Stencil

import gridloom as gl

Launch = Callable[[], Any]

SOURCE = """
template <class T, int N>
void noise(Index<N> i, Out<T> y, uint64_t seed, double low, double high) {
  uint64_t h = seed;
  for (int axis = 0; axis < N; ++axis) h = h * i.extent(axis) + i[axis];
  h = (h ^ h >> 30) * 0xbf58476d1ce4e5b9;
  h = (h ^ h >> 27) * 0x94d049bb133111eb;
  y = T(low + (high - low) * ((h ^ h >> 31) >> 40) / (1 << 24));
}

void triad(Out<double> a, double b, double c) { a = b + 0.4 * c; }

template <class T>
T laplace(Near<T, 1, 1> u) { return u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0); }

void heat2d(Near<float, 1, 1> u, float& next, float k) { next = u(0, 0) + k * laplace(u); }

void heat3d(Near<double, 1, 1, 1> u, double& next, double k) {
  next = u(0, 0, 0) + k * (u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) +
                           u(0, 0, 1) - 6 * u(0, 0, 0));
}

void wave(float& old, Near<float, 1, 1> u, float c) { old = 2 * u(0, 0) - old + c * laplace(u); }

void square(double x, Sum<double> total) { total.add(x * x); }
void apply(Near<double, 1, 1> p, Out<double> ap, Sum<double> pap) {
  const double value = -laplace(p);
  ap = value;
  pap.add(p(0, 0) * value);
}
void descend(double& x, double& r, double p, double ap, double rr, double pap, Sum<double> next) {
  x += rr / pap * p;
  r -= rr / pap * ap;
  next.add(r * r);
}
void redirect(double& p, double r, double next, double rr) { p = r + next / rr * p; }

float cdf(float d) { return 0.5f + 0.5f * erf(d * 0.70710678f); }
void options(float s, float k, float t, Sum<float> total) {
  const float spread = 0.3f * sqrt(t), d1 = (log(s / k) + 0.065f * t) / spread;
  total.add(s * cdf(d1) - k * exp(-0.02f * t) * cdf(d1 - spread));
}
"""


def kernel(name: str) -> gl.Kernel:
    return gl.Kernel(SOURCE, name)


def random(size: Size, dtype: str, seed: int = 1, low: float = 0, high: float = 1) -> gl.Array:
    array = gl.zeros(size.shape, dtype)
    cpp_type = {"float32": "float", "float64": "double", "uint8": "uint8_t", "int32": "int"}[dtype]
    kernel(f"noise<{cpp_type}, {array.ndim}>")(array, seed, low, high)
    return array


def numpy_pad(u: Any, width: int = 1, mode: Any = "constant") -> Any:
    return np.pad(u, width, mode)


def checked_stencil(
    launch: Callable[[], Sequence[gl.Array]],
    state: Sequence[gl.Array],
    step: Callable[..., Any],
    size: Size,
    reach: int = 1,
    wraps: bool = False,
) -> Launch:
    """Runs once, and compares the bits with NumPy's at the centre and, unless it wraps, in corners.

    A patch is cut out with all that it depends on. `launch` returns the new state.
    """
    depth = reach * size.steps
    width = 2 * depth + 40 if len(size.shape) < 3 else depth + 24
    centre = [(n - width) // 2 for n in size.shape]
    starts = [[0] * len(size.shape), [n - width for n in size.shape]]
    starts = [centre] if wraps else starts + [centre] * (width > 2 * depth)
    boxes = [tuple(slice(max(s, 0), s + width) for s in start) for start in starts]
    patches = [tuple(np.asarray(array[box]) for array in state) for box in boxes]
    results = launch()
    for box, patch in zip(boxes, patches, strict=True):
        for _ in range(size.steps):
            patch = step(numpy_pad, *patch)
        valid = tuple(
            slice(depth if cut.start > 0 else 0, -depth if cut.stop < n else None)
            for cut, n in zip(box, size.shape, strict=True)
        )
        for result, expected in zip(results, patch, strict=True):
            np.testing.assert_array_equal(np.asarray(result[box])[valid], expected[valid])
        if min(size.shape) <= width:
            break
    return launch


def triad(size: Size) -> Launch:
    a, b, c = gl.zeros(size.shape), random(size, "float64"), random(size, "float64", 2)
    run = kernel("triad")
    run(a, b, c)
    np.testing.assert_array_equal(a[::97], np.asarray(b[::97]) + 0.4 * np.asarray(c[::97]))
    return lambda: run(a, b, c)


def total(size: Size) -> Launch:
    x = random(size, "float32")
    parts = range(0, x.size, 1 << 24)
    expected = math.fsum(np.asarray(x[i : i + (1 << 24)]).sum(dtype=np.float64) for i in parts)
    assert float(gl.sum(x)) == np.float32(expected)
    return lambda: gl.sum(x)


def heat(size: Size, on_client: bool = False) -> Launch:
    flat = len(size.shape) == 2
    u = random(size, "float32" if flat else "float64")
    run, k = (kernel("heat2d"), 0.2) if flat else (kernel("heat3d"), 0.1)

    def launch() -> list[gl.Array]:
        if on_client:
            for _ in range(size.steps):
                run(u, u, k)
        else:
            gl.repeat(size.steps, lambda u: run(u, u, k), u)
        return [u]

    return checked_stencil(launch, [u], heat_step, size)


def single_step(size: Size) -> Launch:
    """From one array to another, so that no two steps can share a pass."""
    flat = len(size.shape) == 2
    u = random(size, "float32" if flat else "float64")
    result = gl.zeros_like(u)
    source = SOURCE.replace("float& next", "Out<float> next").replace(
        "double& next", "Out<double> next"
    )
    run, k = (gl.Kernel(source, "heat2d"), 0.2) if flat else (gl.Kernel(source, "heat3d"), 0.1)

    def launch() -> list[gl.Array]:
        run(u, result, k)
        return [result]

    return checked_stencil(launch, [u], heat_step, size)


def wave(size: Size) -> Launch:
    state = [random(size, "float32", seed, 0, top) for seed, top in [(1, 1), (2, 1), (3, 0.2)]]
    run = kernel("wave")

    def body(old: gl.Array, u: gl.Array, c: gl.Array) -> tuple[gl.Array, ...]:
        run(old, u, c)
        return u, old, c

    def launch() -> list[gl.Array]:
        state[:] = gl.repeat(size.steps, body, *state)
        return state

    return checked_stencil(launch, state, wave_step, size)


def checked_cg(solve: Callable[[gl.Array, int], gl.Array], size: Size) -> Launch:
    """The launch of `solve`, once five of its steps have agreed with NumPy's."""
    b = random(size, "float64")
    values = np.asarray(b)
    state = (0 * values, values, values, (values * values).sum())
    for _ in range(5):
        state = cg_step(numpy_pad, *state)
    np.testing.assert_allclose(solve(b, 5), state[0], rtol=1e-9)
    return lambda: solve(b, size.steps)


def cg(size: Size) -> Launch:
    square, apply, descend, redirect = map(kernel, ("square", "apply", "descend", "redirect"))

    def solve(b: gl.Array, steps: int) -> gl.Array:
        x, r, p, start = gl.zeros_like(b), b.copy(), b.copy(), gl.zeros(())
        square(b, start)

        def body(rr: gl.Array) -> gl.Array:
            ap, pap, following = gl.zeros_like(p), gl.zeros(()), gl.zeros(())
            apply(p, ap, pap)
            descend(x, r, p, ap, rr, pap, following)
            redirect(p, r, following, rr)
            return following

        gl.repeat(steps, body, start)
        return x

    return checked_cg(solve, size)


def options(size: Size) -> Launch:
    arrays = [random(size, "float32", seed, 1, 2) for seed in (1, 2, 3)]
    run, result = kernel("options"), gl.zeros((), gl.float32)
    sample = [array[: 1 << 22] for array in arrays]
    run(*sample, result)
    expected = call_value(np, np.vectorize(math.erf), *(np.asarray(x, float) for x in sample))
    np.testing.assert_allclose(float(result), expected, rtol=1e-6)
    run(*arrays, result)
    np.testing.assert_allclose(float(result) / arrays[0].size, expected / (1 << 22), rtol=2e-3)
    return lambda: run(*arrays, result)


def stencil(program: Stencil, size: Size) -> Launch:
    state = [random(size, program.dtype, seed, 0, top) for seed, top in enumerate(program.tops)]

    def launch() -> list[gl.Array]:
        final = gl.repeat(size.steps, functools.partial(program.body, gl), *state)
        state[:] = final if isinstance(final, tuple) else [final]
        return state

    return checked_stencil(launch, state, program.step, size, program.reach, program.wraps)


WORKLOADS: dict[str, Callable[[Size], Launch]] = {
    "triad": triad,
    "sum": total,
    "heat2d_step": single_step,
    "heat3d_step": single_step,
    "heat2d": heat,
    "heat2d_for": functools.partial(heat, on_client=True),
    "heat3d": heat,
    "wave2d": wave,
    "small_loop": heat,
    "cg": cg,
    "options": options,
    **{name: functools.partial(stencil, program) for name, program in STENCILS.items()},
}
