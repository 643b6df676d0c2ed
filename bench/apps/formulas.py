"""The applications' steps as array expressions, for JAX and PyTorch. `xp` is either's namespace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from cavity import LID, relaxation_rate
from common import Pad

from .cases import BORDER, LID_ROWS

SECOND_DERIVATIVE = [-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]
DIRECTIONS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
WEIGHTS = [(1 / 6 if dy else 2 / 3) * (1 / 6 if dx else 2 / 3) for dy, dx in DIRECTIONS]


def shifted(padded: Any, width: int, *offsets: int) -> Any:
    return padded[tuple(slice(width + d, d - width or None) for d in offsets)]


def cg_step(multiply: Callable[[Any], Any], z: Any, r: Any, p: Any, rr: Any) -> tuple[Any, ...]:
    q = multiply(p)
    alpha = rr / (p * q).sum()
    z, r = z + alpha * p, r - alpha * q
    next_rr = (r * r).sum()
    return z, r, r + next_rr / rr * p, next_rr


def cg_finish(multiply: Callable[[Any], Any], shift: float, x: Any, z: Any) -> tuple[Any, ...]:
    """The next x, zeta, and the residual's norm."""
    residual = ((x - multiply(z)) ** 2).sum() ** 0.5
    return z / (z * z).sum() ** 0.5, shift + 1 / (x * z).sum(), residual


def acoustic_model(courant: Any, sponge: Any) -> tuple[Any, Any]:
    """The squared Courant number and the damping, for every point as in a general model."""
    courant, sponge = courant[:, None, None], sponge[:, None, None] + sponge[:, None] + sponge
    return courant**2 + 0 * sponge, 7 / BORDER * courant * sponge


def acoustic_step(pad: Pad, old: Any, p: Any, courant_squared: Any, damping: Any) -> Any:
    padded, laplacian = pad(p, 4), 3 * SECOND_DERIVATIVE[0] * p
    for d in range(1, 5):
        offsets = [(-d, 0, 0), (d, 0, 0), (0, -d, 0), (0, d, 0), (0, 0, -d), (0, 0, d)]
        laplacian += SECOND_DERIVATIVE[d] * sum(shifted(padded, 4, *to) for to in offsets)
    return (2 * p - (1 - damping) * old + courant_squared * laplacian) / (1 + damping)


def cavity_flow(f: Sequence[Any]) -> tuple[Any, Any, Any]:
    density = sum(f)
    u = f[2] + f[5] + f[8] - (f[0] + f[3] + f[6])
    return density, u / density, (sum(f[6:]) - sum(f[:3])) / density


def cavity_step(xp: Any, pad: Pad, f: Sequence[Any], **device: Any) -> list[Any]:
    """Each direction has an array of its own."""
    n = len(f[0])
    x = xp.arange(n, **device)
    y = x[:, None]
    streamed = []
    for k, (dy, dx) in enumerate(DIRECTIONS):
        from_lid, from_wall = y - dy == n, (y - dy < 0) | (x - dx < 0) | (x - dx == n)
        inside = xp.where(from_wall, f[8 - k], shifted(pad(f[k], 1), 1, -dy, -dx))
        streamed.append(xp.where(from_lid, f[8 - k] + 6 * WEIGHTS[k] * dx * LID, inside))
    density, u, v = cavity_flow(streamed)
    collided = []
    for part, weight, (dy, dx) in zip(streamed, WEIGHTS, DIRECTIONS, strict=True):
        along = 3 * (dx * u + dy * v)
        shape = 1 - 1.5 * (u * u + v * v) + along + 0.5 * along * along
        collided.append(part + relaxation_rate(n) * (weight * density * shape - part))
    return collided


def cavity_result(f: Sequence[Any]) -> list[Any]:
    return [cavity_flow([part[-LID_ROWS:] for part in f])[1] / LID]


def scores(table: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
    return ((table @ w1 + b1).clip(0) * w2).sum(1) + b2
