"""Arrays so long on the first axis that a CPU's tiles go round their rings of planes many times."""

import programs
import pytest
from test_fusion import test_a_random_loop_has_the_same_bits_fused_apart_and_in_numpy as check

pytestmark = pytest.mark.usefixtures("connection")


@pytest.mark.parametrize("seed", range(12))
def test_a_random_loop_keeps_its_bits_on_long_arrays(seed, monkeypatch):
    shapes = [(700_001,), (5003, 131), (167, 4099), (83, 97, 90)]
    monkeypatch.setattr(programs, "SHAPES", shapes)
    check(seed)
