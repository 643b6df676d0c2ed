import threading

import numpy as np
import pytest
from support import add, assert_same, at_least, heat, heat_reference, memory_used, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

FOREVER = 10**15


def plus(x, y):
    result = x.copy()
    add(result, y)
    return result


def reaches(x, limit):
    done = gl.zeros((), gl.bool)
    at_least(x, limit, done)
    return done


def test_a_body_in_place_changes_the_callers_array():
    values = random((20, 31), "float32")
    u = gl.asarray(values)
    assert gl.repeat(25, lambda u: heat(u, u, 0.2), u) is u
    assert_same(u, heat_reference(values, 25))


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_a_body_that_returns_new_state_leaves_the_callers_arrays_alone(count):
    a, b = gl.asarray([0] * 5), gl.asarray([1] * 5)
    x, y = gl.repeat(count, lambda a, b: (b, plus(a, b)), a, b)
    add(x, 100)
    fibonacci = [0, 1, 1, 2, 3, 5, 8, 13, 21]
    assert [int(array[4]) for array in (a, b, x, y)] == [
        0,
        1,
        fibonacci[count] + 100,
        fibonacci[count + 1],
    ]


@pytest.mark.parametrize("count", [4, 5])
def test_swapped_buffers_end_as_in_a_python_loop(count):
    def body(a, b):
        heat(a, b, 0.2)
        return b, a

    values = random((12, 9), "float32")
    a, b = gl.asarray(values), gl.zeros((12, 9), gl.float32)
    last, before = gl.repeat(count, body, a, b)
    assert_same(last, heat_reference(values, count))
    assert_same(before, heat_reference(values, count - 1))
    last[...] = 0
    assert_same(b if count % 2 else a, heat_reference(values, count))


def test_state_may_be_a_view_or_be_given_twice_or_be_captured():
    base = gl.asarray(np.arange(10))
    x, y = gl.repeat(3, lambda x, y: (plus(x, base), y[::-1]), base, base)
    assert_same(x, 4 * np.arange(10))
    assert_same(y, np.arange(10)[::-1])
    gl.repeat(2, lambda part: add(part[1:], part[:-1]), base[2:8:2])
    assert np.asarray(base).tolist() == [0, 1, 2, 3, 8, 5, 16, 7, 8, 9]


def test_swapped_views_get_their_updates_and_aliased_ones_are_refused():
    def body(a, b):
        add(a, 1)
        return b, a

    x = gl.zeros(6, gl.int64)
    last, _ = gl.repeat(3, body, x[:2], x[3:5])
    assert (np.asarray(x).tolist(), int(last[0])) == ([2, 2, 0, 1, 1, 0], 1)
    with pytest.raises(gl.InvalidRequest, match="Give the loop a copy"):
        gl.repeat(3, body, x, x)


def test_nested_loops_each_have_their_own_step():
    def outer(total, calls):
        row = gl.step()

        def inner(total):
            add(calls, 1)
            return plus(plus(total, row), plus(gl.step(), gl.step()))

        return gl.repeat(3, inner, total), calls

    total, calls = gl.repeat(4, outer, gl.asarray([10, 20]), gl.asarray(0))
    gain = sum(row + 2 * column for row in range(4) for column in range(3))
    assert (np.asarray(total).tolist(), int(calls)) == ([10 + gain, 20 + gain], 12)


def test_until_is_tested_before_each_step():
    def run(start):
        x = gl.asarray([start] * 6)
        return gl.repeat(100, lambda x: plus(x, 3), x, until=lambda x: reaches(gl.max(x), 10))

    assert [int(run(start)[0]) for start in (0, 10, -1000)] == [12, 10, -700]


def test_a_loop_holds_no_more_memory_than_one_step():
    x = gl.zeros(1 << 16, gl.int64)
    gl.sync()
    before = memory_used()
    x = gl.repeat(
        50, lambda x: plus(plus(x, 1), 1), x, until=lambda x: reaches(gl.min(plus(x, 0)), 60)
    )
    assert int(x[5]) == 60
    assert memory_used() - before < x.size


def test_a_body_cannot_read_on_the_client_and_leaves_nothing_behind():
    x, escaped = gl.asarray([1]), []
    with pytest.raises(gl.InvalidRequest, match="cannot read a value"):
        gl.repeat(5, lambda x: (add(x, 1), int(x[0])), x)
    with pytest.raises(gl.ShapeError, match=r"state 1 of the loop is int64 of shape \(1,\)"):
        gl.repeat(5, lambda x: gl.zeros(2, gl.int64), x)
    with pytest.raises(gl.InvalidRequest, match="step's number"):
        gl.repeat(5, lambda: add(gl.step(), 1))
    gl.repeat(1, lambda: escaped.append(x.copy()))
    with pytest.raises(gl.InvalidRequest, match="ends with the loop"):
        np.asarray(escaped[0])
    assert int(x[0]) == 1


@pytest.mark.parametrize("inner", [1, 10])
def test_a_cancelled_loop_stops_at_the_step_that_it_reports(inner):
    x, later = gl.zeros(9, gl.int64), gl.zeros(9, gl.int64)
    add(later, x)
    gl.repeat(FOREVER, lambda x: gl.repeat(inner, lambda x: add(x, 1), x), x)
    add(later, x)
    threading.Timer(0.2, gl.cancel).start()
    with pytest.raises(gl.Cancelled) as stop:
        gl.sync()
    assert np.asarray(x).tolist() == [stop.value.step * inner] * 9
    with pytest.raises(gl.Cancelled):
        np.asarray(later)
    add(x, 1)
    assert int(x[0]) == stop.value.step * inner + 1


def test_a_cancelled_loop_does_not_pass_off_swapped_views_as_updated():
    def body(a, b):
        add(a, 1)
        return b, a

    x = gl.zeros(6, gl.int64)
    gl.repeat(FOREVER, body, x[:2], x[3:5])
    threading.Timer(0.2, gl.cancel).start()
    with pytest.raises(gl.Cancelled):
        gl.sync()
    with pytest.raises(gl.Cancelled):
        np.asarray(x[:2])
    assert int(x[2]) == 0


def test_another_client_is_served_while_a_loop_runs(service):
    x = gl.zeros(9, gl.int64)
    gl.repeat(FOREVER, lambda x: add(x, 1), x)
    with gl.connect(service.connection_file):
        assert int(gl.sum(gl.asarray([1, 2, 3]))) == 6
    gl.cancel()
    with pytest.raises(gl.Cancelled):
        gl.sync()
