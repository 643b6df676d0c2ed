"""Hosts that are namespaces, each with its own name, address, processes and /dev/shm.

They share the file system, and a switch that leads nowhere else.
"""

import contextlib
import json
import os
import signal
import subprocess

from workshop import output_of, run


class Sandbox:
    """A process under bubblewrap, with a process table of its own."""

    def __init__(self, options, command, wrapper=(), **how):
        reader, writer = os.pipe()
        bwrap = ["bwrap", "--unshare-pid", "--unshare-ipc", "--die-with-parent"]
        words = [*wrapper, *bwrap, "--info-fd", writer, *options, "--proc", "/proc", *command]
        self.process = subprocess.Popen(list(map(str, words)), pass_fds=[writer], **how)
        os.close(writer)
        with open(reader) as info:
            self.pid = json.load(info)["child-pid"]

    def entering(self, folder):
        return ["nsenter", f"--target={self.pid}", "-m", "-u", "-i", "-n", "-p", f"-W{folder}"]

    def kill(self):
        """Ends all that runs in it."""
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class Host(Sandbox):
    def __init__(self, name, address, network):
        options = [
            *("--dev-bind", "/", "/", "--unshare-net", "--unshare-uts", "--hostname", name),
            *("--tmpfs", "/dev/shm", "--tmpfs", "/run", "--ro-bind", network.names, "/etc/hosts"),
        ]
        idle = ["sh", "-c", "echo ready && exec sleep infinity"]
        super().__init__(options, idle, stdout=subprocess.PIPE)
        with self.process.stdout:
            assert self.process.stdout.readline() == b"ready\n"
        self.name, self.address, self.network = name, address, network
        self.wrapper = self.entering(network.folder)

    def __call__(self, *command, **options):
        return output_of(*self.wrapper, *command, timeout=200, **options)

    def start(self, *command, **options):
        """It ends with the host. Unless `options` say otherwise, it writes to the host's log."""
        with (self.network.folder / f"{self.name}.log").open("a") as log:
            options = {"stdout": log, "stderr": log, "text": True} | options
            process = subprocess.Popen([*self.wrapper, *map(str, command)], **options)
        self.network.processes.append(process)
        return process

    def listens(self, port):
        return bool(self("ss", "--no-header", "--listening", "--tcp", f"sport = :{port}"))


class Network:
    def __init__(self, folder):
        self.folder, self.names = folder, folder / "hosts"
        self.names.write_text("127.0.0.1 localhost\n")
        self.hosts, self.processes = [], []
        self.switch = Host("switch", None, self)
        self.switch("ip", "link", "add", "switch", "up", "type", "bridge")

    def add(self, name):
        host = Host(name, f"192.0.2.{len(self.hosts) + 1}", self)
        self.hosts.append(host)
        ends = [self._port(host), "netns", self.switch.pid], ["eth0", "netns", host.pid]
        run("ip", "link", "add", *ends[0], "type", "veth", "peer", "name", *ends[1])
        host("sh", "-c", 'ip address add "$0/24" dev eth0 && ip link set eth0 up', host.address)
        self.connect(host)
        self.name(host, name)
        return host

    def name(self, host, name):
        with self.names.open("a") as names:
            names.write(f"{host.address} {name}\n")

    def connect(self, host):
        self.switch("ip", "link", "set", self._port(host), "master", "switch", "up")

    def cut_off(self, host):
        """Its packets vanish, and nothing tells it or the others."""
        self.switch("ip", "link", "set", self._port(host), "nomaster")

    def close(self):
        for host in [*self.hosts, self.switch]:
            host.kill()
        for process in [*self.processes, *(host.process for host in [*self.hosts, self.switch])]:
            process.wait(60)

    def _port(self, host):
        return f"port{self.hosts.index(host)}"
