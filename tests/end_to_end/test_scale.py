"""Many real ranks, and plans for many more pretend workers."""

from pathlib import Path

import long_job
import numpy as np
import pytest
from command_line import Cli
from services import Setup, running
from support import assert_same, random

import gridloom as gl

JOBS = Path(__file__).parents[2] / "bench/jobs"
SMALL = {
    "heat3d": ["n=45", "steps=7"],
    "slices": ["n=131", "steps=7"],
    "cg": ["n=131", "steps=7"],
    "sort": ["n=100003"],
    "scatter": ["n=100003", "bins=70001"],
}


def job(name, *parameters):
    return [JOBS / f"{name}.yaml", *(word for each in parameters for word in ("-p", each))]


def served(tmp_path_factory, setup, *options):
    cli = Cli(tmp_path_factory.mktemp("scale"))
    cli.state_dir.mkdir(parents=True)
    with running(setup, cli.state_dir, *options):
        yield cli


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    yield from served(tmp_path_factory, Setup("cpu", 1, threads=1))


MANY = [Setup("cpu", 32, threads=1), Setup("cuda", 1, workers=11)]


@pytest.fixture(scope="module", params=MANY, ids=str)
def many(request, tmp_path_factory):
    options = ["--min-shard-elements=1", "--patience=120", "--memory=256MiB"]
    yield from served(tmp_path_factory, request.param, *options)


@pytest.mark.parametrize("name", SMALL)
def test_many_workers_give_the_bits_of_one(one, many, name):
    words = job(name, *SMALL[name])
    assert many.values("submit", *words) == one.values("submit", *words)


def test_many_workers_give_the_bits_of_one_for_loops_of_every_kind(one, many):
    def outcome(cli):
        workers = sum(len(rank["devices"]) for rank in cli.json("status")["ranks"])
        long_job.write_input(cli)
        return long_job.outcome(cli, cli.detach(long_job.job_for(workers, 9)))

    assert outcome(many) == outcome(one)


def test_many_workers_merge_large_partial_results_in_pairs(many):
    source = """
    struct Counts { int64_t of[64]; };
    struct Add {
      static Counts identity() { return {}; }
      Counts operator()(Counts a, Counts b) const {
        for (int i = 0; i < 64; ++i) a.of[i] += b.of[i];
        return a;
      }
    };
    using Tally = Reduce<Counts, Add>;
    void count(int64_t x, Tally low, Tally middle, Tally high) {
      Counts one{};
      one.of[x % 64] = 1;
      (x < 64 ? low : x < 128 ? middle : high).add(one);
    }"""
    values = 2 * random(5000, "int64") % 192
    with gl.connect(many.state_dir):
        tallies = [gl.zeros((), np.dtype([("of", "int64", 64)])) for _ in range(3)]
        gl.Kernel(source, "count")(gl.asarray(values), *tallies)
        counts = np.concatenate([np.asarray(tally)["of"] for tally in tallies])
    assert_same(counts, np.bincount(values, minlength=192))


def test_many_workers_share_the_merging_of_their_bins(many):
    deposit = gl.Kernel("void f(int64_t x, Scatter<int64_t, 1> h) { h(x).add(x); }", "f")
    values = np.random.default_rng(0).integers(0, 20_000, 3_000_000)
    with gl.connect(many.state_dir):
        bins = gl.zeros(20_000, gl.int64, split=())
        deposit(gl.asarray(values), bins)
        assert_same(bins, np.bincount(values) * np.arange(20_000))


def sent_by_each():
    gl.sync()
    ranks = gl.status()["ranks"]
    return np.array([device["bytes_sent"] for rank in ranks for device in rank["devices"]])


@pytest.mark.parametrize("kind", ["random", "sorted", "reversed", "few", "sawtooth"])
def test_a_sort_stays_stable_and_balanced_on_any_keys(many, kind):
    places = np.arange(2_000_003)
    keys = {
        "random": random(places.size, "float64"),
        "sorted": places,
        "reversed": -places,
        "few": random(places.size, "int64") % 3,
        "sawtooth": places % 62501,
    }[kind].astype(np.float64)
    with gl.connect(many.state_dir):
        x = gl.asarray(keys)
        before = sent_by_each()
        order = gl.argsort(x)
        sent = sent_by_each() - before
        assert_same(order, np.argsort(keys, kind="stable"))
    # A worker sends its keys and their positions, and then passes on what it has got too much.
    assert sent.max() < 1.3 * 16 * keys.size / sent.size


def busiest(cli, name, workers, *parameters):
    plan = cli.json("explain", *job(name, *parameters), "--workers", workers)
    return {
        "memory": plan["peak_bytes"],
        "messages": sum(entry["worker_messages"] for entry in plan["entries"]),
        "bytes": sum(entry["worker_bytes"] for entry in plan["entries"]),
    }


@pytest.mark.parametrize(
    ("name", "side", "axes"), [("heat3d", 256, 3), ("slices", 4096, 2), ("cg", 4096, 2)]
)
def test_a_worker_among_4096_neighbours_costs_at_most_twice_one_among_64(one, name, side, axes):
    few, lots = (
        busiest(one, name, workers, f"n={side * round(workers ** (1 / axes))}")
        for workers in (64, 4096)
    )
    assert all(0 < lots[cost] <= 2 * few[cost] for cost in few), (few, lots)


@pytest.mark.parametrize(
    ("name", "bins"), [("sort", None), ("scatter", "bins={}"), ("scatter", "bins=16384")]
)
def test_sorts_and_scatters_keep_a_workers_memory_and_bytes(one, name, bins):
    few, lots = (
        busiest(one, name, n, f"n={n << 24}", *([bins.format(n << 24)] if bins else []))
        for n in (64, 4096)
    )
    assert all(0 < lots[cost] <= 2 * few[cost] for cost in ("memory", "bytes")), (few, lots)


def predicted(cli, words, *options):
    return cli.json("explain", *words, "--workers", 4, *options)["prediction"]


UNFUSED = """
kernels:
  name: f
  source: "void f(Near<float, 1> c, Near<float, 1> x, float& y) { y = c(1) * x(1); }"
steps:
  - tune: {fusion: "off"}
  - zeros: {array: x, dtype: float32, shape: 1e6}
  - zeros: {array: c, dtype: float32, shape: 1e6}
  - loop: {count: 50, body: {launch: {kernel: f, args: [c, x, x]}}}
"""


def test_a_prediction_follows_the_stated_speeds(one):
    words = [one.job(UNFUSED)]
    base = predicted(one, words, "--latency", "1ms", "--bandwidth", "1GB")
    assert base["speeds"] == {"latency": 1e-3, "bandwidth": 1e9, "worker": 1}
    # The halo of x travels in every step, and that of c once.
    late = predicted(one, words, "--latency", "2ms", "--bandwidth", "1GB")
    assert late["exchange"] - base["exchange"] == pytest.approx(51e-3)
    narrow = predicted(one, words, "--latency", "1ms", "--bandwidth", "8kB")
    assert narrow["exchange"] - base["exchange"] == pytest.approx(51 * 8 / 8e3, rel=1e-3)
    quick = predicted(one, words, "--latency", "1ms", "--worker-speed", 2)
    assert quick["kernels"] == pytest.approx(base["kernels"] / 2)

    alone = one.json("explain", *words)["prediction"]
    assert (alone["exchange"], alone["efficiency"]) == (0, 1)
    spent = 4 * (base["kernels"] + base["exchange"])
    assert base["efficiency"] == pytest.approx(alone["kernels"] / spent)
    assert "Predicted: " in one("explain", *words, "--workers", 4)[0]
    assert "not 1e+20" in one("explain", *words, "--latency", "1e20", code=3)[1]


def test_a_prediction_counts_the_bytes_of_an_index_array(one):
    job = """
kernels: [{name: f, source: "void f(Whole<double, 1> x, Out<double> y) { y = 0; }"}]
steps:
  - zeros: {array: x, shape: 1e7}
  - zeros: {array: i, shape: [1e7, 1], dtype: TYPE}
  - zeros: {array: y, shape: 1e7}
  - launch: {kernel: f, args: [{array: x, index: i}, y]}
"""
    narrow, wide = (
        one.json("explain", one.job(job.replace("TYPE", dtype)))["prediction"]["kernels"]
        for dtype in ("int32", "int64")
    )
    assert 1.05 < wide / narrow < 2


@pytest.mark.parametrize("name", ["heat3d", "sort"])
def test_explain_counts_the_bytes_that_a_run_sends(many, name):
    words = job(name, *{"heat3d": ["n=64", "steps=1"], "sort": ["n=4e6"]}[name])
    planned = sum(entry["bytes"] for entry in many.json("explain", *words)["entries"])
    assert many.json("submit", *words)["costs"]["bytes_exchanged"] == pytest.approx(
        planned, rel=0.05
    )
