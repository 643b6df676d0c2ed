"""Each application as one jit, with its loops inside."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from inference import BEST
from jax import lax
from jax.experimental import sparse
from nas_cg import CG_STEPS
from nas_matrix import CLASSES
from two_stream import CELLS, TIME_STEP, beams

from . import cases, formulas
from .cases import BORDER, Run, Size

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Gridloom shares the GPU
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")  # float32, not TensorFloat-32


def compiled(function: Callable[..., Any], *inputs: Any) -> Run:
    jitted, resident = jax.jit(function), jax.device_put(inputs)
    return lambda: jax.device_get(jitted(*resident))


def loop(steps: int, step: Callable[[Any], Any], state: Any, unroll: int = 1) -> Any:
    return lax.fori_loop(0, steps, lambda _, state: step(state), state, unroll=unroll)


def nas_mg(size: Size) -> Run:
    def stencil(x: Any, weights: tuple[float, ...], points: slice = slice(None)) -> Any:
        """The weights go by distance from the centre."""
        padded, shells = jnp.pad(x, 1, "wrap"), [0, 0, 0, 0]
        for to in itertools.product((-1, 0, 1), repeat=3):
            shells[np.count_nonzero(to)] += formulas.shifted(padded, 1, *to)[points, points, points]
        return sum(weight * shell for weight, shell in zip(weights, shells, strict=False) if weight)

    def residual(u: Any, v: Any) -> Any:
        return v - stencil(u, (-8 / 3, 0, 1 / 6, 1 / 12))

    def interpolate(x: Any) -> Any:
        for axis in (2, 1, 0):
            pairs = jnp.stack([(jnp.roll(x, 1, axis) + x) / 2, x], axis + 1)
            x = pairs.reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :])
        return x

    def v_cycle(u: Any, v: Any, r: Any) -> Any:
        if len(r) > 2:
            coarse = stencil(r, (1 / 2, 1 / 4, 1 / 8, 1 / 16), slice(1, None, 2))
            u = u + interpolate(v_cycle(0, coarse, coarse))
            r = residual(u, v)
        return u + stencil(r, cases.mg_smoother(size))

    def solve(v: Any) -> Any:
        def cycle(state: Any) -> Any:
            u = v_cycle(state[0], v, state[1])
            return u, residual(u, v)

        _, r = loop(size.steps, cycle, (jnp.zeros_like(v), v))
        return [jnp.sqrt(jnp.mean(r * r))]

    return compiled(solve, cases.mg_charges(size))


def nas_cg(size: Size) -> Run:
    """On a GPU, the product is cuSPARSE's."""
    problem = CLASSES[size.nas_class]

    def find_zeta(*parts: Any) -> Any:
        matrix = sparse.CSR(parts, shape=(problem.rows, problem.rows))
        multiply = functools.partial(sparse.csr_matvec, matrix)

        def iterate(state: Any) -> Any:
            x = state[0]
            start = jnp.zeros_like(x), x, x, (x * x).sum()
            z, *_ = loop(CG_STEPS, lambda state: formulas.cg_step(multiply, *state), start)
            return formulas.cg_finish(multiply, problem.shift, x, z)

        return loop(problem.iterations, iterate, (jnp.ones(problem.rows), 0.0, 0.0))[1:]

    run = compiled(find_zeta, *cases.cg_compressed(size))
    return lambda: run()[:1]


def acoustic(size: Size) -> Run:
    middle = size.points // 2

    def shoot(courant: Any, sponge: Any, wavelet: Any) -> Any:
        model = lax.optimization_barrier(formulas.acoustic_model(courant, sponge))

        def step(state: Any, pulse: Any) -> Any:
            p = formulas.acoustic_step(jnp.pad, *state, *model)
            p = p.at[BORDER, middle, middle].add(pulse)
            return (state[1], p), p[BORDER, middle]

        silence = jnp.zeros_like(model[0])
        (_, p), traces = lax.scan(step, (silence, silence), wavelet, unroll=2)
        return p[:, middle], traces

    return compiled(shoot, *cases.acoustic_profiles(size))


def cavity(size: Size) -> Run:
    def simulate(weights: Any) -> Any:
        f = [jnp.full((size.points, size.points), weight) for weight in weights]
        step = functools.partial(formulas.cavity_step, jnp, jnp.pad)
        return formulas.cavity_result(loop(size.steps, step, f, unroll=2))

    return compiled(simulate, np.array(formulas.WEIGHTS, np.float32))


def two_stream(size: Size) -> Run:
    copies = 1024  # of the grid, so that neighbouring particles' atomic additions do not collide

    def cloud_at(x: Any) -> Any:
        left = x.astype(jnp.int32)
        return left, (left + 1) % CELLS, x - left

    def step(state: Any, _: None) -> Any:
        x, v, field = state
        left, right, share = cloud_at(x)
        v = v - TIME_STEP * ((1 - share) * field[left] + share * field[right])
        x = x + TIME_STEP * v
        x = jnp.where(x < 0, x + CELLS, jnp.where(x >= CELLS, x - CELLS, x))
        left, right, share = cloud_at(x)
        copy = jnp.arange(size.points, dtype=jnp.int32) % copies
        grids = jnp.zeros(CELLS * copies).at[left * copies + copy].add(1 - share)
        grids = grids.at[right * copies + copy].add(share)
        charge = 1 - grids.reshape(CELLS, copies).sum(1) * (CELLS / size.points)
        field = jnp.cumsum(charge) - charge / 2
        field -= field.mean()
        return (x, v, field), (field * field).sum() / 2

    def simulate(x: Any, v: Any) -> Any:
        return lax.scan(step, (x, v, jnp.zeros(CELLS)), length=size.steps)[1:]

    return compiled(simulate, *map(np.asarray, beams(size.points)))


def inference(size: Size) -> Run:
    return compiled(
        lambda *arrays: lax.top_k(formulas.scores(*arrays), BEST)[::-1],
        *cases.inference_arrays(size),
    )
