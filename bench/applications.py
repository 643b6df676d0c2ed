"""Runs the applications of examples/ at a large size, checks them against peers, and times both.

A time is the best of several warm runs, which Gridloom and the peers take in turn.
"""

from __future__ import annotations

import argparse
import collections
import importlib
import json
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from apps import ours
from apps.cases import CASES, Run, Size

import gridloom as gl

PEERS = {"cuda": ["jax", "torch"], "cpu": ["openmp", "devito"]}


def timed(run: Run) -> tuple[float, Sequence[Any]]:
    start = time.perf_counter()
    results = run()
    return time.perf_counter() - start, results


def checked_peers(
    name: str, size: Size, peers: list[str], expected: Sequence[Any]
) -> dict[str, Run]:
    """The runs of those that have the application, and agree with Gridloom."""
    runs = {}
    for peer in peers:
        try:
            start = time.perf_counter()
            if set_up := getattr(importlib.import_module(f"apps.with_{peer}"), name, None):
                run = set_up(size)
                for theirs, result in zip(run(), expected, strict=True):
                    limit = CASES[name].tolerance * np.abs(result).max()
                    np.testing.assert_allclose(theirs, result, 0, limit, equal_nan=False)
                runs[peer] = run
                print(f"  {peer} agrees, after {time.perf_counter() - start:.1f} s", flush=True)
        except Exception:  # one peer's failure must not hide the others
            print(f"  {peer} FAILED: {traceback.format_exc(-3)[-1500:]}", flush=True)
    return runs


def print_spans(trace: Path) -> None:
    spans = collections.defaultdict(list)
    for event in json.loads(trace.read_text())["traceEvents"]:
        if event["ph"] == "X":
            spans[event["name"]].append(event["dur"])
    for name, us in sorted(spans.items(), key=lambda item: -sum(item[1]))[:12]:
        print(f"  {sum(us) / 1e3:10.2f} ms in {len(us):6} spans of up to {max(us):8.0f} us: {name}")


def compare(name: str, options: argparse.Namespace) -> bool:
    """Whether a peer has confirmed the results, or none was asked to."""
    size = getattr(CASES[name], "small" if options.small else options.device)
    print(f"{name} ({size})", flush=True)
    run = getattr(ours, name)(size)
    first, results = timed(run)
    print(f"  Gridloom's first run takes {first:.1f} s", flush=True)
    if options.kernels:
        trace = Path("trace.json").absolute()
        run(str(trace))
        print_spans(trace)

    runs = {"Gridloom": run} | checked_peers(name, size, options.peers, results)
    rounds = [[timed(run)[0] for run in runs.values()] for _ in range(options.runs)]
    best = 1e3 * np.min(rounds, axis=0)
    listed = ", ".join(f"{who} {ms:.4g} ms" for who, ms in zip(runs, best, strict=True))
    ratio = f": {best[1:].min() / best[0]:.2f}x" if len(runs) > 1 else ""
    print(f"  {listed}{ratio}", flush=True)
    return len(runs) > 1 or not options.peers


def compare_on_a_new_service(name: str, options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder, gl.local(options.ranks, options.device, folder):
        os.chdir(folder)
        os.environ["GRIDLOOM_CONNECTION"] = f"{folder}/connection.json"
        with ours.clients:
            confirmed = compare(name, options)
    sys.exit(not confirmed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)} [all]")
    parser.add_argument("--device", required=True, choices=PEERS)
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=[*PEERS["cuda"], *PEERS["cpu"]],
        help="with none after it, Gridloom runs alone and unchecked [the device's two]",
    )
    parser.add_argument("--kernels", action="store_true", help="prints a trace's longest spans")
    parser.add_argument("--small", action="store_true", help="takes sizes that only test the code")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each application")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no application {', '.join(unknown)}; choose from {', '.join(CASES)}")
    if options.peers is None:
        options.peers = PEERS[options.device]

    failed = []
    for name in options.names or CASES:  # each in a process of its own, which frees all it held
        process = multiprocessing.Process(target=compare_on_a_new_service, args=(name, options))
        process.start()
        process.join(options.timeout)
        process.kill()
        if process.exitcode != 0:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
