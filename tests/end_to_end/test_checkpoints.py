"""Jobs that go on after the service has stopped, on another number of ranks."""

import os
import resource
import signal
import time

import numpy as np
import pytest
from command_line import Cli, eventually
from long_job import job_for, outcome, reference
from services import Setup, skip_unless_available


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_job_that_is_stopped_again_and_again_ends_with_the_same_bits(cli, device):
    skip_unless_available(Setup(device, 1))
    steps = 100_001 if device == "cpu" else 60_001
    expected = reference(cli, steps, device)
    with cli.up(2, device):
        job = cli.detach(job_for(2, steps))
        eventually(lambda: "progress" in cli.info(job))
    counts = set()
    for ranks in (3, 1, 2, 1):
        with cli.up(ranks if device == "cpu" else 1, device):
            info = cli.info(job)
            assert info["crashes"] == 0
            counts.add(info["progress"]["count"])
            time.sleep(0.15)
    with cli.up(1, device, GRIDLOOM_CHECKPOINT_SECONDS="0"):
        while not cli.info(job)["ended"]:
            os.kill(cli.pids()[0], signal.SIGUSR1)
        assert outcome(cli, job) == expected
    assert steps in counts
    assert cli.log().count("has checkpoint") >= 7
    assert not list((cli.state_dir / "job-checkpoints").iterdir())


COUNT = """
kernels: {name: tick, source: "void tick(int64_t& n) { ++n; }"}
steps:
  - zeros: {array: n, dtype: int64, shape: 1000}
  - loop: {count: 1e18, body: {launch: {kernel: tick, args: n}}}
"""


def test_sigusr1_to_the_launcher_makes_a_checkpoint_that_numpy_reads(cli):
    with cli.up(2):
        job = cli.detach(COUNT)
        eventually(lambda: "progress" in cli.info(job))
        assert not cli.info(job)["checkpointed"]
        pids = cli.pids()
        with open(f"/proc/{pids[0]}/stat") as stat:
            os.kill(int(stat.read().split()[3]), signal.SIGUSR1)
        eventually(lambda: cli.info(job)["checkpointed"])
        (file,) = cli.state_dir.glob("job-checkpoints/*/*/*.npy")
        (step,) = np.unique(np.load(file))
        assert 0 < step <= cli.info(job)["progress"]["step"] + 10**7
        assert cli.pids() == pids


def test_a_job_that_cannot_go_on_is_held_with_its_checkpoint(cli):
    with cli.up(1):
        job = cli.detach(COUNT)
        eventually(lambda: "progress" in cli.info(job))
    (file,) = cli.state_dir.glob("job-checkpoints/*/*/*.npy")
    whole = file.read_bytes()
    with cli.up(1, GRIDLOOM_MEMORY="1KiB"):
        assert "is held" in cli("wait", job, code=7)[1]
    file.write_bytes(whole[:-1] + b"\1")
    with cli.up(2):
        assert "the checkpoint is corrupt" in cli("wait", job, code=6)[1]
        file.write_bytes(whole)
        step = cli.info(job)["progress"]["step"]
        cli.detach(COUNT, "--id", job)
        eventually(lambda: cli.info(job)["progress"]["step"] > step)
    for file in cli.state_dir.glob("job-checkpoints/*/*/*.npy"):
        file.unlink()
    with cli.up(1):
        cli("wait", job, code=6)
        cli("cancel", job)
        cli("wait", job, code=130)
    assert not list(cli.state_dir.glob("job-checkpoints/*"))


def test_a_checkpoint_that_fails_is_reported_and_leaves_the_earlier_one(cli):
    with cli.up(1):
        job = cli.detach(COUNT)
        eventually(lambda: "progress" in cli.info(job))
        (pid,) = cli.pids()
        os.kill(pid, signal.SIGUSR1)
        eventually(lambda: cli.info(job)["checkpointed"])
        (file,) = cli.state_dir.glob("job-checkpoints/*/*/*.npy")
        earlier = file.read_bytes()
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        os.kill(pid, signal.SIGUSR1)
        error = eventually(lambda: cli.info(job).get("error"))
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert "no checkpoint was made" in error["message"]
        assert cli.info(job)["state"] == "running"
        assert list(cli.state_dir.glob("job-checkpoints/*/*/*")) == [file]
        assert file.read_bytes() == earlier


def test_a_private_services_job_is_not_taken_up_again(cli):
    with cli.start("run", cli.job(COUNT), "--state-dir", cli.state_dir) as client:
        client.stderr.readline()
        pids = cli.pids()
        os.kill(pids[0], signal.SIGKILL)
        client.communicate(timeout=60)
    with cli.up(1):
        (info,) = cli.json("jobs")["jobs"]
        cli("wait", info["id"], code=130)
