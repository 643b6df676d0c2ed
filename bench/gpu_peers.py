"""Times the workloads in JAX, torch.compile or CuPy, and prints one JSON line for each.

Each peer gets the form that its own users would write for speed: JAX runs the whole loop inside one
jit, PyTorch compiles the step and replays a CUDA graph, and CuPy uses its built-ins.

usage: gpu_peers.py {jax,torch,cupy} WORKLOAD...
"""

from __future__ import annotations

import abc
import functools
import json
import sys
from collections.abc import Callable
from typing import Any

from common import SIZES, Size, call_value, cg_step, heat_step, median_ms, pull, wave_step
from stencils import STENCILS

Launch = Callable[[], Any]


class Peer(abc.ABC):
    xp: Any
    erf: Any
    rsqrt: Any

    @abc.abstractmethod
    def random(self, size: Size, dtype: str) -> Any: ...

    @abc.abstractmethod
    def wait(self, result: Any) -> None: ...

    @abc.abstractmethod
    def compiled(self, function: Callable[..., Any], *arrays: Any) -> Launch: ...

    def loop(self, steps: int, step: Callable[..., Any], *state: Any) -> Launch | None:
        return None

    def cast(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype)

    @abc.abstractmethod
    def histogram(self, x: Any) -> Any: ...

    def built_in(self, function: Callable[..., Any], *arrays: Any) -> Launch:
        """For one call of the peer's own, which it need not compile."""
        return functools.partial(function, *arrays)

    def prepare(self, workload: str) -> Launch | None:
        size = SIZES["cuda"][workload]
        single, double = (functools.partial(self.random, size, t) for t in ("float32", "float64"))
        if stencil := STENCILS.get(workload):
            fields = (self.cast(top * single(), stencil.dtype) for top in stencil.tops)
            return self.loop(size.steps, stencil.step, *fields)
        match workload:
            case "triad":
                return self.compiled(lambda b, c: b + 0.4 * c, double(), double())
            case "sum":
                return self.built_in(self.xp.sum, single())
            case "nbody":
                return self.compiled(lambda *a: pull(self.rsqrt, a), *(single() for _ in "xyz"))
            case "histogram":
                return self.built_in(self.histogram, self.cast(256 * single(), "int32"))
            case "gather":
                rows = size.shape[0]
                a, places = (
                    self.random(Size((rows,)), "float32"),
                    self.cast(rows * single(), "int32"),
                )
                return self.compiled(lambda a, i: a[i].sum(1), a, places)
            case "scan":
                return self.built_in(
                    lambda x: self.xp.cumsum(x, 0, dtype=self.xp.int32),
                    self.cast(4 * single(), "int32"),
                )
            case "sort":
                return self.built_in(self.xp.sort, single())
            case "matmul":
                return self.built_in(self.xp.matmul, double(), double())
            case "options":
                value = functools.partial(call_value, self.xp, self.erf)
                return self.compiled(lambda s, k, t: value(s, k, t), *(1 + single() for _ in "skt"))
            case "heat2d" | "small_loop":
                return self.loop(size.steps, heat_step, single())
            case "heat3d":
                return self.loop(size.steps, heat_step, double())
            case "wave2d":
                return self.loop(size.steps, wave_step, single(), single(), 0.2 * single())
            case "cg":
                b = double()
                return self.loop(size.steps, cg_step, 0 * b, b, b + 0, (b * b).sum())
        return None


class Jax(Peer):
    def __init__(self) -> None:
        import jax

        jax.config.update("jax_enable_x64", True)
        self.jax, self.xp, self.erf, self.seed = jax, jax.numpy, jax.lax.erf, 0
        self.rsqrt = jax.lax.rsqrt

    def random(self, size: Size, dtype: str) -> Any:
        self.seed += 1
        return self.jax.random.uniform(self.jax.random.key(self.seed), size.shape, dtype)

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)

    def compiled(self, function: Callable[..., Any], *arrays: Any) -> Launch:
        return functools.partial(self.jax.jit(function), *arrays)

    def built_in(self, function: Callable[..., Any], *arrays: Any) -> Launch:
        return self.compiled(function, *arrays)

    def histogram(self, x: Any) -> Any:
        return self.xp.zeros(256, "int32").at[x].add(1)

    def loop(self, steps: int, step: Callable[..., Any], *state: Any) -> Launch:
        def body(_: Any, arrays: Any) -> Any:
            return step(lambda u, width=1, mode="constant": self.xp.pad(u, width, mode), *arrays)

        return self.compiled(lambda *s: self.jax.lax.fori_loop(0, steps, body, s, unroll=2), *state)


class Torch(Peer):
    def __init__(self) -> None:
        import torch

        torch.set_default_device("cuda")
        self.xp, self.erf, self.rsqrt = torch, torch.erf, torch.rsqrt

    def histogram(self, x: Any) -> Any:
        return self.xp.histc(x, 256, 0, 256)

    def random(self, size: Size, dtype: str) -> Any:
        return self.xp.rand(size.shape, dtype=getattr(self.xp, dtype))

    def cast(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(self.xp, dtype))

    def wait(self, result: Any) -> None:
        self.xp.cuda.synchronize()

    def compiled(self, function: Callable[..., Any], *arrays: Any) -> Launch:
        return functools.partial(self.xp.compile(function, dynamic=False), *arrays)

    def loop(self, steps: int, step: Callable[..., Any], *state: Any) -> Launch:
        torch = self.xp
        torch.compiler.reset()

        def pad(u: Any, width: int = 1, mode: str = "constant") -> Any:
            name = {"constant": "constant", "wrap": "circular", "edge": "replicate"}[mode]
            return torch.nn.functional.pad(u[None], (width, width) * u.ndim, name)[0]

        fused = torch.compile(lambda *arrays: step(pad, *arrays), dynamic=False)
        fused(*fused(*state))
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            arrays = state
            for _ in range(steps):
                arrays = fused(*arrays)
        return lambda: (graph.replay(), state)  # the graph reads the state's memory


class CuPy(Peer):
    def __init__(self) -> None:
        import cupy
        from cupyx.scipy.special import erf

        self.xp, self.erf = cupy, erf

    def histogram(self, x: Any) -> Any:
        return self.xp.bincount(x, minlength=256)

    def random(self, size: Size, dtype: str) -> Any:
        return self.xp.random.random(size.shape, dtype)

    def wait(self, result: Any) -> None:
        self.xp.cuda.Device().synchronize()

    def compiled(self, function: Callable[..., Any], *arrays: Any) -> Launch:
        return functools.partial(self.xp.fuse(kernel_name="fused")(function), *arrays)

    def prepare(self, workload: str) -> Launch | None:
        if workload in ("nbody", "gather"):  # its fusion takes neither
            return None
        if not workload.endswith("_step"):
            return super().prepare(workload)
        # One step cannot beat a plain copy of its array, so that is its peer.
        dtype = "float32" if workload == "heat2d_step" else "float64"
        source = self.random(SIZES["cuda"][workload], dtype)
        target = self.xp.empty_like(source)
        return lambda: target.data.copy_from_device_async(source.data, source.nbytes)


PEERS: dict[str, Callable[[], Peer]] = {"jax": Jax, "torch": Torch, "cupy": CuPy}


def main() -> None:
    name, *workloads = sys.argv[1:]
    peer = PEERS[name]()
    for workload in workloads:
        try:
            launch = peer.prepare(workload)
            if launch is not None:
                label = "copy" if workload.endswith("_step") else name
                ms = median_ms(launch, peer.wait)
                print(json.dumps({"peer": label, "workload": workload, "ms": ms}), flush=True)
        except Exception as error:  # one failure must not hide the other rows
            print(f"{name} failed on {workload}: {error!r:.200}", file=sys.stderr)


if __name__ == "__main__":
    main()
