"""What Gridloom and its peers share: the sizes, the formulas and the way to take a time."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Size(NamedTuple):
    shape: tuple[int, ...]
    steps: int = 1


SIZES: dict[str, dict[str, Size]] = {
    "cuda": {
        "triad": Size((1 << 28,)),
        "sum": Size((1 << 30,)),
        "heat2d_step": Size((16384, 16384)),
        "heat3d_step": Size((512, 512, 512)),
        "heat2d": Size((16384, 16384), 200),
        "heat2d_for": Size((16384, 16384), 200),
        "heat3d": Size((512, 512, 512), 100),
        "wave2d": Size((8192, 8192), 200),
        "small_loop": Size((256, 256), 10000),
        "cg": Size((4096, 4096), 200),
        "options": Size((1 << 28,)),
        "heat2d_numpy": Size((16384, 16384), 200),
        "cg_numpy": Size((4096, 4096), 200),
        "options_numpy": Size((1 << 28,)),
        "nbody": Size((1 << 16,)),
        "histogram": Size((1 << 28,)),
        "gather": Size((1 << 22, 64)),
        "scan": Size((1 << 28,)),
        "sort": Size((1 << 28,)),
        "matmul": Size((8192, 8192)),
        "gray_scott": Size((10007, 9001), 61),
        "fdtd": Size((7919, 8009), 83),
        "life": Size((12011, 10007), 97),
        "acoustic2d": Size((9001, 7001), 53),
        "smooth": Size((6007, 5003), 71),
        "box3d": Size((401, 397, 509), 31),
        "acoustic3d": Size((433, 389, 467), 29),
        "advect3d": Size((383, 419, 353), 37),
    },
    "cpu": {
        "triad": Size((1 << 26,)),
        "sum": Size((1 << 28,)),
        "heat2d_step": Size((8192, 8192)),
        "heat3d_step": Size((384, 384, 384)),
        "heat2d": Size((8192, 8192), 48),
        "heat3d": Size((384, 384, 384), 24),
        "wave2d": Size((8192, 8192), 48),
    },
}


def seconds(action: Callable[[], Any], wait: Callable[[], Any] = list) -> float:
    """The wall time of one call and its wait. Its result is freed after that."""
    start = time.perf_counter()
    _result = action()
    wait()
    return time.perf_counter() - start


def median_ms(launch: Callable[[], Any], wait: Callable[[Any], Any]) -> float:
    """The median wall time of seven warm runs.

    A short call is queued for about 100 ms before the wait, so that the wait's own cost is not what
    gets measured.
    """

    def ms_per_call(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = launch()
        wait(result)
        return 1e3 * (time.perf_counter() - start) / calls

    ms_per_call(2)
    calls = 1
    for _ in range(3):  # the first estimates are mostly the wait
        calls = max(1, round(100 / ms_per_call(calls)))
    return statistics.median(ms_per_call(calls) for _ in range(7))


# The formulas take NumPy, JAX, PyTorch or CuPy arrays. pad(u, width=1, mode="constant") is NumPy's.
Pad = Callable[..., Any]


def laplace(p: Any) -> Any:
    inner = [slice(1, -1)] * p.ndim
    first, *rest = (
        p[(*inner[:axis], side, *inner[axis + 1 :])]
        for axis in range(p.ndim)
        for side in (slice(None, -2), slice(2, None))
    )
    return sum(rest, first) - 2 * p.ndim * p[tuple(inner)]


def heat_step(pad: Pad, u: Any) -> tuple[Any]:
    return (u + (0.2 if u.ndim == 2 else 0.1) * laplace(pad(u)),)


def wave_step(pad: Pad, old: Any, u: Any, c: Any) -> tuple[Any, Any, Any]:
    return u, 2 * u - old + c * laplace(pad(u)), c


def cg_step(pad: Pad, x: Any, r: Any, p: Any, rr: Any) -> tuple[Any, Any, Any, Any]:
    ap = -laplace(pad(p))
    alpha = rr / (p * ap).sum()
    x, r = x + alpha * p, r - alpha * ap
    next_rr = (r * r).sum()
    return x, r, r + next_rr / rr * p, next_rr


def pull(rsqrt: Callable[[Any], Any], bodies: Any, which: slice = slice(None)) -> tuple[Any, ...]:
    """The gravity of all bodies on some of them."""
    dx, dy, dz = (c[None, :] - c[which, None] for c in bodies)
    w = rsqrt(dx * dx + dy * dy + dz * dz + 1e-4) ** 3
    return (dx * w).sum(1), (dy * w).sum(1), (dz * w).sum(1)


def call_value(xp: Any, erf: Callable[[Any], Any], s: Any, k: Any, t: Any) -> Any:
    """The summed Black-Scholes price of European calls, with r = 0.02 and sigma = 0.3."""
    spread = 0.3 * xp.sqrt(t)
    d1 = (xp.log(s / k) + 0.065 * t) / spread

    def cdf(d: Any) -> Any:
        return 0.5 + 0.5 * erf(d * 0.70710678)

    return (s * cdf(d1) - k * xp.exp(-0.02 * t) * cdf(d1 - spread)).sum()
