import gc
import os
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from services import Setup, command, running
from support import add, heat, memory_used

import gridloom as gl


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Two ranks of two workers, with 16 MiB each."""
    state_dir = tmp_path_factory.mktemp("small")
    with running(Setup("cpu", 2, workers=2), state_dir, "--memory=16MiB") as started:
        yield started


def test_status_and_the_log_show_each_ranks_devices(small):
    with gl.connect(small.connection_file):
        ranks = gl.status()["ranks"]
    assert [[device["worker"] for device in rank["devices"]] for rank in ranks] == [[0, 1], [2, 3]]
    assert ranks[1]["memory_budget"] == 32 << 20
    assert f"worker 3 is on rank 1 ({ranks[1]['host']}, pid {ranks[1]['pid']})" in small.output()


def test_work_that_does_not_fit_is_refused_before_anything_changes(small):
    with gl.connect(small.connection_file):
        u = gl.full((3000, 3000), 1, gl.float32)
        with pytest.raises(gl.OutOfMemory, match=r"budget of 16\.00 MiB"):
            heat(u, u, 0.2)
        with gl.connect(small.connection_file), pytest.raises(gl.OutOfMemory):
            gl.zeros_like(u)
        assert float(gl.sum(u)) == 9e6
        del u
        assert float(gl.sum(gl.zeros((3000, 4000), gl.float32))) == 0


def test_work_that_is_refused_late_changes_nothing_either(small):
    with gl.connect(small.connection_file):
        u, x = gl.full((700, 700), 1, gl.float32), gl.zeros(9, gl.int64)
        heat(u, u, 0.25)
        add(x, 1)
        arrays = [gl.zeros(1 << 17, gl.int64) for _ in range(61)]
        heat(u, u, 0.2)
        add(x, 1)
        with pytest.raises(gl.OutOfMemory, match="queued after it was dropped"):
            int(x[0])
        del arrays
        assert (float(gl.sum(u)), int(x[0])) == (700 * 700 - 700, 1)


def test_a_client_that_dies_loses_its_arrays_and_its_work(small):
    program = """
import os, sys, gridloom as gl
gl.connect(sys.argv[1])
gl.repeat(10**15, gl.Kernel("void f(double& x) { ++x; }", "f"), gl.zeros(1 << 20))
os._exit(0)"""
    subprocess.run([sys.executable, "-c", program, small.connection_file], check=True)
    with gl.connect(small.connection_file):
        while gl.status()["sessions"] > 1 or memory_used() > 0:
            pass
        assert float(gl.sum(gl.zeros(7 << 20))) == 0


def test_ctrl_c_cancels_the_work_and_keeps_the_connection(small):
    with gl.connect(small.connection_file):
        x = gl.zeros(5, gl.int64)
        gl.repeat(10**15, lambda x: add(x, 1), x)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            gl.sync()
        assert int(gl.min(x)) == int(gl.max(x)) > 0


def test_threads_may_share_a_connection(small):
    def count(results, slot):
        x = gl.zeros(3, gl.int64)
        for _ in range(20):
            gl.repeat(slot, lambda x: add(x, 1), x)
            add(x, 1)
        results[slot] = int(x[0])

    with gl.connect(small.connection_file):
        results = {}
        threads = [threading.Thread(target=count, args=(results, slot)) for slot in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert results == {0: 20, 1: 40, 2: 60, 3: 80}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (None, "already running"),
        ("--listen=5000", "takes HOST:PORT"),
        ("--compiler=no-such-compiler", "cannot run the compiler"),
    ],
)
def test_a_service_that_cannot_start_says_why(small, tmp_path, option, message):
    arguments = (tmp_path, option) if option else (small.state_dir,)
    result = subprocess.run(command(Setup("cpu", 2), *arguments), input=b"", capture_output=True)
    assert result.returncode != 0
    assert message in result.stderr.decode()
    assert small.connection_file.exists()


def test_closing_leaves_no_call_for_the_interpreters_exit_to_finalise(small):
    gc.disable()
    try:
        with gl.connect(small.connection_file) as connection:
            call = weakref.ref(connection._stream._call)
        assert call() is None
    finally:
        gc.enable()


def test_a_state_directory_of_a_later_format_is_left_alone(tmp_path):
    (tmp_path / "format").write_text("999\n")
    with pytest.raises(gl.ServiceLost, match="has format 999"):
        gl.local(state_dir=tmp_path)
    assert (tmp_path / "format").read_text() == "999\n"


@pytest.mark.skipif(os.cpu_count() < 2, reason="there is only one core")
def test_a_rank_that_is_pinned_to_one_core_says_so(tmp_path):
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    result = subprocess.run(
        pinned + command(Setup("cpu", 1), tmp_path), input=b"", capture_output=True, check=True
    )
    assert b"rank 0 is pinned to one core" in result.stderr


def test_a_handle_from_before_a_restart_cannot_touch_a_new_array(tmp_path):
    with gl.local(2, "cpu", tmp_path):
        stale = gl.asarray([1, 2, 3])
    with gl.local(3, "cpu", tmp_path):
        fresh = gl.asarray([4, 5, 6])
        with pytest.raises(gl.InvalidRequest, match="another connection"):
            add(fresh, stale)
        with pytest.raises(gl.ServiceLost):
            np.asarray(stale)
        del stale
        assert np.asarray(fresh).tolist() == [4, 5, 6]
    assert not (tmp_path / "connection.json").exists()


def test_a_rank_that_dies_while_starting_is_an_error_and_no_hang(tmp_path, monkeypatch):
    # The daemon runs its compiler once at the start, and this one kills rank 1.
    compiler = tmp_path / "compiler"
    compiler.write_text(
        '#!/bin/sh\n[ "$OMPI_COMM_WORLD_RANK" = 1 ] && kill -9 $PPID\nexec g++ "$@"'
    )
    compiler.chmod(0o700)
    monkeypatch.setenv("GRIDLOOM_COMPILER", str(compiler))
    with pytest.raises(gl.ServiceLost, match="did not start"):
        gl.local(2, "cpu")
