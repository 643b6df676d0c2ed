"""Two cold electron beams pass through each other, and a ripple grows: particle-in-cell in 1-D.

The box is periodic and holds one wavelength. Lengths are in cells, and times in units of the
inverse plasma frequency.
"""

from __future__ import annotations

import argparse
import math
import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import gridloom as gl

CELLS = 256
TIME_STEP = 0.05
WAVENUMBER = 2 * math.pi / CELLS
BEAM_SPEED = 0.6 / WAVENUMBER
RIPPLE = 1e-6 / WAVENUMBER  # how far it displaces the electrons at first

advance = gl.Kernel(
    """
// An electron is a cloud one cell wide, which the two nearest nodes share.
struct Cloud { int left, right; double share; };  // the right node's

Cloud cloud_at(double x, int cells) {
  const int left = int(x);
  return {left, left + 1 < cells ? left + 1 : 0, x - left};
}

void advance(double& x, double& v, Whole<double, 1> field, Scatter<double, 1> grid, double dt) {
  const int cells = field.extent(0);
  const Cloud from = cloud_at(x, cells);
  v -= dt * ((1 - from.share) * field(from.left) + from.share * field(from.right));
  x += dt * v;
  if (x < 0) x += cells;
  if (x >= cells) x -= cells;
  const Cloud to = cloud_at(x, cells);
  grid(to.left).add(1 - to.share);
  grid(to.right).add(to.share);
}""",
    "advance",
)


def beams(particles: int) -> tuple[gl.Array, gl.Array]:
    """Positions and velocities, of evenly spaced electrons that go left and right in turn."""
    number = gl.arange(particles)
    x = (number + 0.5) * (CELLS / particles)
    return x + RIPPLE * gl.sin(WAVENUMBER * x), gl.where(number % 2 == 0, BEAM_SPEED, -BEAM_SPEED)


def simulate(x: gl.Array, v: gl.Array, steps: int) -> gl.Array:
    """Moves the electrons in place, and returns the field's energy after each step."""
    energy = gl.zeros(steps)

    def step(field: gl.Array) -> gl.Array:
        electrons = gl.zeros(CELLS, split=())
        advance(x, v, field, electrons, TIME_STEP)
        charge = 1 - electrons * (CELLS / x.size)  # with the ions, which do not move
        field = gl.cumsum(charge) - charge / 2  # Gauss's law
        field = field - gl.mean(field)
        energy[gl.step()] = gl.sum(field * field) / 2
        return field

    gl.repeat(steps, step, gl.zeros(CELLS, split=()))
    return energy


def analytic_growth_rate() -> float:
    """The imaginary root w of 1 / (w - kv)^2 + 1 / (w + kv)^2 = 2."""
    kv = WAVENUMBER * BEAM_SPEED
    return math.sqrt(math.sqrt(2 * kv**2 + 0.25) - kv**2 - 0.5)


def draw(phase_space: NDArray[Any], times: NDArray[Any], field: NDArray[Any], path: str) -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for beam in phase_space:
        left.plot(beam[0], beam[1] / BEAM_SPEED, ".", markersize=1)
    left.set(title="The beams at the end", xlabel="x, cells", ylabel="velocity, of a beam's")
    right.semilogy(times, field, label="simulated")
    middle = len(times) // 2
    analytic = field[middle] * np.exp(analytic_growth_rate() * (times - times[middle]))
    right.semilogy(times, analytic, "k:", label="analytic rate")
    right.set(title="The field's strength", xlabel="time", ylim=(field.min(), 3 * field.max()))
    right.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("particles", nargs="?", type=int, default=1 << 17)
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()
    times = TIME_STEP * np.arange(1, 1001)

    with gl.local(options.ranks):
        x, v = beams(options.particles)
        field = np.sqrt(np.asarray(simulate(x, v, len(times))))
        phase_space = np.asarray([[x[beam::2], v[beam::2]] for beam in (0, 1)])

    draw(phase_space, times, field, "two_stream.png")
    linear = (times > 18) & (times < 30)  # after the stable waves matter, and before it saturates
    rate = np.polyfit(times[linear], np.log(field[linear]), 1)[0]
    print(f"growth rate {rate}, and by theory {analytic_growth_rate():.5f}; see two_stream.png")
    sys.exit(not math.isclose(rate, analytic_growth_rate(), rel_tol=0.01))


if __name__ == "__main__":
    main()
