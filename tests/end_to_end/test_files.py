import io

import numpy as np
import pytest
from support import CPP_TYPES, assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")


def test_numpy_and_gridloom_read_each_others_files(tmp_path):
    path = tmp_path / "data.npy"
    shapes = [(), (0, 3), (3,), (2, 3, 2, 3, 2, 2), (900, 701)]
    for values in [random((7, 9), t) for t in CPP_TYPES] + [random(s, "float64") for s in shapes]:
        np.save(path, values)
        loaded = gl.load(path)
        assert_same(loaded, values)
        gl.save(path, loaded.T)
        assert_same(np.load(path), values.T)
    assert [entry.name for entry in tmp_path.iterdir()] == ["data.npy"]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)], ids=str)
def test_any_header_version_byte_order_and_memory_order_loads(tmp_path, version):
    for dtype in (">f8", ">c8", "<i2"):
        values = random((5, 6, 7), dtype).T
        with (tmp_path / "data.npy").open("wb") as file:
            np.lib.format.write_array(file, values, version)
        assert_same(gl.load(tmp_path / "data.npy"), values.astype(dtype[1:]))


def test_a_bad_file_is_refused_with_its_cause(tmp_path):
    def saved(values):
        buffer = io.BytesIO()
        np.save(buffer, values)
        return buffer.getvalue()

    good = saved(np.arange(100.0))
    for content, message in [
        (good[:-1], r"truncated: it has 927 bytes, but float64 of shape \(100,\) needs 928"),
        (good[:50], "truncated"),
        (b"", "truncated"),
        (b"1,2,3\n4,5,6\n7,8,9\n", "not an .npy file"),
        (good.replace(b"shape", b"shade"), "malformed"),
        (saved(np.array([{}])), "pickled"),
        (saved(np.zeros(3, np.float16)), "'<f2'"),
    ]:
        (tmp_path / "bad.npy").write_bytes(content)
        with pytest.raises(gl.FileError, match=message):
            gl.load(tmp_path / "bad.npy")
    with pytest.raises(gl.FileError, match=r"absent\.npy: No such file"):
        gl.load(tmp_path / "absent.npy")
    with pytest.raises(gl.FileError, match=r"cannot write .*absent.*No such file"):
        gl.save(tmp_path / "absent" / "x.npy", gl.zeros(3))


def test_a_relative_path_is_the_clients(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gl.save("x; $(y).npy", gl.asarray([1, 2, 3]))
    assert np.load(tmp_path / "x; $(y).npy").tolist() == [1, 2, 3]
