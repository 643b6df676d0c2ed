import math

import numpy as np
import pytest
from support import assert_same

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")


@pytest.mark.parametrize(("name", "exact"), [("erf", np.vectorize(math.erf)), ("log", np.log)])
def test_float32_functions_that_a_gpu_replaces_are_accurate(name, exact):
    spread = np.arange(0, 1 << 32, 16411).astype(np.uint32).view(np.float32)
    specials = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, 2**-149, -(2**-149), np.finfo("f4").max]
    x = np.concatenate([spread, np.linspace(0.4, 4.2, 100_000, dtype="f4"), np.float32(specials)])
    apply = gl.Kernel(f"void f(float& x) {{ x = std::{name}(x); }}", "f")
    array = gl.asarray(x)
    apply(array)
    with np.errstate(all="ignore"):
        got, expected = np.asarray(array), exact(x.astype(float))
    rounded = expected.astype(np.float32)
    ordinary = np.isfinite(expected) & (expected != 0)
    is_nan = np.isnan(expected)
    assert_same(np.isnan(got), is_nan)
    assert_same(got[~ordinary & ~is_nan], rounded[~ordinary & ~is_nan])
    errors = abs(got[ordinary] - expected[ordinary]) / np.spacing(abs(rounded[ordinary]))
    assert errors.max() <= 2.5
