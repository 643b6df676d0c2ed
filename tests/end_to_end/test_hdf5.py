"""HDF5 files that h5py writes and reads, and parts of files."""

import numpy as np
import pytest
from support import CPP_TYPES, assert_same, random

import gridloom as gl

h5py = pytest.importorskip("h5py")
pytestmark = pytest.mark.usefixtures("connection")

STORAGES = [{}, {"chunks": (5, 4, 3)}, {"compression": 4}, {"chunks": (2, 9, 8), "compression": 1}]
PARTS = [
    np.s_[...],
    np.s_[2:9, ::3, 1:],
    np.s_[::-2, 4, None, 6:1:-1],
    np.s_[3, -1, 2],
    np.s_[4:4],
    np.s_[..., ::2],
]


@pytest.mark.parametrize("storage", STORAGES, ids=str)
def test_datasets_go_both_ways(tmp_path, storage):
    x, path = random((13, 9, 8), "float32"), tmp_path / "a.h5"
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("run/θ", data=x, **storage).attrs["unit"] = "K"
    for part in PARTS:
        assert_same(gl.load(path, index=part), x[part])
    for name, ours in [
        ("new/copy", gl.asarray(x)),
        ("new/copy", gl.asarray(x[::-1])[::-1] * 2),
        ("view", gl.asarray(x)[::-1]),
    ]:
        gl.save(path, ours, name, **storage)
    with h5py.File(path) as file:
        assert_same(file["new/copy"], x * 2)
        assert_same(file["view"], x[::-1])
        assert file["view"].compression_opts == storage.get("compression")
        assert_same(file["run/θ"], x)
        assert file["run/θ"].attrs["unit"] == "K"
    assert [each.name for each in tmp_path.iterdir()] == ["a.h5"]


def test_every_type_and_odd_shapes(tmp_path):
    arrays = {name: random(7, name) for name in CPP_TYPES} | {
        "one": np.float64(3),
        "none": np.zeros((0, 2)),
    }
    with h5py.File(tmp_path / "theirs.h5", "w") as file:
        file.update(arrays, swapped=np.arange(5, dtype=">i4"), half=np.float16([0.5, 3]))
    for name, x in arrays.items():
        loaded = gl.load(tmp_path / "theirs.h5", name)
        assert_same(loaded, x)
        gl.save(tmp_path / "ours.h5", loaded, name)
    with h5py.File(tmp_path / "ours.h5") as file:
        for name, x in arrays.items():
            assert_same(file[name][()], x)
    assert_same(gl.load(tmp_path / "theirs.h5", "swapped"), np.arange(5, dtype="i4"))
    assert gl.load(tmp_path / "theirs.h5", "half").tolist() == [0.5, 3]


@pytest.mark.parametrize("order", "CF")
def test_a_part_of_an_npy_file_loads_without_the_rest(tmp_path, order):
    x = np.asarray(random((13, 9, 800), "int16"), ">i2", order)
    np.save(tmp_path / "x.npy", x)
    for part in [*PARTS, np.s_[..., 5]]:
        assert_same(gl.load(tmp_path / "x.npy", index=part), x[part].astype("i2"))
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": order == "F", "shape": (1 << 18, 1 << 18)}
        )
        file.truncate(file.tell() + (8 << 36))
    assert_same(gl.load(tmp_path / "huge.npy", index=np.s_[:: 1 << 16, -3:]), np.zeros((4, 3)))


def test_bad_files_are_named_and_nothing_is_lost(tmp_path):
    path, x = tmp_path / "a.h5", gl.zeros(4)
    with h5py.File(path, "w") as file:
        file.update({"g/a": [1], "text": "word", "out": h5py.ExternalLink("other.h5", "/")})
        file.create_dataset("packed", data=np.arange(9999), compression=1)
        at = file["packed"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(at)
        file.write(bytes(64))
    (tmp_path / "notes.h5").write_text("mine")
    gl.save(tmp_path / "other.h5", x, "u")
    with h5py.File(path, "a"), pytest.raises(gl.FileError, match="open elsewhere"):
        gl.save(path, x, "x")
    before = path.read_bytes()
    for action, message in [
        (lambda: gl.load(path), "needs the name of a `dataset`.*g/a, packed"),
        (lambda: gl.load(path, "g"), "has no dataset 'g'"),
        (lambda: gl.load(path, "text"), "no array of numbers"),
        (lambda: gl.load(path, "packed"), "a.h5: HDF5 says"),
        (lambda: gl.load(tmp_path / "absent.h5", "a"), "No such file"),
        (lambda: gl.save(path, x, "out/u"), "a linked file"),
        (lambda: gl.save(path, x, "g"), "already exists"),
        (lambda: gl.save(tmp_path / "notes.h5", x), "is no HDF5 file"),
    ]:
        with pytest.raises(gl.FileError, match=message):
            action()
    with pytest.raises(gl.ShapeError, match="chunks"):
        gl.save(path, x, "x", chunks=(2, 2))
    assert (path.read_bytes(), (tmp_path / "notes.h5").read_text()) == (before, "mine")
