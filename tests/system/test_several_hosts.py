"""Four hosts that mpirun reaches through ssh, and clients on a fifth."""

import json
import shlex
import subprocess
import time

import pytest
from command_line import Cli, eventually
from long_job import job_for, outcome, reference
from ticks import ticks
from workshop import run

NAMES = ["alder", "birch", "cedar", "dogwood"]
PATIENCE = 10
CLIENT_PATIENCE = 30  # with a service that has fallen silent
SLACK = 10

PYTHON_CLIENT = """
import sys, gridloom as gl
with gl.connect():
    x = gl.ones(1 << 16)
    print(float(gl.sum(x)), flush=True)
    if sys.argv[1] == "idle":
        input()
    gl.repeat(10**15, lambda _: gl.sum(x), gl.zeros(()))
"""


class Cluster:
    def __init__(self, network):
        self.network, folder = network, network.folder
        self.hosts = {name: network.add(name) for name in NAMES}
        self.laptop = network.add("laptop")
        key = folder / "key"
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        (folder / "sshd_config").write_text(
            f"HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nPidFile none\n"
            f'AuthenticationMethods publickey\nSetEnv "HOME={folder}" TMPDIR=/run\n'
        )
        (folder / "known_hosts").write_text("* " + (folder / "key.pub").read_text())
        (folder / "ssh_config").write_text(
            f"IdentityFile {key}\nUserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
        )
        for host in self.hosts.values():
            host("mkdir", "/run/sshd")
            host.start("/usr/sbin/sshd", "-De", "-f", folder / "sshd_config")
        eventually(lambda: all(host.listens(22) for host in self.hosts.values()))
        self.admin = Cli(folder, self.hosts["alder"].wrapper)
        (folder / "laptop").mkdir()
        self.client = Cli(folder / "laptop", self.laptop.entering(folder / "laptop"))
        self.copy = folder / "laptop/copy.json"
        self.client.env["GRIDLOOM_CONNECTION"] = str(self.copy)

    def up(self):
        ssh = f"ssh -F {self.network.folder}/ssh_config"
        passed = ["GRIDLOOM_CACHE_DIR", "GRIDLOOM_MIN_SHARD_ELEMENTS", "GRIDLOOM_PATIENCE", "PATH"]
        launcher = [
            *("mpirun", "--allow-run-as-root", "--bind-to", "none", "--host", ",".join(NAMES)),
            *("--mca", "plm_rsh_agent", ssh, "--mca", "pml", "ob1", "--mca", "btl", "self,tcp"),
            *(word for name in passed for word in ("-x", name)),
        ]
        options = "--launcher", shlex.join(launcher), "--listen", "0.0.0.0:5000", "--device", "cpu"
        said = self.admin("up", *options, GRIDLOOM_PATIENCE=str(PATIENCE))[0]
        assert "alder:5000 with 4 ranks" in said
        self.copy_connection()

    def copy_connection(self):
        self.copy.write_bytes((self.admin.state_dir / "connection.json").read_bytes())

    def python(self, mode):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        client = self.laptop.start(
            "python", "-c", PYTHON_CLIENT, mode, env=self.client.env, **pipes
        )
        assert client.stdout.readline() == "65536.0\n"
        return client


@pytest.fixture
def cluster(network):
    made = Cluster(network)
    made.up()
    return made


def test_a_tls_client_gets_the_bits_of_one_rank(cluster):
    client = cluster.client
    assert [rank["host"] for rank in client.json("status")["ranks"]] == NAMES
    expected = reference(client, 501)
    assert outcome(client, client.detach(job_for(4, 501))) == expected

    connection = json.loads(cluster.copy.read_text())
    assert connection.pop("certificate").startswith("-----BEGIN CERTIFICATE-----")
    cluster.copy.write_text(json.dumps(connection))
    client("status", code=8)
    cluster.admin("down")
    for host in cluster.hosts.values():
        eventually(lambda host=host: "gridloomd" not in host("ps", "-eo", "comm"))


@pytest.mark.parametrize(("victim", "deadline"), [("cedar", PATIENCE), ("alder", CLIENT_PATIENCE)])
def test_every_client_is_told_which_host_is_cut_off(cluster, victim, deadline):
    job = cluster.client.detach(ticks())
    busy, idle = cluster.python("busy"), cluster.python("idle")
    waiting = cluster.client.start("wait", job)
    waiting.stderr.readline()

    cluster.network.cut_off(cluster.hosts[victim])
    since = time.monotonic()
    for client, kind in (busy, "ServiceLost: "), (waiting, "gridloom: "), (idle, "ServiceLost: "):
        error = client.communicate("\n", timeout=100)[1].splitlines()[-1]
        print(f"after {time.monotonic() - since:.1f} s: {error}")
        assert time.monotonic() - since < deadline + SLACK
        assert kind in error
        assert victim in error
    assert f"critical rank 0: rank {NAMES.index(victim)} ({victim}," in cluster.admin.log()

    cluster.network.connect(cluster.hosts[victim])
    eventually(lambda: "the service has died" in cluster.admin.log())
    assert len(cluster.admin.pids()) == len(NAMES)
    step = eventually(lambda: cluster.admin.info(job).get("progress"))["step"]
    eventually(lambda: cluster.admin.info(job)["progress"]["step"] > step)
