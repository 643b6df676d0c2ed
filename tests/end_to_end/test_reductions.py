import math
from fractions import Fraction

import numpy as np
import pytest
from support import CPP_TYPES, assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")


def binned_sum(values):
    """The sum of doubles as docs/kernels.md defines it, in exact arithmetic."""
    info = np.finfo(values.dtype)
    lowest, bins = info.minexp - info.nmant, 3
    top = max((math.frexp(float(abs(values).max()))[1] - lowest) // 48, bins - 1)
    total = Fraction(0)
    for value in values.tolist():
        rest = Fraction(value)
        for index in range(top, top - bins, -1):
            unit = Fraction(2) ** (lowest + 48 * index)
            part = round(rest / unit) * unit
            total, rest = total + part, rest - part
    return total


def exact_sum(values):
    return sum(map(Fraction, values.tolist()))


def assert_rounds(result, exact):
    got = np.asarray(result)[()]
    error = abs(Fraction(float(got)) - exact)
    for direction in (-np.inf, np.inf):
        neighbour = np.nextafter(got, got.dtype.type(direction))
        assert error <= abs(Fraction(float(neighbour)) - exact)


@pytest.mark.parametrize("dtype", CPP_TYPES)
def test_sum_min_and_max_take_every_type(dtype):
    values = random((13, 21), dtype)
    array = gl.asarray(values)
    assert_same(gl.min(array), values.min())
    assert_same(gl.max(array), values.max())
    total = np.asarray(gl.sum(array))
    assert total.dtype == values.sum().dtype
    np.testing.assert_allclose(total, values.sum(), rtol=1e-5)


@pytest.mark.parametrize(("dtype", "defined"), [("float32", exact_sum), ("float64", binned_sum)])
def test_a_sum_is_rounded_once_in_any_order(dtype, defined):
    rng, info = np.random.default_rng(5), np.finfo(dtype)
    for low, high in [(-3, 3), (-100, 100), (info.maxexp - 60, info.maxexp - 14), (-160, -140)]:
        values = np.ldexp(rng.standard_normal(700), rng.integers(low, high, 700)).astype(dtype)
        if high == 100:
            values = np.concatenate([values, -values[abs(values) > 1e15]])
        for ordered in (values, np.sort(abs(values)), rng.permutation(values)):
            assert_rounds(gl.sum(gl.asarray(ordered)), defined(ordered))


@pytest.mark.parametrize("spread", [0, 19, 20, 21, 22, 23, 26, 29, 30, 60, 120, 250])
def test_float32_terms_that_cancel_leave_the_least_one_intact(spread):
    rng = np.random.default_rng(spread)
    for low in (-149, -140, -101 + spread // 30, -spread // 2, 104 - spread):
        # Full mantissas of one sign make the most carries.
        large = np.ldexp(2**24 - rng.integers(1, 4, 2047), min(low + spread, 104))
        least = math.ldexp(2**23 + 1, low)
        values = np.concatenate([large[:700], [least], large[700:], -large]).astype(np.float32)
        for ordered in (values, -values[::-1], rng.permutation(values)):
            assert float(gl.sum(gl.asarray(ordered))) == exact_sum(ordered)


def test_float32_terms_of_every_magnitude_sum_exactly():
    rng = np.random.default_rng(7)
    terms = rng.integers(0, 0x7F800000, 20_000).astype(np.uint32).view(np.float32)
    one_by_one = gl.Kernel("void f(float x, float y, Sum<float> s) { s.add(x), s.add(y); }", "f")
    for limit in (1e-40, 1e-25, 1e-5, 1e10, 1e33):
        opposites = np.where(terms > limit, -terms, 0)
        values, total = np.concatenate([terms, rng.permutation(opposites)]), gl.zeros((), "float32")
        one_by_one(gl.asarray(terms), gl.asarray(values[terms.size :]), total)
        assert_rounds(total, exact_sum(values))
        assert_same(gl.sum(gl.asarray(values)), np.asarray(total))


def test_the_least_float32_breaks_a_tie():
    for last, expected in [(0, 2**100), (2**-149, 2**100 + 2**77), (-(2**-149), 2**100)]:
        assert float(gl.sum(gl.asarray([2.0**100, 2.0**76, last], gl.float32))) == expected


def test_a_sum_of_ordinary_doubles_is_correctly_rounded():
    values = random(300_000, "float64")
    assert float(gl.sum(gl.asarray(values))) == math.fsum(values)


def test_no_digits_are_lost_in_a_long_float32_sum():
    assert float(gl.sum(gl.full(1 << 25, 1, gl.float32))) / 2**25 == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_of_infinities_and_overflows_are_as_in_ieee(dtype):
    big, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
    for values, expected in [
        ([1, np.inf, 2], np.inf),
        ([-np.inf, 1, -np.inf], -np.inf),
        ([np.inf, 1, -np.inf], np.nan),
        ([1, 2, np.nan], np.nan),
        ([big, big, 1], np.inf),
        ([big, big, -big], big),
        ([tiny, tiny], 2 * tiny),
        ([-big] * 3000 + [tiny], -np.inf),
        ([big, tiny] * 1500 + [-np.inf], -np.inf),
    ]:
        assert_same(gl.sum(gl.asarray(values, dtype)), dtype(expected))


def test_nan_wins_wherever_it_lies():
    for place in range(7):
        values = np.arange(7.0)
        values[place] = np.nan
        assert np.isnan(float(gl.min(gl.asarray(values))))
        assert np.isnan(float(gl.max(gl.asarray(values))))


def test_shards_and_arrays_may_be_empty():
    x = gl.asarray([1.0, 2.0, 3.0])
    spread = gl.Kernel("void f(double x, double m, Sum<double> s) { s.add((x-m)*(x-m)); }", "f")
    total = gl.zeros(())
    spread(x, float(gl.sum(x)) / 3, total)
    assert (float(gl.min(x)), float(gl.max(x)), float(total) / 3) == (1, 3, 2 / 3)
    nothing = gl.full(10, 1.0)[10:10]
    assert float(gl.sum(nothing)) == 0
    with pytest.raises(gl.ShapeError, match="min of an empty array"):
        gl.min(nothing)


def test_a_struct_reduction_breaks_ties_as_its_operator_says():
    argmax = gl.Kernel(
        """
struct Best { float value; int64_t at; };
struct Better {
  static Best identity() { return {-INFINITY, INT64_MAX}; }
  Best operator()(Best a, Best b) const {
    return b.value > a.value || (b.value == a.value && b.at < a.at) ? b : a;
  }
};
void argmax(Index<1> i, float x, Reduce<Best, Better> best) { best.add({x, i[0]}); }""",
        "argmax",
    )
    best = gl.zeros((), np.dtype([("value", "f4"), ("at", "i8")], align=True))
    argmax(gl.full(16, 3, gl.float32), best)
    assert best.item() == (3, 0)
    values = random(5000, "float32")
    argmax(gl.asarray(values), best)
    assert best.copy().item() == (values.max(), values.argmax())


def test_a_point_may_add_any_number_of_terms_to_several_accumulators():
    several = gl.Kernel(
        """
void several(int n, Sum<double>& total, Max<int> most, Sum<int> odd, int& twice) {
  for (int k = 0; k < n; ++k) total.add(0.25 * k), most.add(k);
  if (n % 2) odd.add(1);
  twice = 2 * n;
}""",
        "several",
    )
    values = random(1000, "int32")
    total, integers, twice = gl.full((), 99.0), gl.zeros(9, gl.int32), gl.zeros(1000, gl.int32)
    several(gl.asarray(values), total, integers[1], integers[8], twice)
    assert float(total) == (values * (values - 1)).sum() / 8
    assert np.asarray(integers).tolist() == [0, values.max() - 1, *[0] * 6, (values % 2).sum()]
    assert_same(twice, 2 * values)
