"""Jobs that go on after the service has stopped, on another number of ranks."""

import os
import resource
import signal
import time

import numpy as np
import pytest
from command_line import Cli, eventually
from services import Setup, skip_unless_available

# Each loop has states of another kind: swapped and updated in place, replaced, a view, unchanged.
JOB = """
kernels:
  - name: wave
    source: |
      void wave(Near<double, 1, 1> u, double& old, Random rng, int64_t step) {
        old = 1.9 * u(0, 0) - 0.95 * old + 0.1 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0))
              + rng.uniform<double>() + step % 3;
      }
  - {name: mix, source: "void mix(uint64_t& x, int64_t k) { x = x * 6364136223846793005u + k; }"}
  - {name: over, source: "void over(int64_t k, int64_t n, Out<bool> b) { b = k >= n; }"}
steps:
  - load: {array: a, path: in.npy}
  - call: {array: b, function: copy, args: a}
  - call: {array: before, function: sum, args: a}
  - read: before
  - loop:
      count: STEPS
      step: k
      state: [{array: old, initial: a, next: new}, {array: new, initial: b, next: old}]
      body: {launch: {kernel: wave, args: [new, old, 7, k]}}
  - zeros: {array: grid, dtype: uint64, shape: [40, 30], placement: {weights: WEIGHTS}}
  - view: {array: part, of: grid, index: [::-2, 3:], axes: [1, 0]}
  - view: {array: rest, of: grid, index: ::2}
  - free: grid
  - zeros: {array: x, dtype: uint64, shape: [27, 20]}
  - zeros: {array: z, dtype: uint64, shape: 5}
  - loop:
      count: 1e15
      step: k
      state:
        - {array: p, initial: part, next: x}
        - {array: x, initial: x, next: p}
        - {array: z, initial: z, next: w}
        - {array: rest, initial: rest}
      body:
        - call: {array: w, function: copy, args: z}
        - launch: {kernel: mix, args: [w, k]}
        - launch: {kernel: mix, args: [p, k]}
        - loop: {count: 2, step: j, body: {launch: {kernel: mix, args: [rest, j]}}}
        - zeros: {array: done, dtype: bool}
        - launch: {kernel: over, args: [k, STEPS, done]}
        - until: done
  - save: {array: new, path: in.npy}
""" + "".join(f"  - read: {name}\n" for name in ["a", "b", "old", "part", "rest", "p", "x", "z"])


def job_for(ranks, steps):
    return JOB.replace("STEPS", str(steps)).replace("WEIGHTS", str(list(range(1, ranks + 1))))


def reference(cli, steps, device="cpu"):
    """An undisturbed run's reads and file. It leaves the input as it was."""
    start = np.random.default_rng(0).random((50, 70))
    np.save(cli.folder / "in.npy", start)
    values = cli.values("run", cli.job(job_for(1, steps)), "--device", device)
    result = np.load(cli.folder / "in.npy")
    np.save(cli.folder / "in.npy", start)
    return values, result.tobytes()


def outcome(cli, job):
    return cli.values("wait", job), np.load(cli.folder / "in.npy").tobytes()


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


def test_a_corrupt_checkpoint_fails_its_job(cli):
    with cli.up(1):
        job = cli.detach(COUNT)
        eventually(lambda: "progress" in cli.info(job))
    (file,) = cli.state_dir.glob("job-checkpoints/*/*/*.npy")
    file.write_bytes(file.read_bytes()[:-1] + b"\1")
    with cli.up(2):
        assert "the checkpoint is corrupt" in cli("wait", job, code=6)[1]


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
