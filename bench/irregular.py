"""The workloads with indexed parameters and the algorithms, each checked against NumPy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from common import Size, pull
from workloads import Launch, random

import gridloom as gl

SOURCE = """
void nbody(float x, float y, float z, Whole<float, 1> xs, Whole<float, 1> ys, Whole<float, 1> zs,
           Out<float> ax, Out<float> ay, Out<float> az) {
  float sx = 0, sy = 0, sz = 0;
  for (int j = 0; j < xs.extent(0); ++j) {
    const float dx = xs(j) - x, dy = ys(j) - y, dz = zs(j) - z;
    const float r = rsqrt(1e-4f + dx * dx + dy * dy + dz * dz), w = r * r * r;
    sx += dx * w, sy += dy * w, sz += dz * w;
  }
  ax = sx, ay = sy, az = sz;
}

void histogram(int bin, Scatter<int, 1> counts) { counts(bin).add(1); }

void gather(Whole<float, 1> a, Row<const int> places, Out<float> y) {
  float sum = 0;
  for (int j : places) sum += a(j);
  y = sum;
}
"""


def nbody(size: Size) -> Launch:
    bodies = [random(size, "float32", seed) for seed in (1, 2, 3)]
    forces = [gl.zeros_like(x) for x in bodies]
    run = gl.Kernel(SOURCE, "nbody", fast_math=True)
    run(*bodies, *bodies, *forces)
    every = [np.asarray(x, float) for x in bodies]
    for force, expected in zip(forces, pull(lambda r: r**-0.5, every, np.s_[::999]), strict=True):
        np.testing.assert_allclose(force[::999], expected, atol=1e-4 * abs(expected).max())
    return lambda: run(*bodies, *bodies, *forces)


def histogram(size: Size) -> Launch:
    x, counts = random(size, "int32", 1, 0, 256), gl.zeros(256, gl.int32)
    run = gl.Kernel(SOURCE, "histogram")
    run(x, counts)
    np.testing.assert_array_equal(counts, np.bincount(np.asarray(x)))
    return lambda: run(x, counts)


def gather(size: Size) -> Launch:
    a, places = random(Size(size.shape[:1]), "float32"), random(size, "int32", 2, 0, size.shape[0])
    y, run = gl.zeros_like(a), gl.Kernel(SOURCE, "gather")
    run(a, places, y)
    np.testing.assert_allclose(y[::97], np.asarray(a)[np.asarray(places[::97])].sum(1), rtol=1e-5)
    return lambda: run(a, places, y)


def scan(size: Size) -> Launch:
    x = random(size, "int32", 1, 0, 4)
    np.testing.assert_array_equal(
        gl.cumsum(x, dtype=gl.int32)[::97], np.cumsum(x, dtype=np.int32)[::97]
    )
    return lambda: gl.cumsum(x, dtype=gl.int32)


def sort(size: Size) -> Launch:
    x = random(size, "float32")
    np.testing.assert_array_equal(gl.sort(x)[::97], np.sort(x)[::97])
    return lambda: gl.sort(x)


def matmul(size: Size) -> Launch:
    a, b = random(size, "float64"), random(size, "float64", 2)
    np.testing.assert_allclose(
        gl.matmul(a, b)[::97, ::89], np.asarray(a[::97]) @ np.asarray(b[:, ::89])
    )
    return lambda: gl.matmul(a, b)


IRREGULAR: dict[str, Callable[[Size], Launch]] = {
    f.__name__: f for f in (nbody, histogram, gather, scan, sort, matmul)
}
