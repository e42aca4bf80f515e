# SPDX-License-Identifier: GPL-2.0
"""The benchmark's arithmetic and verdicts, on made-up runs."""

import lzma
from array import array
from collections import Counter
from dataclasses import replace

import pytest

from ..bench import figures, programs, report, runner, scenarios, sheet, traces
from ..bench.scenario import Scenario
from ..harness.cache import SetupError

GOOD = {
    "requests_per_s": 1000,
    "p99_ms": 1,
    "cold_operations_per_s": 100,
    "reclaim_us_per_request": 10,
    "cpu_us_per_request": 100,
    "oom_kills": 0,
    "kept_mb": 80,
}


def misses(scenario="backup", rates=(100,) * 8, **adaptive):
    def result(contender, changes, per_second=(100,) * 8):
        return report.Result("6.12", "mglru", scenario, contender, 0, GOOD | changes, per_second)

    stock = result("stock", {"requests_per_s": 500, "p99_ms": 8})
    (contest,) = report.contests([stock, result("oracle", {}), result("adaptive", adaptive, rates)])
    return "; ".join(contest.misses())


def test_each_missed_target_is_reported():
    assert misses(requests_per_s=990) == ""
    assert misses(requests_per_s=980) == "closes 96% of the gap"
    assert misses("sudden@100", requests_per_s=960) == ""
    assert misses("sudden", requests_per_s=940) == "closes 88% of the gap"
    assert misses(kept_mb=20) == "kept_mb is 0.25 of stock"
    assert "requests_per_s is 0.90 of stock" in misses(requests_per_s=450)
    assert misses(p99_ms=6) == "p99_ms is 0.75 of stock"
    assert misses(cold_operations_per_s=90) == "cold_operations_per_s is 0.90 of oracle"
    assert misses(cpu_us_per_request=120) == ""
    assert misses(oom_kills=1) == "an OOM kill that stock avoids"
    assert misses("roles", rates=[10] * 5 + [95] * 3) == ""
    assert misses("roles", rates=[95] * 5 + [10, 95, 95]) == "recovers in 6 s"


def contest_of(scenario, **changes):
    """Takes each contender's differences from GOOD."""
    usual = GOOD | {"jain_index": 0.9, "mean_ms": 1}
    runs = [report.Result("6.12", "mglru", scenario, w, 0, usual | c) for w, c in changes.items()]
    return report.contests(runs)[0]


def test_all_cpu_is_held_to_stocks_where_there_is_nothing_to_gain():
    def missed(**ours):
        return list(contest_of("loop", stock={}, adaptive=ours).misses())

    assert missed(cpu_us_per_request=102) == []
    assert missed(cpu_us_per_request=104) == ["cpu_us_per_request is 1.04 of stock"]
    assert missed(cpu_us_per_request=104, mean_ms=0.5) == []


@pytest.mark.parametrize(
    "who,figure,value,expected",
    [
        ("adaptive", "p99_ms", 100, []),
        ("stock", "requests_per_s", 850, ["requests_per_s is 1.18 of stock"]),
        ("oracle", "requests_per_s", 1060, ["requests_per_s is 0.94 of oracle"]),
        ("rfc", "requests_per_s", 1030, ["requests_per_s is 0.97 of rfc"]),
        ("adaptive", "jain_index", 0.88, ["jain_index is 0.98 of stock"]),
    ],
)
def test_the_rfcs_workload_has_targets_of_its_own(who, figure, value, expected):
    runs = {"stock": {"requests_per_s": 800}, "oracle": {"requests_per_s": 1040}}
    runs |= {"rfc": {}, "adaptive": {}, who: {figure: value}}
    assert list(contest_of("rfc32", **runs).misses()) == expected


def test_the_mixes_are_judged_by_latency_each_and_together():
    quick, slow = (contest_of("mix1", stock={}, adaptive={"mean_ms": ms}) for ms in (0.2, 1.25))
    assert list(quick.misses()) == []
    assert list(slow.misses()) == ["mean_ms is 1.25 of stock"]
    assert "0.50 of stock's latency, within" in report.latencies([quick, slow])
    assert "1.25 of stock's latency, above" in report.latencies([slow])


def test_a_mix_is_refused_without_its_traces(tmp_path):
    with pytest.raises(ValueError, match="--traces"):
        scenarios.get("mix1", 0)
    with pytest.raises(SetupError, match="arc-oltp.txt.xz: No such file"):
        scenarios.get("mix1", 0, tmp_path)


@pytest.mark.parametrize(
    "contents,cause",
    [
        (b"1\n2\n", "cannot read"),
        (lzma.compress(b"1\n2\n")[:-8], "cannot read"),
        (lzma.compress(b""), "is empty"),
        (lzma.compress(b"1\n-2\n"), "line 2: '-2' is no page number"),
        (lzma.compress(b"99999999999\n"), "line 1: .* below"),
        (lzma.compress(b"0" * 1000), "line 1"),
    ],
    ids=["plain", "cut_short", "empty", "negative", "too_large", "long_line"],
)
def test_a_bad_trace_is_refused_with_its_cause(tmp_path, contents, cause):
    (tmp_path / "bad.txt.xz").write_bytes(contents)
    with pytest.raises(SetupError, match=cause):
        traces.read(tmp_path / "bad.txt.xz")


def test_an_excerpt_goes_round_its_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "CACHE", tmp_path)
    (tmp_path / "short.txt.xz").write_bytes(lzma.compress(b"5\r\n6\n7\n8"))
    assert list(array("I", traces.excerpt(tmp_path, "short", 0.5, 3).read_bytes())) == [7, 8, 5]


def contests_of(rates):
    return report.contests(
        [
            report.Result("6.12", "mglru", "backup", who, seed, {"requests_per_s": r})
            for who in rates
            for seed, r in enumerate(rates[who])
        ]
    )


def test_the_gap_does_not_mix_seeds():
    rates = {"stock": [100, 100, 100], "oracle": [120, 140], "adaptive": [110, 120, 200]}
    assert contests_of(rates)[0].gap_closed() == 0.5


def test_a_partial_benchmark_compares_only_the_seeds_that_adaptive_has_run():
    (contest,) = contests_of({"stock": [100, 300, 500], "adaptive": [110]})
    assert contest.median("stock") == 100


def test_a_gain_is_taken_seed_by_seed_and_shows_the_worst_seed():
    rates = {"stock": [100, 400, 200], "adaptive": [90, 600, 240], "rfc": [100]}
    row = report.rivals(contests_of(rates)).splitlines()[-1]
    assert row == "| 6.12 | mglru | backup | +20% (-10% to +50%) | +0% |  |"


RUN = report.Result("6.12", "mglru", "backup@100", "stock", 2, GOOD, [90, 110], "012345e67890")


@pytest.mark.parametrize("start,newline", [("", "\n"), ("\ufeff", "\r\n")], ids=["lf", "windows"])
def test_a_run_comes_back_from_its_row_of_csv(tmp_path, start, newline):
    path = tmp_path / "figures.csv"
    sheet.write([RUN], path)
    path.write_text(start + path.read_text(), encoding="utf-8", newline=newline)
    assert sheet.read(path) == [RUN]


@pytest.mark.parametrize(
    "old,new,cause", [("seed", "sed", "no column 'seed'"), (",80", ",x", "'x'"), (",80", "", "''")]
)
def test_a_damaged_row_of_csv_is_refused_with_its_cause(tmp_path, old, new, cause):
    path = tmp_path / "figures.csv"
    sheet.write([RUN], path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SetupError, match=f"figures.csv: cannot read run 1: .*{cause}"):
        sheet.read(path)


def test_runs_from_before_a_figure_was_added_are_written_beside_newer_ones(tmp_path):
    path = tmp_path / "figures.csv"
    sheet.write([RUN, replace(RUN, figures=GOOD | {"allocation_ms": 7})], path)
    assert [run.figures["allocation_ms"] for run in sheet.read(path)] == [0, 7]


@pytest.mark.parametrize(
    "later,expected",
    [("took=20000000 stall=2000000 took=40000000 stall=6000000", (3, 0.4)), ("", (6000, 0))],
    ids=["measured", "never_finished"],
)
def test_an_allocation_counts_if_it_ends_in_the_measured_time(later, expected):
    scenario = Scenario("job", [programs.allocator("job", 30, 1000)], slower=10)
    earlier = "1 took=900000000 stall=900000000 "
    start, end = (runner.Snapshot({"/run/job.count": t}, 10) for t in (earlier, earlier + later))
    run = runner.Recording([start, end], start, end)
    assert figures.allocation_ms(scenario, run) == pytest.approx(expected)


def test_percentile_and_fairness_index():
    assert figures.percentile(Counter({1: 98, 5: 1, 9: 1}), 0.99) == 5
    assert figures.jain([3, 3, 3]) == 1
    assert figures.jain([1, 0, 0, 0]) == 0.25


@pytest.mark.parametrize("name", ["bakup", "backup@", "backup@0", "backup@1.5", "backup@1001"])
def test_a_wrong_scenario_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name):
        scenarios.get(name, 0)


@pytest.mark.parametrize("name", scenarios.ALL)
def test_seeds_vary_a_scenario_repeatably_and_only_the_oracle_is_told_who_is_hot(name):
    assert scenarios.get(name, 1) == scenarios.get(name, 1) != scenarios.get(name, 2)
    told = [
        contender
        for contender in runner.CONTENDERS
        if "memory.min" in runner.script(runner.Case(scenarios.get(name, 1), contender, "mglru"))
    ]
    assert told == ["oracle"]
