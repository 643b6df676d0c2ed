"""Runs job.yaml on two ranks, checks its result against NumPy, and draws the plate.

usage: demo.py FOLDER     where the job's files and the picture go
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

STEPS = 2000  # as in job.yaml


def make_plate(size: int = 1024) -> NDArray[np.float32]:
    """A warm plate with hot threads woven over it."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    warp = abs(np.sin(9 * x + 0.8 * np.sin(5 * y))) < 0.16
    weft = abs(np.sin(9 * y + 0.8 * np.sin(5 * x))) < 0.16
    return np.where((warp | weft) & (x * x + y * y < 0.75), 1, 0.02).astype(np.float32)


def reference(u: NDArray[np.float32]) -> NDArray[np.float32]:
    padded = np.pad(u, 1)
    u = padded[1:-1, 1:-1]
    for _ in range(STEPS):
        around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
        u += np.float32(0.2) * (around - np.float32(4) * u)
    return u


def picture(*plates: NDArray[np.float32]) -> Image.Image:
    heat = np.hstack([plate / plate.max() for plate in plates])
    colours = np.array(
        [(10, 8, 30), (100, 20, 110), (220, 80, 60), (252, 200, 60), (255, 255, 220)]
    )
    stops = np.linspace(0, 1, len(colours))
    channels = [np.interp(heat, stops, channel) for channel in colours.T]
    return Image.fromarray(np.dstack(channels).astype(np.uint8)).reduce(3)


def main() -> None:
    folder = Path(sys.argv[1])
    shutil.copytree(Path(__file__).parent, folder, dirs_exist_ok=True)
    plate = make_plate()
    np.save(folder / "plate.npy", plate)

    print(f"{STEPS} steps on a {plate.shape[0]} x {plate.shape[1]} plate, on 2 ranks", flush=True)
    subprocess.run(["gridloom", "run", folder / "job.yaml", "-n", "2"], check=True)
    result = np.load(folder / "result.npy")

    print("The same steps in NumPy...", flush=True)
    if not np.array_equal(result, reference(plate)):
        sys.exit("The results differ.")
    picture(plate, result).save(folder / "heat.png")
    print(f"Every bit agrees. The plate before and after: {folder / 'heat.png'}")


if __name__ == "__main__":
    main()
