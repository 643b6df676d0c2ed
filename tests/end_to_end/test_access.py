"""The token, TLS and the compiler's limits."""

import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from services import Setup, command, running

import gridloom as gl

ONE = Setup("cpu", 1)
COUNT = "import gridloom as gl, sys; gl.connect(sys.argv[1]); print(int(gl.sum(gl.arange(5))))"


def announced(service):
    return json.loads(service.connection_file.read_text())


def changed(service, **fields):
    file = service.state_dir / "changed.json"
    file.write_text(json.dumps(announced(service) | fields))
    return file


def both_clients_reach(file, prefix=()):
    """Whether Python and the command line do, which must agree."""
    python = subprocess.run([*prefix, sys.executable, "-c", COUNT, file], capture_output=True)
    cli = subprocess.run([*prefix, "gridloom", "status", "--connection", file], capture_output=True)
    assert (python.stdout == b"10\n") == (cli.returncode == 0), (python.stderr, cli.stderr)
    return cli.returncode == 0


def certificate(folder, name, *options, host="DNS:{}.test"):
    """Returns the files of a new certificate and its key."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    request = [
        "openssl",
        "req",
        "-x509",
        "-noenc",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
    ]
    names = [
        "-subj",
        f"/CN={name}",
        *["-addext", f"subjectAltName={host.format(name)}"] * bool(host),
    ]
    subprocess.run([*request, *names, "-out", files[0], "-keyout", files[1], *options], check=True)
    return files


def test_nothing_but_health_answers_without_the_token(tmp_path):
    health = pytest.importorskip("grpc_health.v1.health_pb2")
    health_grpc = pytest.importorskip("grpc_health.v1.health_pb2_grpc")
    with running(ONE, tmp_path) as service:
        assert stat.S_IMODE(service.connection_file.stat().st_mode) == 0o600
        address, token = announced(service)["address"], announced(service)["token"]
        assert address.startswith("127.0.0.1:")
        with pytest.raises(gl.ServiceLost, match="token is missing or wrong"):
            gl.connect(changed(service, token="0" * 64))
        with grpc.insecure_channel(address) as channel:
            answer = health_grpc.HealthStub(channel).Check(health.HealthCheckRequest())
            assert answer.status == health.HealthCheckResponse.SERVING
            reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
            ours = gl.v1.gridloom_pb2.DESCRIPTOR.services_by_name["Gridloom"].methods_by_name
            for method in [reflection, *(f"/gridloom.v1.Gridloom/{name}" for name in ours)]:
                with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
                    list(channel.stream_stream(method)(iter([b""])))
            list_services, metadata = b"\x3a\x00", [("authorization", f"Bearer {token}")]
            listed = channel.stream_stream(reflection)(iter([list_services]), metadata=metadata)
            assert b"gridloom.v1.Gridloom" in b"".join(listed)
    assert token not in service.output()


def test_a_token_from_a_file_shows_nowhere_else(tmp_path):
    token = "correct-horse-battery"
    (tmp_path / "token").write_text(f"{token}\r\n", "utf-8-sig")
    with running(Setup("cpu", 2), tmp_path, f"--token-file={tmp_path}/token") as service:
        assert announced(service)["token"] == token
        with gl.connect(service.connection_file):
            for rank in gl.status()["ranks"]:
                for part in ("cmdline", "environ"):
                    assert token.encode() not in Path(f"/proc/{rank['pid']}/{part}").read_bytes()
    assert token not in service.output()


@pytest.mark.parametrize("address", ["unix:{}/s", "127.0.1.1:0", "localhost:0"])
def test_other_local_addresses_serve(tmp_path, address):
    with running(ONE, tmp_path, f"--listen={address.format(tmp_path)}") as service:
        assert both_clients_reach(service.connection_file)


def test_beyond_loopback_it_speaks_tls_that_the_connection_file_pins(tmp_path):
    alone = ["unshare", "--map-root-user", "--net", "--uts"]
    start = ["sh", "-c", 'ip link set lo up && hostname localhost && exec "$@"', "sh"]
    if subprocess.run([*alone, *start, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    with running(ONE, tmp_path, "--listen=0.0.0.0:0", wrapper=[*alone, *start]) as service:
        inside = ["nsenter", f"-t{service.process.pid}", "-U", "-n", "--preserve-credentials"]
        assert announced(service)["address"].startswith("localhost:")
        assert both_clients_reach(service.connection_file, inside)
        assert not both_clients_reach(changed(service, certificate="", name=""), inside)
        other = certificate(tmp_path, "gridloom")[0].read_text()
        assert not both_clients_reach(changed(service, certificate=other), inside)


def test_a_users_own_certificate_serves_and_its_key_stays_private(tmp_path):
    root, root_key = certificate(tmp_path, "root")
    leaf, key = certificate(tmp_path, "leaf", "-CA", root, "-CAkey", root_key)
    options = f"--tls-cert={leaf}", f"--tls-key={key}", f"--tls-ca={root}"
    with running(ONE, tmp_path, *options) as service:
        assert announced(service)["name"] == "leaf.test"
        assert both_clients_reach(service.connection_file)
        assert not both_clients_reach(changed(service, name="other.example"))
    both = tmp_path / "both.pem"
    both.write_text(root_key.read_text() + root.read_text())
    with running(ONE, tmp_path, f"--tls-cert={both}", f"--tls-key={both}") as service:
        assert both_clients_reach(service.connection_file)
        assert "PRIVATE" not in service.connection_file.read_text()


@pytest.mark.parametrize("host", ["", "DNS:*.cluster.test", "IP:192.0.2.1", "IP:2001:db8::1"])
def test_a_certificate_serves_however_it_names_its_host(tmp_path, host):
    own, key = certificate(tmp_path, "own", host=host)
    with running(ONE, tmp_path, f"--tls-cert={own}", f"--tls-key={key}") as service:
        assert both_clients_reach(service.connection_file)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--token-file=short", "must be 16 to 1024 ASCII characters"),
        ("--token-file=missing", "cannot open missing"),
        ("--tls-cert=a.crt", "requires --tls-key"),
        ("--tls-cert=short --tls-key=a.key", "holds no certificate"),
        ("--tls-cert=a.crt --tls-key=short", "holds no key"),
        ("--tls-cert=a.crt --tls-key=b.key", "is not the key of"),
        ("--tls-cert=b.crt --tls-key=b.key", "name the authority's certificate with --tls-ca"),
        ("--tls-cert=a.crt --tls-key=a.key --tls-ca=short", "--tls-ca holds no certificate"),
    ],
)
def test_bad_secrets_stop_the_start(tmp_path, options, message):
    (tmp_path / "short").write_text("secret")
    root, root_key = certificate(tmp_path, "a")
    certificate(tmp_path, "b", "-CA", root, "-CAkey", root_key)
    start = command(ONE, tmp_path, *options.split())
    result = subprocess.run(start, cwd=tmp_path, input="", capture_output=True, text=True)
    assert result.returncode != 0
    assert message in result.stderr


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_compiler_that_waits_or_grows_without_end_is_stopped(tmp_path, device):
    os.mkfifo(tmp_path / "pipe")
    waits = f'#include "{tmp_path}/pipe"\n'
    with (tmp_path / "huge").open("w") as huge:
        huge.truncate(5 << 30)
    grows = f'#include "{tmp_path}/huge"\n'
    with (
        running(Setup(device, 1), tmp_path, "--compile-seconds=3") as service,
        gl.connect(service.connection_file),
    ):
        cases = [(waits, "stopped after 3 s"), (grows, "out of memory")]
        if device == "cuda":
            doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
            cases = [
                (f"#define M0 ;\n{doubling}void g() {{ M40 }}\n", "stopped after 3 s|over . GiB")
            ]
        for source, message in cases:
            with pytest.raises(gl.CompileError, match=message):
                gl.Kernel(source + "void f(int& x) {}", "f")(gl.zeros(1, gl.int32))
        assert gl.status()["sessions"] == 1
