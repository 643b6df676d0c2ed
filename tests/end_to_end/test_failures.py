import inspect

import numpy as np
import pytest
from support import add, heat

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

guarded = gl.Kernel(
    """
void guarded(int64_t x, int64_t& y) {
  assert(x != 5);
  y = x;
}""",
    "guarded",
)


def test_a_compile_error_names_the_users_file_and_line():
    line = inspect.currentframe().f_lineno + 4
    broken = gl.Kernel(
        """
void broken(float& y) {
  y = missing_name;
}""",
        "broken",
    )
    with pytest.raises(gl.CompileError, match=rf"(?s)test_failures.py:{line}:.*missing_name"):
        broken(gl.zeros(3, gl.float32))


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("void f(float& y) {}", "g", "exactly one function of that name"),
        ("template <class T> void f(T& y) {}", "f", "template needs its arguments"),
        (
            "void f(float* y) {}",
            "f",
            "parameter 'y' of kernel 'f' has a type that cannot be passed",
        ),
        ("float f(float y) { return y; }", "f", "a kernel returns void"),
        ("float g(float); void f(float& y) { y = g(y); }", "f", "does not compile"),
        ("void f(float& y) {}", "f); int x = (1", "is not a function's name"),
    ],
    ids=range(6),
)
def test_a_function_that_is_no_kernel_is_refused(source, name, message):
    with pytest.raises(gl.Error, match=message):
        gl.Kernel(source, name)(gl.zeros(3, gl.float32))


def test_bad_arguments_are_named_on_their_own_line_and_change_nothing():
    u, n = gl.full((4, 4), 1, gl.float32), gl.zeros(8, gl.int64)
    two = gl.Kernel("void two(int64_t& a, int64_t& b, int8_t k) { a = k; b = -k; }", "two")
    two(n[::2], n[1::2], 1)
    for call, error, message in [
        (lambda: heat(u, u), TypeError, "takes 3 arguments, but got 2"),
        (lambda: heat(gl.zeros((4, 4)), u, 0.2), TypeError, "'u'.* float32, but .* float64"),
        (lambda: heat(u, 1.0, 0.2), TypeError, "'next'.* takes an array, not a number"),
        (lambda: heat(u, u, 1j), TypeError, "does not fit"),
        (lambda: heat(u, u[:3], 0.2), gl.ShapeError, r"\(3, 4\).* does not match \(4, 4\)"),
        (lambda: heat(u, u[:1], 0.2), gl.ShapeError, "only a parameter passed by value"),
        (lambda: heat(u[0], u[0], 0.2), gl.ShapeError, r"has 2 axes.*\(4,\)"),
        (lambda: heat(gl.padded(u, "mirror"), u, 0.2), ValueError, "'mirror' is no edge rule"),
        (lambda: heat(u, u, 0.2, over=(5, 5)), gl.ShapeError, "does not fit"),
        (lambda: two(n[::2], n[1::2], 128), TypeError, "int8, and 128 does not fit"),
        (lambda: two(n[::2], n[1::2], 1.5), TypeError, "1.5 does not fit"),
        (lambda: two(n[::2], n[:4], 1), ValueError, "both written, and their arrays overlap"),
        (lambda: u[4], IndexError, "index 4 is out of bounds for axis 0 with size 4"),
        (lambda: gl.zeros((1,) * 7), gl.ShapeError, "7 axes"),
        (lambda: gl.zeros(3, np.float16), TypeError, "'float16' is no element type"),
        (lambda: gl.zeros(1 << 45), gl.OutOfMemory, "GiB more on worker"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert float(gl.sum(u)) == 16
    assert np.asarray(n).tolist() == [1, -1] * 4


def test_a_read_beyond_the_radius_names_parameter_offset_and_point():
    far = gl.Kernel("void far(Near<int, 1> u, int d, Out<int> y) { y = u(d); }", "far")
    u, offsets = gl.zeros(10, gl.int32), gl.zeros(10, gl.int32)
    offsets[8] = -2
    far(u, offsets, u)
    message = (
        r"'u' of kernel 'far' was read at offset \(-2\) from the point \(8\).* radius of \(1\)"
    )
    with pytest.raises(gl.KernelError, match=message):
        gl.sync()


def test_a_failure_spoils_what_follows_from_it_until_that_is_overwritten(tmp_path):
    x, y, derived, other = gl.asarray(np.arange(9)), *(gl.zeros(9, gl.int64) for _ in range(3))
    guarded(x[4:], y[4:])
    add(derived, y)
    add(other, x)
    assert int(gl.sum(other)) == 36
    assert int(gl.sum(y[:4])) == 0
    for spoiled in (y, derived, gl.sum(derived)):
        with pytest.raises(gl.KernelError, match=r"assert\(x != 5\) at .*test_failures.py:14"):
            np.asarray(spoiled)
    with pytest.raises(gl.KernelError):
        gl.save(tmp_path / "y.npy", y)
    assert not list(tmp_path.iterdir())
    y[4:] = 1
    assert int(gl.sum(y)) == 5


def test_the_first_failure_in_program_order_is_the_one_raised():
    second = gl.Kernel("void second(int64_t x) { assert(x < 0); }", "second")
    x, y = gl.asarray(np.arange(9)), gl.zeros(9, gl.int64)
    for _ in range(2):
        guarded(x[::-1], y)
        second(x)
        with pytest.raises(gl.KernelError, match="guarded"):
            gl.sync()


def test_a_failure_ends_an_endless_loop_and_later_work_goes_on():
    y, later = gl.zeros(9, gl.int64), gl.zeros(9, gl.int64)
    gl.repeat(10**15, lambda: guarded(gl.step(), y))
    add(later, 1)
    assert int(gl.sum(later)) == 9
    with pytest.raises(gl.KernelError, match="guarded"):
        np.asarray(y)


def test_nothing_runs_on_what_a_failed_launch_left():
    descend = gl.Kernel("void f(int64_t& n) { while (n != 1) n = n % 2 ? 3 * n + 1 : n / 2; }", "f")
    x, y = gl.asarray(np.arange(1, 9)), gl.zeros(8, gl.int64)
    for work in (lambda: (guarded(x, y), descend(y)),) * 2:
        for run in (work, lambda work=work: gl.repeat(3, work)):
            y[...] = 0
            run()
            with pytest.raises(gl.KernelError, match="guarded"):
                np.asarray(y)


def test_a_failure_in_a_strided_view_spares_the_elements_between():
    x = gl.zeros(8, gl.int64)
    guarded(5, x[::2])
    assert int(gl.sum(x[1::2])) == 0
    with pytest.raises(gl.KernelError):
        np.asarray(x)
    x[::2] = 1
    assert int(gl.sum(x)) == 4


def test_leaving_the_with_raises_what_nothing_else_has(service):
    with pytest.raises(gl.KernelError), gl.connect(service.connection_file):
        guarded(5, gl.zeros(3, gl.int64))


def test_integer_division_by_zero_fails_the_launch_alone(service):
    if service.setup.device != "cpu":
        pytest.skip("a GPU does not trap on it")
    remainder = gl.Kernel("void f(int64_t x, int64_t& y) { y = 7 % x; }", "f")
    y = gl.zeros(4, gl.int64)
    for _ in range(2):
        remainder(gl.asarray([1, 2, 3, 0]), y[...])
        with pytest.raises(gl.KernelError, match="division by zero"):
            gl.sync()
        y[...] = 0
    gl.Kernel("void f(int64_t x, int64_t d, Out<int64_t> y) { y = x / (d | 1); }", "f")(
        -(2**63), -1, y
    )
    y[...] = 0
    with pytest.raises(gl.KernelError, match="lowest integer by -1"):
        gl.sync()
    remainder(gl.asarray([1, 2, 3, 4]), y)
    assert np.asarray(y).tolist() == [0, 1, 1, 3]
