"""Submitted jobs: their ids, their turns, and their memory."""

import json
import signal

import pytest
from command_line import Cli
from ticks import started, ticks

import gridloom as gl


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("jobs"))
    with cli.up(GRIDLOOM_MEMORY="16MiB"):
        yield cli


def test_a_short_job_overtakes_a_long_one_which_can_be_cancelled(cli):
    long = started(cli, ticks())
    short = cli.detach(ticks(7))
    assert cli("wait", short)[0] == cli("wait", short)[0] == "most = 7\n"
    assert [cli.info(job)["state"] for job in (long, short)] == ["running", "done"]
    assert len(cli.json("status")["ranks"]) == 2
    cli("cancel", long)
    error = cli.json("wait", long, code=130)["error"]
    assert error["step"] > 0
    assert f"job.yaml: {error['message']}" in cli("jobs")[0]
    cli("cancel", short)
    assert cli.info(short)["state"] == "done"


@pytest.mark.parametrize(
    ("how", "state"),
    [(signal.SIGKILL, "running"), (signal.SIGTERM, "running"), (signal.SIGINT, "cancelled")],
)
def test_only_ctrl_c_takes_a_job_with_its_client(cli, how, state):
    with cli.start("submit", cli.job(ticks())) as client:
        job = client.stderr.readline().split()[-1]
        client.send_signal(how)
        client.communicate(timeout=60)
    with cli.start("wait", job) as waiting:
        waiting.stderr.readline()
        waiting.send_signal(signal.SIGINT)
        waiting.communicate(timeout=60)
    assert cli.info(job)["state"] == state
    cli("cancel", job)
    cli("wait", job, code=130)


def test_a_deadline_cancels_a_job(cli):
    assert (
        "deadline has passed" in cli("submit", cli.job(ticks()), "--deadline", "0.5s", code=130)[1]
    )
    assert cli("submit", cli.job(ticks(3)), "--deadline", "2h")[0] == "most = 3\n"


def test_a_retried_submission_runs_once(cli):
    name = "../'); $(id) é"
    job = cli.job(PRINTS)
    clients = [cli.start("submit", job, "--id", name, "--json") for _ in range(4)]
    results = [json.loads(client.communicate(timeout=100)[0]) for client in clients]
    assert results == [cli.json("submit", job, "--id", name)] * 4
    assert results[0]["id"] == name
    assert cli.log().count("it runs") == 1
    assert "another job has the id" in cli("submit", cli.job(ticks(1)), "--id", name, code=3)[1]


PRINTS = """
kernels: {name: f, source: 'void f(int& x) { printf("it runs\\n"); }'}
steps: [zeros: {array: x, dtype: int32}, launch: {kernel: f, args: x}, read: x]
"""


def test_what_is_refused_leaves_no_job(cli):
    before = cli.json("jobs")
    assert "1 to 128 bytes" in cli("submit", cli.job(ticks(1)), "--id", "a" * 129, code=3)[1]
    wide = "steps: [zeros: {array: x, shape: 1e6}" + ", read: x" * 135 + "]"
    assert "use `save`" in cli("submit", cli.job(wide), code=3)[1]
    late = ticks() + "  - zeros: {array: huge, shape: 1e9}"
    assert "job.yaml:8: this needs" in cli("submit", cli.job(late), code=7)[1]
    for command in ("wait", "cancel"):
        assert "no job 'absent'" in cli(command, "absent", code=3)[1]
    assert cli.json("jobs") == before


def test_a_job_keeps_its_peak_reserved_and_others_wait_for_it(cli):
    first = started(cli, ticks() + "  - zeros: {array: later, shape: 3e6}")
    with gl.connect(cli.state_dir):
        with pytest.raises(gl.OutOfMemory, match=rf"of rank \d .* held by job {first} \(11\.4"):
            gl.zeros(2_000_000)
        second = cli.detach(ticks(2, "2e6"))
        assert cli("submit", cli.job(ticks(1)))[0] == "most = 1\n"
        assert cli.info(second)["state"] == "queued"
        cli("cancel", first)
        assert cli("wait", second)[0] == "most = 2\n"

        held = gl.zeros(3_000_000)
        assert "held by connection" in cli("submit", cli.job(ticks(2, "2e6")), code=7)[1]
        small = started(cli, ticks())
        third = cli.detach(ticks(3, "2e6"))
        assert float(gl.sum(held)) == 0
        del held
        assert cli("wait", third)[0] == "most = 3\n"
        cli("cancel", small)
