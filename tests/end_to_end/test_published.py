import contextlib
import json
import sqlite3
import subprocess

import numpy as np
import pytest
from services import Setup, running
from support import assert_same, random

import gridloom as gl


def files_of(state_dir):
    return sorted(state_dir.glob("arrays/*/array.npy"))


@pytest.mark.usefixtures("connection")
def test_a_published_version_never_changes(service):
    values = random((1100, 1000), "float64")
    x = gl.asarray(values)
    gl.publish("plate", x.T[::-1])
    x[...] = 0
    with gl.connect(service.connection_file):
        attached = gl.attach("plate", split=1)
        assert_same(attached, values.T[::-1])
        attached[...] = 1
        assert_same(gl.attach("plate"), values.T[::-1])
    assert gl.published() == {
        "plate": {"dtype": "float64", "shape": (1000, 1100), "bytes": 8800000}
    }
    (file,) = files_of(service.state_dir)
    assert_same(np.load(file), values.T[::-1])
    for small in (np.int8(3), np.zeros((0, 2), bool)):
        gl.publish("plate", gl.asarray(small))
        assert_same(gl.attach("plate"), small)
    assert len(files_of(service.state_dir)) == 1
    gl.unpublish("plate")
    assert not files_of(service.state_dir)
    for action in (gl.attach, gl.unpublish):
        with pytest.raises(gl.InvalidRequest, match="no array is published as 'plate'"):
            action("plate")


def test_private_services_share_the_users_catalogue_and_names_stay_text():
    names = ["../x", "/", "'); DROP TABLE arrays; --", "$(true) {} é"]
    with gl.local(2, "cpu"):
        for i, name in enumerate(names):
            gl.publish(name, gl.full(2, i))
        for name in ("", "a\0b", "a" * 257):
            with pytest.raises(gl.InvalidRequest, match="1 to 256 bytes"):
                gl.publish(name, gl.zeros(1))
        with gl.local(1, "cpu"):
            assert list(gl.published()) == sorted(names)
            assert [int(gl.attach(name)[0]) for name in names] == [0, 1, 2, 3]


def test_a_record_keeps_the_types_of_its_fields(tmp_path):
    with gl.local(2, "cpu", tmp_path):
        gl.publish("r", gl.asarray(np.array([(1.5, 2), (3.5, 4)], "f4,i4")))
        assert np.asarray(gl.attach("r")).tolist() == [(1.5, 2), (3.5, 4)]


def test_a_failed_array_is_not_published(tmp_path):
    with gl.local(2, "cpu", tmp_path):
        x = gl.full(9, 1, gl.int32)
        gl.publish("x", x)
        gl.Kernel("void f(int& x) { assert(x == 0); }", "f")(x)
        with pytest.raises(gl.KernelError):
            gl.publish("x", x)
        assert_same(gl.attach("x"), np.ones(9, np.int32))


def test_damage_is_found_and_never_spreads(tmp_path):
    with gl.local(3, "cpu", tmp_path):
        gl.publish("x", gl.arange(2_000_000))
        (file,) = files_of(tmp_path)
        whole = file.read_bytes()
        for damaged in (whole[:-1] + b"\1", whole[:-8], whole.replace(b"<i8", b"<f8"), b""):
            file.write_bytes(damaged)
            with pytest.raises(gl.FileError, match="'x' is corrupt"):
                gl.attach("x")
        catalogue = tmp_path / "catalogue.sqlite"
        with contextlib.closing(sqlite3.connect(catalogue)) as database:
            database.execute("PRAGMA user_version = 99")
        for message, next_content in [
            ("format 99", b"x" * 999),
            ("not a database", b""),
            ("restore", b""),
        ]:
            with pytest.raises(gl.FileError, match=message):
                gl.publish("y", gl.zeros(1))
            catalogue.write_bytes(next_content)
        assert file.exists()


def test_files_that_the_catalogue_does_not_know_are_left_alone(tmp_path):
    with gl.local(1, "cpu", tmp_path):
        gl.publish("a", gl.zeros(1))
        backup = (tmp_path / "catalogue.sqlite").read_bytes()
        gl.publish("b", gl.zeros(2))
        (tmp_path / "arrays/mine").mkdir()
        (tmp_path / "catalogue.sqlite").write_bytes(backup)
        gl.unpublish("a")
    assert [np.load(file).size for file in files_of(tmp_path)] == [2]
    assert (tmp_path / "arrays/mine").exists()


def test_a_full_disk_leaves_the_earlier_version_whole(tmp_path):
    (tmp_path / "small").mkdir()
    mount = f'mount -t tmpfs -o size=4m,mode=700 none {tmp_path}/small && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot make a mount namespace")
    with (
        running(Setup("cpu", 1), tmp_path, f"--store={tmp_path}/small", wrapper=wrapper) as service,
        gl.connect(service.connection_file),
    ):
        gl.publish("x", gl.arange(1000))
        with pytest.raises(gl.FileError, match="No space left"):
            gl.publish("x", gl.zeros(1 << 20))
        assert_same(gl.attach("x"), np.arange(1000))
        gl.publish("y", gl.zeros(1 << 18))


def test_the_command_line_puts_gets_lists_and_removes(tmp_path):
    def gridloom(*arguments):
        command = ["gridloom", *arguments, "--state-dir", tmp_path]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    np.save(tmp_path / "in.npy", np.arange(6).reshape(2, 3))
    (tmp_path / "job.yaml").write_text(
        "steps: [attach: {array: x, name: a}, call: {array: s, function: sum, args: x},"
        " publish: {array: s, name: b}, attach: {array: t, name: b}, read: t]"
    )
    with gl.local(2, "cpu", tmp_path):
        assert gridloom("put", "a", "in.npy").returncode == 0
        assert gridloom("submit", "job.yaml").stdout == "t = 15\n"
        assert gridloom("get", "a", "out.npy").returncode == 0
        assert_same(np.load(tmp_path / "out.npy"), np.load(tmp_path / "in.npy"))
        assert gridloom("rm", "b").returncode == 0
        assert "no array is published as 'b'" in gridloom("get", "b", "out.npy").stderr
        assert gridloom("ls").stdout.splitlines()[1].split() == [
            "48",
            "B",
            "int64",
            "(2,",
            "3)",
            "a",
        ]
        assert json.loads(gridloom("ls", "--json").stdout)["arrays"][0]["shape"] == [2, 3]
