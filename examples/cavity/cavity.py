"""Flow in a square box whose lid slides, at Reynolds number 100, by lattice Boltzmann (D2Q9)."""

from __future__ import annotations

import argparse
import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import gridloom as gl

REYNOLDS = 100
LID = 0.1  # its speed, in cells a step

SOURCE = """
struct Cell { float f[9]; };  // how much moves in each direction
struct Flow { float density, u, v; };

// Direction k is (dx, dy), and 8 - k is its opposite.
int dx(int k) { return k % 3 - 1; }
int dy(int k) { return k / 3 - 1; }
float weight(int k) { return (dx(k) ? 1.0f / 6 : 2.0f / 3) * (dy(k) ? 1.0f / 6 : 2.0f / 3); }

Flow flow_of(const Cell& cell) {
  const float* f = cell.f;
  const float down = f[0] + f[1] + f[2], up = f[6] + f[7] + f[8];
  const float density = down + (f[3] + f[4] + f[5]) + up, volume = 1 / density;
  return {density, (f[2] + f[5] + f[8] - (f[0] + f[3] + f[6])) * volume, (up - down) * volume};
}

void rest(Cell& cell) {
  for (int k = 0; k < 9; ++k) cell.f[k] = weight(k);
}

void advance(Index<2> i, Near<Cell, 1, 1> cells, Out<Cell> next, float rate, float lid) {
  Cell cell;
  for (int k = 0; k < 9; ++k) {  // Stream. What would come out of a wall has bounced off it.
    const long y = i[0] - dy(k), x = i[1] - dx(k);
    const bool from_lid = y == i.extent(0), from_wall = y < 0 || x < 0 || x == i.extent(1);
    cell.f[k] = from_lid    ? cells(0, 0).f[8 - k] + 6 * weight(k) * dx(k) * lid
                : from_wall ? cells(0, 0).f[8 - k]
                            : cells(-dy(k), -dx(k)).f[k];
  }
  const auto [density, u, v] = flow_of(cell);
  for (int k = 0; k < 9; ++k) {  // Collide, which relaxes towards the equilibrium.
    const float along = 3 * (dx(k) * u + dy(k) * v);
    const float shape = 1 - 1.5f * (u * u + v * v) + along + 0.5f * along * along;
    cell.f[k] += rate * (weight(k) * density * shape - cell.f[k]);
  }
  next = cell;
}

void measure(Cell cell, Out<float> u, Out<float> v) {
  const Flow flow = flow_of(cell);
  u = flow.u;
  v = flow.v;
}
"""
rest, advance, measure = (gl.Kernel(SOURCE, name) for name in ("rest", "advance", "measure"))
CELL = np.dtype([("f", np.float32, 9)])

# Ghia, Ghia and Shin (1982), tables I and II: u by y on the vertical centre line, and v by x on the
# horizontal one.
# fmt: off
PUBLISHED_U = {
    0.0547: -0.03717, 0.0625: -0.04192, 0.0703: -0.04775, 0.1016: -0.06434, 0.1719: -0.10150,
    0.2813: -0.15662, 0.4531: -0.21090, 0.5000: -0.20581, 0.6172: -0.13641, 0.7344: 0.00332,
    0.8516: 0.23151, 0.9531: 0.68717, 0.9609: 0.73722, 0.9688: 0.78871, 0.9766: 0.84123,
}
PUBLISHED_V = {
    0.0625: 0.09233, 0.0703: 0.10091, 0.0781: 0.10890, 0.0938: 0.12317, 0.1563: 0.16077,
    0.2266: 0.17507, 0.2344: 0.17527, 0.5000: 0.05454, 0.8047: -0.24533, 0.8594: -0.22445,
    0.9063: -0.16914, 0.9453: -0.10313, 0.9531: -0.08864, 0.9609: -0.07391, 0.9688: -0.05906,
}
# fmt: on


def relaxation_rate(size: int) -> float:
    viscosity = LID * size / REYNOLDS
    return 1 / (3 * viscosity + 0.5)


def simulate(size: int, steps: int) -> tuple[gl.Array, gl.Array]:
    """The velocity's two parts by (y, x), in units of the lid's speed."""
    cells = gl.zeros((size, size), CELL)
    rest(cells)
    gl.repeat(steps, lambda: advance(cells, cells, relaxation_rate(size), LID))
    u, v = (gl.zeros_like(cells, dtype=gl.float32) for _ in "uv")
    measure(cells, u, v)
    return u / LID, v / LID


def centres(size: int) -> NDArray[Any]:
    return (np.arange(size) + 0.5) / size


def centre_lines(u: NDArray[Any], v: NDArray[Any]) -> list[tuple[NDArray[Any], dict[float, float]]]:
    """Ours and the published one, for u and for v."""
    middle = [(len(u) - 1) // 2, len(u) // 2]
    return [(u[:, middle].mean(1), PUBLISHED_U), (v[middle].mean(0), PUBLISHED_V)]


def draw(u: NDArray[Any], v: NDArray[Any], path: str) -> None:
    figure, (box, lines) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    at = centres(len(u))
    box.imshow(np.hypot(u, v), "magma", origin="lower", extent=(0, 1, 0, 1))
    box.streamplot(at, at, u, v, color="white", linewidth=0.5, arrowsize=0.6)
    box.set(title="Speed and streamlines", xlabel="x", ylabel="y")
    for (ours, published), label in zip(centre_lines(u, v), ("u by y", "v by x"), strict=True):
        lines.plot(at, ours, label=label)
        lines.plot(list(published), list(published.values()), "k.")
    lines.set(title="The centre lines; dots are Ghia, Ghia and Shin's")
    lines.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", nargs="?", type=int, default=128, help="cells along a side")
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()

    with gl.local(options.ranks):
        steps = round(20 * options.size / LID)  # in which the lid passes 20 times
        u, v = map(np.asarray, simulate(options.size, steps))

    draw(u, v, "cavity.png")
    error = max(
        np.abs(np.interp(list(published), centres(len(u)), ours) - list(published.values())).max()
        for ours, published in centre_lines(u, v)
    )
    print(f"off the published velocities by at most {error} of the lid's; see cavity.png")
    sys.exit(not error <= 0.01)


if __name__ == "__main__":
    main()
