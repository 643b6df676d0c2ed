"""The `gridloom` program, and the services that it brings up."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


class Cli:
    """Runs `gridloom` in a folder that also holds its state and temporary files."""

    def __init__(self, folder, wrapper=()):
        self.folder = folder
        self.wrapper = wrapper
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.env = os.environ | {
            "XDG_STATE_HOME": str(folder / "state"),
            "TMPDIR": str(self.temporary),
            "GRIDLOOM_CONNECTION": "",
            "GRIDLOOM_MIN_SHARD_ELEMENTS": "1",
        }

    def start(self, *words, **env):
        return subprocess.Popen(
            [*self.wrapper, "gridloom", *map(str, words)],
            cwd=self.folder,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def __call__(self, *words, code=0, **env):
        process = self.start(*words, **env)
        out, err = process.communicate(timeout=200)
        assert process.returncode == code, err
        return out, err

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options)[0], parse_constant=pytest.fail)

    def job(self, text):
        (self.folder / "job.yaml").write_text(text)
        return "job.yaml"

    def reading(self, array):
        np.save(self.folder / "x.npy", array)
        return self.job("steps: [load: {array: x, path: x.npy}, read: x]")

    def private_state_dirs(self):
        return list(self.temporary.glob("gridloom-*/gridloomd.log"))

    @property
    def state_dir(self):
        return self.folder / "state/gridloom"

    def log(self):
        return (self.state_dir / "gridloomd.log").read_text(errors="replace")

    @contextlib.contextmanager
    def up(self, ranks=2, device="cpu", **env):
        self("up", "-n", ranks, "--device", device, **env)
        try:
            yield
        finally:
            self.start("down").communicate(timeout=200)

    def detach(self, text, *words):
        return self("submit", self.job(text), "--detach", *words)[0].strip()

    def info(self, job):
        return next(info for info in self.json("jobs")["jobs"] if info["id"] == job)

    def values(self, *words):
        return {read["array"]: read["value"] for read in self.json(*words)["reads"]}

    def pids(self):
        self("jobs")  # waits out a restart
        return [rank["pid"] for rank in self.json("status")["ranks"]]


def eventually(find, seconds=120):
    give_up = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < give_up
        time.sleep(0.02)
    return found


def runs(pid):
    return Path(f"/proc/{pid}/exe").exists()


def wait_for_end(pids):
    eventually(lambda: not any(map(runs, pids)))
