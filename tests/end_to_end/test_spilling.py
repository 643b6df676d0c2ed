"""Idle arrays wait in the host's memory. A CPU spills only if it is told to."""

import itertools

import numpy as np
import pytest
from command_line import Cli
from services import Setup, running
from support import add, assert_same, heat, heat_reference, random

import gridloom as gl

MIB = 1 << 20


@pytest.fixture(
    scope="module", params=[Setup("cpu", 2), Setup("cuda", 1), Setup("cuda", 2, "nccl")], ids=str
)
def tight(request, tmp_path_factory):
    """16 MiB on the devices, and 56 MiB on the host."""
    ranks = request.param.ranks
    options = f"--memory={16 // ranks}MiB", f"--spill-memory={56 // ranks}MiB"
    with running(request.param, tmp_path_factory.mktemp("tight"), *options) as service:
        yield service


def total(what):
    gl.sync()
    return sum(device[what] for rank in gl.status()["ranks"] for device in rank["devices"])


def test_idle_arrays_of_any_client_make_room_and_come_back(tight, tmp_path):
    plate = random((1000, 1000), "float32")
    with gl.connect(tight.connection_file):
        u = gl.asarray(plate)
        heat(u, u, 0.2)
        with gl.connect(tight.connection_file):
            arrays = [gl.full(5 * MIB // 8, i, gl.int64) for i in range(9)]
            for _ in range(3):
                for earlier, later in itertools.pairwise(arrays):
                    add(later[1:], earlier[:-1])
            assert total("memory_used") <= 16 * MIB < 32 * MIB < total("memory_spilled")
            expected = np.arange(9)
            for _ in range(3):
                expected = expected.cumsum()
            assert [int(x[-1]) for x in arrays] == expected.tolist()
            gl.save(tmp_path / "first.npy", arrays[0])
            assert not np.load(tmp_path / "first.npy").any()
            del arrays, earlier, later
            assert total("memory_used") + total("memory_spilled") < 5 * MIB
        gl.repeat(4, lambda u: heat(u, u, 0.2), u)
        assert_same(u, heat_reference(plate, 5))


def test_what_fits_neither_is_refused_and_nothing_is_lost(tight):
    with gl.connect(tight.connection_file):
        arrays = []
        with pytest.raises(gl.OutOfMemory, match=r"held by connection.*the host has"):  # noqa: PT012
            while True:
                arrays.append(gl.full(5 * MIB // 8, len(arrays), gl.int64))
                gl.sync()
        assert len(arrays) == 14
        with pytest.raises(gl.OutOfMemory):
            gl.zeros(17 * MIB // 8)
        del arrays[-2:]
        assert [int(gl.min(x)) for x in arrays] == list(range(12))


def test_jobs_larger_than_the_devices_take_turns_with_a_clients_arrays(tight, tmp_path):
    cli = Cli(tmp_path)
    steps = [f"call: {{array: x{i}, function: iota, args: [{i}, 0], shape: 6e5}}" for i in range(6)]
    steps += [f"call: {{array: s{i}, function: max, args: x{i}}}, read: s{i}" for i in range(6)]
    job = cli.job(f"steps: [{', '.join(steps)}]")
    with gl.connect(tight.connection_file):
        mine = gl.full(MIB, 7)
        gl.sync()
        clients = [cli.start("submit", job, "--state-dir", tight.state_dir) for _ in range(3)]
        for client in clients:
            assert client.communicate(timeout=100)[0] == "".join(f"s{i} = {i}\n" for i in range(6))
        assert int(gl.sum(mine)) == 7 * MIB
