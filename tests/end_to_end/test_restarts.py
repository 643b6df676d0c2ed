"""Ranks that die, stop or stick, and kernels that crash or never end."""

import os
import signal

import numpy as np
import pytest
from command_line import Cli, eventually, wait_for_end
from services import Setup, running, skip_unless_available

import gridloom as gl

LAUNCH = """
kernels: {{name: f, source: "void f(int64_t& n) {{ {} }}"}}
steps:
  - zeros: {{array: n, dtype: int64, shape: 2}}
  - loop: {{count: {}, body: {{launch: {{kernel: f, args: n}}}}}}
  - read: n
"""
CRASH = "n = *reinterpret_cast<volatile int*>(n + 8);"
ENDLESS = r"for (; n != 7; n = n * n % 1009) if (n == 9) printf(\"?\");"
DEVICES = pytest.mark.parametrize("device", ["cpu", "cuda"])


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@DEVICES
def test_a_job_that_keeps_killing_the_service_is_failed_and_no_other(cli, device):
    skip_unless_available(Setup(device, 1))
    with cli.up(1, device, GRIDLOOM_CHECKPOINT_SECONDS="0.5"):
        bystander = cli.detach(LAUNCH.format("++n;", "1e18"))
        eventually(lambda: "progress" in cli.info(bystander))
        error = cli("submit", cli.job(LAUNCH.format(CRASH, 1)), code=5)[1]
        assert "died 5 times under this job" in error
        assert device == "cpu" or "CUDA: an illegal memory access" in error
        eventually(lambda: cli.info(bystander)["state"] == "running")
    assert cli.log().count("the service has died") == 5


@DEVICES
def test_an_endless_kernel_is_left_alone_until_it_is_cancelled(cli, device):
    skip_unless_available(Setup(device, 1))
    with cli.up(2, device, GRIDLOOM_PATIENCE="1"):
        pids = cli.pids()
        job = cli.detach(LAUNCH.format(ENDLESS, 1))
        eventually(lambda: cli.info(job)["state"] == "running")
        with pytest.raises(AssertionError):
            eventually(lambda: cli.pids() != pids, 8)
        cli("cancel", job)
        assert "a kernel still runs 1 s after it was cancelled" in cli("wait", job, code=130)[1]
        assert cli("submit", cli.job(LAUNCH.format("++n;", 3)))[0] == "n = [3, 3]\n"


@pytest.mark.parametrize("victim", [0, 2])
def test_a_stopped_rank_is_named(tmp_path, victim):
    with (
        running(Setup("cpu", 3), tmp_path, "--patience=2", ends_cleanly=False) as service,
        gl.connect(service.connection_file),
    ):
        pid = gl.status()["ranks"][victim]["pid"]
        os.kill(pid, signal.SIGSTOP)
        named = f"pid {pid}) has not answered for 2 s"
        with pytest.raises(gl.ServiceLost) as error:
            float(gl.sum(gl.zeros(9)))
        assert victim == 0 or named in str(error.value)
        wait_for_end([pid])
    assert named in service.output()


def test_a_stuck_rank_is_named(tmp_path):
    sticks = gl.Kernel(
        'extern "C" int pause(); void f(Index<1> i, int&) { if (i[0]) pause(); }', "f"
    )
    with (
        running(Setup("cpu", 2), tmp_path, "--patience=1", ends_cleanly=False) as service,
        gl.connect(service.connection_file),
    ):
        sticks(gl.zeros(2, gl.int32, split=0))
        with pytest.raises(gl.ServiceLost, match=r"rank 1 \(.*\) has been stuck for 6 s"):
            gl.sync()


@pytest.mark.parametrize("victim", [0, 1])
def test_sigterm_to_any_rank_stops_the_service_for_good(cli, victim):
    with cli.up(2):
        job = cli.detach(LAUNCH.format("++n;", "1e18"))
        eventually(lambda: "progress" in cli.info(job))
        os.kill(cli.pids()[victim], signal.SIGTERM)
        cli("wait", job, code=8)
        cli("jobs", code=8)
    assert f"job {job}: has checkpoint 1" in cli.log()


@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.parametrize("setup", [Setup("cpu", 3), Setup("cuda", 2, "nccl")], ids=str)
def test_a_rank_that_dies_in_a_reduction_is_an_error_and_no_hang(tmp_path, setup, victim):
    with (
        running(setup, tmp_path, ends_cleanly=False) as service,
        gl.connect(service.connection_file),
    ):
        x = gl.zeros(1 << 20)
        assert np.asarray(gl.sum(x)) == 0
        gl.repeat(10**15, lambda _: gl.sum(x), gl.zeros(()))
        sent = gl.status()["ranks"][0]["devices"][0]["passes"]
        eventually(lambda: gl.status()["ranks"][0]["devices"][0]["passes"] > sent + 20)
        pids = [rank["pid"] for rank in gl.status()["ranks"]]
        os.kill(pids[victim], signal.SIGKILL)
        with pytest.raises(gl.ServiceLost):
            gl.sync()
        wait_for_end(pids)
