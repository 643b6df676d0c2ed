"""The acoustic wave in Devito, with OpenMP and its default optimisations."""

from __future__ import annotations

from typing import Any

import devito
import numpy as np

from . import cases, formulas
from .cases import BORDER, Run, Size

devito.configuration["language"] = "openmp"
devito.configuration["log-level"] = "WARNING"


def acoustic(size: Size) -> Run:
    n, middle = size.points, size.points // 2
    courant, sponge, wavelet = cases.acoustic_profiles(size)
    grid = devito.Grid(shape=(n, n, n), extent=(n - 1,) * 3)
    p = devito.TimeFunction(name="p", grid=grid, time_order=2, space_order=8)
    c, damping = (devito.Function(name=name, grid=grid) for name in ("c", "damping"))
    c.data[:], damping.data[:] = formulas.acoustic_model(courant, sponge)

    def points(name: str, xs: Any) -> Any:
        at = np.array([(BORDER, middle, x) for x in xs])
        return devito.SparseTimeFunction(
            name=name, grid=grid, npoint=len(at), nt=size.steps, coordinates=at
        )

    source, receivers = points("source", [middle]), points("receivers", range(n))
    source.data[:, 0] = wavelet
    following = (2 * p - (1 - damping) * p.backward + c * p.laplace) / (1 + damping)
    equations = [devito.Eq(p.forward, following)]
    equations += source.inject(p.forward, source) + receivers.interpolate(p.forward)
    operator = devito.Operator(equations, subs=grid.spacing_map)

    def run() -> Any:
        p.data[:] = 0
        operator.apply(time_m=0, time_M=size.steps - 1)
        return np.array(p.data[size.steps % 3, :, middle]), np.array(receivers.data)

    return run
