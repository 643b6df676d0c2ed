"""Where time goes, and how a user sees it."""

import json
import re
import shutil
import time

import pytest
from services import Setup, running
from support import add, heat

import gridloom as gl


@pytest.mark.usefixtures("connection")
def test_costs_add_up_and_a_trace_has_every_worker(service, tmp_path):
    workers, start = service.setup.ranks * service.setup.workers, time.perf_counter()
    gl.tune("off")
    u = gl.zeros((70, 50), gl.float32, split=0)
    with gl.trace(tmp_path / "trace.json"):
        gl.repeat(5, lambda: heat(u, u, 0.2))
        gl.save(tmp_path / "u.npy", u)
    costs = gl.costs()
    assert costs.pop("bytes_in_and_out") == u.nbytes
    assert (
        0 <= costs.pop("bytes_exchanged") / 5 - 2 * (workers - 1) * 50 * 4 <= 16 * 2 * (workers - 1)
    )
    assert sum(costs.values()) < time.perf_counter() - start
    assert {name for name, seconds in costs.items() if seconds <= 0} == (
        {"exchange"} if workers == 1 else set()
    )

    spans = [
        event
        for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        if event["ph"] == "X"
    ]
    passes = [span for span in spans if span["name"] == "heat"]
    assert len(passes) == 5 * workers
    assert len({span["pid"] for span in passes}) == service.setup.ranks
    assert {span["name"] for span in spans} - {"exchange"} == {"heat", "compile", "save"}


@pytest.mark.parametrize("setup", [Setup("cpu", 1), Setup("cuda", 1)], ids=str)
def test_nvtx_ranges_carry_the_kernels_names(setup, tmp_path):
    recorder = shutil.which("libnvtx_recorder.so") or pytest.skip("built without CUDA")
    profiled = ["env", f"NVTX_INJECTION64_PATH={recorder}"]
    with running(setup, tmp_path, wrapper=profiled) as service, gl.connect(service.connection_file):
        u = gl.zeros((70, 50), gl.float32)
        heat(u, u, 0.2)
        add(gl.zeros(9, gl.int64), 1)
    events = re.findall(r"^NVTX (.*)", service.output(), re.M)
    assert events == ["begin heat", "end", "begin add", "end"]


@pytest.mark.usefixtures("connection")
def test_a_long_loop_shows_a_bar_until_it_is_cancelled(monkeypatch, capsys):
    def cancel_once_shown(bar, done, total):
        show(bar, done, total)
        gl.cancel()

    show = gl._progress.Bar.show
    monkeypatch.setattr(gl._progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(gl._progress.Bar, "show", cancel_once_shown)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    n = gl.zeros(9, gl.int64)
    gl.repeat(10**15, lambda: add(n, 1))
    with pytest.raises(gl.Cancelled):
        gl.sync()
    assert "/1.00P" in capsys.readouterr().err
