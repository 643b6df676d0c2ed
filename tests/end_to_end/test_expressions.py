"""Deferred expressions: what they fuse, and that nobody can tell."""

import numpy as np
import pytest
from support import assert_same, bytes_sent, heat, heat_reference, memory_used, passes, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")


def diffuse(u):
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])


@pytest.mark.parametrize("fusion", ["auto", "eager", "off"])
def test_a_stencil_of_slices_has_numpys_bits(fusion):
    gl.tune(fusion)
    expected = random((70, 480), "float32")
    u = gl.asarray(expected)
    diffuse(u)
    gl.repeat(8, diffuse, u)
    for _ in range(9):
        diffuse(expected)
    assert_same(u, expected)


def test_a_stencil_of_slices_moves_only_halos_and_runs_many_steps_a_pass():
    gl.tune("eager", depth=4)
    u = gl.asarray(random((700, 960), "float32"))
    before, sent = passes(), bytes_sent()
    gl.repeat(8, diffuse, u)
    assert passes() - before == 2
    assert bytes_sent() - sent < u.nbytes / 4


def test_an_expression_and_its_sum_are_one_pass_without_memory():
    x, y = random((100_000, 1), "int64"), random(300, "int64", 1)
    a, b = gl.asarray(x), gl.asarray(y)
    before, used = passes(), memory_used()
    terms = gl.where(a > b, a * b, -1)
    assert int(gl.sum(terms)) == np.where(x > y, x * y, -1).sum()
    assert memory_used() - used < terms.nbytes / 10
    del terms
    assert passes() - before == 1


def test_expressions_fuse_with_kernels():
    gl.tune("eager", depth=4)
    values = random((70, 480), "float32")
    u = gl.asarray(values)

    def step():
        heat(u, u, 0.2)
        u[...] = gl.maximum(u * 0.5, -0.25)

    before = passes()
    gl.repeat(4, step)
    assert passes() - before == 1
    for _ in range(4):
        values = np.maximum(heat_reference(values) * 0.5, -0.25)
    assert_same(u, values)


def mutate(xp, rng, arrays):
    a, b, c = (arrays[i] for i in rng.integers(len(arrays), size=3))
    choice, place = rng.integers(8), rng.integers(len(arrays))
    if choice < 3:
        arrays[place] = [lambda: a + b, lambda: a * 3 - b, lambda: (a ^ b) + c][choice]()
    elif choice == 3:
        a += b - c
    elif choice == 4:
        a[1:] = (b + c)[:-1]
    elif choice == 5:
        arrays[place] = a[::-1]
    elif choice == 6:
        a[...] = b + 1
    else:
        a -= xp.sum(b + c)


@pytest.mark.parametrize("in_loop", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_no_write_reaches_an_expression_that_was_made_before_it(seed, in_loop):
    def body(xp, *state):
        rng, arrays = np.random.default_rng(seed), list(state)
        for _ in range(16):
            mutate(xp, rng, arrays)
        for target, value in zip(state, arrays, strict=True):
            target += value

    gl.tune("eager", depth=1)
    expected = [random(40, "int64", i) for i in range(3)]
    state = [gl.asarray(x) for x in expected]
    for _ in range(2):
        body(np, *expected)
        if not in_loop:
            body(gl, *state)
    if in_loop:
        gl.repeat(2, lambda first: body(gl, first, *state[1:]), state[0])
    assert_same(gl.stack(state), np.stack(expected))


def test_a_slice_of_what_a_write_has_just_used():
    u = gl.ones(1 << 16)
    change = u * gl.full(1 << 16, 3.0)
    u += change
    assert (float(change[0]), float(u[0])) == (3, 4)


def test_a_loops_state_and_its_initial_array_are_one():
    x, y = gl.ones(5, gl.int64), gl.zeros(5, gl.int64)

    def body(same):
        old = x * 2
        same += 1
        y[...] += old

    gl.repeat(3, body, x)
    assert_same(y, np.full(5, 2 + 4 + 6))


def test_a_long_expression_keeps_few_of_its_inputs():
    total, used = gl.zeros(1 << 20, gl.int64), memory_used()
    for i in range(12):
        total = total + gl.full(1 << 20, i)
        assert int(gl.arange(1)[0]) == 0
        assert memory_used() - used < 6 * total.nbytes
    for _ in range(100):
        total = total + 1
    assert int(total[-1]) == 166


def test_a_failure_spoils_only_the_expressions_that_read_it():
    gl.tune("eager")
    good, bad = gl.ones(9, gl.int64), gl.take(gl.arange(9), [1] * 8 + [99])
    spoiled, fine = bad + 1, good + 1
    with pytest.raises(gl.KernelError):
        gl.sync()
    assert_same(fine, np.full(9, 2))
    with pytest.raises(gl.KernelError):
        np.asarray(spoiled)


@pytest.mark.parametrize("length", [32, 67])
def test_the_rows_of_a_tall_expression_are_reduced_without_memory(length):
    x, row, column = (
        random(shape, "float32") for shape in [(1 << 16, length), length, (1 << 16, 1)]
    )
    a, b, c = (gl.asarray(part, split=None if part.ndim == 1 else 0) for part in (x, row, column))
    kept = gl.maximum(a + b, c)
    gl.sync()
    for reduce in (lambda y: y @ b, lambda y: gl.sum(y, 1), lambda y: gl.max(y, -1, keepdims=True)):
        before = passes()
        fused = reduce(gl.maximum(a + b, c))
        assert passes() - before == 1
        assert_same(fused, reduce(kept))
    used, product = memory_used(), kept @ b
    gl.sync()
    assert memory_used() - used < kept.nbytes / 4
    np.testing.assert_allclose(product, np.maximum(x + row, column) @ row, atol=1e-4)
    assert_same(gl.sum(gl.broadcast_to(c, a.shape) > 0, 1), length * (column[:, 0] > 0))
