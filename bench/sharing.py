"""How quickly the service answers beside a long job, and what keeping that job costs."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import common
import numpy as np
from service_costs import HEAT, seconds

import gridloom as gl

JOB = """
kernels: {{name: heat, source: {source}}}
steps:
  - zeros: {{array: u, dtype: float32, shape: [{side}, {side}]}}
  - call: {{function: fill, args: [u, 1]}}
  - loop: {{count: {count}, body: {{launch: {{kernel: heat, args: [u, u]}}}}}}
"""


class Bench:
    def __init__(self, folder: str, side: int) -> None:
        self.folder, self.side, self.rng = folder, side, np.random.default_rng(0)

    def gridloom(self, *words: str) -> Any:
        command = ["gridloom", *words, f"--state-dir={self.folder}"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def submit(self, count: int, *words: str, side: int = 0) -> str:
        job = Path(self.folder, "job.yaml")
        job.write_text(JOB.format(source=json.dumps(HEAT), side=side or self.side, count=count))
        return str(self.gridloom("submit", str(job), *words)).strip()

    def report(
        self, what: str, action: Callable[[], Any], before: Callable[[], Any] = list
    ) -> None:
        times = []
        for _ in range(101):
            before()
            time.sleep(self.rng.uniform(0, 0.05))
            times.append(1e3 * common.seconds(action))
        median, worst = np.percentile(times[1:], [50, 99])
        print(f"{what:46} median {median:6.1f} ms, 99th percentile {worst:6.1f} ms", flush=True)

    def beside_a_long_job(self) -> None:
        def from_a_new_connection() -> None:
            with gl.connect(self.folder):
                assert int(gl.sum(gl.arange(100))) == 4950

        long = self.submit(10**12, "--detach")
        while "progress" not in json.loads(self.gridloom("jobs", "--json"))["jobs"][-1]:
            time.sleep(0.1)
        self.report("a tiny job, from Python", lambda: int(gl.sum(gl.arange(100))))
        self.report("the same on a new connection", from_a_new_connection)
        self.report("a tiny job, from the CLI", lambda: self.submit(1, side=10))
        self.report("status", gl.status)
        u, heat = gl.zeros((1000, 1000), gl.float32), gl.Kernel(HEAT, "heat")
        self.report("cancelling a loop", stop, lambda: gl.repeat(10**12, lambda: heat(u, u)))
        self.gridloom("cancel", long)
        self.gridloom("wait", long)

    def cancelling_it(self) -> None:
        u, heat = gl.zeros((self.side, self.side), gl.float32), gl.Kernel(HEAT, "heat")
        self.report(
            "cancelling the long job itself", stop, lambda: gl.repeat(10**12, lambda: heat(u, u))
        )

    def keeping(self, duration: float) -> None:
        u = gl.full((self.side, self.side), 1, gl.float32)
        for what, action in [
            ("publish", lambda: gl.publish("u", u)),
            ("attach", lambda: gl.attach("u")),
        ]:
            print(f"{what}: {4e-9 * u.size / seconds(action, 3):.2f} GB/s")
        heat = gl.Kernel(HEAT, "heat")

        def loop(steps: int) -> float:
            return seconds(lambda: gl.repeat(steps, lambda: heat(u, u)))

        loop(960)
        steps = 960 * round(duration / loop(960))
        plain, kept = loop(steps), seconds(lambda: self.submit(steps))
        has = json.loads(self.gridloom("jobs", "--json"))["jobs"][-1]["checkpointed"] > 0
        print(f"{steps} steps: {plain:.2f} s, and as a job {'with' if has else 'without'}", end=" ")
        print(f"checkpoints {kept:.2f} s ({100 * (kept / plain - 1):+.1f}%)")


def stop() -> None:
    gl.cancel()
    try:
        gl.sync()
    except gl.Cancelled:
        return
    raise AssertionError("the loop has ended by itself")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--side", type=int, default=8192, help="of the long job's square")
    parser.add_argument(
        "--seconds", type=float, default=70, help="of the job that is kept; 0 skips"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, gl.local(options.ranks, state_dir=folder):
        bench = Bench(folder, options.side)
        bench.beside_a_long_job()
        bench.cancelling_it()
        if options.seconds:
            bench.keeping(options.seconds)


if __name__ == "__main__":
    main()
