"""Sizes beyond 32 bits. Each test takes up to 10 GB."""

import pytest
from services import Setup, running
from support import bytes_sent

import gridloom as gl

SETUPS = [Setup("cpu", 1), Setup("cpu", 2), Setup("cuda", 1), Setup("cuda", 2, "nccl")]


@pytest.fixture(scope="module", params=SETUPS, ids=str)
def setup(request, tmp_path_factory):
    with (
        running(request.param, tmp_path_factory.mktemp("large")) as service,
        gl.connect(service.connection_file),
    ):
        if gl.status()["ranks"][0]["memory_budget"] * service.setup.ranks < 10e9:
            pytest.skip("there is too little memory")
        yield service.setup


def test_positions_beyond_32_bits_are_reached(setup):
    last = gl.Kernel(
        "void f(Index<1> i, int8_t x, Max<int64_t> at) { at.add(x ? i[0] : -1); }", "f"
    )
    x, at = gl.zeros((1 << 32) + 1, gl.int8), gl.zeros((), gl.int64)
    x[-1] = 1
    last(x, at)
    assert int(at) == 1 << 32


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
