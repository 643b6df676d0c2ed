import os

import pytest


def pytest_configure(config):
    # Compiled kernels are kept between runs, but not among the user's own.
    os.environ.setdefault("GRIDLOOM_CACHE_DIR", str(config.rootpath / "build/kernel-cache"))


@pytest.fixture(autouse=True)
def _private_state_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state-home"))
    monkeypatch.delenv("GRIDLOOM_CONNECTION", raising=False)
