import math

import numpy as np
import pytest
from support import assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

AFFINE = np.dtype([("a", "u4"), ("b", "u4")])
compose = gl.Function(
    """struct Affine { uint32_t a, b; };
    struct Then {
      static Affine identity() { return {1, 0}; }
      Affine operator()(Affine f, Affine g) const { return {f.a * g.a, f.b * g.a + g.b}; }
    };""",
    "Then",
)
xor = gl.Function(
    """struct Xor {
      static int identity() { return 0; }
      int operator()(int a, int b) const { return a ^ b; }
    };""",
    "Xor",
)


def test_iota_transform_and_combine():
    assert_same(gl.arange(50, 3, -7), np.arange(50, 3, -7))
    assert_same(gl.arange(0.5, 4, dtype=gl.float32), np.arange(0.5, 4, dtype=np.float32))
    assert gl.arange(3, 3).shape == (0,)
    x, y = random((6, 1), "int32"), random(5, "float32")
    f = gl.Function("double f(int a, float b, int k) { return a + double(b) * k; }", "f")
    assert_same(gl.transform(f, gl.asarray(x), gl.asarray(y), 3), x + y.astype(float) * 3)
    arrays = [random(40, "int32", seed) for seed in range(5)]
    assert_same(gl.combine([gl.asarray(a) for a in arrays], xor), np.bitwise_xor.reduce(arrays))
    assert_same(gl.combine([gl.asarray(a) for a in arrays], "max"), np.max(arrays, 0))


@pytest.mark.parametrize("shape", [(9, 8, 7), (3, 2, 9001), (9001, 1, 12), (70, 0, 3)])
def test_reductions_over_any_axes(shape):
    values = random(shape, "int32")
    x = gl.asarray(values)
    for axis in (0, 1, -1, (0, 2), (1, 2), (), None):
        assert_same(gl.sum(x, axis), values.sum(axis))
        assert_same(
            gl.reduce(x, xor, axis, keepdims=True),
            np.bitwise_xor.reduce(values, axis, keepdims=True),
        )
    assert_same(gl.sum(x.T[::-1, :, 1::2], 2), values.T[::-1, :, 1::2].sum(2))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_sums_along_an_axis_are_rounded_once(dtype, axis):
    values = random((700, 90), dtype)
    values[:300, 5] *= 2**30
    values[7, :40] /= 2**20
    values[9, 9] = np.inf
    expected = np.apply_along_axis(math.fsum, axis, values).astype(dtype)
    assert_same(gl.sum(gl.asarray(values), axis), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_short_lines_sum_as_each_does_alone(dtype):
    rng = np.random.default_rng(1)
    spreads = np.arange(1, 121)[:, None]
    values = (random((120, 9), dtype) * 2.0 ** rng.integers(0, spreads, (120, 9))).astype(dtype)
    values[::2, 8] = -values[::2, :8].sum(1)
    big, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
    values[:4] = np.array([0, tiny, -0.0, 1], dtype)[:, None]
    values[4:7, :3] = [[big, big, -big], [np.inf, -np.inf, 1], [np.inf, 1, 1]]
    x = gl.asarray(values)
    expected = np.array([np.asarray(gl.sum(line)) for line in x])
    assert_same(gl.sum(x, 1), expected)
    assert_same(gl.sum(x.T.copy(), 0), expected)


def test_a_start_value_takes_part_once():
    assert int(gl.max(gl.arange(0), initial=7)) == 7
    assert int(gl.reduce(gl.asarray([1, 1]), initial=10)) == 12
    assert_same(gl.scan(gl.asarray([1, 1, 1]), exclusive=True, initial=10), [10, 11, 12])
    assert int(gl.prod(gl.arange(1, 11))) == math.factorial(10)


def test_positions_go_to_the_first_of_equals_and_to_nan():
    assert int(gl.argmax(gl.zeros(16))) == 0
    values = random((40, 300), "int32").astype(np.float32)
    values[[30, 11], [7, 250]] = np.nan
    x = gl.asarray(values)
    for axis in (None, 0, 1):
        assert_same(gl.argmin(x, axis), values.argmin(axis))
        assert_same(gl.argmax(x.T, axis), values.T.argmax(axis))
    for part in (np.s_[:11, 1:-1], np.s_[::-1, ::-3], np.s_[12:, 5:], np.s_[3, ::2]):
        assert_same(gl.argmax(x[part]), values[part].argmax())
    with pytest.raises(gl.ShapeError, match="empty"):
        gl.argmin(x[:0], 0)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_many_complex_numbers_with_equal_real_parts(dtype):
    values = (random((700, 90), "int32") + 1j * random((90, 700), "int16").T).astype(dtype)
    x = gl.asarray(values)
    for name in ("min", "max", "argmax"):
        assert_same(getattr(gl, name)(x), getattr(np, name)(values))
    assert_same(gl.sum(x, 0), values.sum(0))
    x[600, 7] = complex(50, np.nan)
    assert np.isnan([complex(gl.min(x)), complex(gl.max(x))]).all()
    assert int(gl.argmin(x)) == 600 * 90 + 7


def test_users_predicates_and_comparators():
    values = random((30, 20), "int32") - 50
    x = gl.asarray(values)
    odd = gl.Function("bool odd(int x) { return x % 2; }", "odd")
    assert_same(gl.count_if(x, odd), (values % 2).sum(dtype=int))
    assert_same(gl.count_if(x, axis=1), np.count_nonzero(values, 1))
    smaller = gl.Function("bool f(int a, int b) { return abs(a) < abs(b); }", "f")
    value, at = gl.max_element(x, smaller)
    assert (int(value), int(at)) == (values.flat[abs(values).argmax()], abs(values).argmax())
    assert [int(part) for part in gl.min_element(x)] == [values.min(), values.argmin()]


@pytest.mark.parametrize("shape", [(3,), (2_500_003,), (5, 3001), (3001, 9), (4, 5, 6), (4, 0)])
def test_scans(shape):
    values = random(shape, "int32")
    x = gl.asarray(values)
    for axis in (None, 0, -1):
        expected = values.cumsum(axis)
        assert_same(gl.cumsum(x, axis), expected)
        assert_same(
            gl.scan(x, axis=axis, exclusive=True), expected - values.reshape(expected.shape)
        )
    assert_same(gl.scan(x[1::2], "max", 0), np.maximum.accumulate(values[1::2]))


def test_a_scans_operator_need_not_commute():
    values = (2 * random(40_000, "uint32") + 1).view(AFFINE)
    a, b, expected = 1, 0, []
    for f, g in values.tolist():
        a, b = a * f % 2**32, (b * f + g) % 2**32
        expected.append((a, b))
    assert_same(gl.scan(gl.asarray(values), compose), np.array(expected, AFFINE))


@pytest.mark.parametrize("shape", [(70, 33), (9, 129), (5003, 700)])
def test_each_of_many_rows_is_scanned_in_order(shape):
    a, b = (2 * random(shape, "uint32", seed) + 1 for seed in (0, 1))
    values = np.stack([a, b], -1).view(AFFINE)[..., 0]
    for i in range(1, shape[1]):
        b[:, i] += b[:, i - 1] * a[:, i]
        a[:, i] *= a[:, i - 1]
    expected = np.stack([a, b], -1).view(AFFINE)[..., 0]
    for split in (0, 1):
        assert_same(gl.scan(gl.asarray(values, split=split), compose, 1), expected)
    assert_same(gl.cumsum(gl.asarray(a)[:, ::-2], 1), a[:, ::-2].cumsum(1))


def test_a_scan_of_floats_repeats():
    values = random(3_000_000, "float32")
    x = gl.asarray(values)
    assert_same(gl.cumsum(x), gl.cumsum(x))
    np.testing.assert_allclose(gl.cumsum(x), values.cumsum(dtype=float), atol=0.5)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_histograms_are_numpys(dtype):
    values = random((50, 40), dtype)
    weights = random((50, 40), "int32") / 4
    x = gl.asarray(values)
    for options in ({}, {"bins": 7, "range": (-1, 50)}, {"bins": [-2.0, 0.1, 0.1, 0.4, 70]}):
        counts, edges = gl.histogram(x, **options)
        np.testing.assert_allclose(edges, np.histogram(values, **options)[1], atol=1e-6)
        assert_same(counts, np.histogram(values, np.asarray(edges))[0])
    assert_same(
        gl.histogram(x, [0, 1, 9], weights=gl.asarray(weights))[0],
        np.histogram(values, [0, 1, 9], weights=weights)[0],
    )
    with pytest.raises(gl.KernelError, match="must rise"):
        np.asarray(gl.histogram(x, [0, 2, 1])[0])


def test_bincount():
    values = random(5000, "uint8")
    assert_same(gl.bincount(gl.asarray(values), minlength=7), np.bincount(values, minlength=7))


def test_take():
    values, indices = random((30, 4, 9), "float64"), random((2, 7), "int32") % 8 - 4
    x = gl.asarray(values)
    for axis in (None, 0, 1, -1):
        assert_same(gl.take(x, indices, axis), np.take(values, indices, axis))
    assert_same(gl.take(x, 5, 0), values[5])
    with pytest.raises(gl.KernelError, match=r"index \(-31, "):
        np.asarray(gl.take(x, [0, -31], 0))


def test_reshape_and_transpose():
    values = random((6, 35, 4), "int16")
    x = gl.asarray(values)
    assert_same(gl.reshape(gl.transpose(x), (7, -1, 5)), values.T.reshape(7, -1, 5))
    assert_same(gl.reshape(x[2, ::-1, 1], (5, 7)), values[2, ::-1, 1].reshape(5, 7))
    assert_same(gl.reshape(x[:1, :1, :1], ()), values[0, 0, 0])


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128", "int32"])
def test_matmul(dtype):
    def both(left, right):
        a, b = (np.round(9 * random(shape, dtype, len(shape))) for shape in (left, right))
        np.testing.assert_array_equal(gl.asarray(a) @ gl.asarray(b), a @ b, strict=True)
        return a, b

    for shapes in [
        ((3, 400), (400, 2)),
        ((30,), (30, 8)),
        ((9,), (9,)),
        ((4, 0), (0, 3)),
        ((2, 5, 4), (4, 3)),
    ]:
        both(*shapes)
    a, b = both((70, 45), (45, 130))
    x, y = gl.asarray(a), gl.asarray(b)
    np.testing.assert_array_equal(gl.matmul(y.T[::2, 1:], x.T[:0:-1]), b.T[::2, 1:] @ a.T[:0:-1])


def test_a_tall_product_goes_by_blocks_of_rows():
    a, b = (np.round(9 * random(shape, "float32")) for shape in [(900_001, 5), (3, 5)])
    product = gl.asarray(a, split=0)[:, 1:] @ gl.asarray(b).T[1:]
    np.testing.assert_array_equal(product, a[:, 1:] @ b.T[1:], strict=True)


def test_algorithms_run_in_loops():
    values = random((12, 12), "int64")
    x = gl.repeat(3, lambda x: gl.cumsum(gl.sort(x.T, 0), 1), gl.asarray(values))
    for _ in range(3):
        values = np.sort(values.T, 0).cumsum(1)
    assert_same(x, values)


def test_bad_calls_name_the_cause():
    with pytest.raises(gl.CompileError, match=r"^[^\n]*takes a struct with static T identity"):
        gl.reduce(gl.arange(3), gl.Function("long f(long a, long b) { return a + b; }", "f"))
    with pytest.raises(gl.CompileError, match="a template needs its arguments"):
        gl.transform(gl.Function("template <class T> T f(T a) { return a; }", "f"), gl.arange(3))
    x = gl.zeros((3, 4))
    for action, message in [
        (lambda: gl.sum(x, 2), "no axis 2"),
        (lambda: gl.sum(x, (0, -2)), "twice"),
        (lambda: gl.reduce(x, "mean"), "'mean' is no operator"),
        (
            lambda: gl.reduce(x, gl.Function("double f(double a, double b) { return a; }", "f")),
            "identity",
        ),
        (lambda: gl.sort(x, less=gl.Function("bool f(double a) { return oops; }", "f")), "oops"),
        (lambda: gl.matmul(x, x), r"\(3, 4\) and \(3, 4\)"),
        (lambda: gl.take(x, [0.5]), "integer"),
        (lambda: gl.reshape(x, (5, -1)), "cannot take the shape"),
        (lambda: gl.sort(x, key=x.T), "keys have shape"),
    ]:
        with pytest.raises(gl.Error, match=message):
            action()


def test_a_position_reaches_all_workers_from_an_array_that_one_holds(connection):
    for x in (gl.asarray([7], split=0), gl.asarray([[3, 9, 4]], split=0)):
        everywhere = gl.zeros(9, gl.int64) + gl.argmax(x)
        assert everywhere.tolist() == [np.argmax(np.asarray(x))] * 9


@pytest.mark.parametrize("axis", [0, 1])
def test_many_short_lines_are_reduced(axis):
    values = np.moveaxis(random((3, 70_001), "int16"), 0, axis)
    x = gl.asarray(values, split=1 - axis)
    for name in ("sum", "argmax"):
        assert_same(getattr(gl, name)(x, axis), getattr(np, name)(values, axis))


def test_few_long_strided_lines_are_scanned_and_sorted():
    values = abs(random((1 << 20, 2), "float32").round())
    x = gl.asarray(values, split=1).T
    assert_same(gl.cumsum(x, 1), np.cumsum(values.T, 1))
    assert_same(gl.argsort(x, 1), np.argsort(values.T, 1, stable=True))


@pytest.mark.parametrize(("width", "size"), [(0, 9), (3, 100), (9, 100), (70, 100), (200, 50_000)])
def test_a_sparse_matrix_multiplies_a_vector(width, size):
    values, rng = random((37, width), "int16"), np.random.default_rng(1)
    columns, x = rng.integers(0, size, (37, width), "int32"), random(size, "int32").astype(float)
    lengths = rng.integers(0, width + 1, 37, "uint8")
    is_used = np.arange(width) < lengths[:, None]
    a, at, counts, vector = map(gl.asarray, (values, np.where(is_used, columns, -1), lengths, x))
    assert_same(gl.sparse_matvec(a, at, counts, vector), (values * x[columns] * is_used).sum(1))
    with pytest.raises(gl.ShapeError):
        gl.sparse_matvec(a, at[1:], counts, vector)
    with pytest.raises(gl.KernelError, match=r"sparse_matvec|length"):
        np.asarray(gl.sparse_matvec(a, at, counts + 1, vector))
