"""The examples' own code, on the service of $GRIDLOOM_CONNECTION, which is the current one."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Callable
from typing import Any

import cavity as cavity_example
import h5py
import inference as inference_example
import nas_cg as cg_example
import numpy as np
import two_stream as two_stream_example
from nas_matrix import CLASSES

import gridloom as gl

from . import EXAMPLES
from .cases import BORDER, LID_ROWS, Size, cg_matrix, inference_file

TracedRun = Callable[..., Any]  # a Run, which takes a path if it is to write a trace
clients = contextlib.ExitStack()  # the programs that must end before the service does


def traced(run: Callable[[], Any]) -> TracedRun:
    def wrapped(trace: str = "") -> Any:
        with gl.trace(trace) if trace else contextlib.nullcontext():
            return run()

    return wrapped


def nas_mg(size: Size) -> TracedRun:
    command, pipe = ["bench_nas_mg", size.nas_class], subprocess.PIPE
    solver = clients.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))

    def run(trace: str = "") -> Any:
        assert solver.stdout
        print(trace, file=solver.stdin, flush=True)
        return [float(solver.stdout.readline())]

    return run


def nas_cg(size: Size) -> TracedRun:
    matrix = [gl.asarray(part, split=0) for part in cg_matrix(size)]
    return traced(lambda: cg_example.find_zeta(CLASSES[size.nas_class], *matrix)[:1])


def acoustic(size: Size) -> TracedRun:
    output = os.path.abspath("shot.h5")
    values = {"points": size.points, "steps": size.steps, "border": BORDER}
    values["source"] = size.points // 2
    job = [str(EXAMPLES / "acoustic/job.yaml"), f"-poutput={output}"]
    job += [f"-p{name}={value}" for name, value in values.items()]

    def run(trace: str = "") -> Any:
        tracing = ["trace", "-o", trace, "--connection", os.environ["GRIDLOOM_CONNECTION"]]
        command = ["gridloom", *(tracing if trace else ["submit"]), *job]
        ended = subprocess.run(command, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        with h5py.File(output) as shot:
            return shot["section"][...], shot["traces"][...]

    return run


def cavity(size: Size) -> TracedRun:
    def run() -> Any:
        u, _ = cavity_example.simulate(size.points, size.steps)
        return [np.asarray(u[-LID_ROWS:])]

    return traced(run)


def two_stream(size: Size) -> TracedRun:
    x, v = two_stream_example.beams(size.points)
    gl.sync()
    return traced(lambda: [np.asarray(two_stream_example.simulate(x.copy(), v.copy(), size.steps))])


def inference(size: Size) -> TracedRun:
    arrays = inference_example.load(inference_file(size))
    return traced(lambda: inference_example.best_rows(*arrays))
