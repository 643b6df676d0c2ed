"""Kernels and references that several test files use."""

import numpy as np

import gridloom as gl

CPP_TYPES = {
    "bool": "bool",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float32": "float",
    "float64": "double",
    "complex64": "complex<float>",
    "complex128": "complex<double>",
}

heat = gl.Kernel(
    """
void heat(Near<float, 1, 1> u, float& next, float k) {
  next = u(0, 0) + k * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
}""",
    "heat",
)
add = gl.Kernel("void add(int64_t& y, int64_t x) { y += x; }", "add")
at_least = gl.Kernel(
    "void at_least(int64_t x, int64_t limit, Out<bool> done) { done = x >= limit; }", "at_least"
)


def heat_reference(u, steps=1, mode="constant"):
    k, four = np.float32(0.2), np.float32(4)
    for _ in range(steps):
        p = np.pad(u, 1, mode)
        u = u + k * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - four * u)
    return u


def random(shape, dtype, seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "fc":
        values = rng.standard_normal(shape)
        return np.asarray(values + 1j * rng.random(shape) if dtype.kind == "c" else values, dtype)
    return np.asarray(rng.integers(0, 2 if dtype.kind == "b" else 100, shape), dtype)


def assert_same(array, expected):
    """The same type, shape and bits."""
    got, expected = np.asarray(array), np.asarray(expected)
    np.testing.assert_array_equal(got, expected, strict=True)
    assert got.tobytes() == expected.tobytes()


def bytes_sent():
    return sum(device["bytes_sent"] for rank in gl.status()["ranks"] for device in rank["devices"])


def passes():
    gl.sync()
    return gl.status()["ranks"][0]["devices"][0]["passes"]


def memory_used():
    return sum(rank["memory_used"] for rank in gl.status()["ranks"])
