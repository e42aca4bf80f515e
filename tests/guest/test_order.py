# SPDX-License-Identifier: GPL-2.0
"""Who loses pages first."""

import pytest

from ..harness.system import CGROUPS, PAGES_PER_MB, TABLE
from .scene import (
    USED,
    Squeeze,
    await_level,
    await_reason,
    fill,
    filling,
    forget,
    give_a_reason,
    heat_up,
    kernel_walks,
    oom_kills,
    probe,
    readahead,
    shrinking,
    swap_on_disk,
    tenant,
    update_statistics,
)

MB = 36


def losses_of_equals(system, names):
    """Cache goes by its age, so they start afresh together."""
    forget(system)
    system.run("sleep 4")
    return Squeeze(system, names).until(60)


@pytest.mark.parametrize("parent", [None, "pods"], ids=["global", "parent"])
def test_cold_is_reclaimed_before_warm_and_warm_before_hot_without_an_oom_kill(system, parent):
    prefix = f"{parent}/" if parent else ""
    cold, warm, hot = names = [prefix + level for level in ("cold", "warm", "hot")]
    if parent:
        system.cgroup(parent)
    # Tree order, age and heat all disagree.
    for name in (hot, cold, warm):
        tenant(system, name, name.removeprefix(prefix), MB)
    await_level(system, cold, "cold")
    assert system.row(cold).heat < system.row(warm).heat < system.row(hot).heat
    kills, before = oom_kills(system), system.stats()

    for lost in Squeeze(system, names, parent).steps(2.5 * MB):
        assert lost[warm] < 0.1 * MB or lost[cold] > 0.9 * MB, lost
        assert lost[hot] < 0.1 * MB or lost[warm] > 0.9 * MB, lost

    assert lost[hot] > 0.4 * MB
    assert oom_kills(system) == kills
    # These tenants miss nothing, so each cools down soon after its first losses.
    for level in ("cold", "warm"):
        counter = f"reclaimed_{level}_pages"
        assert system.stats()[counter] - before[counter] > 100
        assert getattr(system.row(prefix + level), counter) > 100


def test_cold_is_reclaimed_before_hot_at_a_parents_memory_high(system):
    system.cgroup("pods")
    tenant(system, "pods/hot", "hot", MB)
    tenant(system, "pods/cold", "cold", MB)
    lost = Squeeze(system, ["pods/hot", "pods/cold"], "pods", limit="high").until(0.6 * MB)
    assert lost["pods/hot"] < 0.1 * MB


def test_a_task_that_needs_much_does_not_pass_the_cold_over_after_one_poor_visit(system):
    # Samples of its busy pages could rate it above the other.
    system.set(reclaim_first="/pods/cold")
    system.cgroup("pods")
    system.cgroup("pods/cold")
    with readahead(system, 16):
        tenant(system, "pods/hot", "hot", MB)
        # Its oldest pages are in use, and fill a visit or two.
        system.run(f"tenant serve -g {CGROUPS}/pods/cold -a mmap -f /mnt/program -s 4; sleep 0.5")
        fill(system, "pods/cold", MB)
    # Or its refaults would reclaim too, and those need little.
    system.run(f"killall -STOP tenant; {shrinking('pods', 16)}")
    assert system.row("pods/hot").reclaimed_pages == 0


@pytest.fixture
def disk_swap(system):
    with swap_on_disk(system):
        yield


@pytest.mark.not_on("6.1")
def test_a_task_does_not_wait_for_swap_because_kswapd_has_had_empty_runs(system, disk_swap):
    """The kernel's own walk has to clear their count. 6.1's MGLRU swaps in spite of a ban."""

    def taken(name):
        return system.counters(f"{CGROUPS}/{name}/memory.stat")["pgsteal_direct"]

    give_a_reason(system)
    system.cgroup("heap")
    system.run(f"tenant hold -g {CGROUPS}/heap -a anon -s 64")
    with readahead(system, 16):
        tenant(system, "hot", "hot", 96)
    # With all cache active, the classic LRU turns to heaps.
    system.run("\n".join([filling("hot", 96)] * 2))
    update_statistics(system)
    squeeze = Squeeze(system, ["heap", "hot"])
    squeeze.until(1)
    update_statistics(system)
    heap, hot = taken("heap"), taken("hot")
    # With so many, kswapd is not woken.
    system.run("insmod /obstacle.ko probed=wakeup_kswapd kswapd_failures=16")
    try:
        squeeze.grow(16)
    finally:
        system.run("rmmod obstacle")
    # From priority 4 down, a round may still swap.
    assert taken("hot") - hot > PAGES_PER_MB and taken("heap") - heap <= 32


def test_scope_global_leaves_a_parents_limit_to_stock(system):
    assert probe(system, "pods")
    system.set(scope="global")
    assert not probe(system, "pods")
    assert probe(system)


def test_equally_cold_cgroups_lose_alike_even_behind_a_dead_one(system):
    # ext4 pins a few pages in it.
    tenant(system, "dead", "cold", 1)
    system.run(f"rm /mnt/dead; rmdir {CGROUPS}/dead")
    give_a_reason(system)
    names = [f"cold{i}" for i in range(4)]
    for name in names:
        tenant(system, name, "cold", 30)
    lost = losses_of_equals(system, names)
    assert min(lost.values()) > 0.65 * max(lost.values())


# Before that, ext4 has no large folios.
@pytest.mark.only_on("7.x")
def test_large_folios_do_not_make_a_cgroup_lose_more_than_its_equal(system):
    with readahead(system, 16):
        tenant(system, "small", "cold", 60)
    tenant(system, "large", "cold", 60)
    give_a_reason(system)
    lost = losses_of_equals(system, ["small", "large"])
    assert min(lost.values()) > 0.65 * max(lost.values()), lost


@pytest.mark.only_on("7.x")
def test_a_large_folio_that_comes_back_counts_for_all_of_its_pages(system):
    tenant(system, "reader", "cold", 2)
    system.run(f"echo 1M >{CGROUPS}/reader/memory.reclaim")
    fill(system, "reader", 2)
    await_reason(system, "reader", *USED)


def test_pages_that_are_lost_in_order_do_not_push_each_other_out_of_the_watch(system):
    tenant(system, "reader", "cold", 16)
    system.run(f"echo 15M >{CGROUPS}/reader/memory.reclaim")
    fill(system, "reader", 2)
    await_reason(system, "reader", *USED)


@pytest.mark.one_lru
def test_two_runs_of_lost_pages_do_not_meet_in_the_watch_all_along(system):
    """At a Fibonacci number of buckets apart, a multiplicative hash would match them one by one."""
    offsets = {"early": 0, "late": 46368 * 32 // PAGES_PER_MB}
    system.run("truncate -s 6G /mnt/holes")
    for name, mb in offsets.items():
        system.cgroup(name)
        fill(system, name, 2, f"-f /mnt/holes -o {mb}")
        system.run(f"echo 2M >{CGROUPS}/{name}/memory.reclaim || true")
    fill(system, "early", 2, "-f /mnt/holes")
    await_reason(system, "early", *USED)


@pytest.mark.one_lru
def test_a_cgroup_earns_nothing_from_pages_that_the_last_owner_of_its_id_lost(system):
    def lose(name, offset):
        system.cgroup(name)
        fill(system, name, 2, f"-f /dev/nullb0 -o {offset}")
        system.run(f"echo 1M >{CGROUPS}/{name}/memory.reclaim")

    # Or closing the disk would drop its cache.
    system.cgroup("holder")
    system.run(f"tenant hold -g {CGROUPS}/holder -f /dev/nullb0 -o 900 -s 1")
    lose("gone", 0)
    system.run(f"echo 3 >/proc/sys/vm/drop_caches; rmdir {CGROUPS}/gone")
    system.guest.wait_until(f"! grep -q /gone$ {TABLE}")
    # The kernel hands out the lowest free ID.
    heirs = [f"heir{i}" for i in range(6)]
    for i, name in enumerate(heirs, 1):
        lose(name, 10 * i)
    fill(system, "holder", 2, "-f /dev/nullb0")
    assert not {system.row(name).reason for name in heirs} & set(USED)


def test_kswapd_swaps_idle_anonymous_memory_before_hot_cache_goes(system):
    """A task that outran it would take clean cache, so each step fits between the watermarks."""
    tenant(system, "hot", "hot", 60)
    system.cgroup("idle")
    # A new heap is worth more than one that has been idle for a while, since a survey found it.
    system.run(f"tenant hold -g {CGROUPS}/idle -a anon -s 60; cat {TABLE} >/dev/null; sleep 1.5")
    squeeze = Squeeze(system, ["hot", "idle"])
    system.run("echo 500 >/proc/sys/vm/watermark_scale_factor")
    for lost in squeeze.steps(40):
        system.guest.wait_until("grep -q 'State:.S' /proc/$(pidof kswapd0)/status")
        assert lost["hot"] < 4


def test_cold_memory_that_cannot_be_swapped_does_not_hold_reclaim_up(system):
    tenant(system, "hot", "hot", 60)
    system.cgroup("cold", swap_max=0)
    system.run(f"tenant hold -g {CGROUPS}/cold -a anon -s 60")
    kills = oom_kills(system)
    assert Squeeze(system, ["hot", "cold"]).until(40)["hot"] >= 39
    assert system.counters(f"{CGROUPS}/cold/memory.stat")["pgscan"] < 1000
    assert oom_kills(system) == kills


@pytest.mark.machine(icount=True)
def test_a_service_earns_heat_under_pressure_and_keeps_its_cache_beside_a_backup(system):
    system.set(decay_interval_ms=5000)
    system.cgroup("service")
    system.cgroup("backup")
    system.run(f"tenant serve -g {CGROUPS}/service -f /mnt/service -s 40 -p 1000")
    # With 6.18's 8 MB, even a stock guest evicts the backup's pages before it has read them.
    with readahead(system, 128):
        fill(system, "backup", 80)
        # No server fills all its memory between two updates.
        update_statistics(system)
        fill(system, "backup", 220, "-o 80")
        settled = system.row("service")
        system.run("rm /mnt/backup")
        fill(system, "backup", 300)

    service, backup = system.row("service"), system.row("backup")
    assert settled.level != "cold" and backup.level == "cold"
    assert backup.reclaimed_cold_pages > 200 * PAGES_PER_MB
    assert service.reclaimed_pages - settled.reclaimed_pages < 4 * PAGES_PER_MB


# On a slower clock the kernel would refresh them meanwhile.
@pytest.mark.machine(icount=True)
def test_stale_statistics_do_not_make_a_backup_miss_its_readahead(system):
    """They show no active cache, so a stock kernel evicts the newest pages for two seconds."""
    system.cgroup("backup")
    active, rest = filling("backup", 120), filling("backup", 120, "-o 120")
    with readahead(system, 128):
        update_statistics(system)
        system.run(f"{active}; {active}; {rest}")
    assert system.row("backup").refaulted_pages < PAGES_PER_MB


def test_among_equals_the_kernels_own_walk_runs(system):
    def equals():
        system.cgroup("pods")
        for name in ("pods/a", "pods/b"):
            tenant(system, name, "cold", MB)
        forget(system)
        return ["pods/a", "pods/b"]

    assert kernel_walks(system, equals())
    system.set(reclaim_last="/pods/b")
    assert not kernel_walks(system, equals())


def test_a_rating_that_pressure_disproves_falls_without_waiting_for_decay(system):
    tenant(system, "once_hot", "hot", 4)
    await_level(system, "once_hot", "hot")
    system.run(f"tenant stream -g {CGROUPS}/once_hot -f /dev/nullb0 -s 100000")
    await_level(system, "once_hot", "cold")


@pytest.mark.machine(cpus=2, nodes=2, memory_mb=384)
def test_heat_on_one_node_is_independent_of_heat_on_the_other(system):
    for name in "ab":
        system.cgroup(name)
    heat_up(system, "a", "hot", "-N 0")
    heat_up(system, "b", "hot", "-N 1")
    for name in "ab":
        for node in (0, 1):
            fill(system, name, MB, f"-N {node} -o {100 * node}")
    await_level(system, "a", "cold", node=1)
    await_level(system, "b", "cold", node=0)
    levels = {(name, node): system.row(name, node).level for name in "ab" for node in (0, 1)}
    assert levels == {("a", 0): "hot", ("a", 1): "cold", ("b", 0): "cold", ("b", 1): "hot"}

    for node, spared in enumerate("ab"):
        before = {name: system.row(name, node).size_pages for name in "ab"}
        Squeeze(system, ["a", "b"], node=node).until(0.6 * MB)
        for name in "ab":
            lost = (before[name] - system.row(name, node).size_pages) / PAGES_PER_MB
            assert lost < 0.1 * MB if name == spared else lost > 0.4 * MB, (name, lost)
