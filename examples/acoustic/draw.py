"""Draws what job.yaml has saved, into a PNG beside it.

usage: draw.py shot.h5
"""

import sys
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import numpy as np

PANELS = {
    "section": ("Pressure under the receivers, at the end", "depth, points"),
    "traces": ("What the receivers heard", "time, ms"),
}

if __name__ == "__main__":
    figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    with h5py.File(sys.argv[1]) as shot:
        for panel, (name, (title, down)) in zip(axes, PANELS.items(), strict=True):
            limit = np.percentile(np.abs(shot[name]), 99 if name == "section" else 88)
            panel.imshow(shot[name], "RdBu", vmin=-limit, vmax=limit, aspect="auto")
            panel.set(title=title, xlabel="x, points", ylabel=down)
    figure.savefig(Path(sys.argv[1]).with_suffix(".png"))
