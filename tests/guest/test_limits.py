# SPDX-License-Identifier: GPL-2.0
"""The cgroup controls that heat must leave alone."""

import pytest

from ..harness.system import CGROUPS, PAGES_PER_MB, TABLE
from .scene import Squeeze, await_level, crowd, fill, filling, hot_share, oom_kills, tenant

MB = 48
BOTH = pytest.mark.parametrize("protection", ["min", "low"])


@BOTH
def test_a_protected_cold_cgroup_outlasts_an_unprotected_hot_one(system, protection):
    # The leaf's protection comes through an ancestor that the cold passes skip.
    tenant(system, "slice", "hot", 1, **{protection: "max"})
    tenant(system, "slice/cold", "cold", MB, **{protection: "max"})
    tenant(system, "hot", "hot", MB)
    assert Squeeze(system, ["slice/cold", "hot"]).until(0.7 * MB)["slice/cold"] < 1
    assert system.counters(f"{CGROUPS}/slice/cold/memory.events")["low"] == 0


def test_a_task_does_not_break_memory_low_because_the_rest_is_slow_to_get(system):
    tenant(system, "protected", "cold", MB, low="max")
    tenant(system, "busy", "cold", 2 * MB)
    squeeze = Squeeze(system, ["protected", "busy"])
    # Until the first survey has ended, reclaim is the kernel's own.
    squeeze.until(1)
    events = f"{CGROUPS}/protected/memory.events"
    before = system.counters(events)["low"]
    # Pages that have been read again survive a scan.
    system.run("\n".join([filling("busy", 2 * MB - 16, "-o 16")] * 6))
    system.run("renice 19 $(pidof kswapd0)")
    try:
        squeeze.grow(MB)
    finally:
        system.run("renice 0 $(pidof kswapd0)")
    assert system.counters(f"{CGROUPS}/busy/memory.stat")["pgsteal_direct"] > 0
    assert system.counters(events)["low"] == before


@BOTH
def test_a_cold_cgroup_is_reclaimed_down_to_its_protection_only(system, protection):
    system.cgroup("pods")
    tenant(system, "pods/cold", "cold", MB, **{protection: f"{MB // 2}M"})
    tenant(system, "pods/hot", "hot", MB)
    lost = Squeeze(system, ["pods/cold", "pods/hot"], "pods").until(MB)
    assert lost["pods/cold"] == pytest.approx(MB / 2, abs=2)


def test_memory_low_without_its_ancestors_protects_nothing(system):
    system.cgroup("slice")
    tenant(system, "slice/cold", "cold", MB, low="max")
    tenant(system, "hot", "hot", MB)
    assert Squeeze(system, ["slice/cold", "hot"]).until(0.6 * MB)["hot"] < 0.1 * MB


def test_memory_low_gives_way_before_the_oom_killer_and_says_so(system):
    tenant(system, "cold", "cold", MB, low="max")
    tenant(system, "hot", "hot", MB)
    kills = oom_kills(system)
    assert Squeeze(system, ["cold", "hot"]).until(1.4 * MB)["cold"] > 0.3 * MB
    assert system.counters(f"{CGROUPS}/cold/memory.events")["low"] > 0
    assert oom_kills(system) == kills


def test_a_leafs_own_limit_is_enforced_by_the_stock_walk(system):
    tenant(system, "leaf", "hot", 1, max="16M")
    before = system.stats()
    fill(system, "leaf", 64)

    assert system.counters(f"{CGROUPS}/leaf/memory.stat")["pgsteal"] > 47 * PAGES_PER_MB
    assert system.counters(f"{CGROUPS}/leaf/memory.events")["oom"] == 0
    for counter in ("heat_walks", "reclaimed_hot_pages", "reclaimed_cold_pages"):
        assert system.stats()[counter] == before[counter]


@pytest.mark.parametrize("name", ["pod", "pod/only_container"])
def test_thrashing_at_its_own_limit_does_not_put_a_cgroup_before_a_busier_one(system, name):
    system.set(decay_interval_ms=100)
    system.cgroup("pod", max="16M")
    system.cgroup(name)
    system.cgroup("busy")
    system.run(f"tenant serve -g {CGROUPS}/busy -f /mnt/busy -s 8 -n 256 -p 1000")
    system.run(f"tenant serve -g {CGROUPS}/{name} -f /mnt/leaf -s 48 -p 4000")
    system.guest.wait_until(f"awk '$NF == \"/{name}\" && $10 && $9 > 3000' {TABLE} | grep -q .")
    await_level(system, "busy", "hot")
    # Each reading of the table has a price of its own.
    rows = {row.path[1:]: row for row in system.table() if row.online}
    assert rows[name].reason == "own_limit" and rows[name].heat < rows["busy"].heat


def test_a_protected_container_that_once_had_a_rival_is_at_its_own_limit_in_its_pod(system):
    def refault(pages):
        goal = system.row("pod/main").refaulted_pages + pages
        system.guest.wait_until(f"awk '$NF == \"/pod/main\" && $9 > {goal}' {TABLE} | grep -q .")

    system.cgroup("pod", max="16M")
    tenant(system, "pod/rival", "cold", 2, min="2M")
    system.cgroup("pod/main", min="10M")
    system.run(f"tenant serve -g {CGROUPS}/pod/main -f /mnt/leaf -s 48 -p 100")
    refault(3000)
    assert system.row("pod/main").reason != "own_limit"
    # A limit drains the charges that CPUs keep in stock, which on 7.x are 1/32 of so small a pod.
    system.run(f"rm /mnt/pod_rival; echo 0 >{CGROUPS}/pod/rival/memory.high")
    refault(3000)
    assert system.row("pod/main").reason == "own_limit"


def test_a_cgroup_whose_children_are_all_dead_is_a_leaf(system):
    system.cgroup("leaf", max="16M")
    tenant(system, "leaf/dead", "cold", 8)
    system.run(f"cd {CGROUPS}/leaf; rmdir dead; echo -memory >cgroup.subtree_control; sleep 1")
    walks = system.stats()["heat_walks"]
    fill(system, "leaf", 64)
    assert system.stats()["heat_walks"] == walks


@pytest.mark.mglru
def test_mglru_with_a_minimum_age_is_left_to_stock(system):
    walks = system.stats()["heat_walks"]
    system.cgroup("pods", max="16M")
    system.run("echo 1 >/sys/kernel/mm/lru_gen/min_ttl_ms")
    tenant(system, "pods/stream", "cold", 64)
    system.run("echo 0 >/sys/kernel/mm/lru_gen/min_ttl_ms")
    assert system.stats()["heat_walks"] == walks
    fill(system, "pods/stream", 64)
    assert system.stats()["heat_walks"] > walks


def test_memory_reclaim_takes_from_hot_and_cold_alike(system):
    squeeze = Squeeze(system, crowd(system, "pods"), "pods")
    walks = system.stats()["heat_walks"]
    system.run(f"echo 50M >{CGROUPS}/pods/memory.reclaim")
    lost = {name: squeeze.start[name] - size for name, size in squeeze.sizes().items()}
    assert hot_share(lost) > 0.2
    assert system.stats()["heat_walks"] == walks
