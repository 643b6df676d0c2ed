import os

import numpy as np
import pytest
from programs import Program
from support import CPP_TYPES, add, assert_same, heat, heat_reference, memory_used, passes, random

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


def test_a_plain_client_loop_is_fused_by_looking_ahead(service, connection):
    values = plate(service)
    u = gl.asarray(values)
    heat(u, u, 0.2)
    gl.tune(depth=4)
    before = passes()
    with connection._stream._room:  # so that all the launches are waiting, as behind a busy device
        for _ in range(40):
            heat(u, u, 0.2)
    assert_same(u, heat_reference(values, 41))
    assert passes() - before < 30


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


def conjugate_gradients(b, steps, tolerance=None):
    source = """
    void apply(Near<double, 1, 1> p, Out<double> ap, Sum<double> pap) {
      const double value = 4 * p(0, 0) - p(-1, 0) - p(1, 0) - p(0, -1) - p(0, 1);
      ap = value;
      pap.add(p(0, 0) * value);
    }
    void descend(double& x, double& r, double p, double ap, double rr, double pap, Sum<double> s) {
      x += rr / pap * p;
      r -= rr / pap * ap;
      s.add(r * r);
    }
    void redirect(double& p, double r, double next, double rr) { p = r + next / rr * p; }
    void below(double rr, double limit, Out<bool> done) { done = rr < limit; }"""
    apply, descend, redirect, below = (
        gl.Kernel(source, name) for name in ("apply", "descend", "redirect", "below")
    )

    def body(rr):
        ap, pap, following = gl.zeros_like(p), gl.zeros(()), gl.zeros(())
        apply(p, ap, pap)
        descend(x, r, p, ap, rr, pap, following)
        redirect(p, r, following, rr)
        return following

    def done(rr):
        flag = gl.zeros((), gl.bool)
        below(rr, tolerance, flag)
        return flag

    x, r, p = gl.zeros(b.shape), gl.asarray(b), gl.asarray(b)
    gl.repeat(steps, body, gl.asarray((b * b).sum()), until=done if tolerance else None)
    return np.asarray(x)


@pytest.mark.parametrize(("steps", "tolerance"), [(23, None), (5000, 1e-12)])
def test_a_loop_that_waits_for_sums_keeps_its_bits(service, steps, tolerance):
    b = plate(service)[: 40 * service.setup.ranks].astype(float)
    gl.tune("off")
    apart = conjugate_gradients(b, steps, tolerance)
    gl.tune("eager")
    assert_same(conjugate_gradients(b, steps, tolerance), apart)
    if tolerance:
        q = np.pad(apart, 1)
        back = 4 * apart - q[:-2, 1:-1] - q[2:, 1:-1] - q[1:-1, :-2] - q[1:-1, 2:]
        np.testing.assert_allclose(back, b, atol=1e-6)


@pytest.mark.parametrize("limit", [11, 12, 13, 16, 17, 40, 61, 700])
def test_until_ends_at_its_step_however_far_the_device_has_run_ahead(limit):
    def body(a, b):
        add(a, b)
        add(count, 1)
        return b, a

    def done(a, b):
        flag = gl.zeros((), gl.bool)
        reached(count, limit, flag)
        return flag

    reached = gl.Kernel("void f(int64_t x, int64_t at, Out<bool> y) { y = x == at; }", "f")
    gl.tune("eager")
    count, expected = gl.zeros((), gl.int64), [np.arange(9), np.ones(9, int)]
    given = [gl.asarray(values) for values in expected]
    results = gl.repeat(10**9, body, *given, until=done)
    state = list(expected)
    for _ in range(limit):
        state[0] += state[1]
        state.reverse()
    assert int(count) == limit
    for array, values in zip([*results, *given], state + expected, strict=True):
        assert_same(array, values)


def test_steps_that_end_in_sums_count_each_point_once(service):
    source = """void f(Near<float, 1, 1> u, Out<float> y, Sum<float> s, Max<float> m) {
      y = u(0, 0) + 0.2f * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
      s.add(u(0, 0));
      if (u(0, 0) > 1) s.add(1);
      m.add(u(1, 0));
    }"""

    def body():
        heat(u, u, 0.2)
        gl.Kernel(source, "f")(u, u, total, peak, over=np.s_[2:, :-3])
        heat(u, u, 0.2)

    values = plate(service)
    u, total, peak = gl.asarray(values), gl.zeros((), gl.float32), gl.zeros((), gl.float32)
    gl.tune(depth=3)
    before = passes()
    gl.repeat(1, body)
    assert service.setup.device == "cpu" or passes() - before == 1
    seen = heat_reference(values)[2:, :-3]
    assert_same(total, np.float32(seen.sum(dtype=float) + (seen > 1).sum()))
    assert_same(peak, seen[1:].max())


def test_independent_fields_keep_their_bits_when_their_halos_travel_ahead():
    checked = gl.Kernel(
        "void f(Near<int, 2> u, int& y) { assert(y < 999); y = u(-2) ^ u(1); }", "f"
    )
    starts = [random(size, "int32", size) for size in (400, 300)]
    a, b = map(gl.asarray, starts)
    gl.tune("eager")
    gl.repeat(5, lambda: (checked(gl.padded(a, "wrap"), a), checked(gl.padded(b, "wrap"), b)))
    for array, values in zip((a, b), starts, strict=True):
        for _ in range(5):
            values = np.roll(values, 2) ^ np.roll(values, -1)
        assert_same(array, values)


def test_a_stencil_over_records_runs_several_steps_a_pass():
    drift = gl.Kernel(
        """
struct Cell { float part[3]; };
void drift(Near<Cell, 1, 1> u, Out<Cell> next) {
  next = {{u(0, -1).part[1], u(1, 0).part[2] + u(0, 0).part[0], u(-1, 1).part[0]}};
}""",
        "drift",
    )
    gl.tune("eager", depth=3)
    values, cell = random((50, 301, 3), "float32"), np.dtype([("part", np.float32, 3)])
    u = gl.asarray(values.view(cell)[..., 0])
    before = passes()
    gl.repeat(6, lambda: drift(u, u))
    assert passes() - before == 2
    for _ in range(6):
        p = np.pad(values, ((1, 1), (1, 1), (0, 0)))
        values = np.stack([p[1:-1, :-2, 1], p[2:, 1:-1, 2] + values[..., 0], p[:-2, 2:, 0]], -1)
    assert_same(np.asarray(u)["part"], values)


@pytest.mark.parametrize(
    ("mode", "number", "shape"),
    [
        ("constant", "double", (37, 301)),
        ("wrap", "float", (40, 523)),
        ("reflect", "float", (9, 11, 70)),
        ("constant", "float", (9, 11, 300)),
    ],
)
def test_records_keep_their_bits_at_edges_and_in_parts_of_arrays(mode, number, shape):
    ones, back, across = (", ".join([str(d)] * (len(shape) - 1)) for d in (1, -1, 0))
    source = f"""
struct Pair {{ {number} a, b; }};
void mix(Near<Pair, {ones}, 2> u, Out<Pair> next) {{
  next = {{u({back}, 2).b - u({across}, -1).a, u({ones}, 0).a + u({across}, 0).b}};
}}
void turn(Pair other, Pair& u) {{ u = {{u.b, u.a + other.b}}; }}"""
    mix, turn = (gl.Kernel(source, name) for name in ("mix", "turn"))
    dtype = {"float": "float32", "double": "float64"}[number]
    start = random((*shape, 2), dtype).view([("a", dtype), ("b", dtype)])[..., 0]

    def step(u, v):
        mix(gl.padded(u, mode), v)
        turn(v[2:-1, ..., 3:], u[2:-1, ..., 3:])

    def run(**tuning):
        gl.tune(**tuning)
        u, v = gl.asarray(start), gl.zeros(shape, start.dtype)
        gl.repeat(4, lambda: step(u, v))
        return [np.asarray(array).view(dtype) for array in (u, v)]

    for fused, apart in zip(run(fusion="eager", depth=2), run(fusion="off"), strict=True):
        assert_same(fused, apart)


@pytest.mark.parametrize(
    ("dtype", "radius", "modes", "fill", "width"),
    [
        ("float32", 4, ["constant"] * 3, 3, 300),
        ("float32", 4, ["constant"] * 3, 0, 300),
        ("float32", 3, ["constant"] * 3, 0, 301),
        ("float64", 3, ["wrap", "reflect", "constant"], 0, 300),
        ("float32", 3, ["constant", "wrap", "edge"], 3, 301),
        ("float32", 2, ["constant"] * 3, 0, 301),
        ("float64", 2, ["wrap", "reflect", "constant"], 0, 300),
        ("float32", 3, ["symmetric", "constant", "wrap"], 3, 301),
        ("float32", 2, ["constant", "wrap", "edge"], 3, 301),
    ],
)
def test_one_stencil_that_reaches_far_keeps_its_bits(dtype, radius, modes, fill, width):
    gl.tune("eager")
    offsets = [*(np.eye(3, dtype=int) * d for d in range(-radius, radius + 1)), [[1, -2, 1]]]
    offsets = np.concatenate(offsets if radius < 4 else offsets[:-1])
    kind, taps = CPP_TYPES[dtype], " + ".join(f"u({z}, {y}, {x})" for z, y, x in offsets)
    source = f"void f(Near<{kind}{f', {radius}' * 3}> u, {kind}& y) {{ y -= {taps}; }}"
    padded = values = random((41, 37, width), dtype)
    for axis, mode in enumerate(modes):
        widths = [(radius * (a == axis),) * 2 for a in range(3)]
        padded = np.pad(
            padded, widths, mode, **{"constant_values": fill} if mode == "constant" else {}
        )
    boxes = (tuple(map(slice, at, at + values.shape)) for at in offsets + radius)
    y = gl.asarray(values)
    gl.Kernel(source, "f")(gl.padded(gl.asarray(values), modes, fill), y)
    assert_same(y, values - sum(padded[box] for box in boxes))


def test_a_chosen_tile_changes_no_bit(service):
    gl.tune("eager", depth=2, thread_rows=3, thread_columns=2, warps=6)
    values = plate(service)
    u = gl.asarray(values)
    gl.repeat(4, lambda: heat(u, u, 0.2))
    assert_same(u, heat_reference(values, 4))
