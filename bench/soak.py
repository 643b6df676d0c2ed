"""Many clients with good, bad and cancelled work, while the ranks' memory is watched."""

from __future__ import annotations

import argparse
import collections
import contextlib
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import gridloom as gl

SOURCE = """
void blur(Near<int64_t, 1> u, int64_t& v) { v = (u(-1) + u(0) + u(1) + 1) % 1009; }
void tick(int64_t& n) { ++n; }
void peek(Whole<int64_t, 1> a, int64_t& at) { at = a(at); }
"""
JOB = """
kernels: {{name: tick, source: "void tick(int64_t& n) {{ ++n; }}"}}
steps:
  - zeros: {{array: n, dtype: int64, shape: 50_000}}
  - loop: {{count: {}, body: {{launch: {{kernel: tick, args: n}}}}}}
  - call: {{array: least, function: min, args: n}}
  - read: least
"""


@contextlib.contextmanager
def failing(kind: type[Exception]) -> Iterator[None]:
    with contextlib.suppress(kind):
        yield
        raise AssertionError(f"there was no {kind.__name__}")


class Client:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.name, self.rng = folder, f"client{seed}", np.random.default_rng(seed)

    def values(self) -> np.typing.NDArray[np.int64]:
        return self.rng.integers(0, 1009, self.rng.integers(1, 200_000))

    def stencil(self) -> None:
        values, blur = self.values(), gl.Kernel(SOURCE, "blur")
        u = gl.repeat(5, lambda u: blur(u, u), gl.asarray(values))
        for _ in range(5):
            values = (np.convolve(values, [1, 1, 1])[1:-1] + 1) % 1009
        assert np.array_equal(u, values)

    def published_sort(self) -> None:
        values = self.values()
        gl.publish(self.name, gl.sort(gl.asarray(values)))
        assert np.array_equal(gl.attach(self.name), np.sort(values))

    def bad_requests(self) -> None:
        with failing(gl.OutOfMemory):
            gl.zeros(1 << 44)
        with failing(gl.KernelError):
            gl.Kernel(SOURCE, "peek")(gl.arange(9), gl.arange(10))
            gl.sync()
        if self.rng.random() < 0.05:
            with failing(gl.CompileError):
                gl.Kernel("void f(int& x) { x = nothing; }", "f")(gl.zeros(1, gl.int32))

    def cancelled_loop(self) -> None:
        n = gl.zeros(50_000, gl.int64)
        gl.repeat(10**15, gl.Kernel(SOURCE, "tick"), n)
        time.sleep(self.rng.uniform(0, 0.05))
        gl.cancel()
        with failing(gl.Cancelled):
            gl.sync()

    def abandoned_loop(self) -> None:
        with failing(InterruptedError), gl.connect(self.folder):
            gl.repeat(10**15, gl.Kernel(SOURCE, "tick"), gl.zeros(50_000, gl.int64))
            raise InterruptedError

    def submit(self, count: int, *words: str) -> dict[str, object]:
        job = self.folder / f"{self.name}.yaml"
        job.write_text(JOB.format(count))
        command = ["gridloom", "submit", str(job), "--json", f"--state-dir={self.folder}", *words]
        return dict(json.loads(subprocess.run(command, capture_output=True).stdout))

    def job(self) -> None:
        count = int(self.rng.integers(1, 50))
        read = {"array": "least", "dtype": "int64", "shape": [], "value": count}
        assert self.submit(count)["reads"] == [read]

    def late_job(self) -> None:
        assert "deadline has passed" in str(self.submit(10**15, "--deadline=0.1")["error"])


def work(folder: Path, seed: int, until: float) -> collections.Counter[str]:
    client, done = Client(folder, seed), collections.Counter[str]()
    kinds: list[Callable[[], None]] = [
        *[client.stencil, client.published_sort, client.job] * 2,
        *[client.bad_requests, client.cancelled_loop, client.abandoned_loop, client.late_job],
    ]
    while time.time() < until:
        with gl.connect(folder):
            for index in client.rng.integers(len(kinds), size=20):
                if time.time() < until:
                    kinds[index]()
                    done[kinds[index].__name__] += 1
    return done


def resident_megabytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        gl.local(2, options.device, folder),
        multiprocessing.get_context("spawn").Pool(options.clients) as pool,
    ):
        pids, start = [rank["pid"] for rank in gl.status()["ranks"]], time.time()
        tasks = [(Path(folder), seed, start + options.seconds) for seed in range(options.clients)]
        results = pool.starmap_async(work, tasks)
        while not results.ready():
            results.wait(options.seconds / 10)
            sizes = [resident_megabytes(pid) for pid in pids]
            print(f"after {time.time() - start:4.0f} s the ranks hold {sizes} MiB", flush=True)
        print("all right:", dict(sum(results.get(), collections.Counter[str]())))
        time.sleep(2)
        status = gl.status()
        print("left:", status["sessions"] - 1, "connections,", end=" ")
        print(sum(rank["memory_used"] for rank in status["ranks"]), "bytes of arrays")


if __name__ == "__main__":
    main()
