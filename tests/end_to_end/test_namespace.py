"""The functions that are made of others, each beside NumPy's."""

import contextlib

import numpy as np
import pytest
from support import assert_same, random

import gridloom as gl

pytestmark = pytest.mark.usefixtures("connection")

CALLS = """
xp.eye(4, 6, k=1) + xp.ones_like(x[0]) + xp.full((4, 1), 2.5)
xp.tril(x, k=-1) - xp.triu(x, k=2)
xp.linspace(-1, 2, 7)
xp.stack(xp.meshgrid(x[0, 0], x[0, :, 0]), axis=-1)
xp.concat([x, x[:, :1] * 0.5, x[:, :0]], axis=1)
xp.roll(x, (1, -8), (0, 2)) + xp.roll(x, 5)
xp.flip(xp.moveaxis(x, (0, 1), (2, 0)), axis=1)
xp.tile(x[0], (2, 1, 3))
xp.repeat(x, 2, axis=1)
xp.repeat(x[0], 17, axis=0) + xp.tile(x[0], (17, 1))
xp.repeat(x[0], xp.asarray([0, 3, 1, 2]), axis=0)
xp.reshape(xp.squeeze(x[:1, :, None]), (3, 1, -1))
xp.broadcast_to(x[0, 0], (2, 6))
xp.stack([xp.pad(x[0], ((1, 9), (0, 7)), m) for m in ("edge", "reflect", "symmetric", "wrap")])
xp.pad(x, 2, constant_values=(7, 9)) + xp.arange(np.uint32(10), dtype=xp.int64)
xp.isclose(xp.astype(x, xp.int8) | -128, xp.asarray(np.int8(-128)), 0.1)
xp.diff(x, n=2, axis=1, prepend=x[:, -1:])
xp.clip(x, 20, x[0])
xp.stack(xp.nonzero(x > 60))
xp.stack([xp.any(x > 90, axis=1), xp.all(x > 5, axis=1)])
xp.cumulative_sum(x, axis=1, include_initial=True)
xp.searchsorted(xp.sort(x[0, 0]), x, side="right") - xp.searchsorted(xp.sort(x[1, 0]), x)
xp.take_along_axis(x, xp.argsort(x, axis=1, stable=True), axis=1)
xp.isin(x, x[0, 0])
xp.concat([xp.ravel(part) for part in xp.unique_all(x % 7)])
xp.tensordot(x, x, axes=((0, 2), (0, 2))) + xp.vecdot(x, x[0], axis=-1)[0]
x[x > 50]
x[:, x[0, :, 0] > 50, ::-2]
x[[2, -1, 0], :, xp.asarray([[1], [5]])]
x[1, ..., [0, 0, 3]]
x[None, :, [1, 2], [0, 3]]
x[[]]
x[True, 0]
""".strip().splitlines()

AVERAGES = "mean var std nansum nanprod nanmin nanmax nanmean nanvar nanstd nanargmin nanargmax"


@pytest.mark.parametrize("call", CALLS, ids=range(len(CALLS)))
def test_a_call_gives_what_numpys_does(call):
    x = random((3, 4, 6), "int64")
    assert_same(
        eval(call, {"np": np, "xp": gl, "x": gl.asarray(x)}),
        eval(call, {"np": np, "xp": np, "x": x}),
    )


@pytest.mark.parametrize("name", AVERAGES.split())
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_statistics_treat_nans_as_numpy_does(name):
    x = random((5, 7), "float64")
    x[1, 2] = x[3] = np.nan
    np.testing.assert_allclose(
        getattr(gl, name)(gl.asarray(x), 0), getattr(np, name)(x, 0), 1e-14, strict=True
    )
    with (
        pytest.raises(ValueError, match="only NaNs") if "arg" in name else contextlib.nullcontext()
    ):
        assert np.isnan(getattr(gl, name)(gl.asarray(x[3]))) == (name not in ("nansum", "nanprod"))


@pytest.mark.parametrize("correction", [2, 2.5])
def test_a_variance_without_degrees_of_freedom_is_nan(correction):
    assert np.isnan(float(gl.std(gl.asarray([1.0, 2.0]), correction=correction)))


def test_assignments_through_masks_and_lists():
    def change(x):
        x[x > 80] = -1
        x[x[:, 0, 0] > 50] *= 2
        x[[0, 2, 0], 1] = x[:, 0] * 0.5
        x[..., [5, 0]] = 9
        x[1, 1, [0, 1]] = x[:1, 0, 2:4]
        x[0, 0] = [1, 2, 3, 4, 5, 6]
        return x

    x = random((3, 4, 6), "int64")
    assert_same(change(gl.asarray(x)), change(x))


@pytest.mark.parametrize("index", [[0.5], [True, False], ([0, 1], [0, 1, 2]), ([0], 0, 0), "a"])
def test_a_bad_index_is_refused_at_once(index):
    with pytest.raises(IndexError):
        gl.zeros((3, 4))[index]


def test_random_numbers_follow_their_seed_and_their_distribution():
    def draws(seed, **placement):
        rng = gl.random.default_rng(seed)
        return [
            np.asarray(draw(20_000, **placement))
            for draw in (rng.random, rng.random, rng.standard_normal)
        ]

    first, second, normal = drawn = draws(1)
    assert_same(np.stack(draws(1, split=())), np.stack(drawn))
    assert not np.any(first == second)
    assert not np.any(first == draws(2)[0])
    np.testing.assert_allclose([first.mean(), normal.mean(), normal.std()], [0.5, 0, 1], atol=0.03)
    rng = gl.random.default_rng(0)
    assert set(rng.integers(-2, 3, 500, gl.int8).tolist()) == {-2, -1, 0, 1, 2}
    shuffled = rng.permutation(50).tolist()
    assert shuffled != sorted(shuffled) == list(range(50))
    with pytest.raises(ValueError, match="no integers"):
        rng.integers(3, 3)


def test_printing_fetches_only_the_corners():
    values = np.arange(6e6).reshape(2000, 3000)
    x, before = gl.reshape(gl.arange(6e6), (2000, 3000)), gl.costs()["bytes_in_and_out"]
    assert (
        repr(x).split()
        == repr(values).replace("array", "Array").replace("))", "), dtype=float64)").split()
    )
    assert gl.costs()["bytes_in_and_out"] - before == 36 * 8
    page = x._repr_html_()
    assert "data:image/png" in page
    assert page.count("<tr>") == 1 + len(x.shards)
    assert gl.costs()["bytes_in_and_out"] - before < x.nbytes / 100
    assert f"{x[0, 7]:.1f} {x[0, 7]}" == "7.0 7.0"


def test_a_download_that_cannot_fit_is_refused():
    with pytest.raises(gl.OutOfMemory, match="the client has"):
        np.asarray(gl.broadcast_to(gl.zeros(()), (1 << 45,)))


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_mask_packs_long_and_strided_arrays(share):
    x, mask = random(70_001, "int16"), np.random.default_rng(1).random(140_002) < share
    mask[30_000:90_000] = False
    for cut in (np.s_[:70_001], np.s_[::-2]):
        assert_same(gl.asarray(x)[::-1][gl.asarray(mask)[cut]], x[::-1][mask[cut]])
        assert_same(gl.flatnonzero(gl.asarray(mask, split=())[cut]), np.flatnonzero(mask[cut]))


@pytest.mark.parametrize("count", [0, 2, 7])
def test_a_selection_of_a_given_length_is_cut_short_or_ends_with_zeros(count):
    flags = gl.asarray([False, True, True, False, True])
    assert gl._calls.call("nonzero", flags, shape=[count]).tolist() == [1, 2, 4, 0, 0, 0, 0][:count]


@pytest.mark.parametrize("known", [[], [-3, 5, 90, 300], [7, 1 << 40], [2.5, 3]])
def test_isin_finds_many_integers(known):
    x = random(1 << 16, "int8") - 9
    assert_same(gl.isin(gl.asarray(x), known, invert=True), np.isin(x, known, invert=True))


@pytest.mark.parametrize("split", [(), 0, -1])
def test_a_loop_records_a_row_in_each_step(split):
    rows, last = gl.zeros((5, 4), gl.int32, split=split), gl.zeros(5, split=split)

    def record():
        rows[gl.step()] = gl.arange(4) * gl.step()
        last[-1 - gl.step()] = gl.step()

    gl.repeat(5, record)
    assert_same(rows, np.outer(range(5), range(4)).astype("int32"))
    assert_same(last, np.arange(5.0)[::-1])
    rows[:, gl.asarray(4)] = 1
    with pytest.raises(gl.KernelError, match="4"):
        gl.sync()
