import dataclasses
import math
import time

import numpy as np
import pytest
from support import add, assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

where = gl.Kernel(
    """
void where(Index<2> i, int64_t& y) { y += 1 + 10 * (i[0] * i.extent(1) + i[1]); }""",
    "where",
)


def test_arithmetic_has_numpys_bits():
    source = """
template <class T> void mix(T a, T b, Out<T> c, T k) { c = (a * k + b) / sqrt(b * b + 1) - a; }"""
    for dtype, name in [(np.float32, "mix<float>"), (np.float64, "mix<double>")]:
        a, b = random(1001, dtype, 1), random(1001, dtype, 2)
        c = gl.zeros(1001, dtype)
        gl.Kernel(source, name)(gl.asarray(a), gl.asarray(b), c, 0.3)
        assert_same(c, (a * dtype(0.3) + b) / np.sqrt(b * b + 1) - a)


def test_values_broadcast_and_written_arrays_may_be_laid_out_differently():
    both = gl.Kernel(
        "void both(int64_t a, int64_t b, Out<int64_t> s, int64_t& p) { s = a + b; p += a * b; }",
        "both",
    )
    column, row = random((30, 1), "int64"), random(20, "int64")
    total, product = gl.zeros((30, 20), gl.int64), gl.full((20, 30), 5)
    both(gl.asarray(column), gl.asarray(row), total, product.T[::-1])
    assert_same(total, column + row)
    assert_same(product.T[::-1], 5 + column * row)


def test_an_out_that_is_not_assigned_becomes_zero():
    odd = gl.Kernel("void odd(int x, Out<int> y) { if (x % 2) y = x; }", "odd")
    result = gl.full(9, 7, gl.int32)
    odd(gl.asarray(np.arange(9, dtype=np.int32)), result)
    assert np.asarray(result).tolist() == [0, 1, 0, 3, 0, 5, 0, 7, 0]


@pytest.mark.parametrize(
    "over", [None, np.s_[1:-1, 2:5], np.s_[::2, ::-3], np.s_[4:4,], (3, 4)], ids=range(5)
)
def test_over_limits_the_points_and_does_not_shift_index(over):
    array = gl.zeros((9, 11), gl.int64)
    where(array, over=over)
    expected = np.zeros((9, 11), np.int64)
    part = np.s_[:3, :4] if over == (3, 4) else over or ...
    expected[part] = 1 + 10 * np.arange(99).reshape(9, 11)[part]
    assert_same(array, expected)


def test_over_gives_a_range_where_no_array_does():
    count = gl.Kernel("void count(Index<3> i, Sum<int64_t> n) { n.add(i[0] * i[2]); }", "count")
    total = gl.zeros((), gl.int64)
    count(total, over=(5, 3, 7))
    assert int(total) == 10 * 3 * 21


@pytest.mark.parametrize("shape", [(1, 1 << 24), (1 << 24, 1), (70001, 3)], ids=str)
def test_every_point_of_a_thin_range_is_visited_once(shape):
    array = gl.zeros(shape, gl.int64)
    where(array)
    size = array.size
    assert (int(gl.min(array)), int(gl.max(array))) == (1, 10 * size - 9)
    assert int(gl.sum(array)) == size + 5 * size * (size - 1)


def test_a_record_carries_a_struct_of_constants():
    apply = gl.Kernel(
        """
struct Line { char sign; struct { short low; double high; } bounds; float weights[2]; };
void apply(double& x, const Line& c) {
  x = c.sign * (c.bounds.low + c.bounds.high) + c.weights[0] * c.weights[1];
}""",
        "apply",
    )

    @dataclasses.dataclass
    class Line:
        sign: int
        bounds: tuple
        weights: list

    fields = [("sign", "i1"), ("low", "i2"), ("high", "f8"), ("weights", "f4", 2)]
    for record in [
        (-1, 2, 0.5, 3, 4),
        Line(-1, (2, 0.5), [3, 4]),
        np.array((-1, 2, 0.5, [3, 4]), fields),
    ]:
        x = gl.zeros(3)
        apply(x, record)
        assert np.asarray(x).tolist() == [9.5] * 3


def test_the_usual_library_works_with_or_without_its_includes():
    body = """
#define SCALE 2
constexpr double table[] = {1, 2, 3};
struct Dual { double v, d; };
Dual sqrt(Dual x) { return {sqrt(x.v), x.d / (2 * sqrt(x.v))}; }
void norm(double x, std::complex<double> z, Out<double> y, Out<complex<double>> w) {
  assert(x > 0);
  const std::uint8_t pick = std::min<int>(x, 2);
  y = std::exp(x) + sinf(x) + pow(x, 2) + std::abs(-x) + erf(x) + M_PI + table[pick] * SCALE +
      sqrt(Dual{x, 1}).d + std::clamp(x, 0.5, 1.5) + max(1, 2) + std::isnan(x) + fma(x, 2.0, 1.0);
  w = std::exp(z) * conj(z) / (z + 3.0) + std::sqrt(z) + abs(z);
}"""
    includes = "".join(
        f"#include <{name}>\n" for name in ("cmath", "complex", "cstdint", "cassert", "algorithm")
    )
    x, z = np.linspace(0.1, 3, 50), random(50, "complex128")
    for source in (body, includes + body):
        y, w = gl.zeros(50), gl.zeros(50, gl.complex128)
        gl.Kernel(source, "norm")(gl.asarray(x), gl.asarray(z), y, w)
        expected = np.exp(x) + np.sin(x) + x**2 + x + np.vectorize(math.erf)(x) + np.pi
        expected += 2 * (np.minimum(x.astype(int), 2) + 1) + 0.5 / np.sqrt(x) + x.clip(0.5, 1.5)
        np.testing.assert_allclose(y, expected + 2 + 2 * x + 1, rtol=1e-6)
        expected = np.exp(z) * z.conj() / (z + 3) + np.sqrt(z) + abs(z)
        np.testing.assert_allclose(w, expected, rtol=1e-12)


def test_fast_math_stays_close():
    axpy = gl.Kernel("void f(float x, float& y) { y = x * x + y / 3; }", "f", fast_math=True)
    x = random(100, "float32")
    y = gl.full(100, 1, gl.float32)
    axpy(gl.asarray(x), y)
    np.testing.assert_allclose(y, x * x + 1 / 3, rtol=1e-6)


def test_each_point_prints_once(service):
    show = gl.Kernel('void show(int64_t x) { printf("point %ld of all\\n", x); }', "show")
    show(gl.asarray([11, 12, 13]))
    show(gl.asarray(14))
    gl.sync()
    lines = [f"point {x} of all" for x in (11, 12, 13, 14)]
    while not all(line in service.output() for line in lines):
        time.sleep(0.01)
    assert [service.output().count(line) for line in lines] == [1, 1, 1, 1]


def test_many_queued_launches_run_in_order():
    x, y = gl.zeros(5, gl.int64), gl.zeros(5, gl.int64)
    for _ in range(1500):
        add(x, 1)
        add(y, x)
    assert np.asarray(y).tolist() == [1500 * 1501 // 2] * 5
