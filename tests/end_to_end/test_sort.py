import numpy as np
import pytest
from support import assert_same, bytes_sent, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")


def stable_order(values, axis=-1, descending=False):
    if not descending:
        return np.argsort(values, axis, "stable")
    return values.shape[axis] - 1 - np.flip(np.argsort(np.flip(values, axis), axis, "stable"), axis)


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int32", "uint64", "float32", "float64", "complex64"]
)
def test_sorts_are_stable_in_both_directions(dtype):
    values = random(5003, dtype)
    if values.dtype.kind == "f":
        values[::7], values[::11], values[::501], values[5] = 0.0, -0.0, np.nan, -np.inf
    elif values.dtype.kind in "iu":
        values -= 50
    x = gl.asarray(values)
    for descending in (False, True):
        order = stable_order(values, descending=descending)
        assert_same(gl.sort(x, descending=descending), values[order])
        assert_same(gl.argsort(x, descending=descending), order)


def test_nans_of_either_sign_come_last():
    x = gl.asarray(np.float32([1, -np.nan, -2, np.nan, 0]))
    assert_same(gl.sort(x), np.float32([-2, 0, 1, np.nan, np.nan]))


@pytest.mark.parametrize("shape", [(0,), (1,), (3,), (400_001,), (2, 900), (31, 17), (3, 5, 4)])
def test_any_axis_sorts_by_value_and_by_key(shape):
    keys, values = random(shape, "int32"), random(shape, "complex128")
    x, y = gl.asarray(keys), gl.asarray(values)
    for axis in (0, -1):
        order = stable_order(keys, axis)
        assert_same(gl.sort(x, axis), np.sort(keys, axis))
        assert_same(gl.argsort(x, axis), order)
        assert_same(gl.sort(y, axis, key=x), np.take_along_axis(values, order, axis))
    assert_same(gl.sort(x.T[::-1], None), np.sort(keys, None))


def test_a_comparator_sorts_structs():
    person = np.dtype([("age", "i2"), ("id", "i2"), ("group", "i2")])
    older = gl.Function(
        "struct P { int16_t age, id, group; };"
        "bool older(const P& a, const P& b) { return a.age > b.age; }",
        "older",
    )
    values = random(3 * 9001, "int16").view(person)
    order = stable_order(-values["age"])
    assert_same(gl.sort(gl.asarray(values), less=older), values[order])
    assert_same(gl.argsort(gl.asarray(values), less=older), order)


def test_equal_keys_stay_with_their_workers():
    x = gl.zeros(200_000)
    gl.sync()
    before = bytes_sent()
    order = gl.argsort(x)
    gl.sync()
    assert bytes_sent() - before < 16 * x.size / 20
    assert_same(order, np.arange(x.size))


def test_a_comparator_that_fails_or_is_no_order_harms_nothing():
    values = random(9000, "int32")
    x = gl.asarray(values)
    failing = gl.Function("bool f(int a, int b) { assert(a != 7); return a < b; }", "f")
    with pytest.raises(gl.KernelError, match="a != 7"):
        np.asarray(gl.sort(x, key=x, less=failing))
    always = gl.Function("bool f(int a, int b) { return (a + b) % 3; }", "f")
    assert np.isin(gl.sort(x, key=x, less=always), values).all()
    assert_same(x, values)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_long_line_of_complex_numbers_with_ties_zeros_and_nans(dtype):
    parts = [-np.inf, -2.5, -1e-40, -0.0, 0.0, 1e-40, 1, 1 + 1e-9, np.inf, np.nan, -np.nan]
    values = np.empty((1025, 1024), dtype)
    values.real, values.imag = np.random.default_rng(0).choice(parts, (2, *values.shape))
    x, flat = gl.asarray(values), values.ravel()
    order = stable_order(flat)
    assert_same(gl.argsort(gl.ravel(x)), order)
    assert np.asarray(gl.sort(x, None)).tobytes() == flat[order].tobytes()
    falling = stable_order(flat, descending=True)
    assert_same(gl.sort(gl.arange(flat.size), key=gl.ravel(x), descending=True), falling)
    assert_same(gl.argsort(x[:, :9], 0), stable_order(values[:, :9], 0))
