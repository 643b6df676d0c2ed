"""The `gridloom` program, against real services."""

import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from command_line import Cli, runs, wait_for_end

HEAT = Path(__file__).parents[3] / "examples" / "heat"

ENDLESS = """
kernels: {name: tick, source: "void tick(std::int64_t& n) { ++n; }"}
steps:
  - zeros: {array: n, dtype: int64, shape: 4}
  - loop: {count: 1e18, body: {launch: {kernel: tick, args: n}}}
"""

PRINTS = """
kernels: {name: hello, source: 'void hello(int& x) { printf("hello\\n"); x = 7; }'}
steps:
  - zeros: {array: x, dtype: int32}
  - launch: {kernel: hello, args: x}
  - read: x
"""


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A Cli whose default service is running."""
    cli = Cli(tmp_path_factory.mktemp("served"))
    cli("up", "-n", 2, "--device", "cpu")
    yield cli
    cli("down")


def heat_example(cli):
    shutil.copytree(HEAT, cli.folder / "heat", dirs_exist_ok=True)
    plate = np.random.default_rng(0).random((45, 38), dtype=np.float32)
    np.save(cli.folder / "heat" / "plate.npy", plate)
    return "heat/job.yaml", plate


def test_the_heat_example_gives_numpys_bits(cli):
    job, u = heat_example(cli)
    out, _ = cli("run", job, "-n", 2)
    for _ in range(2000):
        p = np.pad(u, 1)
        u = u + np.float32(0.2) * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)
    np.testing.assert_array_equal(np.load(cli.folder / "heat" / "result.npy"), u)
    printed = dict(line.split(" = ") for line in out.splitlines())
    assert printed["max"] == str(u.max())
    assert float(printed["sum"]) == pytest.approx(u.sum(dtype=np.float64), rel=1e-6)
    assert not cli.private_state_dirs()


def test_kernels_print_to_stdout_unless_it_holds_json(cli):
    assert sorted(cli("run", cli.job(PRINTS))[0].splitlines()) == ["hello", "x = 7"]
    out, err = cli("run", cli.job(PRINTS), "--json")
    assert json.loads(out)["reads"] == [{"array": "x", "dtype": "int32", "shape": [], "value": 7}]
    assert "hello" in err


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.float32([0.1, 1, -0.0, 1e-30, np.nan, -np.inf]), "[0.1, 1.0, -0.0, 1e-30, nan, -inf]"),
        (np.complex64([1 - 2j, 0.5j]), "[1.0-2.0j, 0.0+0.5j]"),
        (np.array([True, False]), "[true, false]"),
        (np.int8([-128, 65]), "[-128, 65]"),
        (np.zeros(0), "[]"),
    ],
)
def test_values_are_printed_with_the_fewest_digits(served, array, text):
    assert served("submit", served.reading(array))[0] == f"x = {text}\n"


@pytest.mark.parametrize("shape", [(2, 3), (1001,), (7, 200), (8, 2, 90), (600, 700)])
def test_large_arrays_are_abbreviated_as_in_numpy_but_whole_in_json(served, shape):
    array = np.arange(np.prod(shape)).reshape(shape)
    job = served.reading(array)
    printed = served("submit", job)[0]
    assert "".join(printed.split()) == "x=" + "".join(np.array2string(array, separator=",").split())
    (read,) = served.json("submit", job)["reads"]
    assert (read["shape"], read["value"]) == (list(shape), array.tolist())


def test_json_holds_complex_and_non_finite_numbers(served):
    (read,) = served.json("submit", served.reading([complex(0.1, np.inf)]))["reads"]
    assert read["value"] == [{"real": 0.1, "imag": "inf"}]


def values_of(cli, job):
    reads = cli.json("run", job, "-n", 3, "--device", "cpu")["reads"]
    return {read["array"]: read["value"] for read in reads}


ALGORITHMS = """
functions:
  - {name: nearer, file: nearer.cc}
  - {name: half, source: "double half(int a, double k) { return a * k; }"}
steps:
  - load: {array: x, path: x.npy, placement: {split: 0, weights: [1, 0, 2]}}
  - call: {array: sorted, function: sort, args: x, axes: -1, op: nearer, descending: true}
  - call: {array: halves, function: transform, op: half, args: [x, 0.5]}
  - call: {array: sums, function: sum, args: x, axes: 0, keepdims: true, dtype: float64}
  - call: {array: same, function: max, args: x, axes: []}
  - call: {array: before, function: scan, args: [x, 7], op: plus, exclusive: true}
  - call: {array: edges, function: iota, args: [-9, 6], shape: 4}
  - call: {array: counts, function: histogram, args: [x, edges]}
  - read: sorted
  - read: halves
  - read: sums
  - read: same
  - read: before
  - read: counts
"""


def test_a_job_calls_algorithms_with_functions_from_beside_it(cli):
    x = np.random.default_rng(0).integers(-9, 10, (6, 11), dtype=np.int32)
    np.save(cli.folder / "x.npy", x)
    (cli.folder / "nearer.cc").write_text("bool nearer(int a, int b) { return a * a < b * b; }")
    assert values_of(cli, cli.job(ALGORITHMS)) == {
        "sorted": [sorted(row, key=abs, reverse=True) for row in x.tolist()],
        "halves": (x / 2).tolist(),
        "sums": x.sum(0, keepdims=True).tolist(),
        "same": x.tolist(),
        "before": (7 + x.cumsum() - x.ravel()).tolist(),
        "counts": np.histogram(x, [-9, -3, 3, 9])[0].tolist(),
    }
    (cli.folder / "nearer.cc").write_text("\nbool nearer(int a, int b) { return oops; }")
    assert "nearer.cc:2" in cli("run", "job.yaml", "-n", 3, "--device", "cpu", code=4)[1]


PARAMETERS = """
kernels:
  - name: mix
    source: |
      void mix(Group<2> g, Shared<int64_t> first, Whole<int64_t, 2> near, Whole<int64_t, 2> part,
               Whole<int64_t, 1> listed, int64_t at, Out<int64_t> y) {
        g.for_each([&](Index<2> i) { if (g.local() == 0) first[0] = near(i[0], i[1] / 2); });
        g.for_each([&](Index<2>) { y = first[0] + part(2, 4) * listed(at); });
      }
steps:
  - call: {array: line, function: iota, args: [29, -1], shape: 30}
  - call: {array: x, function: reshape, args: line, shape: [5, 6]}
  - zeros: {array: y, dtype: int64, shape: [5, 6], like: x}
  - launch:
      kernel: mix
      args:
        - [2, 4]
        - 1
        - {array: x, box: [{follows: 0}, {follows: 1, divisor: 2}]}
        - {array: x, box: [2, 3:5]}
        - {array: line, index: x}
        - x
        - y
  - read: y
"""


def test_a_job_gives_block_shapes_and_footprints(cli):
    x = np.arange(29, -1, -1).reshape(5, 6)
    i, j = np.indices(x.shape)
    expected = x[i // 2 * 2, j // 4 * 2] + x[2, 4] * x.ravel()[x]
    assert values_of(cli, cli.job(PARAMETERS)) == {"y": expected.tolist()}
    error = cli("run", cli.job(PARAMETERS.replace("3:5", "3:4")), code=5)[1]
    assert re.search(r"job.yaml:14.*footprint", error)


PLACED = """
steps:
  - zeros: {array: x, shape: [4, 256], dtype: int32, placement: {split: 0, weights: [1, 3]}}
  - locate: x
  - call: {array: y, function: copy, args: x, placement: replicated}
  - locate: y
"""


def test_locate_shows_each_workers_box(served):
    assert served("submit", served.job(PLACED))[0].splitlines()[:4] == [
        "x: int32 of shape (4, 256)",
        "WORKER  SIZE     BOX",
        "0       1.0 KiB  [0:1, 0:256]",
        "1       3.0 KiB  [1:4, 0:256]",
    ]
    x, y = served.json("submit", "job.yaml")["locations"]
    assert x["shards"][1] == {"worker": 1, "low": [1, 0], "high": [4, 256], "bytes": 3072}
    assert (y["array"], y["dtype"], y["shape"]) == ("y", "int32", [4, 256])
    assert [shard["bytes"] for shard in y["shards"]] == [4096, 4096]


LISTED = """
steps:
  - zeros: {array: x, shape: [4, 8], dtype: int32}
  - publish: {array: x, name: kept}
  - list:
  - unpublish: kept
  - list:
"""


def test_list_shows_what_is_published_at_that_step(served):
    lines = served("submit", served.job(LISTED))[0].splitlines()
    heading = ["SIZE", "TYPE", "SHAPE", "NAME"]
    kept = ["128", "B", "int32", "(4,", "8)", "kept"]
    assert [line.split() for line in lines] == [heading, kept, heading]
    before, after = served.json("submit", "job.yaml")["lists"]
    assert [array["name"] for array in before["arrays"]] == ["kept"]
    assert after["arrays"] == []


LAUNCH = """kernels:
  - name: f
    source: |
      void f(Near<double, 1> x, double& y) {{
        y = {};
      }}
steps:
  - zeros: {{array: x, shape: 8}}
  - launch: {{kernel: f, args: {}}}
"""


@pytest.mark.parametrize(
    ("text", "code", "kind", "place"),
    [
        ("steps:\n  - raed: x", 3, "invalid", "job.yaml:2"),
        (LAUNCH.format("x(0)", "[x]"), 3, "invalid", "job.yaml:9"),
        (PLACED.replace("[1, 3]", "[1, 2, 3]"), 3, "invalid", "job.yaml:3"),
        (PLACED.replace("locate: y", "locate: z"), 3, "invalid", "job.yaml:6"),
        ("steps:\n  - loop: {count: 2, body: {list: }}", 3, "invalid", "job.yaml:2"),
        (LAUNCH.format("z", "[x, x]"), 4, "compile", "job.yaml:5"),
        (LAUNCH.format("x(2)", "[x, x]"), 5, "kernel", "job.yaml:9"),
        ("steps: {load: {array: x, path: absent.npy}}", 6, "file", "absent.npy"),
        ("steps: {zeros: {array: x, shape: 1e15}}", 7, "out_of_memory", "job.yaml:1"),
    ],
    ids=["key", "arguments", "weights", "locate", "list", "compile", "kernel", "file", "memory"],
)
def test_each_kind_of_failure_has_its_exit_code_and_place(served, text, code, kind, place):
    out, err = served("submit", served.job(text), "--json", code=code)
    error = json.loads(out)["error"]
    assert error["kind"] == kind
    assert place in error["message"]
    assert error["message"] in err


@pytest.mark.parametrize("words", [[], ["walk"], ["run"], ["run", "job.yaml", "-n", "0"]])
def test_a_wrong_command_line_points_to_the_help(cli, words):
    assert "--help" in cli(*words, code=2)[1]


def test_ctrl_c_cancels_the_loop_and_reports_its_step(cli):
    process = cli.start("run", cli.job(ENDLESS), "-n", 2, "--json")
    shown = re.match(r"step (\d+) of 1000000000000000000", process.stderr.readline())
    os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    step = json.loads(out)["error"]["step"]
    assert step >= int(shown[1])
    assert str(step) in err
    assert not cli.private_state_dirs()


def test_a_private_service_does_not_outlive_a_killed_client(cli):
    with cli.start("run", cli.job(ENDLESS), "-n", 2, "--state-dir", "mine") as process:
        process.stderr.readline()
        pids = [rank["pid"] for rank in cli.json("status", "--state-dir", "mine")["ranks"]]
        process.kill()
    wait_for_end(pids)


def test_a_service_comes_up_once_and_goes_down(cli):
    assert "gridloom up" in cli("status", code=8)[1]
    up = cli.json("up", "-n", 2, "--device", "cpu", "--state-dir", "here")
    try:
        assert Path(up["log"]).parent == cli.folder / "here"
        assert "did not start" in cli("up", "--state-dir", "here", code=8)[1]
        assert up["address"] in cli("status", "--connection", up["connection"])[0]
        ranks = cli.json("status", GRIDLOOM_CONNECTION=up["connection"])["ranks"]
        assert [(rank["rank"], runs(rank["pid"])) for rank in ranks] == [(0, True), (1, True)]
        shutil.copy(up["connection"], cli.folder / "stale.json")
    finally:
        cli("down", "--state-dir", "here")
    assert not any(runs(rank["pid"]) for rank in ranks)
    assert up["address"] in cli("status", "--connection", "stale.json", code=8)[1]


def test_a_proxy_in_the_environment_is_ignored(served):
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        proxy = f"http://127.0.0.1:{silent_proxy.getsockname()[1]}"
        status = served.json("status", grpc_proxy=proxy, http_proxy=proxy, no_grpc_proxy="none")
    assert len(status["ranks"]) == 2


def test_a_wrong_token_is_refused(served):
    connection = json.loads((served.folder / "state/gridloom/connection.json").read_text())
    (served.folder / "wrong.json").write_text(json.dumps(connection | {"token": "wrong"}))
    assert "token" in served("status", "--connection", "wrong.json", code=8)[1]


def test_explain_plans_without_running_on_the_service_found_or_on_its_own(served, cli):
    assert served.json("explain", heat_example(served)[0])["workers"] == 2
    job, plate = heat_example(cli)
    plan = cli.json("explain", job, "--workers", 4)
    assert plan["workers"] == 4
    in_loop = [entry for entry in plan["entries"] if entry["depth"] > 0]
    assert any("heat" in entry["text"] for entry in in_loop)
    assert sum(entry["bytes"] for entry in in_loop) >= 2 * min(plate.shape) * plate.itemsize
    assert "Plan for 64 workers" in served("explain", job, "--workers", 64)[0]
    assert not (cli.folder / "heat" / "result.npy").exists()


WITH_PARAMETERS = """
parameters: {n: 4, step: 1_000, out: }
steps:
  - call: {array: x, function: iota, args: [0, &step $step], shape: $n}
  - call: {function: add, args: [x, *step], in_place: true}
  - save: {array: x, path: "${out}_$$.h5", dataset: x}
  - load: {array: y, path: "${out}_$$.h5", index: [::-2]}
  - read: y
"""


def test_parameters_have_defaults_and_stay_text(served):
    job = served.job(WITH_PARAMETERS)
    assert served("submit", job, "-p", "out=a")[0] == "y = [4000, 2000]\n"
    assert served("submit", "-p", "n=1e0", "-p", "out=b, $n: }", job)[0] == "y = [1000]\n"
    assert (served.folder / "b, $n: }_$.h5").exists()
    assert ":2: 'out' has no default" in served("submit", job, code=3)[1]
    assert "parameters: n, out, step" in served("submit", job, "-p", "m=1", code=3)[1]
    assert ":4: in 'shape'" in served("submit", job, "-p", "out=a", "-p", "n=x", code=3)[1]


def test_a_job_reports_its_costs_and_its_timeline(cli):
    job, plate = heat_example(cli)
    costs = json.loads(cli("trace", job, "-n", 2, "-o", "t.json", "--json")[0])["costs"]
    assert costs["bytes_in_and_out"] >= 2 * plate.nbytes
    assert min(costs["queued"], costs["compiling"], costs["kernels"]) > 0
    events = json.loads((cli.folder / "t.json").read_text())["traceEvents"]
    assert {event["pid"] for event in events if event["name"] == "heat"} == {1, 2}
    assert re.search(r"kernels \d\.\d+ s, exchange", cli("run", job)[1])
