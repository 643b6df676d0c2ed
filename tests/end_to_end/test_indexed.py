"""Row, Whole and its footprints, and Random."""

import numpy as np
import pytest
from support import add, assert_same, bytes_sent, memory_used, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

gather = gl.Kernel(
    "void gather(Whole<int64_t, 1> a, Row<const int> at, Out<int64_t> y) {"
    "  int64_t sum = 0; for (int j : at) sum += j < 0 ? 0 : a(j); y = sum; }",
    "gather",
)
pick = gl.Kernel("void pick(Whole<int64_t, 1> a, int j, Out<int64_t> y) { y = a(j); }", "pick")


@pytest.mark.parametrize("shape", [(7,), (11, 3), (2, 300), (4, 5, 6), (5, 0)])
def test_a_row_is_a_points_trailing_axis_however_it_is_split(shape):
    source = """void f(Row<const int64_t> from, Row<int64_t> to, Out<int64_t> size) {
      for (int j = 0; j < to.size(); ++j) to[j] += from[to.size() - 1 - j];
      size = from.size();
    }"""
    values = random(shape, "int64")
    x, sizes = gl.asarray(values), gl.zeros(shape[:-1], gl.int64)
    gl.Kernel(source, "f")(x, x, sizes)
    assert_same(x, values + values[..., ::-1])
    assert_same(sizes, np.full(shape[:-1], shape[-1]))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("length", [32, 76])
def test_points_may_read_their_rows_in_any_order(dtype, length):
    source = f"""
    void f(Row<const {dtype}_t> r, int64_t start, Out<int64_t> y) {{
      int64_t hash = 0;
      for (int j = 0; j < r.size(); ++j) hash = (3 * hash + r[(start + j) % r.size()]) % 9973;
      y = hash;
    }}"""
    rows, starts = random((1000, length), dtype), random(1000, "int64") * (np.arange(1000) > 500)
    y, expected = gl.zeros(1000, gl.int64), 0
    gl.Kernel(source, "f")(gl.asarray(rows), gl.asarray(starts), y)
    for j in range(length):
        expected = (3 * expected + rows[np.arange(1000), (starts + j) % length]) % 9973
    assert_same(y, expected.astype(np.int64))


def test_rows_of_a_view_keep_what_lies_outside_the_range():
    values = random((9, 12), "float32")
    x = gl.asarray(values)
    kernel = gl.Kernel("void f(Row<float> r, float k) { for (float& x : r) x *= k; }", "f")
    kernel(x.T[:, ::2], 2, over=np.s_[1:-1:3])
    values.T[1:-1:3, ::2] *= 2
    assert_same(x, values)


def test_whole_reads_the_values_from_before_the_launch():
    source = """void f(Index<2> i, Whole<double, 2> a, double& y) {
      y += a(a.extent(0) - 1 - i[0], (5 * i[1]) % a.extent(1));
    }"""
    values = random((13, 9), "float64")
    x = gl.asarray(values)
    gl.repeat(2, lambda: gl.Kernel(source, "f")(x, x))
    for _ in range(2):
        values = values + values[::-1, 5 * np.arange(9) % 9]
    assert_same(x, values)


@pytest.mark.parametrize("listed", [False, True])
def test_a_copy_serves_until_its_array_is_written(service, listed):
    values, places = random(500, "int64"), random((300, 4), "int32") * 5 - 1
    a, at, y = gl.asarray(values), gl.asarray(places), gl.zeros(300, gl.int64)
    sent = []
    for change in (0, 0, 7, 0):
        if change:
            add(a, change)
            values += change
        before = bytes_sent()
        gather(gl.footprint(a, index=at) if listed else a, at, y)
        gl.sync()
        sent.append(bytes_sent() - before)
        assert_same(y, np.where(places < 0, 0, values[places]).sum(1))
    assert sent[1] == sent[3] == 0
    if service.setup.ranks > 1:
        assert 0 < sent[2] < sent[0] if listed else sent[2] == sent[0]
    at[0] = 499
    gather(gl.footprint(a, index=at) if listed else a, at, y)
    assert int(y[0]) == 4 * values[499]


def test_an_index_array_moves_only_what_it_lists():
    size = 70_000
    places = (np.arange(size, dtype=np.int32)[:, None] + np.int32([1, -1, 0])) % size
    a, at, y = gl.arange(size), gl.asarray(places), gl.zeros(size, gl.int64)
    gl.sync()
    before = bytes_sent()
    gl.repeat(3, lambda: (gather(gl.footprint(a, index=at), at, y), add(a, 1)))
    gl.sync()
    assert bytes_sent() - before < 2000
    assert_same(y, (places + np.int64(2)).sum(1))


def test_an_index_array_lists_the_rows_of_a_mesh_in_any_order():
    source = """void f(Whole<float, 2> nodes, Row<const int64_t> corners, Out<float> y) {
      y = nodes(corners[2], 29) - nodes(corners[0], 1) * nodes(corners[2], 0);
    }"""
    values, corners = random((30, 11), "float32"), random((40, 3), "int64") % 11
    cells, y = gl.asarray(corners), gl.zeros(40, gl.float32)
    gl.Kernel(source, "f")(gl.footprint(gl.asarray(values).T, index=cells), cells, y)
    assert_same(y, values[29, corners[:, 2]] - values[1, corners[:, 0]] * values[0, corners[:, 2]])


def test_multigrid_transfers_need_only_halos():
    source = """
    void down(Index<2> i, Whole<int64_t, 2> fine, Out<int64_t> y) {
      y = fine(2 * i[0] + 1, 2 * i[1]) + fine(max(2 * i[0] - 1, 0L), 2 * i[1] + 1);
    }
    void up(Index<2> i, Whole<int64_t, 2> coarse, int64_t& y) { y += coarse(i[0] / 2, i[1] / 2); }
    """
    values = random((210, 146), "int64")
    fine, coarse = gl.asarray(values), gl.zeros((105, 73), gl.int64)
    gl.sync()
    before, held = bytes_sent(), memory_used()
    box = gl.follow(0, -1, 1, scale=2), gl.follow(1, 0, 1, scale=2)
    gl.Kernel(source, "down")(gl.footprint(fine, *box), coarse)
    gl.Kernel(source, "up")(
        gl.footprint(coarse, gl.follow(0, divisor=2), gl.follow(1, divisor=2)), fine
    )
    gl.sync()
    assert max(bytes_sent() - before, memory_used() - held) < values.nbytes / 3
    expected = values[1::2, ::2] + values[np.maximum(np.arange(-1, 209, 2), 0), 1::2]
    assert_same(fine, values + expected.repeat(2, 0).repeat(2, 1))


def test_footprints_of_a_row_a_column_and_a_transpose():
    source = """void f(Index<2> i, Whole<int, 2> row, Whole<int, 2> column, Whole<int, 2> t,
                       int k, int& y) {
      y = min(y, row(k, i[1]) + column(i[0], k)) + t(i[1], i[0]) % 2;
    }"""
    values = random((9, 9), "int32")
    d, kernel = gl.asarray(values), gl.Kernel(source, "f")
    for k in range(9):
        first, second = gl.follow(0), gl.follow(1)
        kernel(
            gl.footprint(d, k, second),
            gl.footprint(d, first, k),
            gl.footprint(d, second, first),
            k,
            d,
        )
        values = np.minimum(values, values[k] + values[:, k, None]) + values.T % 2
    assert_same(d, values)


def test_bad_indices_name_the_parameter_and_the_index():
    a, y = gl.arange(20), gl.zeros(20, gl.int64)
    at = gl.asarray(np.arange(20, dtype=np.int32))
    for argument, index, message in [
        (a, -1, r"parameter 'a' .* index \(-1\) .* shape of \(20\)"),
        (gl.footprint(a, gl.follow(0, -19, 0)), 1, r"index \(1\) from the point \(0\).* footprint"),
        (gl.footprint(a, index=at), 19, r"index \(19\) .* footprint"),
    ]:
        pick(argument, index, y)
        with pytest.raises(gl.KernelError, match=message):
            gl.sync()
    gl.Kernel("void f(Row<int> r) { r[r.size()] = 1; }", "f")(at)
    with pytest.raises(gl.KernelError, match=r"parameter 'r' .* index \(20\)"):
        gl.sync()
    assert_same(a, np.arange(20))


def test_bad_footprints_are_refused():
    a, y = gl.arange(20), gl.zeros(20, gl.int64)
    for argument, message in [
        (gl.footprint(a, gl.follow(1)), "follows axis 1"),
        (gl.footprint(a, gl.follow(0, scale=0)), "scales and divisors"),
        (gl.footprint(a, index=gl.zeros(20)), "int32 or int64"),
        (gl.footprint(a, index=gl.zeros((7, 2), gl.int32)), r"has shape \(7, 2\)"),
        (gl.zeros((2, 2), gl.int64), "has 1 axes"),
    ]:
        with pytest.raises(gl.Error, match=message):
            pick(argument, 0, y)


def philox(key, counter):
    """The first block, as in Salmon et al."""
    a, b, c, d = counter & 0xFFFFFFFF, counter >> 32, 0, 0
    for round in range(10):
        left, right = 0xD2511F53 * a, 0xCD9E8D57 * c
        low, high = key + round * 0x9E3779B9, (key >> 32) + round * 0xBB67AE85
        words = right >> 32 ^ b ^ low, right, left >> 32 ^ d ^ high, left
        a, b, c, d = (word & 0xFFFFFFFF for word in words)
    return a, b, c, d


def test_draws_depend_on_the_seed_and_the_position_alone():
    assert philox(0, 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)  # the published value
    source = """void f(Random rng, Out<uint32_t> bits, Out<float> narrow, Out<double> wide) {
      bits = rng.uniform<uint32_t>();
      narrow = rng.uniform<float>();
      wide = rng.uniform<double>();
    }"""
    seed = 2**40 + 7
    arrays = [gl.zeros((2, 5), dtype) for dtype in (gl.uint32, gl.float32, gl.float64)]
    gl.Kernel(source, "f")(seed, *arrays)
    blocks = [philox(seed, i) for i in range(10)]
    draws = [(a, (b >> 8) / 2**24, ((c << 32 | d) >> 11) / 2**53) for a, b, c, d in blocks]
    for array, values in zip(arrays, zip(*draws, strict=True), strict=True):
        assert_same(array, np.array(values, array.dtype).reshape(2, 5))


@pytest.mark.parametrize(("dtype", "name"), [("float32", "float"), ("float64", "double")])
def test_normal_draws_are_box_and_mullers(dtype, name):
    source = f"""void f(Random a, Random b, Out<{name}> y, Out<double> exact) {{
      y = a.normal<{name}>();
      const double u = b.uniform<{name}>(), v = b.uniform<{name}>();
      exact = sqrt(-2 * log(1 - u)) * sin(M_PI * (v - 0.5));
    }}"""
    y, exact = gl.zeros(100_000, dtype), gl.zeros(100_000)
    gl.Kernel(source, "f")(1, 1, y, exact)
    np.testing.assert_allclose(y, exact, rtol=20 * np.finfo(dtype).eps)
    assert abs(np.mean(y)) < 0.02
    assert abs(np.var(y) - 1) < 0.02


def test_each_step_of_a_loop_draws_anew_with_the_same_bits_when_fused(service):
    source = """void f(Near<float, 1, 1> u, float& y, Random rng) {
      y = 0.5f * (u(-1, 0) + u(0, 1)) + rng.normal<float>();
    }"""
    results = []
    for tuning in ({"fusion": "off"}, {"depth": 3}):
        gl.tune(**tuning)
        u = gl.zeros((150 * service.setup.ranks, 140), gl.float32)
        gl.repeat(2, lambda u: gl.repeat(4, lambda u: gl.Kernel(source, "f")(u, u, 5), u), u)
        results.append(np.asarray(u))
    assert_same(*results)

    draw = gl.Kernel("void f(Random rng, double& y) { y += rng.normal(); }", "f")
    x = gl.zeros(20_000)
    gl.repeat(3, lambda: gl.repeat(3, lambda: draw(5, x)))
    assert abs(np.var(x) - 9) < 0.4


@pytest.mark.parametrize(("dtype", "length"), [("int32", 203), ("int64", 67)])
def test_threads_leave_long_rows_at_different_places(dtype, length):
    until_negative = gl.Kernel(
        """
template <class T>
void f(Row<const T> row, Out<T> y) {
  T sum = 0;
  for (long k = 0; k < row.size() && row[k] >= 0; ++k) sum += row[k] * T(k);
  y = sum;
}""",
        f"f<{dtype}_t>",
    )
    x = random((1000, length), dtype) - 1
    y = gl.zeros(1000, dtype)
    until_negative(gl.asarray(x, split=0), y)
    assert_same(y, (x * np.arange(length) * np.cumprod(x >= 0, 1)).sum(1).astype(dtype))
