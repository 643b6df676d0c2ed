import itertools

import numpy as np
import pytest
from support import assert_same, bytes_sent, heat, heat_reference, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]

weigh = gl.Kernel(
    """
void weigh(Near<int64_t, 2, 1> u, Out<int64_t> y) {
  int64_t total = 0;
  for (int i = -2; i <= 2; ++i)
    for (int j = -1; j <= 1; ++j) total = 3 * total + u(i, j);
  y = total;
}""",
    "weigh",
)


def weigh_reference(values, modes, value=0):
    for axis, (mode, radius) in enumerate(zip(modes, (2, 1), strict=True)):
        widths = [(radius, radius) if a == axis else (0, 0) for a in range(2)]
        options = {"constant_values": value} if mode == "constant" else {}
        values = np.pad(values, widths, mode, **options)
    rows, columns = values.shape[0] - 4, values.shape[1] - 2
    total = 0
    for i, j in itertools.product(range(5), range(3)):
        total = 3 * total + values[i : i + rows, j : j + columns]
    return total


@pytest.mark.parametrize("mode", MODES)
def test_an_edge_rule_is_numpys_at_any_size(mode):
    for shape in [(23, 17), (4, 40), (2, 3), (1, 1)]:
        values = random(shape, "int64")
        result = gl.zeros(shape, gl.int64)
        weigh(gl.padded(gl.asarray(values), mode, 9), result)
        assert_same(result, weigh_reference(values, [mode] * 2, 9))


@pytest.mark.parametrize("modes", [("wrap", "reflect"), ("constant", "wrap")], ids="-".join)
def test_a_views_edge_is_its_edge(modes):
    values = random((31, 29), "int64")
    array = gl.asarray(values)
    for view in [lambda x: x[3:-2, 1:-4], lambda x: x[::-1], lambda x: x[::2, ::3].T]:
        result = gl.zeros(view(values).shape, gl.int64)
        weigh(gl.padded(view(array), modes), result)
        assert_same(result, weigh_reference(view(values), modes))


@pytest.mark.parametrize("mode", MODES)
def test_an_edge_rule_holds_across_the_tiles_of_transposed_and_thin_arrays(mode):
    for shape, view in [((531, 259), lambda x: x.T[::-1]), ((9001, 3), lambda x: x)]:
        values = random(shape, "int64")
        result = gl.zeros(view(values).shape, gl.int64)
        weigh(gl.padded(view(gl.asarray(values)), mode, 9), result)
        assert_same(result, weigh_reference(view(values), [mode] * 2, 9))


@pytest.mark.parametrize(
    "over", [None, np.s_[1:-1, 1:-1], np.s_[2:5, 3:6], np.s_[::2, 1::2]], ids=range(4)
)
def test_a_stencil_in_place_reads_the_values_from_before(over):
    values = random((19, 22), "float32")
    u = gl.asarray(values)
    for _ in range(3):
        heat(u, u, 0.2, over=over)
        values[over or ...] = heat_reference(values)[over or ...]
    assert_same(u, values)


def test_a_halo_may_be_wider_than_a_shard():
    window = gl.Kernel(
        "void f(Near<int, 2> u, Out<int> y) { y = u(-2) + u(-1) + u(0) + u(1) + u(2); }", "f"
    )
    u = gl.asarray(np.arange(6, dtype=np.int32))
    window(u, u)
    assert np.asarray(u).tolist() == [3, 6, 10, 15, 14, 12]


def test_periodic_halos_are_not_swapped():
    left = gl.Kernel("void left(Near<int, 1> u, Out<int> y) { y = u(-1); }", "left")
    u = gl.asarray(np.arange(8, dtype=np.int32))
    left(gl.padded(u, "wrap"), u)
    assert np.asarray(u).tolist() == [7, 0, 1, 2, 3, 4, 5, 6]


def test_offsets_may_be_computed_within_a_large_radius():
    pick = gl.Kernel("void f(Near<double, 50> u, int d, Out<double> y) { y = u(d); }", "f")
    values, offsets = random(120, "float64"), random(120, "int32") - 50
    result = gl.zeros(120)
    pick(gl.padded(gl.asarray(values), "wrap"), gl.asarray(offsets), result)
    assert_same(result, values[(np.arange(120) + offsets) % 120])


def test_corners_arrive_in_three_and_more_axes():
    corner = gl.Kernel(
        "void f(Near<int8_t, 1, 1, 0, 1> u, int8_t& y) { y = u(1, -1, 0, 1) - u(-1, 1, 0, -1); }",
        "f",
    )
    values = random((6, 7, 2, 8), "int8")
    u = gl.asarray(values)
    corner(gl.padded(u, "wrap"), u)
    axes = (0, 1, 3)
    assert_same(u, np.roll(values, (-1, 1, -1), axes) - np.roll(values, (1, -1, 1), axes))


def test_shifted_views_move_halos_and_an_unchanged_array_moves_nothing():
    difference = gl.Kernel("void f(float a, float b, Out<float> y) { y = a - b; }", "f")
    values = random((700, 30), "float32")
    u, result = gl.asarray(values), gl.zeros((698, 30), gl.float32)
    gl.sync()
    traffic = [bytes_sent()]
    for _ in range(2):
        difference(u[2:], u[:-2], result)
        gl.sync()
        traffic.append(bytes_sent())
    assert traffic[1] - traffic[0] < values.nbytes / 20
    assert traffic[2] == traffic[1]
    assert_same(result, values[2:] - values[:-2])


@pytest.mark.parametrize("mode", ["constant", "wrap"])
def test_a_grid_large_enough_for_the_unrolled_loops_has_the_same_bits(mode, service):
    workers = service.setup.ranks * service.setup.workers
    values = random((1031 * workers, 2053), "float32")
    u = gl.asarray(values)
    gl.repeat(2, lambda u: heat(gl.padded(u, mode), u, 0.2), u)
    assert_same(u, heat_reference(values, 2, mode))


@pytest.mark.parametrize(
    ("dtype", "row", "rule"), [("float", 131, "constant"), ("double", 128, "wrap")]
)
def test_a_large_stencil_of_high_order_in_three_axes(dtype, row, rule):
    reads = [(-4, 0, 0), (3, 1, 0), (0, -4, -3), (0, 0, 4), (0, 0, -4), (1, 4, 1)]
    terms = " + ".join(f"u{at}" for at in reads)
    star = gl.Kernel(f"void f(Near<{dtype}, 4, 4, 4> u, {dtype}& y) {{ y = y + {terms}; }}", "f")
    values = random((130, 129, row), {"float": "float32"}.get(dtype, dtype))
    y = gl.ones(values.shape, values.dtype)
    star(gl.padded(gl.asarray(values), (rule, rule, "constant")), y)
    wide = np.pad(np.pad(values, ((4, 4), (4, 4), (0, 0)), rule), ((0, 0), (0, 0), (4, 4)))
    shifted = (wide[tuple(slice(4 + d, d - 4 or None) for d in at)] for at in reads)
    assert_same(y, sum(shifted, 1))
