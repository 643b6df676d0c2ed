"""The applications in examples/, at small sizes and with every array split."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import Cli, eventually
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"
h5py = pytest.importorskip("h5py")
pytest.importorskip("matplotlib")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRIDLOOM_MIN_SHARD_ELEMENTS", "1")


def on_one_and_three_ranks(*command):
    """What the command prints, which must be the same. Its last argument is the ranks."""
    one, three = (subprocess.check_output([*command, ranks], text=True) for ranks in "13")
    assert one == three
    return one


def script(name, size):
    return on_one_and_three_ranks(sys.executable, EXAMPLES / name / f"{name}.py", size, "--ranks")


def first_number(text):
    return float(re.search(r"\d[\d.e-]+", text)[0])


def assert_drawn(path):
    assert len(Image.open(path).getcolors(1 << 24)) > 100


def test_nas_mg_gives_the_published_norm():
    norm = first_number(on_one_and_three_ranks("nas_mg", "S"))
    assert norm == pytest.approx(0.5307707005734e-4, rel=1e-8)


def test_nas_cg_gives_the_published_eigenvalue():
    assert first_number(script("nas_cg", "S")) == pytest.approx(8.5971775078648, rel=1e-10)


def test_the_cavity_has_the_published_velocities():
    assert first_number(script("cavity", "48")) < 0.01
    assert_drawn("cavity.png")


def test_two_streams_grow_at_the_analytic_rate():
    assert first_number(script("two_stream", "8192")) == pytest.approx(0.35339, rel=0.01)
    assert_drawn("two_stream.png")


def test_inference_finds_the_rows_that_numpy_does():
    assert script("inference", "3001").endswith("NumPy agrees.\n")


POINTS, BORDER, SOURCE, STEPS = 36, 8, 17, 200


def serial_shot():
    at = np.arange(POINTS)
    courant = np.array([0.15, 0.25, 0.4])[3 * at // POINTS, None, None]
    sponge = (np.maximum(BORDER - np.minimum(at, at[::-1]), 0) / BORDER) ** 2
    damping = 7 * courant / BORDER * (sponge[:, None, None] + sponge[:, None] + sponge)
    weights = [-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]
    second = sum(weights[abs(d)] * np.eye(POINTS, k=d) for d in range(-4, 5))
    old = p = np.zeros(damping.shape)
    traces = []
    for step in range(STEPS):
        laplacian = np.tensordot(second, p, 1) + second @ p + p @ second
        old, p = p, (2 * p - (1 - damping) * old + courant**2 * laplacian) / (1 + damping)
        phase = np.pi * (0.018 * step - 1)
        p[BORDER, SOURCE, SOURCE] += (1 - 2 * phase**2) * np.exp(-(phase**2))
        traces.append(p[BORDER, SOURCE])
    return p[:, SOURCE], np.array(traces)


def shot_job(steps):
    shutil.copytree(EXAMPLES / "acoustic", ".", dirs_exist_ok=True)
    values = {"points": POINTS, "border": BORDER, "source": SOURCE, "steps": steps}
    return ["job.yaml", *(f"-p{name}={value}" for name, value in values.items())]


def take_shot():
    with h5py.File("shot.h5") as file:
        shot = file["section"][...], file["traces"][...]
    os.remove("shot.h5")
    return shot


def test_the_acoustic_wave_is_a_serial_programs(tmp_path):
    Cli(tmp_path)("run", *shot_job(STEPS), "-n", 3)
    subprocess.run([sys.executable, "draw.py", "shot.h5"], check=True)
    assert_drawn("shot.png")
    for ours, expected in zip(take_shot(), serial_shot(), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * abs(expected).max())


def test_the_acoustic_wave_goes_on_from_a_checkpoint_on_other_ranks(tmp_path):
    cli, steps = Cli(tmp_path), 3000
    cli("run", *shot_job(steps), "--device", "cpu")
    section, traces = expected = take_shot()
    assert abs(section).max() < 1e-5 * abs(traces).max()  # the sponge has absorbed the wave
    with cli.up(3, "cpu"):
        job = cli("submit", *shot_job(steps), "--detach")[0].strip()
        eventually(lambda: "progress" in cli.info(job))
    assert not Path("shot.h5").exists()
    with cli.up(1, "cpu"):
        cli("wait", job)
    assert "has checkpoint" in cli.log()
    for ours, undisturbed in zip(take_shot(), expected, strict=True):
        assert ours.tobytes() == undisturbed.tobytes()


def test_the_benchmarks_plain_programs_agree_with_the_examples():
    command = [sys.executable, EXAMPLES.parent / "bench/applications.py", "--small", "--runs=1"]
    report = subprocess.check_output([*command, "--device=cpu", "--peers=openmp"], text=True)
    assert report.count("openmp agrees") == 6
