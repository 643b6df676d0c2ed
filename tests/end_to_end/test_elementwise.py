"""Each element-wise function, and the rules for types, against NumPy."""

import itertools
import math
import operator

import numpy as np
import pytest
from support import CPP_TYPES, assert_same

import gridloom as gl

pytestmark = [
    pytest.mark.usefixtures("connection"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

REALS = [0.0, -0.0, 0.3, -0.5, 1, -1, 1.5, 2.5, -7.25, 40, 1e-20, 1e20, np.inf, -np.inf, np.nan]
VALUES = {
    "float32": REALS,
    "float64": REALS,
    "int8": [0, 1, -1, 2, 3, -7, 8, 127, -128],
    "uint64": [0, 1, 2, 63, 64, 2**63, 2**64 - 1],
    "bool": [False, True],
    "complex128": [0.3 + 0.4j, -2 + 0.1j, -2 - 0.1j, 1e-9j + 1e-9, 3 - 5j, 0.99 + 0.01j],
}
UNARY = """abs ceil conj floor imag isfinite isinf isnan logical_not negative positive real
round sign signbit square trunc bitwise_invert"""
SMOOTH = """acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 reciprocal
sin sinh sqrt tan tanh"""
BINARY = """add subtract multiply divide floor_divide remainder maximum minimum fmax fmin equal
not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"""
BITS = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"


def compare(names, *operands):
    """Those that NumPy takes for these operands, all in one kernel."""
    gl.tune("eager")
    known = {}
    for name in names.split():
        try:
            known[name] = getattr(np, name)(*operands)
        except TypeError:
            with pytest.raises(TypeError, match=name):
                getattr(gl, name)(*map(gl.asarray, operands))
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    ours = [gl.asarray(x) for x in operands]
    results = [getattr(gl, name)(*ours) for name in known]
    assert [x.dtype for x in results] == [x.dtype for x in known.values()]
    for dtype in {x.dtype for x in results}:
        alike = [(name, x) for name, x in zip(known, results, strict=True) if x.dtype == dtype]
        yield from zip(
            [name for name, _ in alike],
            evaluated([x for _, x in alike], shape),
            (known[name] for name, _ in alike),
            strict=True,
        )


def evaluated(arrays, shape):
    turn, chosen = gl.zeros((), gl.int64), arrays[0]
    for i in range(len(arrays)):
        turn[...] = i
        chosen = arrays[0]
        for j, x in enumerate(arrays):
            chosen = gl.where(turn == j, x, chosen)
        yield np.asarray(chosen).reshape(shape)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint64"])
def test_exact_functions_give_numpys_values(dtype):
    x = np.array(VALUES[dtype], dtype)
    for name, got, expected in [*compare(UNARY, x), *compare(f"{BINARY} {BITS}", x[:, None], x)]:
        np.testing.assert_array_equal(got, expected, err_msg=name, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_smooth_functions_are_within_a_few_ulp(dtype):
    x = np.array(VALUES[dtype], dtype)
    real = x.dtype.kind == "f"
    two = "pow atan2 hypot logaddexp copysign nextafter" if real else "pow multiply divide"
    for name, got, expected in [
        *compare(SMOOTH + " cbrt exp2" * real, x),
        *compare(two, x[:, None], x),
    ]:
        if name != "log1p" or real:  # NumPy's loses its digits near 0
            np.testing.assert_allclose(
                got, expected, np.finfo(x.dtype).eps * (6 if real else 30), err_msg=name
            )


@pytest.mark.parametrize("dtype", ["int32", "uint32", "float64"])
def test_division_rounds_down_exactly(dtype):
    ends = np.array([0, 1, 3, 7, 2**31 - 1, 2**31, 2**32 - 7, 2**32 - 1]).astype(dtype)
    x = np.concatenate([ends, ends * 0.1, -np.nextafter(ends, 0)]) if dtype == "float64" else ends
    for name, got, expected in compare("floor_divide remainder", x[:, None], x):
        np.testing.assert_array_equal(got, expected, err_msg=name, strict=True)


def test_erf_and_integer_powers():
    x = np.linspace(-3, 3, 13)
    np.testing.assert_allclose(gl.erf(gl.asarray(x)), [math.erf(each) for each in x], 1e-15)
    bases, powers = np.int8(VALUES["int8"])[:, None], np.int8([0, 1, 2, 5, 127])
    assert_same(gl.asarray(bases) ** gl.asarray(powers), bases**powers)
    with pytest.raises(TypeError, match="no negative powers"):
        gl.asarray(bases) ** -1


def test_the_last_bits_depend_on_no_split_or_stride():
    x = np.random.default_rng(0).uniform(0.1, 9, 3001).astype(np.float32)
    whole = gl.asarray(x, split=())
    expected = np.asarray(gl.log(whole))
    assert_same(gl.log(gl.asarray(x)), expected)
    assert_same(gl.log(whole[5:900:3]), expected[5:900:3])


def test_types_promote_as_in_numpy():
    gl.tune("eager")  # so that nothing is computed
    arrays = {name: gl.zeros(1, name) for name in CPP_TYPES}
    numbers = [True, 1, 1.0, 1j, np.int16(1), np.float64(1)]
    for (name, x), other in itertools.product(arrays.items(), [*arrays, *numbers]):
        ours, theirs = (
            (arrays[other], np.ones(1, other)) if isinstance(other, str) else (other, other)
        )
        for op in (operator.mul, operator.truediv):
            assert op(x, ours).dtype == op(ours, x).dtype == op(np.ones(1, name), theirs).dtype


def test_integers_compare_by_value_and_overflow_nothing_silently():
    large, small = gl.asarray(np.uint64([2**63, 2**53 + 1])), gl.asarray([2**63 - 1, 2**53])
    assert_same(large > small, [True, True])
    assert_same(gl.asarray(np.uint8([0, 255])) > -1, [True, True])
    with pytest.raises(TypeError, match="300 does not fit"):
        gl.zeros(2, gl.uint8) + 300


def test_errors_are_raised_by_the_line_that_causes_them():
    x = gl.zeros((300, 400), gl.int32)
    for _ in range(2):
        with pytest.raises(gl.ShapeError, match=r"\(300, 400\) and \(300,\)"):
            x + x[:, 0]
        with pytest.raises(TypeError, match="cannot take in place"):
            x += 0.5
        with pytest.raises(gl.ShapeError, match="does not broadcast"):
            x[0] += x
        with pytest.raises(TypeError, match="does not convert"):
            x[...] = x * 1j
        with pytest.raises(TypeError, match="unsupported operand"):
            x + "1"
