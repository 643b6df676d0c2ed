"""Real services under mpirun, in every arrangement that the tests sweep."""

import contextlib
import dataclasses
import functools
import os
import shutil
import subprocess
import time

import pytest


@dataclasses.dataclass(frozen=True)
class Setup:
    device: str
    ranks: int
    transport: str = "auto"
    workers: int = 1
    threads: int = 2

    def __str__(self):
        name = f"{self.device}_{self.ranks}"
        name += f"x{self.workers}" if self.workers > 1 else ""
        return name + ("" if self.transport == "auto" else "_" + self.transport.replace("-", "_"))


SETUPS = [
    *(Setup("cpu", ranks) for ranks in (1, 2, 3, 7)),
    Setup("cpu", 2, "mpi-staged", workers=2),
    Setup("cuda", 1),
    Setup("cuda", 1, workers=3),
    *(Setup("cuda", n, kind) for kind in ("nccl", "mpi-staged", "mpi-cuda") for n in (2, 3)),
    Setup("cuda", 7, "mpi-staged"),
    *(Setup("cpu", int(n), threads=1) for n in os.environ.get("GRIDLOOM_TEST_RANKS", "").split()),
]


@functools.cache
def gpu_count():
    if not shutil.which("nvidia-smi"):
        return 0
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout.count("GPU ")


@functools.cache
def mpi_is_cuda_aware():
    info = subprocess.run(["ompi_info", "--parsable", "--all"], capture_output=True, text=True)
    return "mpi_built_with_cuda_support:value:true" in info.stdout


def skip_unless_available(setup):
    if setup.device == "cuda" and not gpu_count():
        pytest.skip("there is no GPU")
    if setup.transport == "mpi-cuda" and not mpi_is_cuda_aware():
        pytest.skip("this MPI is not CUDA-aware")


def command(setup, state_dir, *options, wrapper=()):
    daemon = [
        *os.environ.get("GRIDLOOM_TEST_WRAPPER", "").split(),
        *wrapper,
        "gridloomd",
        f"--state-dir={state_dir}",
        f"--device={setup.device}",
        f"--transport={setup.transport}",
        f"--workers={setup.workers}",
        *[f"--threads={setup.threads}"] * (setup.threads > 0),
        "--exit-with-stdin",
        *options,
    ]
    if setup.ranks == 1:
        return daemon
    if setup.transport == "nccl" and setup.ranks > gpu_count():
        # NCCL lets ranks share a GPU if it takes them for different hosts.
        hosts = "NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1"
        daemon = ["sh", "-c", f'{hosts} exec "$@"', "sh", *daemon]
    mca = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo"}
    if setup.transport == "mpi-cuda":
        mca |= {"btl": "self,smcuda", "opal_cuda_support": "1"}
    settings = [f"OMPI_MCA_{name}={value}" for name, value in mca.items()]
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    return ["env", *settings, *mpirun, "-np", str(setup.ranks), *daemon]


@dataclasses.dataclass
class Service:
    setup: Setup
    state_dir: object
    process: subprocess.Popen

    @property
    def connection_file(self):
        return self.state_dir / "connection.json"

    def output(self):
        return (self.state_dir / "output").read_text(errors="replace")


@contextlib.contextmanager
def running(setup, state_dir, *options, ends_cleanly=True, wrapper=(), waits=True):
    skip_unless_available(setup)
    (state_dir / "connection.json").unlink(missing_ok=True)
    with (state_dir / "output").open("w") as output:
        process = subprocess.Popen(
            command(setup, state_dir, *options, wrapper=wrapper),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    service = Service(setup, state_dir, process)
    try:
        while waits and not service.connection_file.exists():
            assert process.poll() is None, service.output()
            time.sleep(0.01)
        yield service
    finally:
        try:
            process.communicate(timeout=60)
        finally:
            process.terminate()
    if "compute-sanitizer" in os.environ.get("GRIDLOOM_TEST_WRAPPER", ""):
        assert "ERROR SUMMARY: 0 errors" in service.output(), service.output()
    assert not ends_cleanly or process.returncode == 0, service.output()
