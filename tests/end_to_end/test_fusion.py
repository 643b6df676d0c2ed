import os

import numpy as np
import pytest
from programs import Program
from support import add, assert_same, heat, heat_reference, memory_used, passes, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")


def plate(service):
    """Long enough rows for a GPU's tiles, however it is split."""
    return random((150 * service.setup.ranks, 140), "float32")


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRIDLOOM_TEST_SEEDS", "12"))))
def test_a_random_loop_has_the_same_bits_fused_apart_and_in_numpy(seed):
    program, count = Program(seed), 5
    expected = program.start()
    for step in range(count):
        expected = program.advance(expected, step, on_gridloom=False)
    for tuning in ({"fusion": "off"}, {"depth": 2 + seed % 2}):
        gl.tune(**tuning)
        arrays = [gl.asarray(values) for values in program.start()]
        results = gl.repeat(count, lambda *a: program.advance(list(a), gl.step(), True), *arrays)
        for result, values in zip(results, expected, strict=True):
            assert_same(result, values)


@pytest.mark.parametrize("mode", ["constant", "wrap", "reflect"])
def test_steps_share_passes_even_if_the_depth_does_not_divide_them(service, mode):
    values = plate(service)
    u = gl.asarray(values)
    gl.tune(depth=4)
    before = passes()
    gl.repeat(11, lambda u: heat(gl.padded(u, mode), u, 0.2), u)
    assert passes() - before == 3
    assert_same(u, heat_reference(values, 11, mode))


def test_the_model_fuses_a_long_loop_unasked(service):
    values = plate(service)
    u = gl.asarray(values)
    gl.tune("eager")
    before = passes()
    gl.repeat(48, lambda u: heat(u, u, 0.2), u)
    assert passes() - before <= 24
    assert_same(u, heat_reference(values, 48))


def test_a_short_job_is_launched_apart(service):
    u = gl.zeros((9, 70), gl.float32)
    before = passes()
    gl.repeat(2, lambda u: heat(u, u, 0.2), u)
    assert passes() - before == 2


def test_a_body_that_returns_a_new_array_is_fused_too(service):
    def body(u):
        following = gl.zeros_like(u)
        heat(u, following, 0.2)
        return following

    values = plate(service)
    u = gl.asarray(values)
    gl.tune(depth=4)
    before = passes()
    result = gl.repeat(8, body, u)
    assert passes() - before == 2
    assert_same(result, heat_reference(values, 8))
    assert_same(u, values)


def test_a_temporary_with_ghost_cells_keeps_them(service):
    def body(u):
        ghosted = gl.zeros((rows + 2, columns), gl.float32)
        ghosted[1:-1] = u
        across(ghosted[:-2], ghosted[2:], u)

    across = gl.Kernel("void f(float a, float b, Out<float> y) { y = a - b; }", "f")
    values = plate(service)
    (rows, columns), u = values.shape, gl.asarray(values)
    gl.tune(depth=2)
    gl.repeat(4, body, u)
    for _ in range(4):
        padded = np.pad(values, [(1, 1), (0, 0)])
        values = padded[:-2] - padded[2:]
    assert_same(u, values)


def test_a_reduction_every_few_steps_leaves_the_steps_between_fused(service):
    values = plate(service)
    u, hottest = gl.asarray(values), gl.zeros((), gl.float32)
    peak = gl.Kernel("void peak(float x, Max<float> m) { m.add(x); }", "peak")
    gl.tune(depth=4)
    before = passes()
    gl.repeat(3, lambda: (gl.repeat(4, lambda: heat(u, u, 0.2)), peak(u, hottest)))
    assert passes() - before == 6
    assert_same(hottest, heat_reference(values, 12).max())


def test_a_plain_client_loop_is_fused_by_looking_ahead(service):
    values = plate(service)
    u, busy = gl.asarray(values), gl.zeros(9, gl.int64)
    heat(u, u, 0.2)
    gl.tune(depth=4)
    before = passes()
    gl.repeat(10**15, lambda: add(busy, 1))  # so that all the launches are waiting when it ends
    gl.cancel()
    for _ in range(40):
        heat(u, u, 0.2)
    assert_same(u, heat_reference(values, 41))
    with pytest.raises(gl.Cancelled) as stop:
        gl.sync()
    assert passes() - before - stop.value.step // 4 < 30


def test_a_chain_into_a_reduction_is_one_pass_whose_temporaries_never_exist():
    def body(total):
        squares = gl.zeros_like(x)
        square(x, squares)
        more = squares.copy()
        add(more, x)
        return gl.sum(more)

    square = gl.Kernel("void f(int64_t x, int64_t& y) { y += x * x; }", "f")
    values = random(100_000, "int64")
    x = gl.asarray(values)
    gl.tune("eager")
    before, held = passes(), memory_used()
    total = gl.repeat(1, body, gl.zeros((), gl.int64))
    assert passes() - before == 1
    assert int(total) == (values * values + values).sum()
    assert memory_used() - held < values.nbytes / 10


def test_a_fused_loop_is_cancelled_at_the_step_that_it_reports():
    x = gl.zeros(9, gl.int64)
    gl.tune(depth=7)
    gl.repeat(10**15, lambda: add(x, gl.step()))
    gl.cancel()
    with pytest.raises(gl.Cancelled) as stop:
        gl.sync()
    assert np.asarray(x).tolist() == [sum(range(stop.value.step))] * 9
