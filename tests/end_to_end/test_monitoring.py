"""Metrics, and the log."""

import datetime
import http.client
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from command_line import Cli, eventually
from services import Setup, command, running
from support import heat
from ticks import started, ticks

import gridloom as gl

ODD_ID = 'a "job" \\ {} %v é'


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("monitoring"))
    with cli.up(
        GRIDLOOM_METRICS="127.0.0.1:0",
        GRIDLOOM_LOG_FORMAT="json",
        GRIDLOOM_MEMORY="16MiB",
        GRIDLOOM_CACHE_DIR=str(cli.folder / "cache"),
    ):
        yield cli


def address(cli):
    return re.search(r"http://(127\.0\.0\.1:\d+)/metrics", cli.log())[1]


def get(cli, path="/metrics"):
    connection = http.client.HTTPConnection(address(cli))
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def samples(cli, name, **labels):
    lines = re.findall(rf"^gridloom_{name}(\{{.*\}})? (\S+)$", get(cli)[1], re.M)
    wanted = [f'{key}="{value}"' for key, value in labels.items()]
    return [float(value) for found, value in lines if all(each in found for each in wanted)]


def entries(log):
    return [json.loads(line) for line in log.splitlines() if line.startswith("{")]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics(cli):
    page = get(cli)[1]
    assert "# TYPE gridloom_sent_bytes_total counter" in page
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=page, capture_output=True, text=True
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_nothing_else_is_served(cli):
    assert get(cli, "/")[0] == get(cli, "/job.yaml")[0] == 404


def test_metrics_follow_jobs_through_the_queue(cli):
    def ended():
        return [samples(cli, "jobs_ended_total", state=state)[0] for state in ("done", "cancelled")]

    done, cancelled = ended()
    first = started(cli, ticks(size="3e6"))
    second = cli.detach(ticks(2, "3e6"))
    eventually(lambda: samples(cli, "jobs", state="queued") == [1])
    assert samples(cli, "jobs", state="running") == [1]
    assert samples(cli, "queue_wait_seconds")[0] > 0
    cli("cancel", first)
    cli("wait", second)
    assert ended() == [done + 1, cancelled + 1]
    assert samples(cli, "jobs") + samples(cli, "queue_wait_seconds") == [0] * 4


def test_metrics_count_each_workers_memory_and_bytes_and_the_cache(cli):
    def step():
        names = ["sent_bytes_total", "kernel_cache_misses_total", "kernel_cache_hits_total"]
        with gl.connect(cli.state_dir):
            u = gl.asarray(np.ones((2000, 500), np.float32))
            gl.sync()
            assert samples(cli, "memory_used_bytes", rank=1) == [pytest.approx(2e6, rel=0.05)]
            before = [samples(cli, name)[-1] for name in names]
            heat(u, u, 0.2)
            gl.sync()
            assert samples(cli, "sessions")[0] >= 1
            return [samples(cli, name)[-1] - old for name, old in zip(names, before, strict=True)]

    uploaded = sum(samples(cli, "input_output_bytes_total"))
    sent, misses, _ = step()
    assert sent == 500 * 4
    assert misses > 0
    assert sum(samples(cli, "input_output_bytes_total")) - uploaded == 4e6
    _, misses, hits = step()
    assert misses == 0 < hits
    assert samples(cli, "memory_budget_bytes") == [16 << 20] * 2


def test_a_service_refuses_an_address_that_it_cannot_serve_metrics_on(cli, tmp_path):
    for given, message in [(address(cli), "cannot serve metrics on"), ("9464", "is not HOST:PORT")]:
        line = command(Setup("cpu", 1), tmp_path, f"--metrics={given}")
        result = subprocess.run(line, input="", capture_output=True, text=True)
        assert result.returncode != 0
        assert message in result.stderr


FAILS = """
kernels: {name: f, source: "void f(int& x) { assert(x > 0); }"}
steps: [zeros: {array: x, dtype: int32}, launch: {kernel: f, args: x}]
"""


def test_the_json_log_tells_a_jobs_story(cli):
    cli("submit", cli.job(FAILS), "--id", ODD_ID, code=5)
    story = [entry for entry in entries(cli.log()) if entry.get("job") == ODD_ID]
    assert [(entry["level"], entry["rank"], entry["message"][:7]) for entry in story] == [
        ("info", 0, "submitt"),
        ("info", 0, "running"),
        ("error", 0, "failed:"),
    ]
    assert datetime.datetime.fromisoformat(story[0]["time"]).tzinfo
    assert len(entries(cli.log())) == len(cli.log().splitlines())
    assert ODD_ID not in get(cli)[1]


STICKS = """
kernels:
  name: f
  source: 'extern "C" int pause(); void f(Index<1> i, int&) { if (i[0]) pause(); }'
steps:
  - zeros: {array: x, dtype: int32, shape: 2, placement: {split: 0}}
  - launch: {kernel: f, args: x}
"""


def test_another_rank_names_the_job_that_it_dies_under(tmp_path):
    cli, options = Cli(tmp_path), ["--patience=1", "--log-format=json"]
    with running(Setup("cpu", 2), tmp_path, *options, ends_cleanly=False) as service:
        cli("submit", cli.job(STICKS), "--id", "sticks", "--state-dir", tmp_path, code=8)
    last = next(entry for entry in entries(service.output()) if entry["level"] == "critical")
    assert (last["rank"], last["job"]) == (1, "sticks")


def test_text_that_an_entry_quotes_cannot_pass_for_another_entry(tmp_path):
    taken = tmp_path / "a\n2027-01-01 00:00:00.000 info rank 0: forged\x1b\udcff"
    taken.touch()
    logs = {}
    for form in ("text", "json"):
        line = command(Setup("cpu", 1), taken, f"--log-format={form}")
        logs[form] = subprocess.run(line, input=b"", capture_output=True).stderr
    assert b"\n    2027-01-01 00:00:00.000 info rank 0: forged?" in logs["text"]
    assert "forged\x1b\ufffd" in json.loads(logs["json"])["message"]
