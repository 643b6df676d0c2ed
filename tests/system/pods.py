"""Runs the chart's pods, doing by hand what the MPI operator and the kubelets would.

Each pod is a host. Its container has the commands, variables, volumes and user that the chart
gives it, no capabilities, and a read-only root with this machine's /usr or an image's.
"""

import base64
import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import yaml
from hosts import Sandbox
from workshop import CHECKOUT, output_of, run

CHART = CHECKOUT / "deploy/kubernetes"
RELEASE, NAMESPACE = "loom", "science"
LABEL = "training.kubeflow.org/"
OPERATORS_VARIABLES = {
    "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
    "OMPI_MCA_orte_default_hostfile": "/etc/mpi/hostfile",
    "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10",
    "OMPI_MCA_orte_set_default_slots": "1",
}


def rendered(*settings):
    options = [f"--set={setting}" for setting in ("image=gridloom", *settings)]
    return output_of("helm", "template", RELEASE, CHART, f"--namespace={NAMESPACE}", *options)


def write_files(folder, files, mode=0o644):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (folder / name).chmod(mode)
    return folder


class Pod:
    def __init__(self, release, name, role, index):
        self.release, self.name, self.is_launcher = release, name, role == "Launcher"
        self.spec = release.job["mpiReplicaSpecs"][role]["template"]["spec"]
        (self.container,) = self.spec["containers"]
        self.labels = {f"{LABEL}job-name": RELEASE, f"{LABEL}job-role": role.lower()}
        self.labels |= {} if self.is_launcher else {f"{LABEL}replica-index": str(index)}
        self.host = release.network.add(name)
        self.domain_name = f"{name}.{RELEASE}.{NAMESPACE}.svc"
        release.network.name(self.host, self.domain_name)
        self.env = {"PATH": "/usr/local/bin:/usr/bin", "HOME": "/home/gridloom"}
        for variable in self.container.get("env", []):
            self.env[variable["name"]] = variable["value"].replace("$$", "$")
        self.env |= OPERATORS_VARIABLES if self.is_launcher else {}
        user = self.spec["securityContext"]
        self.as_user = [
            *("setpriv", f"--reuid={user['runAsUser']}", f"--regid={user['runAsGroup']}"),
            *("--clear-groups", "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"),
        ]

    def start(self):
        release = self.release
        options = [*release.root_file_system(), "--as-pid-1", "--chdir", "/home/gridloom"]
        options += ["--ro-bind", release.ssh_keys, release.job["sshAuthMountPath"]]
        options += ["--ro-bind", release.hostfile_folder, "/etc/mpi"] * self.is_launcher
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            volume = volumes[mount["name"]]
            if "emptyDir" in volume:
                options += ["--perms", "1777", "--tmpfs", mount["mountPath"]]
            else:
                bind = "--ro-bind" if mount.get("readOnly") else "--bind"
                options += [bind, release.folder_of(volume, self.spec), mount["mountPath"]]
        options += ["--dir", "/proc", "--remount-ro", "/"]
        with self.log_file.open("a") as log:
            self.sandbox = Sandbox(
                options,
                [*self.as_user, *self.container["command"]],
                ["nsenter", f"--target={self.host.pid}", "--net", "--uts"],
                **{"env": self.env, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log},
            )
        release.stack.callback(self.sandbox.process.wait)
        release.stack.callback(self.sandbox.kill)

    @property
    def log_file(self):
        return self.release.network.folder / f"{self.name}.log"

    def exec(self, *command):
        words = [*self.sandbox.entering("/"), *self.as_user, *command]
        return subprocess.run(words, env=self.env, capture_output=True, text=True, timeout=200)

    def port(self, name):
        return next(
            port["containerPort"] for port in self.container["ports"] if port["name"] == name
        )

    def passes(self, kind):
        probe = self.container[kind]
        if "exec" in probe:
            return self.exec(*probe["exec"]["command"]).returncode == 0
        return self.host.listens(self.port(probe["tcpSocket"]["port"]))

    def exit_code(self):
        return self.sandbox.process.wait(self.spec["terminationGracePeriodSeconds"])

    def end(self):
        if hook := self.container.get("lifecycle", {}).get("preStop"):
            assert self.exec(*hook["exec"]["command"]).returncode == 0
        os.kill(self.sandbox.pid, signal.SIGTERM)
        self.exit_code()


class Release:
    def __init__(self, network, manifests, image=None):
        self.network, self.image, self.stack = network, image, contextlib.ExitStack()
        self.objects = {
            (found["kind"], found["metadata"]["name"]): found
            for found in yaml.safe_load_all(manifests)
            if found
        }
        self.job = self.objects["MPIJob", RELEASE]["spec"]
        count = self.job["mpiReplicaSpecs"]["Worker"]["replicas"]
        self.workers = [Pod(self, f"{RELEASE}-worker-{i}", "Worker", i) for i in range(count)]
        self.launcher = Pod(self, f"{RELEASE}-launcher", "Launcher", 0)
        self.folder = write_files(network.folder / "volumes", {})

        slots = self.job["slotsPerWorker"]
        hostfile = "".join(f"{pod.domain_name} slots={slots}\n" for pod in self.workers)
        self.hostfile_folder = write_files(self.folder / "operator", {"hostfile": hostfile})
        self.ssh_keys = write_files(self.folder / "ssh", {})
        key = self.ssh_keys / "id_rsa"
        run(
            "ssh-keygen", "-q", "-t", "ecdsa", "-b", 521, "-m", "PEM", "-N", "", "-C", "", "-f", key
        )
        key.chmod(0o644)
        shutil.copy(f"{key}.pub", self.ssh_keys / "authorized_keys")
        self.accounts = write_files(
            self.folder / "accounts", {"passwd": "gridloom:*:1000:1000::/home/gridloom:/bin/sh\n"}
        )
        for (kind, name), found in self.objects.items():
            if kind == "Service":
                network.name(self.selected_by(found).host, f"{name}.{NAMESPACE}.svc")

    def close(self):
        self.stack.close()

    def selected_by(self, service):
        pods = [*self.workers, self.launcher]
        (pod,) = [pod for pod in pods if service["spec"]["selector"].items() <= pod.labels.items()]
        (port,) = service["spec"]["ports"]
        assert port["port"] == pod.port(port["targetPort"]), "nothing here translates ports"
        return pod

    def root_file_system(self):
        root = self.image or Path("/")
        files = {f"/{name}": root / name for name in ("usr", "bin", "lib", "lib64", "opt")}
        for name in "alternatives", "ld.so.cache", "openmpi":
            files[f"/etc/{name}"] = root / "etc" / name
        files |= {"/etc/hosts": self.network.names, "/sys": "/sys"}
        options = ["--dev", "/dev"]
        for folder in "/etc", "/home", "/home/gridloom":
            options += ["--dir", folder]
        for place, file in files.items():
            options += ["--ro-bind", file, place]
        if self.image:
            return options + [
                word
                for name in ("passwd", "shadow")
                for word in ("--ro-bind", root / "etc" / name, f"/etc/{name}")
            ]
        options += ["--ro-bind", self.accounts / "passwd", "/etc/passwd"]
        return [*options, "--ro-bind", Path(shutil.which("gridloomd")).parent, "/usr/local/bin"]

    def folder_of(self, volume, pod):
        folder = self.folder / volume["name"]
        if folder.exists():
            return folder
        if "configMap" in volume:
            write_files(folder, self.objects["ConfigMap", volume["configMap"]["name"]]["data"])
        elif "projected" in volume:
            files = {}
            for source in volume["projected"]["sources"]:
                data = self.objects["Secret", source["secret"]["name"]]["data"]
                for item in source["secret"]["items"]:
                    files[item["path"]] = base64.b64decode(data[item["key"]])
            write_files(folder, files, volume["projected"]["defaultMode"])
        else:
            claim = volume["persistentVolumeClaim"]["claimName"]
            assert ("PersistentVolumeClaim", claim) in self.objects
            write_files(folder, {}).chmod(0o2775)
        run("chgrp", "-R", pod["securityContext"]["fsGroup"], folder)
        return folder
