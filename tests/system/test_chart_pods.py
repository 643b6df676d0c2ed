"""The commands that the Helm chart renders, run for real."""

import base64
import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from braked_job import STEPS, braked_job
from command_line import Cli, eventually
from images import buildah, container_of
from long_job import reference
from pods import NAMESPACE, RELEASE, Release, rendered
from workshop import run

NOTE = 'it\'s $(not) `a` "command"'
ON_CPUS = (
    "workers.gpus=0",
    "workers.cpus=1",
    "env.GRIDLOOM_MIN_SHARD_ELEMENTS=1",
    f"env.NOTE={NOTE}",
)


def start(release, workers):
    for worker in workers:
        worker.start()
    eventually(lambda: all(worker.passes("readinessProbe") for worker in release.workers))
    release.launcher.start()
    eventually(lambda: release.launcher.passes("startupProbe"))


@pytest.fixture(params=["here", pytest.param("image", marks=pytest.mark.slow)])
def release(request, network):
    image = Path(buildah("mount", container_of("cpu"))) if request.param == "image" else None
    with contextlib.closing(Release(network, rendered(*ON_CPUS), image)) as made:
        start(made, made.workers)
        yield made


def client_of(release):
    """It has the volume too, and a copy of the connection file."""
    network, data = release.network, release.folder / "data"
    cli = Cli(data, network.add("client").entering(data))
    copy = network.folder / "copy.json"
    copy.write_text(release.launcher.exec("cat", "/data/state/connection.json").stdout)
    cli.env["GRIDLOOM_CONNECTION"] = str(copy)
    return cli, json.loads(copy.read_text())


@pytest.mark.timeout(300, func_only=True)
def test_a_job_outlives_each_pod_and_ends_with_the_same_bits(release):
    launcher, workers = release.launcher, release.workers
    cli, connection = client_of(release)
    token = release.objects["Secret", f"{RELEASE}-token"]["data"]["token"]
    assert connection["token"].encode() == base64.b64decode(token)
    authority = release.objects["Secret", f"{RELEASE}-tls"]["data"]["ca.crt"]
    assert connection["certificate"].encode() == base64.b64decode(authority)
    assert connection["address"] == f"{RELEASE}-api.{NAMESPACE}.svc:5000"
    ranks = cli.json("status")["ranks"]
    assert [rank["host"] for rank in ranks] == [worker.name for worker in workers]
    assert f"NOTE={NOTE}\0" in workers[1].exec("cat", f"/proc/{ranks[1]['pid']}/environ").stdout
    scrape = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"
    url = f"http://{RELEASE}-metrics.{NAMESPACE}.svc:9464/metrics"
    assert "gridloom_jobs" in release.network.hosts[-1]("python", "-c", scrape, url)

    values, file = reference(cli, STEPS)
    run("chmod", "g+w", cli.folder / "in.npy")
    (cli.folder / "brake").touch()
    job = cli.detach(braked_job(2, "/data/brake").replace("in.npy", "/data/in.npy"))
    for count, victim in enumerate([workers[1], workers[0], launcher], 1):
        eventually(lambda: "progress" in cli.info(job))
        victim.end()
        assert launcher.exit_code() != 0, "the operator would take the job for finished"
        assert launcher.log_file.read_text().count("has checkpoint") >= count
        start(release, [victim] if victim in workers else [])
        assert cli.info(job)["crashes"] == 0

    eventually(lambda: "progress" in cli.info(job))
    workers[1].sandbox.kill()
    eventually(lambda: not launcher.passes("readinessProbe"))
    workers[1].start()
    eventually(lambda: launcher.passes("livenessProbe"))
    (cli.folder / "brake").unlink()
    assert cli.values("wait", job) == values
    assert np.load(cli.folder / "in.npy").tobytes() == file
