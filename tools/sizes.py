#!/usr/bin/env python3
"""Reports each source file's build time and object size, and fails if one is flagged.

A file is flagged if it takes over 90 s, or if either figure has grown by over 20% since COMMIT.
The working tree gets a build of its own, because ccache would hide the times.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
MAX_SECONDS = 90
MAX_GROWTH = 0.2


class Cost(NamedTuple):
    seconds: float
    size: int


NOISE = Cost(seconds=3, size=16 << 10)


def run(*command: str | Path) -> str:
    environment = os.environ | {"CCACHE_DISABLE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}This failed: {' '.join(map(str, command))}")
    return done.stdout


def logged_seconds(log: str) -> dict[str, float]:
    """By output. Ninja appends to its log, so an output's last line is its latest build."""
    lines = (line.split("\t") for line in log.splitlines() if not line.startswith("#"))
    return {output: (int(end) - int(start)) / 1000 for start, end, _, output, _ in lines}


def measure(source: Path, build: Path, options: argparse.Namespace) -> dict[str, Cost]:
    print(f"Building {source} in {build}", file=sys.stderr)
    targets = options.target or ["all"]
    # Options from an earlier run would otherwise hold for one side of the comparison.
    run("cmake", "--fresh", "-S", source, "-B", build, "-GNinja", *(f"-D{d}" for d in options.D))
    run("ninja", "-C", build, f"-j{options.jobs}", *targets)

    seconds = logged_seconds((build / ".ninja_log").read_text())
    needed = set(run("ninja", "-C", build, "-t", "inputs", *targets).splitlines())
    costs: dict[str, Cost] = {}
    for entry in json.loads(run("ninja", "-C", build, "-t", "compdb")):
        output, file = entry["output"], build / entry["file"]
        if output.endswith(".o") and (output in needed or output in targets):
            name = os.path.relpath(file, build if file.is_relative_to(build) else source)
            # A file may be compiled for several targets.
            other = costs.get(name, Cost(0, 0))
            size = (build / output).stat().st_size
            costs[name] = Cost(other.seconds + seconds[output], other.size + size)
    return costs


def measure_commit(commit: str, options: argparse.Namespace) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory(prefix="gridloom-sizes-") as scratch:
        source = Path(scratch).resolve() / "source"
        run("git", "-C", ROOT, "worktree", "add", "--detach", source, commit)
        try:
            return measure(source, source / "build", options)
        finally:
            run("git", "-C", ROOT, "worktree", "remove", "--force", source)


def flags(now: Cost, before: Cost | None) -> list[str]:
    found = [f"over {MAX_SECONDS} s"] if now.seconds > MAX_SECONDS else []
    for what, new, old, noise in zip(("time", "size"), now, before or now, NOISE, strict=True):
        if new - old > max(MAX_GROWTH * old, noise):
            found.append(f"{what} grew by over {MAX_GROWTH:.0%}")
    return found


def report(now: dict[str, Cost], before: dict[str, Cost]) -> int:
    """Prints the slowest file first, and returns how many are flagged."""

    def columns(cost: Cost | None) -> str:
        return f"{cost.seconds:9.1f}{cost.size / 1024:9.0f}" if cost else f"{'new':>18}"

    print(f"{'SECONDS':>9}{'KIB':>9}" + (f"{'WAS':>9}{'WAS':>9}" if before else "") + "  FILE")
    flagged = 0
    for name, cost in sorted(now.items(), key=lambda item: item[1], reverse=True):
        found = flags(cost, before.get(name))
        flagged += bool(found)
        figures = columns(cost) + (columns(before.get(name)) if before else "")
        print(f"{figures}  {name}" + (f"  <-- {', '.join(found)}" if found else ""))
    seconds = sum(cost.seconds for cost in now.values())
    print(f"{len(now)} files in {seconds:.0f} s, {flagged} flagged")
    return flagged


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", metavar="COMMIT", help="built in a scratch worktree")
    parser.add_argument("-t", "--target", action="append", help="may be repeated; default: all")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="for CMake")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="compilers at once; default: 1")
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build/sizes")
    options = parser.parse_args()
    before = measure_commit(options.commit, options) if options.commit else {}
    return int(report(measure(ROOT, options.build_dir.resolve(), options), before) > 0)


if __name__ == "__main__":
    sys.exit(main())
