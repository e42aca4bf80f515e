# SPDX-License-Identifier: GPL-2.0
"""The hosts that the hunt draws, and its verdicts on made-up runs."""

import re
from dataclasses import replace

import pytest

from ..bench import runner
from ..bench.scenario import Tenant
from ..harness.cache import SetupError
from ..hunt import bounds, hosts, table
from ..hunt.bounds import ALLOCATION, KILLS, LATENCY, READ_BACK, STALL, THROUGHPUT, WAITING
from ..hunt.tenants import Drawn

REUSE = {"busy": 8, "alike": 4, "rare": 1, "stream": 0}
HOST = replace(
    hosts.draw(2), tenants=[Drawn(Tenant(name, ""), "", reuse) for name, reuse in REUSE.items()]
)
STOCK = {(what, ""): 100 for what in (WAITING, READ_BACK, ALLOCATION, STALL)} | {(KILLS, ""): 0}
STOCK |= {(what, name): 100 for what in (THROUGHPUT, LATENCY, WAITING) for name in REUSE}


def broken(*ours, stock=None):
    """Takes each run's differences from STOCK."""
    runs = [[STOCK | changes for changes in side] for side in (stock or [{}] * len(ours), ours)]
    return [(breach.what, breach.tenant) for breach in bounds.Comparison(HOST, *runs).breaches]


@pytest.mark.parametrize(
    "key,within,beyond",
    [
        ((WAITING, ""), 109, 111),
        ((READ_BACK, ""), 125, 127),
        ((ALLOCATION, ""), 128, 130),
        ((WAITING, "rare"), 109, 111),
        ((KILLS, ""), 0, 1),
    ],
)
def test_each_bound_breaks_where_it_is_stated(key, within, beyond):
    assert broken({key: within}) == []
    assert broken({key: beyond}) == [key]


def test_more_may_be_read_back_only_where_the_waiting_falls_by_a_quarter():
    assert broken({(READ_BACK, ""): 200, (WAITING, ""): 74}) == []
    assert broken({(READ_BACK, ""): 200, (WAITING, ""): 76}) == [(READ_BACK, "")]


def test_an_allocation_may_take_twice_as_long_where_the_waiting_falls_by_a_quarter():
    assert broken({(ALLOCATION, ""): 203, (WAITING, ""): 74}) == []
    assert broken({(ALLOCATION, ""): 205, (WAITING, ""): 74}) == [(ALLOCATION, "")]
    assert broken({(ALLOCATION, ""): 203, (WAITING, ""): 76}) == [(ALLOCATION, "")]


def test_tenants_may_wait_longer_only_if_the_others_save_twice_as_much():
    losses = {(WAITING, "rare"): 120, (WAITING, "stream"): 115}
    assert broken(losses | {(WAITING, "busy"): 60, (WAITING, "alike"): 69}) == []
    assert broken(losses | {(WAITING, "busy"): 60, (WAITING, "alike"): 71}) == list(losses)
    assert broken(losses | {(WAITING, "busy"): 25, (WAITING, "alike"): 109}) == list(losses)


def test_the_worst_tenants_throughput_is_told_and_has_no_bound():
    ours = {(THROUGHPUT, "rare"): 40, (THROUGHPUT, "busy"): 300}
    assert broken(ours) == []
    assert bounds.Comparison(HOST, [STOCK], [STOCK | ours]).worst_throughput == 0.4


def test_a_loss_within_the_spread_of_repeated_runs_is_none():
    def waits(*values):
        return [{(WAITING, ""): value} for value in values]

    assert broken(*waits(120, 130, 140), stock=waits(90, 100, 119)) == [(WAITING, "")]
    assert broken(*waits(120, 130, 140), stock=waits(90, 100, 121)) == []


@pytest.mark.parametrize(
    "key,least", [((WAITING, ""), 5), ((READ_BACK, ""), 1), ((ALLOCATION, ""), 4)]
)
def test_next_to_nothing_is_no_multiple_of_nothing(key, least):
    assert broken({key: 0.9 * least}, stock=[{key: 0}]) == []
    assert broken({key: 1.1 * least}, stock=[{key: 0}]) == [key]


def test_after_an_oom_kill_only_the_kills_are_compared():
    assert broken({(WAITING, ""): 500}, stock=[{(KILLS, ""): 1}]) == []
    assert broken({(KILLS, ""): 1}, {}, {}) == [(KILLS, "")]


def test_the_gain_leaves_out_those_who_reuse_nothing():
    ours = STOCK | {(THROUGHPUT, "busy"): 800, (THROUGHPUT, "stream"): 1}
    assert bounds.Comparison(HOST, [STOCK], [ours]).gain == pytest.approx(1)


def test_a_seed_gives_one_host_and_the_seeds_span_what_is_promised():
    drawn = [hosts.draw(seed) for seed in range(200)]
    assert hosts.draw(7) == drawn[7] != drawn[8]
    assert {len(host.tenants) for host in drawn} == set(range(2, 13))
    words = " ".join(f"{h.words} {' '.join(d.words for d in h.tenants)}" for h in drawn)
    promised = """classic|mglru|N=1,|N=300|memory.max|memory.high|0.1 ms|10 ms|no swap|zram
        |on the disk|swappiness 1,|swappiness 100|THP never|THP always|at random|skew|loops
        |whole files|every 20|holds|streams|writes|allocates|of cache|of heap|of tmpfs"""
    assert [word for word in promised.split("|") if word.strip() not in words] == []


def test_without_swap_a_host_has_room_for_all_that_cannot_be_dropped():
    for host in (host for host in map(hosts.draw, range(500)) if "no swap" in host.words):
        words = " ".join(drawn.words for drawn in host.tenants)
        pinned = re.findall(r"(?<=allocates )\d+|\d+(?= MB of (?:heap|tmpfs))", words)
        assert sum(map(int, pinned)) <= 0.55 * int(re.search(r"(\d+) MB", host.words)[1])


def test_stock_and_the_module_get_the_same_host():
    scenario = replace(hosts.draw(3).scenario, with_table=False)
    stock, ours = (runner.Case(scenario, who, "mglru") for who in ("stock", "adaptive"))
    assert runner.script(stock) == runner.script(ours)


def test_the_table_of_hosts_is_read_as_it_was_written(tmp_path):
    outcomes = [table.Outcome(7, "00e1", 3, -0.25, 1.5, 2, 0.2, 'a "b", 1 → 2; c', 0.5)]
    table.write(outcomes, tmp_path / "hosts.csv")
    assert table.read(tmp_path / "hosts.csv") == outcomes
    (tmp_path / "hosts.csv").write_text("seed\n7\n")
    with pytest.raises(SetupError, match="host 1: no column 'key'"):
        table.read(tmp_path / "hosts.csv")
