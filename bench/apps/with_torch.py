"""Steps by torch.compile, replayed as a CUDA graph."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from inference import BEST
from nas_cg import CG_STEPS
from nas_matrix import CLASSES

from . import cases, formulas
from .cases import BORDER, Run, Size

ON_GPU = torch.cuda.is_available()
torch.set_default_device("cuda" if ON_GPU else "cpu")
fused = functools.partial(torch.compile, dynamic=False)


def pad(x: Any, width: int) -> Any:
    return torch.nn.functional.pad(x, (width, width) * x.ndim)


def replayed(work: Callable[[], Any], times: int = 1) -> Run:
    """The results of the last of `times` calls."""
    results = work()
    if ON_GPU:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = work()

    def run() -> Any:
        for _ in range(times):
            last = graph.replay() or results if ON_GPU else work()
        return [result.cpu().numpy() for result in last]

    return run


def nas_cg(size: Size) -> Run:
    """On a GPU, the product is cuSPARSE's."""
    problem = CLASSES[size.nas_class]
    values, columns, starts = map(torch.as_tensor, cases.cg_compressed(size))
    multiply = torch.sparse_csr_tensor(starts, columns, values, check_invariants=False).mv
    update = fused(lambda q, *state: formulas.cg_step(lambda _: q, *state))
    x = torch.ones(problem.rows, dtype=torch.float64)

    def iterate() -> Any:
        z, r, p, rr = torch.zeros_like(x), x.clone(), x.clone(), x @ x
        for _ in range(CG_STEPS):
            z, r, p, rr = update(multiply(p), z, r, p, rr)
        following, zeta, _ = formulas.cg_finish(multiply, problem.shift, x, z)
        x.copy_(following)
        return [zeta]

    iterations = replayed(iterate, problem.iterations)

    def run() -> Any:
        x.fill_(1)
        return iterations()

    return run


def acoustic(size: Size) -> Run:
    courant, sponge, wavelet = map(torch.as_tensor, cases.acoustic_profiles(size))
    step, middle = fused(functools.partial(formulas.acoustic_step, pad)), size.points // 2

    def shoot() -> Any:
        model = formulas.acoustic_model(courant, sponge)
        old, p = torch.zeros_like(model[0]), torch.zeros_like(model[0])
        traces = torch.empty(size.steps, size.points)
        for t in range(size.steps):
            old, p = p, step(old, p, *model)
            p[BORDER, middle, middle].add_(wavelet[t])
            traces[t] = p[BORDER, middle]
        return p[:, middle], traces

    return replayed(shoot)


def cavity(size: Size) -> Run:
    step = fused(
        functools.partial(formulas.cavity_step, torch, pad, device=torch.get_default_device())
    )

    def simulate() -> Any:
        f = [torch.full((size.points, size.points), weight) for weight in formulas.WEIGHTS]
        for _ in range(size.steps):
            f = step(f)
        return formulas.cavity_result(f)

    return replayed(simulate)


def inference(size: Size) -> Run:
    arrays, scores = (
        list(map(torch.as_tensor, cases.inference_arrays(size))),
        fused(formulas.scores),
    )
    return replayed(lambda: tuple(scores(*arrays).topk(BEST))[::-1])
