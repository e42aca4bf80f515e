# SPDX-License-Identifier: GPL-2.0
"""Trees that are too large to go around for each walk."""

import pytest

from ..harness.kernels import REPARENTING
from ..harness.system import CGROUPS, EVENTS, PAGES_PER_MB, SYSFS, TRACING
from .scene import (
    Squeeze,
    file_of,
    fill,
    filling,
    oom_kills,
    probe,
    readahead,
    shrinking,
    tenant,
    tracing,
)

pytestmark = pytest.mark.long("6.1")
BYSTANDERS = 300


@pytest.fixture(autouse=True)
def small_folios(guest_system):
    """Huge ones wake kswapd during the set-up, and make a task pass a cold cgroup over."""
    with readahead(guest_system, 16):
        yield


def add_bystanders(system, parent=None):
    """Empty cgroups, many more than a roster has room for."""
    if parent:
        system.cgroup(parent)
        system.cgroup(f"{parent}/1")
    system.run(f"cd {CGROUPS}/{parent or ''}; mkdir -p $(seq {BYSTANDERS})")


def await_survey(system, parent):
    """Streams through the tree, which is what has it surveyed."""
    surveys = system.stats()["surveys"]
    system.cgroup(f"{parent}/stream")
    stream = f"tenant fill -g {CGROUPS}/{parent}/stream -f /dev/nullb0 -s 8 -o $((n * 8))"
    system.guest.wait_until(f"{stream}; [ $(cat {SYSFS}/stats/surveys) -gt {surveys + 1} ]")


@pytest.mark.parametrize("parent", [None, "pods"], ids=["global", "parent"])
def test_the_cold_pay_first_in_a_large_tree(system, parent):
    add_bystanders(system, parent)
    surveys = system.stats()["surveys"]
    assert probe(system, parent)
    assert system.stats()["surveys"] > surveys


def test_a_walk_does_not_look_at_the_cgroups_that_it_skips(system):
    system.cgroup("pods", max="16M")
    add_bystanders(system, "pods")
    await_survey(system, "pods")
    before = system.stats()
    fill(system, "pods/stream", 64)
    grown = {name: value - before[name] for name, value in system.stats().items()}
    assert grown["heat_walks"] > 100
    assert grown["skipped_memcgs"] / grown["heat_walks"] < BYSTANDERS / 10


def test_a_crowd_with_a_few_pages_each_is_not_searched_before_a_stream_pays(system):
    system.cgroup("pods")
    add_bystanders(system, "pods")
    system.run(
        f"""
        cd {CGROUPS}/pods; data=$(printf %8191s)
        for i in $(seq {BYSTANDERS}); do echo 0 >$i/cgroup.procs; echo "$data" >/mnt/$i; done
        echo 0 >../cgroup.procs; sync"""
    )
    system.cgroup("pods", max="24M")
    await_survey(system, "pods")
    before = system.stats()
    system.run(f"echo 1 >{EVENTS}/memcg_heat_visit/enable; : >{TRACING}/trace")
    fill(system, "pods/stream", 64, "-f /dev/nullb0 -o 10000")
    visits = system.run(f"echo 0 >{EVENTS}/enable; grep -o 'cgroup=[0-9]*' {TRACING}/trace").split()
    # Only the kernel's own walk visits the others.
    assert visits.count(f"cgroup={system.row('pods/stream').inode}") > len(visits) / 2
    grown = {name: value - before[name] for name, value in system.stats().items()}
    assert grown["heat_walks"] > 100
    assert grown["skipped_memcgs"] / grown["heat_walks"] < BYSTANDERS / 30


def kswapd_steps_per_round(system):
    """Streams through the host, and counts the cgroups that kswapd iterates over."""
    stream = f"tenant fill -g {CGROUPS}/stream -f /dev/nullb0 -s"
    trace = system.run(
        f"""
        cd {TRACING}; {stream} 250
        echo mem_cgroup_calculate_protection shrink_node >set_ftrace_filter
        pidof kswapd0 >set_ftrace_pid; echo function >current_tracer
        {stream} 30 -o 1000
        echo 0 >tracing_on; grep -c ': shrink_node <' trace; grep -c protection trace
        echo nop >current_tracer; : >set_ftrace_pid; : >set_ftrace_filter; echo 1 >tracing_on"""
    )
    rounds, steps = map(int, trace.split())
    return steps / rounds


@pytest.mark.mglru
@pytest.mark.not_on("6.1")  # Its kswapd tours the cgroups to age them.
def test_kswapd_looks_at_each_cgroup_as_often_as_on_stock(system):
    """With min_ttl_ms set, a round that missed the old ones would end in an OOM kill."""
    add_bystanders(system)
    system.cgroup("stream")
    assert BYSTANDERS * 0.9 < kswapd_steps_per_round(system) < BYSTANDERS * 1.5

    ttl = "/sys/kernel/mm/lru_gen/min_ttl_ms"
    system.run(f"echo 1 >{ttl}")
    steps = kswapd_steps_per_round(system)
    system.run(f"echo 0 >{ttl}")
    assert steps > BYSTANDERS * 0.9


@pytest.mark.parametrize("protection", ["min", "low"])
def test_new_protection_holds_against_kswapd_in_a_large_tree(system, protection):
    add_bystanders(system)
    tenant(system, "hot", "hot", 40)
    tenant(system, "cold", "cold", 60)
    squeeze = Squeeze(system, ["hot", "cold"])
    squeeze.until(8)
    system.cgroup("cold", **{protection: "max"})
    squeeze.start = squeeze.sizes()
    assert squeeze.until(28)["cold"] < 1


def test_a_cgroup_that_the_roster_has_missed_is_found_before_the_oom_killer(system):
    system.cgroup("pods", max="16M")
    add_bystanders(system, "pods")
    await_survey(system, "pods")
    kills = oom_kills(system)
    system.cgroup("pods/late")
    system.cgroup("pods/hog", swap_max=0)
    system.run(
        f"""
        cd {CGROUPS}/pods
        echo 1 >/proc/sys/vm/drop_caches
        tenant fill -g late -f /dev/nullb0 -s 12
        tenant fill -g hog -a anon -s 12
        """
    )
    assert oom_kills(system) == kills
    assert system.row("pods/late").reclaimed_pages > 2000


def test_a_roster_from_an_earlier_shortage_is_not_trusted(system):
    system.cgroup("pods", max="16M")
    add_bystanders(system, "pods")
    tenant(system, "pods/hot", "hot", 8)
    await_survey(system, "pods")
    system.cgroup("pods", max="max")
    system.run("echo 1 >/proc/sys/vm/drop_caches; sleep 10")
    tenant(system, "pods/hot", "hot", 24)
    tenant(system, "pods/new", "cold", 24)
    before = system.row("pods/hot").size_pages
    usage = int(system.run(f"cat {CGROUPS}/pods/memory.current"))
    system.cgroup("pods", max=usage - 8 * 2**20)
    assert before - system.row("pods/hot").size_pages < 32


def between_shortages(system, script):
    """All in one go, so that the roster of the first is not too old for the second."""
    system.run(f"{shrinking('pods', 2)}; {script}; {shrinking('pods', 8)}")


def test_a_cgroup_that_has_warmed_since_the_survey_still_pays_before_the_hot(system):
    system.cgroup("pods")
    add_bystanders(system, "pods")
    tenant(system, "pods/hot", "hot", 24)
    tenant(system, "pods/warming", "cold", 24)
    between_shortages(system, f"head -c 1 {file_of('pods/warming')} >/dev/null")
    warming = system.row("pods/warming")
    assert warming.reclaimed_pages > 9 * PAGES_PER_MB
    assert system.row("pods/hot").reclaimed_pages == 0


def test_a_cgroup_that_has_filled_free_memory_since_the_survey_pays_before_the_hot(system):
    system.cgroup("pods")
    add_bystanders(system, "pods")
    system.cgroup("pods/new")
    tenant(system, "pods/hot", "hot", 24)
    between_shortages(system, filling("pods/new", 12))
    assert system.row("pods/new").reclaimed_pages > 7 * PAGES_PER_MB


@pytest.mark.not_on("6.1")
@pytest.mark.parametrize("active", ["cache", "inherited", "tmpfs"])
def test_a_list_that_stays_short_does_not_bring_a_flush_in_each_round(system, lru, active):
    """A flush visits every CPU. On 7.2, inherited pages never enter a parent's own statistics."""
    for name in ("pods", "pods/inactive", "pods/slice", "pods/slice/active"):
        system.cgroup(name)
    # Pages of the same kind, so that the tree as a whole has no short list
    file, access = ("/dev/active", "anon") if active == "tmpfs" else ("/mnt/active", "read")
    system.run(f"tenant hold -g {CGROUPS}/pods/inactive -a {access} -f /mnt/inactive -s 96")
    read = f"tenant fill -g {CGROUPS}/pods/slice/active -f {file} -s 48"
    system.run(f"{read} -a write; sync; {read}; {read}")
    if active == "inherited":
        system.run(f"rmdir {CGROUPS}/pods/slice/active; sleep 1")
    stat = system.counters(f"{CGROUPS}/pods/slice/memory.stat")
    with tracing(system, "mem_cgroup_flush_stats") as callers:
        system.run(f"{shrinking('pods', 32)}; rm {file}")
    assert lru == "mglru" or stat["active_file"] + stat["active_anon"] > 47 * 2**20
    assert callers == []


@pytest.mark.parametrize("protection", ["min", "low"])
def test_protection_that_is_newer_than_the_roster_holds(system, protection):
    system.cgroup("pods")
    add_bystanders(system, "pods")
    tenant(system, "pods/hot", "hot", 40)
    system.cgroup("pods/slice")
    tenant(system, "pods/slice/cold", "cold", 40)
    squeeze = Squeeze(system, ["pods/hot", "pods/slice/cold"], "pods")
    before = squeeze.until(8)["pods/slice/cold"]
    for name in ("pods/slice", "pods/slice/cold"):
        system.cgroup(name, **{protection: "max"})
    assert squeeze.until(36)["pods/slice/cold"] - before < 1


@pytest.mark.one_lru
@pytest.mark.stock_kernels
def test_the_table_takes_under_256_bytes_for_a_cgroup_on_a_node(stock):
    stock.load()
    before = stock.stats()
    add_bystanders(stock)
    after = stock.stats()
    added = after["tracked_memcgs"] - before["tracked_memcgs"]
    assert 100 < (after["table_bytes"] - before["table_bytes"]) / added < 256


@pytest.mark.one_lru
def test_cgroups_made_under_the_module_are_reclaimed_from_after_a_rollback(system):
    add_bystanders(system)
    names = [str(i) for i in range(1, 9)]
    for name in names:
        fill(system, name, 10)
    system.unload()
    assert min(Squeeze(system, names).until(72).values()) > 2


# Elsewhere page cache keeps no dead cgroup around.
@pytest.mark.not_on(*REPARENTING)
def test_a_crowd_of_dead_cgroups_is_reclaimed_and_freed(system):
    dying = f"$(awk '/^nr_dying_descendants/ {{ print $2 }}' {CGROUPS}/pods/cgroup.stat)"
    system.cgroup("pods")
    system.cgroup("pods/stream")
    system.run(
        f"""
        cd {CGROUPS}/pods
        for i in $(seq 100); do
            mkdir job
            tenant fill -g job -f /dev/nullb0 -s 1 -o $((10000 + i * 8))
            rmdir job
        done
        [ {dying} -ge 70 ]
        """,
        timeout=600,
    )
    tracked = system.stats()["tracked_memcgs"]
    system.cgroup("pods", max="24M")
    system.run(f"tenant stream -g {CGROUPS}/pods/stream -f /dev/nullb0 -s 5000 -r 20")
    system.guest.wait_until(f"[ {dying} -lt 10 ]")
    system.guest.wait_until(f"[ $(cat {SYSFS}/stats/tracked_memcgs) -lt {tracked - 50} ]")
