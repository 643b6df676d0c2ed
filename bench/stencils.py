"""Stencil programs of other kinds, to which the cost model was not fitted.

Each is given twice, with its operations in the same order: as kernels, and as array expressions for
NumPy and the peers.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from common import Pad, laplace

SOURCE = """
float laplace(Near<float, 1, 1> u) { return u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0); }
void gray_scott(Near<float, 1, 1> u, Near<float, 1, 1> v, Out<float> next_u, Out<float> next_v) {
  const float reaction = u(0, 0) * v(0, 0) * v(0, 0);
  next_u = u(0, 0) + 0.16f * laplace(u) - reaction + 0.035f * (1 - u(0, 0));
  next_v = v(0, 0) + 0.08f * laplace(v) + reaction - 0.1f * v(0, 0);
}

void magnetic(Near<float, 1, 1> e, float& hx, float& hy) {
  hx -= 0.5f * (e(0, 1) - e(0, 0));
  hy += 0.5f * (e(1, 0) - e(0, 0));
}
void electric(float& e, Near<float, 1, 1> hx, Near<float, 1, 1> hy) {
  e += 0.5f * (hy(0, 0) - hy(-1, 0) - hx(0, 0) + hx(0, -1));
}

void life(Near<uint8_t, 1, 1> cell, Out<uint8_t> next) {
  int around = -cell(0, 0);
  for (int i = -1; i <= 1; ++i)
    for (int j = -1; j <= 1; ++j) around += cell(i, j);
  next = around == 3 || (around == 2 && cell(0, 0));
}

void acoustic2d(float& old, Near<float, 4, 4> u, float c) {
  const float weights[] = {1.6f, -0.2f, 0.025f, -0.002f};
  float total = -5.692f * u(0, 0);
  for (int d = 1; d <= 4; ++d) total += weights[d - 1] * (u(-d, 0) + u(d, 0) + u(0, -d) + u(0, d));
  old = 2 * u(0, 0) - old + c * total;
}

void smooth(Near<double, 1, 1> u, double k, double& next) {
  const double sides = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1);
  const double corners = u(-1, -1) + u(-1, 1) + u(1, -1) + u(1, 1);
  next = u(0, 0) + k * (4 * sides + corners - 20 * u(0, 0));
}

void box3d(Near<float, 1, 1, 1> u, Out<float> next) {
  float total = 0;
  for (int i = -1; i <= 1; ++i)
    for (int j = -1; j <= 1; ++j)
      for (int k = -1; k <= 1; ++k) total += u(i, j, k);
  next = 0.037f * total;
}

void acoustic3d(float& old, Near<float, 2, 2, 2> u, float c) {
  const auto ring = [&](int d) {
    return u(-d, 0, 0) + u(d, 0, 0) + u(0, -d, 0) + u(0, d, 0) + u(0, 0, -d) + u(0, 0, d);
  };
  old = 2 * u(0, 0, 0) - old + c * (-7.5f * u(0, 0, 0) + 1.33f * ring(1) + -0.08f * ring(2));
}

void advect3d(Near<double, 1, 1, 1> u, double& next) {
  next = 0.4 * u(0, 0, 0) + 0.3 * u(-1, 0, 0) + 0.2 * u(0, -1, 0) + 0.1 * u(0, 0, -1);
}
"""


class Stencil(NamedTuple):
    dtype: str
    tops: tuple[float, ...]  # each field starts as random numbers below its top
    body: Callable[..., Any]  # takes the gridloom module, then the state
    step: Callable[..., Any]
    reach: int = 1
    wraps: bool = False


def neighbours(pad: Pad, u: Any, radius: int = 1, mode: str = "constant") -> Callable[..., Any]:
    padded = pad(u, radius, mode)
    return lambda *offset: padded[
        tuple(slice(radius + d, radius + d + n) for d, n in zip(offset, u.shape, strict=True))
    ]


def ring(at: Callable[..., Any], axes: int, distance: int) -> Any:
    offsets = [
        [d * (a == axis) for a in range(axes)]
        for axis in range(axes)
        for d in (-distance, distance)
    ]
    return sum((at(*offset) for offset in offsets[1:]), at(*offsets[0]))


def box(at: Callable[..., Any], axes: int) -> Any:
    first, *rest = itertools.product((-1, 0, 1), repeat=axes)
    return sum((at(*offset) for offset in rest), at(*first))


def gray_scott(pad: Pad, u: Any, v: Any) -> tuple[Any, ...]:
    reaction = u * v * v
    return (
        u + 0.16 * laplace(pad(u, 1, "wrap")) - reaction + 0.035 * (1 - u),
        v + 0.08 * laplace(pad(v, 1, "wrap")) + reaction - 0.1 * v,
    )


def fdtd(pad: Pad, e: Any, hx: Any, hy: Any) -> tuple[Any, ...]:
    at = neighbours(pad, e)
    hx, hy = hx - 0.5 * (at(0, 1) - e), hy + 0.5 * (at(1, 0) - e)
    return e + 0.5 * (hy - neighbours(pad, hy)(-1, 0) - hx + neighbours(pad, hx)(0, -1)), hx, hy


def life(pad: Pad, cell: Any) -> tuple[Any, ...]:
    around = box(neighbours(pad, cell), 2) - cell
    return ((cell & (around == 2)) | (around == 3),)


def acoustic(weights: tuple[float, ...]) -> Callable[..., Any]:
    def step(pad: Pad, old: Any, u: Any, c: Any) -> tuple[Any, ...]:
        at, total = neighbours(pad, u, len(weights) - 1), weights[0] * u
        for distance in range(1, len(weights)):
            total = total + weights[distance] * ring(at, u.ndim, distance)
        return u, 2 * u - old + c * total, c

    return step


def smooth(pad: Pad, u: Any, k: Any) -> tuple[Any, ...]:
    at = neighbours(pad, u, 1, "edge")
    corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)
    return u + k * (4 * ring(at, 2, 1) + corners - 20 * u), k


def advect(pad: Pad, u: Any) -> tuple[Any, ...]:
    at = neighbours(pad, u)
    return (0.4 * u + 0.3 * at(-1, 0, 0) + 0.2 * at(0, -1, 0) + 0.1 * at(0, 0, -1),)


def in_place(name: str) -> Callable[..., Any]:
    return lambda gl, u: gl.Kernel(SOURCE, name)(u, u)


def leapfrog(name: str) -> Callable[..., Any]:
    def body(gl: Any, old: Any, u: Any, c: Any) -> tuple[Any, ...]:
        gl.Kernel(SOURCE, name)(old, u, c)
        return u, old, c

    return body


def gray_scott_body(gl: Any, u: Any, v: Any) -> None:
    gl.Kernel(SOURCE, "gray_scott")(gl.padded(u, "wrap"), gl.padded(v, "wrap"), u, v)


def fdtd_body(gl: Any, e: Any, hx: Any, hy: Any) -> None:
    gl.Kernel(SOURCE, "magnetic")(e, hx, hy)
    gl.Kernel(SOURCE, "electric")(e, hx, hy)


def smooth_body(gl: Any, u: Any, k: Any) -> None:
    gl.Kernel(SOURCE, "smooth")(gl.padded(u, "edge"), k, u)


STENCILS = {
    "gray_scott": Stencil("float32", (1, 0.5), gray_scott_body, gray_scott, wraps=True),
    "fdtd": Stencil("float32", (1, 1, 1), fdtd_body, fdtd),
    "life": Stencil("uint8", (1.6,), in_place("life"), life),
    "acoustic2d": Stencil(
        "float32",
        (1, 1, 0.1),
        leapfrog("acoustic2d"),
        acoustic((-5.692, 1.6, -0.2, 0.025, -0.002)),
        4,
    ),
    "smooth": Stencil("float64", (1, 0.03), smooth_body, smooth),
    "box3d": Stencil(
        "float32", (1,), in_place("box3d"), lambda pad, u: (0.037 * box(neighbours(pad, u), 3),)
    ),
    "acoustic3d": Stencil(
        "float32", (1, 1, 0.1), leapfrog("acoustic3d"), acoustic((-7.5, 1.33, -0.08)), 2
    ),
    "advect3d": Stencil("float64", (1,), in_place("advect3d"), advect),
}
