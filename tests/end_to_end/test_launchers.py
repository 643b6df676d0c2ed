"""Ranks that the user's own launcher starts, and the signals that launchers pass on."""

import json
import os
import signal
from pathlib import Path

import pytest
from command_line import Cli, wait_for_end
from services import Setup, running
from ticks import started, ticks

MPIRUN = (
    "env OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo "
    "mpirun --allow-run-as-root --oversubscribe --bind-to none -np 3 -x 'NOTE=two words'"
)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[3])


@pytest.mark.parametrize(
    ("generations", "sent"),
    [(1, signal.SIGUSR2), (2, signal.SIGTERM)],
    ids=["mpirun", "supervisor"],
)
def test_a_launchers_service_restarts_and_stops_with_a_checkpoint(cli, generations, sent):
    assert "with 3 ranks" in cli("up", "--launcher", MPIRUN, "--device=cpu")[0]
    try:
        first = cli.pids()
        assert b"NOTE=two words\0" in Path(f"/proc/{first[2]}/environ").read_bytes()
        os.kill(first[2], signal.SIGKILL)
        wait_for_end(first)
        job = started(cli, ticks())
        pid = cli.pids()[0]
        for _ in range(generations):
            pid = parent_of(pid)
        os.kill(pid, sent)
        cli("wait", job, code=8)
        assert "has checkpoint 1" in cli.log()
        assert cli.log().count("the service has died") == 1
    finally:
        cli.start("down").communicate(timeout=200)


def test_a_launcher_that_is_missing_is_named(cli):
    assert "no-such-launcher: not found" in cli("up", "--launcher", "no-such-launcher", code=8)[1]


def test_a_signal_for_checkpoints_does_not_end_a_compiler(cli, tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text('#!/bin/sh\nkill -USR1 $PPID $$\nexec g++ "$@"')
    compiler.chmod(0o700)
    said = cli("run", cli.job(ticks(3)), "--device=cpu", GRIDLOOM_COMPILER=str(compiler))[0]
    assert said == "most = 3\n"


def test_clients_are_given_the_advertised_address(tmp_path):
    with running(Setup("cpu", 1), tmp_path, "--advertise=front.test:443") as service:
        assert json.loads(service.connection_file.read_text())["address"] == "front.test:443"
