"""The batch scripts."""

import json

import numpy as np
import pytest
from braked_job import STEPS, braked_job
from command_line import eventually
from long_job import outcome, reference, write_input
from slurm import NODES, Slurm
from ticks import ticks


@pytest.fixture
def slurm(network):
    (network.folder / "brake").touch()
    return Slurm(network)


def progress_of(cli, job):
    """Of a service that may be down, or starting."""
    answer = json.loads(cli.start("jobs", "--json").communicate(timeout=200)[0])
    return next(
        (info.get("progress") for info in answer.get("jobs", []) if info["id"] == job), None
    )


def requeued(slurm, batch, job):
    """Waits until the job runs in the next allocation."""
    eventually(lambda: slurm.field(batch, "Restarts") != "0")
    return eventually(lambda: progress_of(slurm.cli, job))


def crash(slurm, rank):
    pids = slurm.cli.pids()
    slurm.nodes[rank]("sh", "-c", 'kill -KILL "$0"', pids[rank])
    eventually(lambda: "the service has died" in logs(slurm))
    (slurm.folder / "brake").unlink()


def outcome_of(slurm, batch):
    (line,) = [line for line in slurm.output(batch).splitlines() if line.startswith('{"id"')]
    values = {read["array"]: read["value"] for read in json.loads(line)["reads"]}
    return values, np.load(slurm.folder / "in.npy").tobytes()


def logs(slurm):
    # No deeper, where mpirun's folders come and go during the search.
    files = [*slurm.folder.glob("slurm-*.out"), *slurm.folder.glob("*/gridloomd.log")]
    return "".join(file.read_text(errors="replace") for file in files)


@pytest.mark.parametrize("launcher", ["", "mpirun --bind-to none"], ids=["srun", "mpirun"])
def test_a_service_keeps_a_job_through_a_requeue_and_a_crash(slurm, launcher):
    cli = slurm.cli
    expected = reference(cli, STEPS)
    batch = slurm.sbatch("service.sbatch", GRIDLOOM_LAUNCHER=launcher)
    eventually((cli.state_dir / "connection.json").exists)
    ranks = cli.json("status")["ranks"]
    assert [rank["host"] for rank in ranks] == NODES
    for node, rank in zip(slurm.nodes, ranks, strict=True):
        assert "CUDA_VISIBLE_DEVICES=0,1\0" in node("cat", f"/proc/{rank['pid']}/environ")

    job = cli.detach(braked_job(2, "brake"))
    eventually(lambda: progress_of(cli, job))
    slurm("scancel", "--batch", "--signal=USR1", batch)
    requeued(slurm, batch, job)
    assert "has checkpoint" in logs(slurm)
    crash(slurm, 1)
    assert outcome(cli, job) == expected
    cli("down")
    assert slurm.ending(batch) == ("COMPLETED", "0:0")


def test_a_single_job_ends_with_the_same_bits_after_a_requeue_and_a_crash(slurm):
    cli = slurm.cli
    expected = reference(cli, STEPS)
    name = (slurm.folder / cli.job(braked_job(2, "brake"))).rename(slurm.folder / "a $job.yaml")
    batch = slurm.sbatch("job.sbatch", name, "--json")
    cli.env["GRIDLOOM_CONNECTION"] = f"gridloom-{batch}/connection.json"
    eventually(lambda: progress_of(cli, "job"))
    slurm("scancel", "--batch", "--signal=USR1", batch)
    requeued(slurm, batch, "job")
    assert "has checkpoint" in logs(slurm)
    crash(slurm, 0)
    assert slurm.ending(batch) == ("COMPLETED", "0:0")
    assert outcome_of(slurm, batch) == expected


def test_a_single_job_that_was_cancelled_goes_on_from_its_state_on_fewer_nodes(slurm):
    cli = slurm.cli
    expected = reference(cli, STEPS)
    job, state = cli.job(braked_job(2, "brake")), {"GRIDLOOM_STATE_DIR": "its state"}
    batch = slurm.sbatch("job.sbatch", job, **state)
    cli.env["GRIDLOOM_CONNECTION"] = "its state/connection.json"
    eventually(lambda: progress_of(cli, "job"))
    slurm("scancel", batch)
    assert slurm.ending(batch)[0] == "CANCELLED"
    assert "has checkpoint" in logs(slurm)
    (slurm.folder / "brake").unlink()
    batch = slurm.sbatch("job.sbatch", job, "--json", nodes=1, **state)
    assert slurm.ending(batch) == ("COMPLETED", "0:0")
    assert "with 1 rank" in slurm.output(batch)
    assert outcome_of(slurm, batch) == expected


def test_a_single_job_that_fails_gives_slurm_its_exit_code(slurm):
    batch = slurm.sbatch("job.sbatch", slurm.cli.job("steps: [load: {array: x, path: no.npy}]"))
    assert slurm.ending(batch) == ("FAILED", "6:0")
    assert "no.npy" in slurm.output(batch)


def test_slurms_own_requeue_and_cancel_wait_for_a_slow_checkpoint(slurm):
    cli = slurm.cli
    batch = slurm.sbatch("service.sbatch", cli.state_dir, "--checkpoint-seconds=1000")
    eventually((cli.state_dir / "connection.json").exists)
    write_input(cli)
    job = cli.detach(braked_job(2, "brake", seconds=1.5))
    eventually(lambda: progress_of(cli, job))
    slurm("scontrol", "requeue", batch)
    eventually(lambda: slurm.field(batch, "JobState") == "PENDING")
    requeued(slurm, batch, job)
    assert "has checkpoint 1" in logs(slurm)
    slurm("scancel", batch)
    slurm.ending(batch)
    assert "has checkpoint 2" in logs(slurm)


def test_the_time_limit_brings_a_checkpoint_and_a_requeue(slurm):
    cli = slurm.cli
    batch = slurm.sbatch("service.sbatch", cli.state_dir, "--checkpoint-seconds=1000")
    eventually((cli.state_dir / "connection.json").exists)
    job = cli.detach(ticks())
    step = eventually(lambda: progress_of(cli, job))["step"]
    slurm("scontrol", "update", f"JobId={batch}", "TimeLimit=3")
    eventually(lambda: slurm.field(batch, "Restarts") == "1")
    (file,) = cli.state_dir.glob("job-checkpoints/*/*/*.npy")
    assert np.load(file).min() >= step
