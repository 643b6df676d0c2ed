"""What the service itself costs, on two ranks (one, on a GPU)."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import common
import numpy as np

import gridloom as gl

COUNT = "void count(int& x, Sum<int> total) { total.add(++x); }"
HEAT = """void heat(Near<float, 1, 1> u, float& next) {
  next = u(0, 0) + 0.2f * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
}"""


class Cost(NamedTuple):
    what: str
    value: float
    unit: str
    target: str = ""


def seconds(action: Callable[[], Any], runs: int = 1) -> float:
    return statistics.median(common.seconds(action, gl.sync) for _ in range(runs))


def measure(device: str) -> Iterator[Cost]:
    ranks = 2 if device == "cpu" else 1
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GRIDLOOM_CACHE_DIR"] = f"{folder}/cache"
        for warmth in ("first use of a kernel", "first use of a cached kernel"):
            start = time.perf_counter()
            with gl.local(ranks, device, folder):
                ready = time.perf_counter() - start
                u = gl.zeros((300, 300), gl.float32)
                first = seconds(lambda u=u: gl.Kernel(HEAT, "heat")(u, u))  # type: ignore[misc]
                yield Cost(warmth, 1e3 * first, "ms", "10" if "cached" in warmth else "500")
        yield Cost("local() is ready", ready, "s", "1.5")

        with gl.local(ranks, device, folder):
            yield from _memory_and_idling()
            yield from _from_python()
            yield _first_sort()
            yield from _expressions_and_files(f"{folder}/in.h5")
            environment = os.environ | {"GRIDLOOM_CONNECTION": f"{folder}/connection.json"}
            cpp = json.loads(
                subprocess.check_output(["bench_client_costs", folder], env=environment)
            )
            yield Cost("tiny job, C++", cpp["tiny"], "ms", "0.4")
            yield Cost("upload, C++", cpp["upload"], "GB/s", "1")
            yield Cost("download, C++", cpp["download"], "GB/s", "1")
            yield Cost("an operator and a wait, C++", cpp["operator"], "us", "300")
            yield Cost("a large expression, C++", cpp["expression"], "GB/s")
            yield Cost("load HDF5, C++", cpp["hdf5"], "GB/s")
            yield from _from_the_command_line(Path(folder), environment)
        del os.environ["GRIDLOOM_CACHE_DIR"]


def _from_python() -> Iterator[Cost]:
    count, bump = gl.Kernel(COUNT, "count"), gl.Kernel("void bump(int& x) { ++x; }", "bump")
    x, total = gl.zeros(100, gl.int32), gl.zeros((), gl.int32)
    times = []
    for calls in range(1, 1002):
        start = time.perf_counter()
        count(x, total)
        assert int(total) == 100 * calls
        times.append(time.perf_counter() - start)
    yield Cost("tiny job, Python", 1e3 * statistics.median(times), "ms")

    launches, steps = 20_000, 100_000
    y = gl.zeros(100, gl.int32)
    queued = seconds(lambda: [bump(y) for _ in range(launches)], 3)  # type: ignore[func-returns-value]
    yield Cost("launches from Python", launches / queued, "/s", "20000")
    looped = seconds(lambda: gl.repeat(steps, bump, y), 3)
    yield Cost("a step of a loop", 1e6 * looped / steps, "us", "2 (GPU), 5 (CPU)")
    assert int(y[0]) == 3 * (launches + steps)
    looped = seconds(lambda: gl.repeat(steps // 5, count, x, total), 3)
    yield Cost("a step that cannot be fused", 5e6 * looped / steps, "us", "2 (GPU), 5 (CPU)")
    assert int(total) == 100 * (calls + 3 * steps // 5)

    reached = gl.Function("bool f(int x, int limit) { return x >= limit; }", "f")

    def count_until() -> None:
        limit = int(total) + 100 * steps // 5
        gl.repeat(10**9, lambda: count(x, total), until=lambda: gl.transform(reached, total, limit))

    looped = seconds(count_until, 3)
    yield Cost("a step with `until`", 5e6 * looped / steps, "us")
    assert int(total) == 100 * (calls + 6 * steps // 5)

    values = np.arange(1 << 27, dtype=np.int32)
    yield Cost(
        "upload, Python", 1e-9 * values.nbytes / seconds(lambda: gl.asarray(values), 5), "GB/s", "1"
    )
    array = gl.asarray(values)
    yield Cost(
        "download, Python",
        1e-9 * values.nbytes / seconds(lambda: np.asarray(array), 5),
        "GB/s",
        "1",
    )
    assert np.array_equal(array, values)


def _expressions_and_files(path: str) -> Iterator[Cost]:
    small, x = gl.zeros(100, gl.int32), gl.arange(1 << 27, dtype=gl.int32)
    yield Cost(
        "an operator and a wait, Python", 1e6 * seconds(lambda: small + small, 1001), "us", "300"
    )
    queued = seconds(lambda: all(small + small is not None for _ in range(10_000)), 3)
    yield Cost("a queued operator, Python", 100 * queued, "us", "300")
    gigabytes = 1e-9 * x.nbytes
    yield Cost(
        "a large expression, Python",
        gigabytes / seconds(lambda: int(gl.sum((x - 7) * x == 0)), 5),
        "GB/s",
    )
    yield Cost("save HDF5, Python", gigabytes / seconds(lambda: gl.save(path, x, "x")), "GB/s")
    yield Cost("load HDF5, Python", gigabytes / seconds(lambda: gl.load(path, "x"), 5), "GB/s")


def _first_sort() -> Cost:
    values = np.arange(-500, 500, dtype=np.int32)
    less = gl.Function("bool f(int a, int b) { return abs(a) < abs(b); }", "f")
    x = gl.asarray(values)
    first = seconds(lambda: gl.sort(x, less=less))
    assert np.array_equal(gl.sort(x, less=less), sorted(values, key=abs))
    return Cost("first sort with a comparator", first, "s", "5")


def _from_the_command_line(folder: Path, environment: dict[str, str]) -> Iterator[Cost]:
    def submit(steps: str) -> float:
        (folder / "job.yaml").write_text(f"steps: [{steps}]")
        command = ["gridloom", "submit", str(folder / "job.yaml")]
        return seconds(lambda: subprocess.check_output(command, env=environment), 5)

    tiny = "zeros: {array: x, shape: 100}, call: {array: s, function: sum, args: x}, read: s"
    yield Cost("tiny job, CLI", 1e3 * submit(tiny), "ms")
    values = np.arange(1 << 27, dtype=np.int32)
    np.save(folder / "in.npy", values)
    yield Cost(
        "load .npy, CLI", 1e-9 * values.nbytes / submit("load: {array: x, path: in.npy}"), "GB/s"
    )
    load = "load: {array: x, path: in.h5, dataset: x}"
    yield Cost("load HDF5, CLI", 1e-9 * values.nbytes / submit(load), "GB/s")
    calls = [("subtract", "[x, 7]"), ("multiply", "[y, x]"), ("equal", "[y, 0]"), ("sum", "y")]
    expression = ", ".join(
        f"call: {{array: y, function: {name}, args: {args}}}" for name, args in calls
    )
    with_load = submit(f"{load}, {expression}, read: y")
    yield Cost("load HDF5 and a large expression, CLI", 1e-9 * values.nbytes / with_load, "GB/s")


def _memory_and_idling() -> Iterator[Cost]:
    ranks = gl.status()["ranks"]
    processes = [Path(f"/proc/{rank['pid']}") for rank in ranks]
    u = gl.asarray(np.ones((16384, 8192), np.float32))
    gl.repeat(4, lambda u: gl.Kernel(HEAT, "heat")(u, u), u)
    assert np.asarray(u)[99, 99] == 1
    if ranks[0]["devices"][0]["kind"] == "cpu":
        arrays = 2 * 4 * u.size / len(ranks)  # a shard and its double buffer
        peaks = [(p / "status").read_text().split("VmHWM:")[1].split()[0] for p in processes]
        extra = 1024 * max(map(int, peaks)) - arrays
        yield Cost(
            "a rank's memory beyond its arrays", extra / 1e6, "MB", f"{150 + arrays / 1e7:.0f}"
        )

    def busy_seconds(process: Path) -> float:
        tasks = (process / "task").iterdir()
        return 1e-9 * sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)

    del u
    time.sleep(2)
    before = [busy_seconds(process) for process in processes]
    time.sleep(3)
    load = max(busy_seconds(p) - start for p, start in zip(processes, before, strict=True)) / 3
    yield Cost("an idle rank", 100 * load, "% of a core", "2")
