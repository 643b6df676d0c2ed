"""Seeded programs over views that overlap in every way, against NumPy."""

import numpy as np
import pytest
from support import add, assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

blur = gl.Kernel(
    "void blur(Near<int64_t, 1, 2> u, int64_t& y) { y ^= u(-1, 2) + 3 * u(1, -1) + 5 * u(0, 0); }",
    "blur",
)
SHAPES = [(24, 24), (24, 24), (37, 19)]


def choose_view(rng, shape):
    """Returns the index of an array, and a function that takes a view of this shape from it."""
    while True:
        which, flipped = rng.integers(len(SHAPES)), rng.random() < 0.25
        extents = SHAPES[which][::-1] if flipped else SHAPES[which]
        steps = rng.choice([1, 1, 1, 1, -1, 2], 2)
        spans = [(n - 1) * abs(step) + 1 for n, step in zip(shape, steps, strict=True)]
        if all(span <= extent for span, extent in zip(spans, extents, strict=True)):
            break
    starts = [rng.integers(extent - span + 1) for span, extent in zip(spans, extents, strict=True)]
    box = tuple(slice(start, start + span) for start, span in zip(starts, spans, strict=True))
    strides = tuple(slice(None, None, step) for step in steps)
    return which, lambda x: (x.T if flipped else x)[box][strides]


@pytest.mark.parametrize("seed", range(4))
def test_a_random_program_gives_numpys_result(seed):
    rng = np.random.default_rng(seed)
    expected = [random(shape, "int64", seed + i) for i, shape in enumerate(SHAPES)]
    arrays = [gl.asarray(values) for values in expected]
    for _ in range(25):
        shape = [(24, 24), (22, 19), (9, 11), (2, 17)][rng.integers(4)]
        (to, target), (of, source) = choose_view(rng, shape), choose_view(rng, shape)
        over = [None, np.s_[1:, :-2]][int(rng.random() < 0.3)]
        part, before = over or ..., source(expected[of]).copy()
        if rng.random() < 0.4:
            add(target(arrays[to]), source(arrays[of]), over=over)
            target(expected[to])[part] += before[part]
        else:
            mode = ["constant", "wrap"][rng.integers(2)]
            blur(gl.padded(source(arrays[of]), mode), target(arrays[to]), over=over)
            p = np.pad(before, [(1, 1), (2, 2)], mode)
            target(expected[to])[part] ^= (p[:-2, 4:] + 3 * p[2:, 1:-3] + 5 * before)[part]
    for array, values in zip(arrays, expected, strict=True):
        assert_same(array, values)
