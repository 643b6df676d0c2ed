"""Scalix's benchmark: two arrays swap roles, and each element adds 64 random ones of the other.

usage: random_access.py [ELEMENTS [RANKS]]
"""

from __future__ import annotations

import sys
import time

import numpy as np

import gridloom as gl

SOURCE = """
void choose(Random rng, Index<1> i, Row<int> places) {
  for (int& place : places) place = rng.below(i.extent(0));
}

void add_chosen(uint32_t& x, Whole<uint32_t, 1> other, Row<const int> places) {
  for (int place : places) x += other(place);
}
"""
READS = 64


def run(elements: int, steps: int) -> float:
    """Checks the result, and returns the seconds that a step takes."""
    places = gl.zeros((elements, READS), gl.int32)
    gl.Kernel(SOURCE, "choose")(1, places)
    add_chosen = gl.Kernel(SOURCE, "add_chosen")

    def step(a: gl.Array, b: gl.Array) -> tuple[gl.Array, gl.Array]:
        add_chosen(a, b, places)
        return b, a

    def start() -> list[gl.Array]:
        return [gl.full(elements, 1, gl.uint32) for _ in range(2)]

    gl.repeat(2, step, *start())  # compiles it
    arrays = start()
    gl.sync()
    begin = time.perf_counter()
    _, last = gl.repeat(steps, step, *arrays)
    gl.sync()
    seconds = time.perf_counter() - begin

    a = b = 1  # all the elements of an array stay equal
    for _ in range(steps):
        a, b = b, (a + READS * b) % 2**32
    np.testing.assert_equal(int(gl.sum(last)), b * elements)
    return seconds / steps


if __name__ == "__main__":
    elements, ranks = [*map(int, sys.argv[1:]), *(100_000, 2)[len(sys.argv) - 1 :]]
    with gl.local(ranks):
        print(f"{1e3 * run(elements, 20):.3f} ms a step, and the sum is right")
