"""Arrays whose planes are so large that a CPU leaves gaps between them."""

import numpy as np
import pytest
from support import assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

SHAPES = pytest.mark.parametrize("shape", [(15, 128, 64), (2, 15, 4099, 2)], ids=str)
ROUTINES = {
    "expression": lambda xp, x: x[1:] * 2 - x[:-1],
    "sum": lambda xp, x: xp.sum(x),
    "column_sums": lambda xp, x: xp.sum(x, axis=0),
    "row_sums": lambda xp, x: xp.sum(x, axis=-1),
    "plane_maxima": lambda xp, x: xp.max(x, axis=(-2, -1)),
    "argmax": lambda xp, x: xp.argmax(x),
    "flat_scan": lambda xp, x: xp.cumsum(x),
    "column_scan": lambda xp, x: xp.cumsum(x, axis=0),
    "row_sort": lambda xp, x: xp.sort(x, axis=-1),
    "column_sort": lambda xp, x: xp.sort(x, axis=0),
    "reshape": lambda xp, x: xp.reshape(xp.reshape(x, (-1,)) + 1, x.shape[::-1]),
    "mask": lambda xp, x: x[x > 90],
    "take": lambda xp, x: xp.take(x, xp.asarray([1, 0, 1]), axis=0),
    "product": lambda xp, x: x[..., :3, :] @ x.mT,
}


@SHAPES
@pytest.mark.parametrize("routine", ROUTINES)
def test_routines_step_over_the_gaps(shape, routine):
    values = random(shape, "int64").astype(np.float64)  # whole numbers, so sums are exact
    x = gl.asarray(values, split=len(shape) - 3)
    assert_same(ROUTINES[routine](gl, x), ROUTINES[routine](np, values))


@SHAPES
@pytest.mark.parametrize("file", [("a.npy",), ("a.h5", "a")], ids=str)
def test_files_hold_no_gaps(tmp_path, shape, file):
    values, path = random(shape, "float64"), tmp_path / file[0]
    gl.save(path, gl.asarray(values, split=len(shape) - 3), *file[1:])
    assert_same(gl.load(path, *file[1:], split=len(shape) - 3), values)
