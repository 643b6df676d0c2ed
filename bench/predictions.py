"""Sets what `gridloom explain` predicts for two CPU ranks of one thread beside real runs.

Give it the state directory of such a service, or it starts one on this host.
"""

from __future__ import annotations

import os
import sys
import tempfile
from typing import Any

from planning import JOBS, printed

import gridloom as gl

CASES = [
    ("heat3d", "n=256", "steps=48"),
    ("heat3d", "n=48", "steps=960"),
    ("cg", "n=2048", "steps=48"),
    ("cg", "n=256", "steps=192"),
    ("sort", "n=4e6"),
    ("scatter", "n=4e6", "bins=4e6"),
    ("scatter", "n=16e6", "bins=16384"),
]


def ask(state_dir: str, *words: object) -> Any:
    return printed("gridloom", *words, "--state-dir", state_dir, "--json")


def seconds(times: dict[str, float]) -> float:
    return times["kernels"] + times["exchange"]


def compare(one: str, two: str) -> None:
    link = ask(two, "doctor")["links"][0]
    print(f"latency {1e6 * link['latency']:.1f} us, bandwidth {link['bandwidth'] / 1e9:.3g} GB/s")
    print(f"{'':32}worker speed  predicted ms  measured ms  predicted %  measured %")
    for name, *parameters in CASES:
        job = [JOBS / f"{name}.yaml", *(f"--parameter={each}" for each in parameters)]
        alone, together = (
            min(seconds(ask(service, "submit", *job)["costs"]) for _ in range(10))
            for service in (one, two)
        )
        speed = seconds(ask(one, "explain", *job)["prediction"]) / alone
        speeds = [f"--{key}={link[key]}" for key in ("latency", "bandwidth")]
        predicted = ask(two, "explain", *job, *speeds, f"--worker-speed={speed}")["prediction"]
        print(
            f"{' '.join([name, *parameters]):32}{speed:12.2f}{1e3 * seconds(predicted):14.1f}"
            f"{1e3 * together:13.1f}{100 * predicted['efficiency']:13.0f}"
            f"{100 * alone / (2 * together):12.0f}"
        )


def main() -> None:
    os.environ["GRIDLOOM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder, gl.local(1, "cpu", f"{folder}/one"):
        if len(sys.argv) > 1:
            compare(f"{folder}/one", sys.argv[1])
            return
        with gl.local(2, "cpu", f"{folder}/two"):
            compare(f"{folder}/one", f"{folder}/two")


if __name__ == "__main__":
    main()
