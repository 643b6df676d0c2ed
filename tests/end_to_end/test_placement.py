import numpy as np
import pytest
from services import Setup, running
from support import assert_same, heat, heat_reference, random

import gridloom as gl


def extents(array, axis):
    return [shard["high"][axis] - shard["low"][axis] for shard in array.shards]


def test_users_choose_the_split_axes_and_weights(connection):
    values = random((120, 90), "float32")
    workers = len(gl.zeros(1).shards)
    weights = [(worker + 1) % 3 for worker in range(workers)]
    columns, uneven = gl.asarray(values, split=1), gl.asarray(values, split=0, weights=weights)
    assert (set(extents(columns, 0)), sum(extents(columns, 1))) == ({120}, 90)
    assert extents(uneven, 0) == pytest.approx([120 * w / sum(weights) for w in weights], abs=1)
    assert sum(shard["bytes"] for shard in uneven.shards) == values.nbytes
    assert (
        gl.zeros_like(uneven).shards == uneven.shards == gl.redistribute(columns, 0, weights).shards
    )
    assert extents(gl.redistribute(uneven, ()), 0) == [120] * workers

    gl.tune(depth=3)
    gl.repeat(4, lambda: heat(gl.padded(uneven, "wrap"), uneven, 0.2))
    heat(uneven, columns, 0.2)
    assert_same(columns, heat_reference(heat_reference(values, 4, "wrap")))


def test_algorithms_take_uneven_and_empty_shards(connection):
    values = random(3000, "int64")
    x = gl.asarray(
        values,
        weights=[(worker + 1) % 2 * (worker + 1) for worker in range(len(gl.zeros(1).shards))],
    )
    assert_same(gl.sort(x), np.sort(values))
    assert_same(gl.cumsum(x), values.cumsum())
    assert_same(gl.take(x, x), values[values])
    assert_same(gl.sum(gl.reshape(x, (-1, 30)), 0), values.reshape(-1, 30).sum(0))
    assert_same(gl.repeat(2, lambda x: gl.sort(x[::-1]), x), np.sort(values))


@pytest.mark.parametrize(
    "placement",
    [{"split": 2}, {"weights": [1] * 99}, {"weights": [-1]}, {"split": (), "weights": [1]}],
)
def test_a_bad_placement_is_refused(connection, placement):
    with pytest.raises(ValueError, match=r"axis|weights"):
        gl.zeros((4, 4), **placement)


def test_unequal_workers_get_shares_by_their_hardware(tmp_path):
    threads = ["sh", "-c", 'GRIDLOOM_THREADS=$((1 + 2 * OMPI_COMM_WORLD_RANK)) exec "$@"', "sh"]
    with (
        running(Setup("cpu", 2, threads=0), tmp_path, wrapper=threads) as service,
        gl.connect(service.connection_file),
    ):
        assert extents(gl.zeros((100, 4000)), 1) == [1000, 3000]


def test_rebalancing_moves_work_from_a_slow_worker(tmp_path):
    # It is slow in the first half, so the first worker seems slow.
    source = """void f(Index<1> i, uint32_t& x) {
      for (int n = i[0] < i.extent(0) / 2 ? 3000 : 10; n > 0; --n) x = x * x + n;
    }"""
    with running(Setup("cpu", 2), tmp_path) as service, gl.connect(service.connection_file):
        x, placed = gl.zeros(100_000, gl.uint32), gl.zeros(100_000, weights=[1, 2])
        view, kept = x[-5:], placed.shards
        gl.tune(rebalance=True)
        steps = 0
        while extents(x, 0)[0] == 50_000:
            gl.Kernel(source, "f")(x)
            gl.sync()
            steps += 1
            assert steps < 1000
        assert extents(x, 0)[0] < 25_000
        assert (placed.shards, view.shards) == (kept, x.shards)
        expected = 0
        for n in list(range(10, 0, -1)) * steps:
            expected = (expected * expected + n) % 2**32
        assert np.asarray(view).tolist() == [expected] * 5
