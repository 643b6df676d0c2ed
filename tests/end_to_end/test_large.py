"""Sizes beyond 32 bits. A test takes 10 GB unless it asks for more."""

import numpy as np
import pytest
from services import Setup, running
from support import bytes_sent

import gridloom as gl

SETUPS = [Setup("cpu", 1), Setup("cpu", 2), Setup("cuda", 1), Setup("cuda", 2, "nccl")]


def needs(size):
    if sum(rank["memory_budget"] for rank in gl.status()["ranks"]) < size:
        pytest.skip("there is too little memory")


@pytest.fixture(scope="module", params=SETUPS, ids=str)
def setup(request, tmp_path_factory):
    with (
        running(request.param, tmp_path_factory.mktemp("large")) as service,
        gl.connect(service.connection_file),
    ):
        needs(10e9)
        yield service.setup


def test_positions_beyond_32_bits_are_reached(setup):
    last = gl.Kernel(
        "void f(Index<1> i, int8_t x, Max<int64_t> at) { at.add(x ? i[0] : -1); }", "f"
    )
    x, at = gl.zeros((1 << 32) + 1, gl.int8), gl.zeros((), gl.int64)
    x[-1] = 1
    last(x, at)
    assert int(at) == 1 << 32


def test_algorithms_take_more_than_32_bits_of_elements(setup):
    last = (1 << 32) + 5
    x = gl.zeros(last + 1, gl.int8)
    x[3], x[-1] = 1, 2
    assert int(gl.argmax(x)) == last
    assert int(gl.count_if(x)) == 2
    assert np.array_equal(gl.bincount(x, length=3), [last - 1, 1, 1])
    assert np.array_equal(gl.cumsum(x, dtype=gl.int8)[-3:], [1, 1, 3])
    assert np.array_equal(gl.take(x, [last, 3, last - 1]), [2, 1, 0])


def test_sort_and_matmul_take_more_than_32_bits_of_elements(setup):
    needs(62e9 if setup.ranks == 1 else 84e9)
    x = gl.zeros((1 << 32) + 5, gl.int8)
    x[3], x[-1] = 1, -2
    x = gl.sort(x)
    assert np.array_equal(x[:: x.size - 1], [-2, 1])
    assert int(gl.count_if(x)) == 2
    del x
    column = gl.arange(65537, dtype=gl.float32)
    table = gl.matmul(column[:, None], gl.full((1, 65537), 2, gl.float32))
    assert np.array_equal(table[-2:, -1], [131070, 131072])


def test_over_two_gigabytes_pass_between_two_ranks(setup):
    number = gl.Kernel("void f(Index<1> i, Out<int64_t> x) { x = i[0]; }", "f")
    x, least = gl.zeros((1 << 29) + 4, gl.int64), gl.zeros((), gl.int64)
    number(x)
    both = gl.Kernel(
        "void f(long x, long y, Min<long> a, Max<long> b) { a.add(x + y), b.add(x + y); }", "f"
    )
    most = gl.zeros((), gl.int64)
    both(x, x[::-1], least, most)
    assert int(least) == int(most) == x.size - 1
    assert setup.ranks == 1 or bytes_sent() > 2 * 2**31
