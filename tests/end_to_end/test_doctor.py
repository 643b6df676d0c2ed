"""`gridloom doctor`, on sound services and on spoiled ones."""

import os
import shutil
from pathlib import Path

import pytest
from command_line import Cli
from services import Setup, running


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


def checks(cli, *words, **options):
    return {check["name"]: check for check in cli.json("doctor", *words, **options)["checks"]}


def on_rank_1(commands):
    return ["sh", "-c", f'[ "$OMPI_COMM_WORLD_RANK" = 1 ] && {{ {commands}; }}; exec "$@"', "sh"]


def test_a_sound_service_passes_and_each_link_is_measured(cli, service):
    setup, before = service.setup, set(service.state_dir.iterdir())
    found = cli.json("doctor", "--state-dir", service.state_dir)
    verdicts = {check["name"]: check["verdict"] for check in found["checks"]}
    assert {verdicts[name] for name in ("launcher", "build", "state directory", "trial")} == {"ok"}
    assert ("nccl" in verdicts) == ("driver" in verdicts) == (setup.device == "cuda")
    workers = setup.ranks * setup.workers
    ring = [(i, (i + 1) % workers) for i in range(workers if workers > 2 else workers - 1)]
    assert [(link["worker"], link["peer"]) for link in found["links"]] == ring
    assert all(link["bandwidth"] > 0 < link["latency"] for link in found["links"])
    assert set(service.state_dir.iterdir()) == before


def test_without_a_service_it_starts_one(cli):
    threads = len(os.sched_getaffinity(0))
    out = cli("doctor", "-n", 2, "--device", "cpu", GRIDLOOM_THREADS=str(threads))[0]
    assert "2 ranks on 1 host, started by mpirun" in out
    assert f"{2 * threads} threads share" in out or "is pinned" in out
    assert not cli.private_state_dirs()


def test_a_service_that_cannot_start_is_a_failed_check(cli):
    found = checks(cli, "--device", "cpu", code=1, GRIDLOOM_COMPILER="absent")
    assert "Install g++" in found["service"]["found"]
    only_ours = str(Path(shutil.which("gridloom")).parent)
    assert "install Open MPI" in cli("doctor", "-n", 2, code=1, PATH=only_ours)[0]


def test_a_compiler_that_starts_but_builds_nothing_fails_the_trial(cli, tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text('#!/bin/sh\ncase "$*" in *-shared*) exit 1; esac\nexec g++ "$@"')
    compiler.chmod(0o700)
    found = checks(cli, "--device", "cpu", code=1, GRIDLOOM_COMPILER=str(compiler))
    assert [name for name in found if found[name]["verdict"] == "failed"] == ["trial"]


def test_daemons_that_srun_has_not_joined_are_found(cli, tmp_path):
    with running(Setup("cpu", 1), tmp_path, wrapper=["env", "SLURM_STEP_NUM_TASKS=4"]):
        check = checks(cli, "--state-dir", tmp_path, code=1)["launcher"]
    assert check["found"] == "srun has started 4 daemons, but this service has 1 rank"
    assert "--mpi=pmix" in check["remedy"]


def test_another_build_and_another_state_directory_are_found(cli, tmp_path, monkeypatch):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    with Path(shutil.copy(shutil.which("gridloomd"), elsewhere)).open("ab") as file:
        file.write(b"another build")
    monkeypatch.chdir(tmp_path)
    store, wrapper = "--store=/proc/self/cwd/store", on_rank_1("cd elsewhere; PATH=$PWD:$PATH")
    with running(Setup("cpu", 2), tmp_path, store, wrapper=wrapper) as service:
        found = checks(cli, "--state-dir", tmp_path, code=1)
    for name in ("build", "state directory"):
        assert found[name]["verdict"] == "failed"
        assert "rank 1 (" in found[name]["found"]
    assert "rank 1 runs another build" in service.output()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
def test_a_pinned_rank_is_a_warning(cli, tmp_path):
    wrapper = on_rank_1(f'exec taskset -c {min(os.sched_getaffinity(0))} "$@"')
    with running(Setup("cpu", 2), tmp_path, wrapper=wrapper):
        check = checks(cli, "--state-dir", tmp_path)["binding"]
    assert (check["verdict"], check["found"][:8]) == ("warning", "rank 1 (")
    assert "--bind-to none" in check["remedy"]
