"""Two CPU ranks of one thread: beside one rank, and with one of them slowed to half speed."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from common import seconds

sys.path.append(str(Path(__file__).parents[1] / "examples/random_access"))

import random_access

import gridloom as gl

SOURCE = """void iterate(double& x) {
  for (int i = 0; i < 200; ++i) x = 3.9 * x * (1 - x);
}"""
iterate = gl.Kernel(SOURCE, "iterate")


def pin_ranks() -> list[int]:
    """Gives each rank a core of its own, and returns those."""
    cores = sorted(os.sched_getaffinity(0))
    for rank, core in zip(gl.status()["ranks"], cores, strict=False):
        for thread in os.listdir(f"/proc/{rank['pid']}/task"):
            os.sched_setaffinity(int(thread), {core})
    return cores


def seconds_to_iterate(runs: int = 1) -> float:
    x = gl.full(1 << 20, 0.3)
    times = [seconds(lambda: gl.repeat(8, lambda: iterate(x)), gl.sync) for _ in range(runs + 1)]
    expected = 0.3
    for _ in range(200 * 8 * (runs + 1)):
        expected = 3.9 * expected * (1 - expected)
    assert float(gl.min(x)) == float(gl.max(x)) == expected
    return times[-1]


def report(name: str, before: float, after: float) -> None:
    print(f"{name:40}{1e3 * before:9.2f} ms{1e3 * after:9.2f} ms{before / after:7.2f}x")


def two_over_one(name: str, measure: Callable[[], float]) -> None:
    times = []
    for ranks in (1, 2):
        with gl.local(ranks, "cpu"):
            pin_ranks()
            times.append(min(measure() for _ in range(3)))
    report(name, *times)


def rebalancing() -> None:
    with gl.local(2, "cpu"):
        rival = subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True)
        try:
            os.sched_setaffinity(rival.pid, {pin_ranks()[1]})
            even = seconds_to_iterate()
            gl.tune(rebalance=True)
            balanced = seconds_to_iterate(3)
        finally:
            rival.kill()
            rival.wait()
    report("even, and rebalanced", even, balanced)


if __name__ == "__main__":
    os.environ["GRIDLOOM_THREADS"] = "1"
    two_over_one("compute-bound, on 1 and 2 ranks", seconds_to_iterate)
    two_over_one("random access, 100,000", lambda: random_access.run(100_000, 200))
    two_over_one("random access, 2^22", lambda: random_access.run(1 << 22, 4))
    rebalancing()
