"""Scores each row of a table in HDF5 with a two-layer network, and finds the best rows.

The table and the weights are random, and are first written to inference.h5.
"""

from __future__ import annotations

import argparse
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

import gridloom as gl

FEATURES, HIDDEN, BEST = 64, 256, 10
WEIGHTS = {"w1": (FEATURES, HIDDEN), "b1": (HIDDEN,), "w2": (HIDDEN,), "b2": (1,)}


def write_file(path: str, rows: int) -> None:
    rng = np.random.default_rng(1)
    with h5py.File(path, "w") as file:
        file["table"] = rng.random((rows, FEATURES), np.float32) - 0.5
        for name, shape in WEIGHTS.items():
            file[name] = rng.standard_normal(shape, np.float32) / 8


def load(path: str) -> list[gl.Array]:
    """The table, shared out by rows, and then the weights, which every worker holds."""
    return [gl.load(path, "table", split=0), *(gl.load(path, name, split=()) for name in WEIGHTS)]


def best_rows(
    table: gl.Array, w1: gl.Array, b1: gl.Array, w2: gl.Array, b2: gl.Array
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The numbers of the rows that score highest, and their scores."""
    scores = gl.maximum(table @ w1 + b1, 0) @ w2 + b2
    best = gl.argsort(scores, descending=True)[:BEST]
    return np.asarray(best), np.asarray(scores[best])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=200_000)
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()
    write_file("inference.h5", options.rows)

    with gl.local(options.ranks):
        rows, scores = best_rows(*load("inference.h5"))
    for row, score in zip(rows, scores, strict=True):
        print(f"row {row:8} scores {score:.4f}")

    with h5py.File("inference.h5") as file:
        table, w1, b1, w2, b2 = (file[name][...] for name in ("table", *WEIGHTS))
    expected = np.maximum(table @ w1 + b1, 0) @ w2 + b2
    np.testing.assert_array_equal(rows, np.argsort(-expected)[:BEST])
    np.testing.assert_allclose(scores, expected[rows], rtol=1e-5)
    print("NumPy agrees.")


if __name__ == "__main__":
    main()
