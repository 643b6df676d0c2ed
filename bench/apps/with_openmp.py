"""Plain C++ with OpenMP, from openmp.cc. The network's products are OpenBLAS's, through NumPy."""

from __future__ import annotations

import ctypes
import shutil
from typing import Any

import numpy as np
from cavity import LID, relaxation_rate
from inference import BEST
from nas_cg import CG_STEPS
from nas_matrix import CLASSES
from two_stream import CELLS, TIME_STEP, beams

from . import cases, formulas
from .cases import BORDER, LID_ROWS, Run, Size

LIBRARY = ctypes.CDLL(shutil.which("libbench_openmp.so") or "libbench_openmp.so")

# malloc keeps what is freed, as Gridloom does, so that a warm run faults no pages in.
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, -1)
ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)


def call(name: str, *arguments: Any) -> None:
    types: dict[type, Any] = {int: ctypes.c_long, float: ctypes.c_double}
    LIBRARY[name](*(types[type(x)](x) if type(x) in types else x.ctypes for x in arguments))


def nas_mg(size: Size) -> Run:
    inputs, norm = (np.array(cases.mg_smoother(size)), cases.mg_charges(size)), np.zeros(1)

    def run() -> Any:
        call("nas_mg", size.points, size.steps, *inputs, norm)
        return norm

    return run


def nas_cg(size: Size) -> Run:
    problem, matrix, results = CLASSES[size.nas_class], cases.cg_compressed(size), np.zeros(2)

    def run() -> Any:
        counts = problem.rows, problem.iterations, CG_STEPS
        call("nas_cg", *counts, float(problem.shift), *matrix, results)
        return results[:1]

    return run


def acoustic(size: Size) -> Run:
    def run() -> Any:
        shot = [np.zeros((rows, size.points), np.float32) for rows in (size.points, size.steps)]
        call("acoustic", size.points, size.steps, BORDER, *cases.acoustic_profiles(size), *shot)
        return shot

    return run


def cavity(size: Size) -> Run:
    def run() -> Any:
        top = np.zeros((9, LID_ROWS, size.points), np.float32)
        call("cavity", size.points, size.steps, relaxation_rate(size.points), LID, LID_ROWS, top)
        return formulas.cavity_result(list(top))

    return run


def two_stream(size: Size) -> Run:
    x, v = map(np.asarray, beams(size.points))

    def run() -> Any:
        energy = np.zeros(size.steps)
        call("two_stream", size.points, size.steps, CELLS, TIME_STEP, x.copy(), v.copy(), energy)
        return [energy]

    return run


def inference(size: Size) -> Run:
    table, w1, b1, w2, b2 = cases.inference_arrays(size)
    rows_in_cache = 2048

    def score(rows: Any) -> Any:
        hidden = rows @ w1
        hidden += b1
        return np.maximum(hidden, 0, out=hidden) @ w2 + b2

    def run() -> Any:
        scores = np.concat(list(map(score, np.split(table, size.points // rows_in_cache))))
        best = np.argpartition(scores, -BEST)[-BEST:]
        best = best[np.argsort(-scores[best])]
        return best, scores[best]

    return run
