"""The classes of the NAS Parallel Benchmarks' CG, and their random sparse matrices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Problem(NamedTuple):
    rows: int
    nonzeros: int  # of each random vector
    iterations: int
    shift: float
    published_zeta: float


CLASSES = {
    "S": Problem(1400, 7, 15, 10, 8.5971775078648),
    "W": Problem(7000, 8, 15, 12, 10.362595087124),
    "A": Problem(14000, 11, 15, 20, 17.130235054029),
    "B": Problem(75000, 13, 75, 60, 22.712745482631),
    "C": Problem(150000, 15, 75, 110, 28.973605592845),
}
LEAST_EIGENVALUE = 0.1  # a bound on it, before the shift


def random_numbers() -> Iterator[float]:
    x = 314159265
    while True:
        x = x * 5**13 % 2**46
        yield x / 2**46


def random_vectors(problem: Problem) -> tuple[NDArray[Any], NDArray[Any]]:
    """The places and values of a sparse vector for each row, with 0.5 in that row's place."""
    numbers, span = random_numbers(), 1 << (problem.rows - 1).bit_length()
    next(numbers)
    places = np.zeros((problem.rows, problem.nonzeros + 1), np.int64)
    values = np.zeros(places.shape)
    for row in range(problem.rows):
        vector: dict[int, float] = {}
        while len(vector) < problem.nonzeros:
            value, place = next(numbers), int(span * next(numbers))
            if place < problem.rows:
                vector.setdefault(place, value)
        vector[row] = 0.5
        places[row, : len(vector)], values[row, : len(vector)] = list(vector), list(vector.values())
    return places, values


def make_matrix(problem: Problem) -> tuple[NDArray[Any], ...]:
    """A weighted sum of the vectors' outer products, with a shifted diagonal.

    Returns each row's values and their columns, both padded, and its length.
    """
    n = problem.rows
    places, values = random_vectors(problem)
    weights = LEAST_EIGENVALUE ** (np.arange(n) / n)
    terms = (weights[:, None] * values)[:, :, None] * values[:, None, :]
    cells = (n * places[:, :, None] + places[:, None, :])[terms != 0]
    cells, cell_of_term = np.unique(cells, return_inverse=True)
    entries = np.bincount(cell_of_term, terms[terms != 0])
    rows, columns = np.divmod(cells, n)
    entries[rows == columns] += LEAST_EIGENVALUE - problem.shift

    lengths = np.bincount(rows)
    used = np.arange(lengths.max()) < lengths[:, None]
    padded_values, padded_columns = np.zeros(used.shape), np.zeros(used.shape, np.int32)
    padded_values[used], padded_columns[used] = entries, columns
    return padded_values, padded_columns, lengths
