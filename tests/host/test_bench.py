# SPDX-License-Identifier: GPL-2.0
"""The benchmark's arithmetic and verdicts, on made-up runs."""

from collections import Counter
from dataclasses import replace

import pytest

from ..bench import figures, programs, report, runner, scenarios, sheet
from ..bench.scenario import Scenario
from ..harness.cache import SetupError

GOOD = {
    "requests_per_s": 1000,
    "p99_ms": 1,
    "cold_operations_per_s": 100,
    "reclaim_us_per_request": 10,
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
    assert misses(reclaim_us_per_request=12) == "reclaim_us_per_request is 1.20 of stock"
    assert misses(oom_kills=1) == "an OOM kill that stock avoids"
    assert misses("roles", rates=[10] * 5 + [95] * 3) == ""
    assert misses("roles", rates=[95] * 5 + [10, 95, 95]) == "recovers in 6 s"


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
    assert row == "| 6.12 | mglru | backup | +20% (-10% to +50%) |  | +0% |  |"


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
