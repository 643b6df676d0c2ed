import numpy as np
import pytest
from support import CPP_TYPES, add, assert_same, bytes_sent, memory_used, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")


def test_every_type_and_number_of_axes_survives_the_round_trip():
    for dtype in CPP_TYPES:
        values = random((5, 3), dtype)
        assert_same(gl.asarray(values), values)
        assert_same(gl.zeros((2, 7), dtype), np.zeros((2, 7), dtype))
    for shape in [(), (1,), (0,), (3, 0, 2), (2, 3, 4), (2, 1, 3, 2, 2), (2, 3, 2, 2, 3, 2)]:
        values = random(shape, "int16")
        assert_same(gl.asarray(values), values)


def test_uploads_keep_their_values_in_any_byte_and_memory_order():
    assert_same(gl.asarray(np.array([1.5, -2.0, 3e100], ">f8")), np.array([1.5, -2.0, 3e100]))
    assert np.asarray(gl.asarray(np.array([[1, 2, 3], [4, 5, 6]]).T)).tolist() == [
        [1, 4],
        [2, 5],
        [3, 6],
    ]


def test_32_megabytes_pass_through_grpc_in_chunks_that_ignore_rows():
    values = random((1013, 67, 61), "float64")
    array = gl.asarray(values)
    assert_same(array, values)
    assert_same(array[::-3].T, values[::-3].T)


@pytest.mark.parametrize(
    "index",
    [
        np.s_[1:-1, ::2],
        np.s_[::-1, 3, None],
        np.s_[..., -1],
        np.s_[7:2:-2, 100:],
        np.s_[4, 5, 2],
        np.s_[-100:100:5, None, ..., ::-3],
    ],
    ids=range(6),
)
def test_a_view_reads_and_writes_what_numpy_does(index):
    values = random((11, 13, 6), "int64")
    array = gl.asarray(values)
    assert_same(array[index], values[index])
    assert_same(array[index].T.copy(), values[index].T)
    add(array[index], 1000)
    values[index] += 1000
    assert_same(array, values)


def test_an_overlapping_assignment_reads_the_values_from_before():
    values = np.arange(40)
    array = gl.asarray(values)
    for target, source in [np.s_[1:, :-1], np.s_[:, ::-1], np.s_[2:6, 4:8], np.s_[::2, 1:21]]:
        array[target] = array[source]
        values[target] = values[source].copy()
        assert_same(array, values)


def test_fill_takes_numbers_and_broadcasts_arrays():
    array = gl.full((4, 9), 2.5, gl.float32)
    array[1:3] = gl.asarray(np.arange(9, dtype=np.float32))
    expected = np.full((4, 9), 2.5, np.float32)
    expected[1:3] = np.arange(9)
    assert_same(array, expected)


def test_an_unaligned_argument_moves_only_when_it_is_stale(service):
    values = random((60, 60), "int64")
    source, target = gl.asarray(values), gl.zeros((60, 60), gl.int64)

    def traffic_of_a_launch():
        gl.sync()
        before = bytes_sent()
        add(target, source.T)
        gl.sync()
        return bytes_sent() - before

    first = traffic_of_a_launch()
    assert (first > 0) == (service.setup.ranks * service.setup.workers > 1)
    assert traffic_of_a_launch() == 0
    source[0, 59] = 7
    assert traffic_of_a_launch() <= 16
    expected = 2 * values.T
    values[0, 59] = 7
    assert_same(target, expected + values.T)


def test_memory_goes_with_the_last_view():
    before = memory_used()
    array = gl.zeros(1 << 20)
    view = array[::2]
    del array
    gl.sync()
    assert 8 << 20 <= memory_used() - before < 9 << 20
    del view
    gl.sync()
    assert memory_used() <= before


def test_large_transposed_and_thin_arrays_are_read_by_tiles():
    x, thin = random((1501, 1403), "int16"), random((700_001, 3), "float32")
    a, b = gl.asarray(x), gl.asarray(thin)
    assert_same(a.T[:, :1403] + a[:1403], x.T[:, :1403] + x[:1403])
    assert_same(gl.ravel(a.T), x.T.ravel())
    assert_same(b + b[0], thin + thin[0])


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "int64", "complex128"])
def test_transposed_views_of_each_element_size(dtype):
    x = random((2, 531, 299), dtype)
    a = gl.asarray(x)
    for view in (
        lambda v: v.mT,
        lambda v: v.T,
        lambda v: v[1, ::-1, ::-1].T,
        lambda v: v[:, 3:, ::2].mT,
    ):
        assert_same(view(a).copy(), view(x))
    assert_same(a[0].T + a[1, :, 7], x[0].T + x[1, :, 7])
