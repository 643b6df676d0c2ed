"""The container images."""

import pytest
from images import buildah, container_of

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2 * 3600)]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_demo_runs_in_the_image_without_root(device):
    script = """
        id -un && ldd /usr/bin/gridloomd && python -c 'import gridloom'
        python /usr/share/doc/gridloom/examples/heat/demo.py demo
    """
    said = buildah("run", container_of(device), "sh", "-ec", script)
    assert said.startswith("gridloom\n")
    assert ("libnccl.so.2 => /opt/cuda/" in said) == (device == "cuda")
    assert "Every bit agrees" in said
