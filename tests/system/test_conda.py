"""The build for clusters without root."""

import pytest
from workshop import WORKSHOP, check_out, output_of, run, without_checkout

pytestmark = [pytest.mark.slow, pytest.mark.timeout(4 * 3600)]


@pytest.fixture(scope="module")
def activated():
    """The command's start and options that run something in the environment, in a checkout."""
    source, prefix = check_out(WORKSHOP / "conda/gridloom"), WORKSHOP / "conda/environment"
    recipe = source / "deploy/conda/environment.yml"
    run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--file", recipe)
    start = ["micromamba", "run", "--prefix", prefix, "bash", "-ec"]
    options = {"cwd": source, "env": without_checkout()}
    script = """
        [ -d "$CONDA_PREFIX/cuda" ] || deploy/install-cuda "$CONDA_PREFIX/cuda"
        ./dev build -DCUDAToolkit_ROOT="$CONDA_PREFIX/cuda" -DCMAKE_CUDA_ARCHITECTURES=90
    """
    run(*start, script, **options)
    return start, options


def test_what_it_installs_has_the_gpu_path_and_runs_the_demo(activated, tmp_path):
    start, options = activated
    script = """
        cmake --install build --prefix "$CONDA_PREFIX" && pip install .
        ldd "$(command -v gridloomd)"
        OMPI_MCA_opal_cuda_support=1 ompi_info --parsable --all
        python "$CONDA_PREFIX/share/doc/gridloom/examples/heat/demo.py" "$0"
    """
    said = output_of(*start, script, tmp_path, **options)
    for library in ("libmpi.so.40", "libnccl.so.2", "libnvrtc.so.13"):
        assert f"{library} => {WORKSHOP}/conda/environment/" in said
    assert "ompi:version:full:5." in said
    assert "mpi_built_with_cuda_support:value:true" in said
    assert "opal_cuda_support:value:true" in said
    assert "Every bit agrees" in said


def test_all_tests_pass_in_it(activated):
    start, options = activated
    run(*start, "./dev test", **options)
