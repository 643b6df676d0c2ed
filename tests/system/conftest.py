import contextlib

import pytest
from hosts import Network


@pytest.fixture
def network(tmp_path):
    with contextlib.closing(Network(tmp_path)) as made:
        yield made
    # pytest shows these if the test has failed.
    for log in sorted(tmp_path.rglob("*.log")) + sorted(tmp_path.glob("*.out")):
        print(f"== {log.relative_to(tmp_path)}\n{log.read_text(errors='replace')[-4000:]}")
