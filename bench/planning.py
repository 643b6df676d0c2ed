"""What planning costs for 8 to 4,096 pretend workers, whose parts of the arrays stay the same."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

JOBS = Path(__file__).parent / "jobs"
CASES: dict[str, Callable[[int], list[str]]] = {
    "heat3d": lambda workers: [f"n={round(256 * workers ** (1 / 3))}"],
    "slices": lambda workers: [f"n={round(4096 * workers**0.5)}"],
    "cg": lambda workers: [f"n={round(4096 * workers**0.5)}"],
    "sort": lambda workers: [f"n={workers << 24}"],
    "scatter to many": lambda workers: [f"n={workers << 24}", f"bins={workers << 24}"],
    "scatter to few": lambda workers: [f"n={workers << 24}", "bins=16384"],
}


def printed(*command: object) -> Any:
    return json.loads(subprocess.check_output([str(word) for word in command]))


def main() -> None:
    print(
        "job              workers  coordinator ms  rank us  plan B  transfers B"
        "  arrays MiB  messages  sent MiB"
    )
    for case, parameters_for in CASES.items():
        job = JOBS / f"{case.split()[0]}.yaml"
        for workers in (8, 64, 512, 4096):
            parameters = parameters_for(workers)
            costs = printed("bench_planning", workers, job, *parameters)
            options = [f"--parameter={each}" for each in parameters]
            plan = printed("gridloom", "explain", job, *options, "--workers", workers, "--json")
            messages, sent = (
                sum(entry[key] for entry in plan["entries"])
                for key in ("worker_messages", "worker_bytes")
            )
            print(
                f"{case:16}{workers:8}{1e3 * costs['coordinator']:16.2f}{1e6 * costs['rank']:9.1f}"
                f"{costs['plan_bytes']:8}{costs['transfer_bytes']:13}"
                f"{plan['peak_bytes'] / 2**20:12.0f}{messages:10}{sent / 2**20:10.2f}"
            )


if __name__ == "__main__":
    main()
