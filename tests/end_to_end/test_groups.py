import numpy as np
import pytest
from support import assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

mirror = gl.Kernel(
    """void mirror(Group<1> group, Shared<int> tile, int& x) {
      const int last = tile.size() - 1;
      group.for_each([&](Index<1>) { tile[last - group.local(0)] += x; });
      group.for_each([&](Index<1>) { x = tile[last - (group.extent(0) - 1 - group.local(0))]; });
    }""",
    "mirror",
)


@pytest.mark.parametrize(("block", "size"), [(1, 1), (33, 33), (1024, 40_000)])
def test_groups_lie_at_the_same_places_however_the_range_is_split(block, size):
    values = random(3000, "int32")
    x = gl.asarray(values)
    mirror(block, size, x, over=np.s_[5:])
    for start in range(5, 3000, block):
        values[start : start + block] = values[start : start + block][::-1].copy()
    assert_same(x, values)


def test_a_tiled_product_keeps_its_own_variables_between_phases():
    source = """
    void f(Group<2> g, Shared<double> left, Shared<double> right, Whole<double, 2> a,
           Whole<double, 2> b, Out<double> c, Out<int64_t> id, Sum<int64_t> leaders) {
      double sum = 0;
      for (long k = 0; k < a.extent(1); ++k) {
        g.for_each([&](Index<2> i) {
          if (g.local(1) == 0) left[g.local(0)] = a(i[0], k);
          if (g.local(0) == 0) right[g.local(1)] = b(k, i[1]);
        });
        g.for_each([&](Index<2>) { sum += left[g.local(0)] * right[g.local(1)]; });
      }
      c = sum;
      id = 100 * g.id(0) + g.id(1);
      if (g.local() == 0) leaders.add(g.size());
    }"""
    a, b = (random(shape, "int32").astype(float) for shape in [(21, 9), (9, 35)])
    c, ids, total = gl.zeros((21, 35)), gl.zeros((21, 35), gl.int64), gl.zeros((), gl.int64)
    gl.Kernel(source, "f")((4, 6), 4, 6, gl.asarray(a), gl.asarray(b), c, ids, total)
    assert_same(c, a @ b)
    assert_same(ids, 100 * (np.arange(21)[:, None] // 4) + np.arange(35) // 6)
    assert int(total) == 21 * 35


def test_a_point_that_faults_or_leaves_early_holds_up_no_other():
    x = gl.zeros(200, gl.int32)
    mirror(64, 63, x)
    with pytest.raises(gl.KernelError, match=r"parameter 'tile' .* index \(-1\)"):
        gl.sync()
    source = """void f(Group<1> g, Out<int> y) {
      for (int n = g.local(); n--;) g.for_each([&](auto) { y = 1; });
    }"""
    gl.Kernel(source, "f")(50, x)
    assert int(gl.sum(x)) == 196


def test_a_fault_after_the_last_phase_ends_a_pass_of_many_groups():
    source = """void f(Group<1> g, int x, Sum<int> total) {
      g.for_each([&](auto) { total.add(x); });
      assert(g.local() > 0);
    }"""
    x, total = gl.full(1 << 20, 1, gl.int32), gl.zeros((), gl.int32)
    gl.Kernel(source, "f")(64, x, total)
    with pytest.raises(gl.KernelError, match="failed assert"):
        int(total)
    assert int(gl.sum(x)) == x.size


@pytest.mark.parametrize(
    ("block", "size", "message"),
    [
        (1025, 1, "1 to 1024 points, not .1025"),
        (0, 1, "not .0"),
        ((2, 2), 1, "1 axes"),
        (8, 1 << 20, "4194304 bytes of shared memory"),
    ],
)
def test_an_impossible_group_is_refused(block, size, message):
    with pytest.raises(gl.Error, match=message):
        mirror(block, size, gl.zeros(9, gl.int32))
