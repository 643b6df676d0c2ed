"""The sizes, and the inputs that Gridloom and its peers share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import h5py
import inference
import nas_matrix
import numpy as np
from numpy.typing import NDArray

Run = Callable[[], Sequence[Any]]  # does all the work, and returns small results on the host


class Size(NamedTuple):
    points: int = 0  # along an edge, or particles, or rows
    steps: int = 0
    nas_class: str = ""

    def __str__(self) -> str:
        return self.nas_class or ", ".join(str(part) for part in self if part)


class Case(NamedTuple):
    cuda: Size
    cpu: Size
    small: Size
    tolerance: float  # of the greatest magnitude in a result


CASES = {
    "nas_mg": Case(Size(512, 20, "C"), Size(256, 4, "A"), Size(32, 4, "S"), 1e-8),
    "nas_cg": Case(Size(nas_class="B"), Size(nas_class="A"), Size(nas_class="S"), 1e-10),
    "acoustic": Case(Size(512, 500), Size(256, 150), Size(48, 100), 1e-3),
    "cavity": Case(Size(4096, 500), Size(2048, 100), Size(64, 50), 1e-3),
    "two_stream": Case(Size(1 << 26, 100), Size(1 << 23, 30), Size(1 << 14, 20), 1e-5),
    "inference": Case(Size(1 << 22), Size(1 << 20), Size(1 << 12), 1e-5),
}
BORDER = 20  # the acoustic sponge's thickness
LID_ROWS = 32  # how much of the cavity is compared


def mg_smoother(size: Size) -> tuple[float, float, float]:
    return (-3 / 8, 1 / 32, -1 / 64) if size.nas_class in "SWA" else (-3 / 17, 1 / 33, -1 / 61)


def mg_charges(size: Size) -> NDArray[np.float64]:
    n, mask = size.points, np.uint64(2**46 - 1)
    factors = np.cumprod(np.full(n * n, 5**13, np.uint64))
    numbers, last = {}, np.uint64(314159265)
    for z in range(n):
        plane = last * factors & mask
        last, rare = plane[-1], 2**46 * 100 // n**3
        for at in np.flatnonzero((plane < rare) | (plane > mask - rare)):
            numbers[z * n * n + at] = plane[at]
    ranked = sorted(numbers, key=numbers.__getitem__)
    charges = np.zeros((n, n, n))
    charges.flat[ranked[:10]], charges.flat[ranked[-10:]] = -1, 1
    return charges


@functools.cache
def cg_matrix(size: Size) -> tuple[NDArray[Any], ...]:
    return nas_matrix.make_matrix(nas_matrix.CLASSES[size.nas_class])


def cg_compressed(size: Size) -> tuple[NDArray[Any], ...]:
    """The matrix as CSR: values, columns, and where each row starts."""
    values, columns, lengths = cg_matrix(size)
    used = np.arange(values.shape[1]) < lengths[:, None]
    return values[used], columns[used], np.append(0, lengths.cumsum()).astype(np.int32)


def acoustic_profiles(size: Size) -> tuple[NDArray[np.float32], ...]:
    """The Courant number by depth, the sponge along any axis, and the wavelet by step."""
    at = np.arange(size.points)
    courant = np.array([0.15, 0.25, 0.4])[3 * at // size.points]
    sponge = (np.maximum(BORDER - np.minimum(at, at[::-1]), 0) / BORDER) ** 2
    phase = (np.pi * (0.018 * np.arange(size.steps) - 1)) ** 2
    return tuple(x.astype(np.float32) for x in (courant, sponge, (1 - 2 * phase) * np.exp(-phase)))


@functools.cache
def inference_file(size: Size) -> str:
    inference.write_file("inference.h5", size.points)
    return "inference.h5"


def inference_arrays(size: Size) -> list[NDArray[np.float32]]:
    with h5py.File(inference_file(size)) as file:
        return [file[name][...] for name in ("table", *inference.WEIGHTS)]
