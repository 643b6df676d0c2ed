import math

import numpy as np
import pytest
from support import CPP_TYPES, assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

# Few bins get private cells on every worker, and many get their updates posted.
BINS = pytest.mark.parametrize("bins", [16, 5003])


def scatter(cpp_type, op, more=""):
    return gl.Kernel(
        f"{more}\nvoid f(int at, {cpp_type} x, Scatter<{cpp_type}, 1, {op}> h) {{ h(at).add(x); }}",
        "f",
    )


def places(bins, count=4000):
    return np.random.default_rng(3).integers(0, bins, count, np.int32) // 3 * 3


@BINS
@pytest.mark.parametrize(
    ("dtype", "op", "reference"),
    [
        ("int64", "Plus", np.add),
        ("uint8", "Plus", np.add),
        ("float32", "Minimum", np.minimum),
        ("int16", "Max<int16_t>", np.maximum),
    ],
)
def test_updates_are_accumulated_onto_the_array(bins, dtype, op, reference):
    at, values, start = places(bins), random(4000, dtype), random(bins, dtype, 1)
    values -= 50 * (dtype == "int64")
    target = gl.asarray(start)
    scatter(CPP_TYPES[dtype], op)(gl.asarray(at), gl.asarray(values), target)
    reference.at(start, at, values)
    assert_same(target, start)


@BINS
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_keep_each_bins_own_digits(bins, dtype):
    at = places(bins)
    whole = np.random.default_rng(1).integers(-(2**23), 2**23, at.size)
    values = np.ldexp(whole, at % 200 - 149 + np.arange(at.size) % 20).astype(dtype)
    values[at == 3] = np.inf
    target = gl.zeros(bins, dtype)
    scatter(CPP_TYPES[dtype], "Plus")(gl.asarray(at), gl.asarray(values), target)
    assert_same(target, np.array([math.fsum(values[at == i]) for i in range(bins)], dtype))


@BINS
def test_sums_that_lose_digits_lose_the_same_in_any_order(bins):
    at = places(bins) % 30
    values = random(4000, "complex128") * np.exp2(random(4000, "int32"))
    results = []
    for order in (np.arange(4000), np.argsort(abs(values))):
        results.append(gl.zeros(bins, gl.complex128))
        scatter("complex<double>", "Plus")(
            gl.asarray(at[order] % bins), gl.asarray(values[order]), results[-1]
        )
    assert_same(*results)
    expected = np.zeros(bins, complex)
    np.add.at(expected, at % bins, values)
    np.testing.assert_allclose(results[0], expected, rtol=1e-12)


@pytest.mark.parametrize(("dtype", "kept"), [("float32", 3), ("float64", 4)])
def test_sums_cut_their_terms_below_the_highest_slices_at_any_scale(dtype, kept):
    rng, limits, at = np.random.default_rng(2), np.finfo(dtype), places(16, 1500)
    lowest = limits.minexp - limits.nmant
    for unit in [*range(lowest, lowest + 24 * 5, 24), lowest + 24 * (6 if kept == 3 else 83)]:
        # Terms that fill every slice cancel, and leave those that straddle the last.
        large = np.ldexp(rng.uniform(-1, 1, at.size), unit + rng.integers(1, 24 * kept, at.size))
        peaks = np.full(at.size, np.ldexp(1.0, unit + 24 * kept - 1))
        small = np.ldexp(rng.uniform(-1000, 1000, at.size), unit).astype(dtype)
        values = np.concatenate([peaks, large, small, -large, -peaks]).astype(dtype)
        target = gl.zeros(16, dtype)
        scatter(CPP_TYPES[dtype], "Plus")(gl.asarray(np.tile(at, 5)), gl.asarray(values), target)
        whole = np.trunc(np.ldexp(small.astype(float), -unit))
        assert_same(target, np.ldexp(np.bincount(at, whole, 16), unit).astype(dtype))


@BINS
def test_of_colliding_assignments_the_last_wins(bins):
    source = "void f(int at, double x, Scatter<double, 1, Assign> h) { h(at) = -x; h(at) = x; }"
    at, values, expected = places(bins).reshape(50, 80), random((50, 80), "float64"), np.ones(bins)
    target = gl.asarray(expected)
    gl.Kernel(source, "f")(gl.asarray(at.T.copy()).T, gl.asarray(values), target)
    for place, value in zip(at.flat, values.flat, strict=True):
        expected[place] = value
    assert_same(target, expected)


@BINS
def test_a_users_operator_on_a_struct(bins):
    more = """struct Span { double low, high; };
    struct Hull {
      static Span identity() { return {INFINITY, -INFINITY}; }
      Span operator()(Span a, Span b) const { return {min(a.low, b.low), max(a.high, b.high)}; }
    };"""
    span = np.dtype([("low", "f8"), ("high", "f8")])
    at, values, expected = places(bins), random(8000, "float64").view(span), np.zeros(bins, span)
    target = gl.zeros(bins, span)
    scatter("Span", "Hull", more)(gl.asarray(at), gl.asarray(values), target)
    np.minimum.at(expected["low"], at, values["low"])
    np.maximum.at(expected["high"], at, values["high"])
    assert_same(target, expected)


@pytest.mark.parametrize("side", [5, 60])
def test_particles_move_once_and_deposit_onto_a_view(side):
    source = """void f(Row<double> p, int& moves, Scatter<double, 2> charge,
                       Scatter<int, 1> count, Sum<int> n) {
      for (double& x : p) x = fmod(x + 1.25, double(charge.extent(0) - 1));
      const int i = p[0], j = p[1];
      charge(i, j).add(1 - (p[0] - i));
      charge(i + 1, j).add(p[0] - i);
      count(i % 2).add(1);
      n.add(++moves);
    }"""
    points = random((500, 2), "int32") * 0.5 % (side - 1)
    p, moves, n = gl.asarray(points), gl.zeros(500, gl.int32), gl.zeros((), gl.int32)
    grid, count = gl.zeros((side, side + 2)), gl.zeros(2, gl.int32)
    gl.repeat(3, lambda: gl.Kernel(source, "f")(p, moves, grid[:, 1:-1].T, count, n))
    expected = np.zeros((side, side + 2))
    for _ in range(3):
        points = (points + 1.25) % (side - 1)
        i, j = points.astype(int).T
        np.add.at(expected[:, 1:-1].T, (i, j), 1 - (points[:, 0] - i))
        np.add.at(expected[:, 1:-1].T, (i + 1, j), points[:, 0] - i)
    assert_same(p, points)
    assert_same(grid, expected)
    assert (int(n), int(gl.sum(count))) == (1500, 1500)


def test_a_range_that_every_worker_repeats_counts_once():
    kernel = gl.Kernel("void f(int at, Scatter<float, 1> h) { h(at).add(1); }", "f")
    for bins in (4, 4000):
        target = gl.zeros(bins, gl.float32)
        kernel(3, target)
        assert (float(target[3]), float(gl.sum(target))) == (1, 1)


def test_more_updates_than_an_outbox_holds():
    source = """void f(Index<1> i, Scatter<int, 1> h) {
      for (int k = 0; k < 4000; ++k) h((i[0] * 4000 + k) % h.extent(0)).add(1);
    }"""
    target = gl.zeros(10_000, gl.int32)
    gl.Kernel(source, "f")(target, over=1500)
    assert_same(target, np.full(10_000, 600, np.int32))


@BINS
def test_a_bad_place_fails_the_launch(bins):
    at, target = places(bins), gl.zeros(bins)
    at[1234] = bins
    scatter("double", "Plus")(gl.asarray(at), 1.5, target)
    with pytest.raises(
        gl.KernelError, match=rf"parameter 'h' .* index \({bins}\) from the point \(1234\)"
    ):
        np.asarray(target)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_crowds_of_neighbouring_points_add_to_the_same_cells(dtype):
    rng = np.random.default_rng(0)
    bins = np.arange(1 << 15) // 100 % 7 + rng.integers(0, 2, 1 << 15) * (rng.random(1 << 15) < 0.3)
    weights = rng.integers(-(1 << 20), 1 << 20, bins.size) * 2.0 ** rng.integers(-9, 0, bins.size)
    got = gl.bincount(gl.asarray(bins), gl.asarray(weights.astype(dtype)))
    assert_same(got, np.bincount(bins, weights).astype(got.dtype))
