"""Checks and times the workloads beside their peers, and prints the ratios."""

from __future__ import annotations

import argparse
import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import service_costs
from common import SIZES, Size, median_ms
from gpu_peers import PEERS
from irregular import IRREGULAR
from numpy_style import NUMPY_STYLE
from workloads import WORKLOADS as REGULAR

import gridloom as gl

WORKLOADS = REGULAR | IRREGULAR | NUMPY_STYLE
Times = dict[str, dict[str, float]]  # by workload, then by peer


def time_cpu_peer(workloads: list[str]) -> Times:
    times = {}
    for name in workloads:
        size = SIZES["cpu"][name]
        command = ["bench_cpu_peer", name, *map(str, (size.steps, *size.shape))]
        times[name] = {"MPI + OpenMP": float(subprocess.check_output(command))}
    return times


def time_gpu_peers(workloads: list[str], peers: list[str]) -> Times:
    """Each in a process of its own, so that it has the GPU to itself."""
    times: Times = {}
    for peer in peers:
        if importlib.util.find_spec(peer) is None:
            print(f"{peer} is not installed, so it is left out", file=sys.stderr)
            continue
        command = [sys.executable, str(Path(__file__).with_name("gpu_peers.py")), peer, *workloads]
        for line in subprocess.check_output(command, text=True).splitlines():
            row = json.loads(line)
            times.setdefault(row["workload"], {})[row["peer"]] = row["ms"]
    return times


def time_ours(name: str, size: Size) -> float:
    # The queued calls of a single pass would otherwise be fused with each other.
    gl.tune(depth=1 if size.steps == 1 else 0)
    return median_ms(WORKLOADS[name](size), lambda _: gl.sync())


def compare(device: str, workloads: list[str], peers: list[str], ranks: int) -> None:
    with gl.local(ranks, device):
        ours = {name: time_ours(name, SIZES[device][name]) for name in workloads}
    if device == "cuda":
        theirs = time_gpu_peers([name for name in workloads if name not in NUMPY_STYLE], peers)
    else:
        theirs = time_cpu_peer(workloads if peers else [])
    print(f"{'workload':14}{'size':>26}{'ms':>10}{'ratio':>8}  peers, ms")
    for name, ms in ours.items():
        size, others = SIZES[device][name], theirs.get(name, {})
        extent = " x ".join(map(str, size.shape)) + (f", {size.steps}" if size.steps > 1 else "")
        ratio = f"{min(others.values()) / ms:.2f}x" if others else ""
        listed = ", ".join(f"{peer} {time:.4g}" for peer, time in others.items())
        print(f"{name:14}{extent:>26}{ms:10.4g}{ratio:>8}  {listed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}, service [all]")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--ranks", type=int, default=1)
    options = parser.parse_args()

    with gl.local(device=options.device):
        first = gl.status()["ranks"][0]["devices"][0]
    print(first["name"])
    known = [*SIZES[first["kind"]], "service"]
    if unknown := set(options.workloads) - set(known):
        parser.error(f"no workload {', '.join(unknown)} here; choose from {', '.join(known)}")
    wanted = options.workloads or known
    if workloads := [name for name in wanted if name != "service"]:
        compare(first["kind"], workloads, options.peers, options.ranks)
    if "service" in wanted:
        for what, value, unit, target in service_costs.measure(first["kind"]):
            print(f"{what:36}{value:10.4g} {unit:12}{target and 'target ' + target}", flush=True)


if __name__ == "__main__":
    main()
