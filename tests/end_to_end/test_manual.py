"""The manual's examples, and the notebook's."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command_line import Cli

import gridloom as gl

ROOT = Path(__file__).parents[2]


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_a_whole_program_prints_a_result(page, capsys):
    pytest.importorskip("matplotlib")
    exec("\n".join(examples(page, "python")), {})
    assert re.search(r"\d\.\d", capsys.readouterr().out)


@pytest.mark.parametrize("page", ["arrays", "algorithms", "python", "coming-from", "kernels"])
def test_a_reference_pages_examples_give_what_their_comments_say(page):
    code = "\n".join(examples(f"docs/{page}.md", "python"))
    code = re.sub(r"^(\S.*)  # ([\[\d-].*)", r"assert (\1).tolist() == \2", code, flags=re.M)
    assert "assert" in code
    with gl.local(2, "cpu"):
        exec(code, {"gl": gl, "np": np})


def test_the_notebook_ends_with_a_picture():
    cells = json.loads((ROOT / "examples/tour.ipynb").read_text())["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    with names["connection"]:
        assert "image/png" in names["u"]._repr_html_()


def test_job_files(tmp_path):
    cli = Cli(tmp_path)
    for text in examples("docs/cli.md", "yaml"):
        assert " =" in cli("run", cli.job(text), "-n", 2)[0]


def test_the_cpp_program():
    assert examples("docs/cpp.md", "cpp")[0] == (ROOT / "examples/heat/main.cc").read_text()
    u = np.zeros((258, 258), np.float32)
    u[97:161, 97:161] = 100
    for _ in range(1000):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
    assert subprocess.check_output(["heat_example"], text=True).split()[0] == str((u > 50).sum())
