import pytest
from services import SETUPS, running

import gridloom as gl


@pytest.fixture(scope="session", params=SETUPS, ids=str)
def service(request, tmp_path_factory):
    """Splits even the smallest arrays."""
    state_dir = tmp_path_factory.mktemp("service")
    with running(request.param, state_dir, "--min-shard-elements=1") as started:
        yield started


@pytest.fixture
def connection(service):
    with gl.connect(service.connection_file) as made:
        yield made
