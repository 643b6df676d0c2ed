"""What tools/sizes.py makes of figures. Nothing is built."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

sizes = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "tools/sizes.py")))
Cost = sizes.Cost
SLOW, SLOWER, LARGER = "over 90 s", "time grew by over 20%", "size grew by over 20%"


@pytest.mark.parametrize(
    ("now", "before", "expected"),
    [
        (Cost(90, 10**9), None, []),
        (Cost(90.1, 1), None, [SLOW]),
        (Cost(95, 1), Cost(200, 1), [SLOW]),
        (Cost(60, 1_200_000), Cost(50, 1_000_000), []),
        (Cost(60.1, 1_000_000), Cost(50, 1_000_000), [SLOWER]),
        (Cost(50, 1_200_001), Cost(50, 1_000_000), [LARGER]),
        (Cost(2.5, 9000), Cost(0.5, 1000), []),
        (Cost(99, 99_000), Cost(0, 0), [SLOW, SLOWER, LARGER]),
    ],
)
def test_slow_files_and_growth_beyond_noise_are_flagged(now, before, expected):
    assert sizes.flags(now, before) == expected


def test_an_outputs_latest_build_counts():
    log = "# ninja log v5\n0\t9000\t1\ta b.o\tff\n5\t505\t1\tc.o\tff\n100\t2100\t2\ta b.o\tee\n"
    assert sizes.logged_seconds(log) == {"a b.o": 2, "c.o": 0.5}


def test_the_report_compares_files_by_name_with_the_slowest_first(capsys):
    now = {"added.cc": Cost(7, 1024), "grown.cc": Cost(20, 2048)}
    before = {"grown.cc": Cost(10, 1024), "gone.cc": Cost(99, 1)}
    assert sizes.report(now, before) == 1
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:]] == [
        f"20.0 2 10.0 1 grown.cc <-- {SLOWER}",
        "7.0 1 new added.cc",
        "2 files in 27 s, 1 flagged",
    ]
