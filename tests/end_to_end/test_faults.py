"""SIGKILL of a random rank at a random moment. GRIDLOOM_TEST_ROUNDS says how often."""

import contextlib
import itertools
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from command_line import Cli, eventually, wait_for_end
from long_job import job_for, outcome, reference, write_input
from services import Setup, running

import gridloom as gl

ROUNDS, STEPS = int(os.environ.get("GRIDLOOM_TEST_ROUNDS", "6")), 40_001
PHASES = ["compute", "start", "upload", "resume", "publish", "checkpoint"]


def ranks_of(service):
    pid = service.process.pid
    if service.setup.ranks == 1:
        return [pid]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(child) for child in children] if len(children) == service.setup.ranks else None


class Witness:
    """Keeps one job going, and knows what the services have acknowledged."""

    def __init__(self, cli):
        self.cli, self.expected = cli, reference(cli, STEPS)
        self.version, self.jobs = 0, []

    def check(self, ranks):
        (found,) = np.unique(gl.attach("x"))
        assert found in (self.version, self.version + 1)
        self.version = int(found)
        assert [info["id"] for info in self.cli.json("jobs")["jobs"]] == self.jobs
        if self.jobs and not self.cli.info(self.jobs[-1])["ended"]:
            return
        if self.jobs:
            assert outcome(self.cli, self.jobs[-1]) == self.expected
            write_input(self.cli)
        self.jobs.append(self.cli.detach(job_for(ranks, STEPS)))

    def await_checkpoint(self, since):
        def has_got_further():
            info = self.cli.info(self.jobs[-1])
            return max(info["checkpointed"], info["ended"]) > since

        eventually(has_got_further)

    def keep_busy(self, phase, first_rank):
        if phase == "upload":
            gl.asarray(np.zeros(1 << 22))
        if phase == "publish":
            gl.publish("x", gl.full(1 << 20, self.version + 1))
            self.version += 1
        if phase == "checkpoint":
            with contextlib.suppress(ProcessLookupError):
                os.kill(first_rank, signal.SIGUSR1)
        gl.sync()


@pytest.mark.timeout(200 + 20 * ROUNDS)
def test_nothing_acknowledged_is_lost_and_jobs_end_with_the_same_bits(tmp_path):
    cli, rng = Cli(tmp_path), np.random.default_rng(0)
    witness = Witness(cli)
    with gl.local(1, "cpu", cli.state_dir):
        gl.publish("x", gl.full(1 << 20, 0))

    for phase in itertools.islice(itertools.cycle(PHASES), ROUNDS):
        setup, began = Setup("cpu", int(rng.integers(1, 5)), threads=1), time.time()
        options = "--checkpoint-seconds=0", "--min-shard-elements=1000"
        victim, delay = rng.integers(setup.ranks), rng.uniform(0, 0.15)
        with running(
            setup, cli.state_dir, *options, ends_cleanly=False, waits=phase != "start"
        ) as service:
            pids = eventually(lambda: ranks_of(service))
            kill = threading.Timer(delay, os.kill, (pids[victim], signal.SIGKILL))
            if phase in ("start", "resume"):
                kill.start()
            else:
                with pytest.raises(gl.ServiceLost), gl.connect(cli.state_dir):  # noqa: PT012
                    witness.check(setup.ranks)
                    witness.await_checkpoint(began)
                    first_rank = gl.status()["ranks"][0]["pid"]
                    kill.start()
                    while True:
                        witness.keep_busy(phase, first_rank)
            kill.join()
            wait_for_end(pids)

    with gl.local(2, "cpu", cli.state_dir):
        witness.check(2)
        assert outcome(cli, witness.jobs[-1]) == witness.expected
        gl.unpublish("x")
    assert not list(cli.state_dir.glob("arrays/*")) + list(cli.state_dir.glob("job-checkpoints/*"))
    print(f"{len(witness.jobs)} jobs, {witness.version} versions")
