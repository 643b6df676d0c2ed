"""Draws docs/speed.png, the README's chart, from the H100's tables in the manual."""

from __future__ import annotations

import itertools
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"
PANELS = {
    "Workloads": ("performance.md", "## One H100"),
    "Applications": ("examples.md", "### One H100"),
}


def ratios(page: str, heading: str) -> dict[str, float]:
    """From the first table under the heading."""
    lines = (DOCS / page).read_text().partition(heading)[2].splitlines()
    table = itertools.takewhile(bool, itertools.dropwhile(lambda line: line[:1] != "|", lines))
    head, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:]] for line in table)
    return {row[0]: float(row[head.index("Ratio")]) for row in rows}


def main() -> None:
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained", sharex=True)
    for panel, (title, source) in zip(panels, PANELS.items(), strict=True):
        names, values = zip(*sorted(ratios(*source).items(), key=lambda row: row[1]), strict=True)
        bars = panel.barh(
            names, values, color=["tab:blue" if x >= 1 else "tab:gray" for x in values]
        )
        panel.bar_label(bars, fmt="%.2f", padding=3, bbox={"color": "white", "pad": 0})
        panel.axvline(1, color="black", linewidth=0.7, zorder=0)
        panel.set(title=title, xlabel="times as fast as the best peer")
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png")


if __name__ == "__main__":
    main()
