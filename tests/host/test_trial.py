# SPDX-License-Identifier: GPL-2.0
"""What a trial makes of its periods, which are made up here."""

import json
import random
import time
from collections import Counter

import pytest
from memcg_heat import cgroups, measure, merge, results, settling, student, summary, trial
from memcg_heat.outcome import Exit, Failure
from memcg_heat.verdict import HOST, IO, MEASURE, MIB, REFAULTS, SERVICE, VALUE, Period

NGINX = SERVICE + "nginx.service"


def record(rates, rounds=6, **fields):
    """`rates` has, for each owner, its figure from a period's number and whether it is on."""

    def figures(owner, value):
        return {VALUE: value} if owner == MEASURE else {REFAULTS: value * MIB}

    periods = [
        Period(
            mode, {owner: figures(owner, rate(i, mode == "on")) for owner, rate in rates.items()}
        )
        for i, mode in enumerate(trial.modes(rounds))
    ]
    named = ["nginx.service"] if NGINX in rates else []
    plan = ("a-host", "2026-01-01T00:00:00Z", rounds, 60, 60, 30, "observe", True, 0, 0)
    better = "lower" if MEASURE in rates else None
    return results.Record(*plan, better, 0, named, periods)._replace(**fields)


def level(observe, on, noise=0.01, seed=0):
    rng = random.Random(seed)
    return lambda i, is_on: (on if is_on else observe) * rng.lognormvariate(0, noise)


def text(found):
    return " ".join(summary.of_trial(found, 10).split())


def findings(make, runs=300):
    return Counter(make(seed).judge().finding for seed in range(runs))


def test_winners_losers_and_named_services_are_shown_with_their_intervals():
    rates = {
        HOST: level(10, 2),
        "/winner": level(10, 1),
        "/loser": level(0, 1),
        NGINX: level(1, 0.5),
    }
    shown = text(record(rates | {"/unsure": level(5, 5, 1), "/still": level(0, 0)}))
    assert "Winner: /winner refaults" in shown and "Loser: /loser" in shown
    assert "nginx.service refaults, MiB/s 1.00 0.50 -0.50 -0.5" in shown
    assert "Moved: /unsure" in shown and "/still" not in shown
    assert "Verdict: better" in shown


@pytest.mark.parametrize("observe,on,finding", [(10, 0, "better"), (0.1, 4, "worse")])
def test_three_rounds_show_a_large_change_in_a_figure_that_varies_by_half(observe, on, finding):
    found = findings(lambda seed: record({HOST: level(observe, on, 0.4, seed)}, rounds=3))
    assert found[finding] > 0.95 * 300


def test_neither_chance_nor_drift_is_taken_for_a_change():
    for rounds in (2, 6, 20):
        found = findings(lambda seed, n=rounds: record({HOST: level(10, 10, 0.3, seed)}, n), 400)
        assert 0 < found["better"] + found["worse"] < 0.08 * 400
    assert record({HOST: lambda i, on: 13 - i}).judge().finding == "too_short"


def test_more_figures_bring_no_more_false_findings():
    def make(seed):
        owners = [HOST, MEASURE, *(f"{SERVICE}{n}" for n in range(5))]
        return record({o: level(10, 10, 0.3, f"{seed} {o}") for o in owners})

    assert findings(make)["too_short"] > 0.92 * 300


def test_an_interval_without_a_useful_end_says_so():
    wild = record({HOST: lambda i, is_on: (1, 1, 30, 1)[i]}, rounds=2)
    assert "-1.00 to any not known" in text(wild)
    signed = record({MEASURE: lambda i, is_on: (1, -1, 30, 1)[i], HOST: level(1, 1)}, rounds=2)
    assert "any to any not known" in text(signed)


def test_students_t_is_that_of_the_tables():
    found = [student.quantile(*terms) for terms in [(1, 0.05), (2, 0.05), (5, 0.01), (30, 0.05)]]
    assert found == pytest.approx([12.706, 4.303, 4.032, 2.042], abs=0.001)


def test_no_change_is_told_from_too_short_and_the_advised_rounds_would_do():
    assert "Verdict: no change" in text(record({HOST: level(10, 10)}))
    assert record({HOST: level(0.01, 0.02, 1)}).judge().finding == "no_change"

    short = [record({HOST: level(10, 8.5, 0.2, seed)}, 4) for seed in range(200)]
    needs = [result.rounds_needed for r in short if (result := r.judge()).finding == "too_short"]
    assert len(needs) > 100
    again = (record({HOST: level(10, 8.5, 0.2, 1000 + seed)}, n) for seed, n in enumerate(needs))
    assert sum(r.judge().finding == "better" for r in again) > 0.6 * len(needs)
    assert "Verdict: too short to tell. --rounds " in text(record({HOST: level(10, 10, 0.2)}))


@pytest.mark.parametrize(
    "rates,better,finding",
    [
        ({MEASURE: level(1, 2), HOST: level(10, 5)}, "lower", "worse"),
        ({MEASURE: level(1, 2), HOST: level(10, 5)}, "higher", "better"),
        ({MEASURE: level(-2, -1), HOST: level(10, 10)}, "higher", "better"),
        ({MEASURE: level(0, 0), HOST: level(10, 5)}, "lower", "no_change"),
        ({MEASURE: level(2, 1), HOST: level(5, 10)}, "lower", "mixed"),
        ({MEASURE: level(1, 1, 1), HOST: level(10, 10)}, "lower", "too_short"),
        ({MEASURE: level(1, 1.6, 1, seed=1), HOST: level(10, 5)}, "lower", "too_short"),
        ({NGINX: level(1, 1.6, 1, seed=1), HOST: level(10, 5)}, None, "too_short"),
        ({NGINX: level(1, 2), HOST: level(100, 100, 1)}, None, "worse"),
    ],
)
def test_the_operators_figure_and_services_decide_before_the_host(rates, better, finding):
    assert record(rates, better=better).judge().finding == finding


def test_a_backup_that_reads_faster_is_no_harm():
    found = record({HOST: level(10, 1)})
    for i, period in enumerate(found.periods):
        period.rates[HOST][IO] = level(50 * MIB, 90 * MIB, seed=i)(i, period.mode == "on")
    result = found.judge()
    assert (result.changes[HOST][IO].finding, result.finding) == ("worse", "better")


def test_a_gain_that_carries_over_into_observe_is_reported():
    swapped = [0, *[90 * MIB] * 11]
    kept = results.kept_in_swap(trial.modes(6), swapped)
    shown = text(record({HOST: lambda i, on: 0 if i else 10}, kept_in_swap_bytes=kept))
    assert "probably better" in shown and "90 MiB went to swap and stayed there" in shown
    assert not results.kept_in_swap(trial.modes(6), [i * MIB for i in range(12)]) > MIB


def test_the_end_of_a_warm_up_hides_no_harm():
    steady = level(8, 13)
    assert record({HOST: lambda i, on: steady(i, on) if i else 30}).judge().finding == "worse"


def test_a_guard_that_stepped_back_rules_out_no_change():
    assert record({HOST: level(10, 10)}, step_backs=1).judge().finding == "too_short"


def test_a_host_has_not_settled_while_a_cgroup_grows_by_what_it_reads_back():
    def table(size, refaulted, reclaimed):
        rest = (True, "none", "", "none", "/")
        service = cgroups.Row(1, 0, 0, "hot", size, 0, refaulted, *rest)
        return [service, cgroups.Row(2, 0, 0, "cold", 1000 - size, reclaimed, 0, *rest)]

    before = table(200, 0, 0)
    assert settling.is_refilling(before, table(300, 120, 1000))
    assert not settling.is_refilling(before, table(210, 500, 1000))
    assert not settling.is_refilling(before, table(300, 0, 1000))


def test_periods_that_are_short_beside_the_turnover_cannot_show_that_nothing_changes():
    shown = text(record({HOST: level(10, 10)}, turnover_s=3600))
    assert "too short to tell" in shown and "--settle 7200 would do" in shown


@pytest.mark.parametrize(
    "output,value",
    [("12\n", 12), ("a table\r\n 1.5e3 \r\n\n", 1500), ("850us", 0.00085), ("1.2 ms", 0.0012)],
)
def test_the_figure_is_the_last_line_in_any_unit_of_time(output, value):
    assert measure.parse(output.encode()) == pytest.approx(value)


@pytest.mark.parametrize(
    "command,cause",
    [
        *((f"echo {bad}", "not one number") for bad in ("", "1,5", "1 2", "nan", "1e999", "2m")),
        ("echo 1; exit 7", "status 7"),
        ("yes", "more than 1 MiB"),
        ("sleep 100 & sleep 100", "was killed"),
    ],
)
def test_a_command_that_gives_no_figure_fails_at_once_with_the_cause(monkeypatch, command, cause):
    monkeypatch.setattr(measure, "GRACE_S", 0.5)
    start = time.monotonic()
    with pytest.raises(Failure, match=cause):
        measure.run(command, 0.1, 0.1)
    assert time.monotonic() - start < 10


@pytest.fixture
def merged(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(results, "FOLDER", tmp_path)

    def merged(records):
        for number, each in enumerate(records):
            results.save(each._replace(hostname=f"host{number}"), 10)
        merge.report([tmp_path, *tmp_path.glob("*host0.json")], as_json=True)
        return json.loads(capsys.readouterr().out)

    return merged


def test_many_short_trials_of_hosts_of_any_size_sum_to_a_verdict(merged):
    sizes = [2 ** (n % 8) for n in range(40)]
    report = merged(record({HOST: level(s, 0.7 * s, 0.3, n)}, 2) for n, s in enumerate(sizes))
    alone = Counter(each["finding"] for each in report["trials"])
    assert alone.total() == 40 and alone["too_short"] > 25
    assert report["verdict"] == "better"


def test_a_merge_hides_no_losers_and_is_not_diluted_by_idle_hosts(merged):
    idle = [record({HOST: level(0, 0)}, contested=False)] * 100
    winners, losers = [record({HOST: level(10, 1)})] * 8, [record({HOST: level(1, 2)})] * 2
    assert merged(idle)["verdict"] == "no_pressure"
    assert merged(idle + winners)["host"][REFAULTS]["observe"] == pytest.approx(10 * MIB, rel=0.1)
    assert merged(idle + winners + losers)["verdict"] == "mixed"


def test_a_merge_of_losers_and_unchanged_hosts_is_a_loss(merged):
    unchanged, losers = record({HOST: level(10, 10)}), record({HOST: level(10, 13)})
    assert merged([unchanged] * 85 + [losers] * 15)["verdict"] == "worse"


def test_a_kept_result_is_judged_as_it_was_and_a_damaged_one_is_refused(tmp_path):
    found = record({HOST: level(10, 5), MEASURE: level(2, 1), NGINX: level(2, 1)})
    whole, file = json.dumps(results.as_json(found)), tmp_path / "result"
    file.write_text(f"\ufeff{whole}\r\n")
    assert results.load(file).judge() == found.judge()

    damages = [('"format": 1', '"format": 2'), ('"on", "rates"', '"observe", "rates"')]
    damages += [('"settle_s": 60', '"settle_s": NaN'), ('"a-host"', "7"), ('"lower"', '"left"')]
    for damaged in ["", "[]", "{}", "[" * 9999, *(whole.replace(*pair) for pair in damages)]:
        file.write_text(damaged)
        with pytest.raises(Failure, match="result is not the result of a trial") as refusal:
            results.load(file)
        assert refusal.value.code == Exit.BAD_INPUT
