"""A real Slurm: a login host with the controller, and two nodes with two GPUs that do not exist."""

import re

from command_line import Cli, eventually
from workshop import CHECKOUT, run

NODES = ["node1", "node2"]
CONFIGURATION = """
ClusterName=test
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/controller
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
TmpFS=/run
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node[1-2] CPUs=2 RealMemory=1000 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    def __init__(self, network):
        self.folder = network.folder
        self.login = network.add("login")
        self.nodes = [network.add(name) for name in NODES]
        own = self.folder / "slurm"
        own.mkdir()
        (own / "slurm.conf").write_text(CONFIGURATION.format(folder=own))
        (own / "gres.conf").write_text("Name=gpu File=/dev/full,/dev/zero\n")
        self.cli = Cli(self.folder, self.login.wrapper)
        self.env = self.cli.env | {
            "SLURM_CONF": str(own / "slurm.conf"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }

        run("mungekey", f"--keyfile={own}/munge.key")
        files = [f"--{kind}-file={own}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.login.start("munged", "--foreground", "--force", f"-S{own}/munge.socket", *files)
        eventually((own / "munge.socket").exists)
        self.login.start("slurmctld", "-D", env=self.env)
        eventually(lambda: self.login.listens(6817))
        for node in self.nodes:
            node.start("slurmd", "-D", env=self.env)
        eventually(lambda: self("sinfo", "--noheader", "--format=%D %T") == "2 idle")

    def __call__(self, *command, **env):
        return self.login(*command, env=self.env | env).strip()

    def sbatch(self, script, *arguments, nodes=2, **env):
        options = ["--parsable", f"--nodes={nodes}", "--gpus-per-node=2"]
        return self("sbatch", *options, CHECKOUT / "deploy/slurm" / script, *arguments, **env)

    def field(self, job, name):
        return re.search(rf"\b{name}=(\S*)", self("scontrol", "show", "job", job))[1]

    def ending(self, job):
        """Waits for it."""
        eventually(lambda: not self("squeue", "--noheader", f"--jobs={job}"), 250)
        return self.field(job, "JobState"), self.field(job, "ExitCode")

    def output(self, job):
        return (self.folder / f"slurm-{job}.out").read_text()
