# SPDX-License-Identifier: GPL-2.0
"""Stalls and side effects that the order of heat must not add, against runs of the stock kernel."""

from dataclasses import replace

import pytest

from ..bench import batch, figures, scenarios
from ..bench.runner import Case
from ..bench.scenario import Program
from ..harness import kernels
from ..harness.system import CGROUPS, PAGES_PER_MB

THP = "/sys/kernel/mm/transparent_hugepage/enabled"

pytestmark = [pytest.mark.stock_kernels, pytest.mark.long]


class Run:
    def __init__(self, case):
        self.recording = batch.run_one(case)
        self.allocators = [tenant.name for tenant in case.scenario.tenants if tenant.allocates]
        self.figures = figures.figures(case.scenario, self.recording)

    def __getitem__(self, figure):
        return self.figures[figure]

    def grown(self, tenant, counter):
        return self.recording.growth(lambda snapshot: snapshot.memory_stat(tenant)[counter])

    @property
    def slowest_allocation_ms(self):
        return max(ms for name in self.allocators for ms, _ in self.recording.end.allocations(name))

    @property
    def direct_reclaims(self):
        return self.recording.growth(figures.vmstat("allocstall_.*"))

    @property
    def swapped_mb(self):
        return self.recording.end.counters("/proc/vmstat")["pswpout"] / PAGES_PER_MB


@pytest.fixture
def run(slot, kernel_name, lru):
    slot.vacate()

    def run(name, contenders=("stock", "adaptive"), **changes):
        scenario = replace(scenarios.get(name, 0), **changes)
        return [Run(Case(scenario, who, lru, kernel_name)) for who in contenders]

    return run


def assert_as_quick(stock, ours):
    # The others may find memory free that an earlier one has left.
    assert ours.slowest_allocation_ms <= 1.25 * stock.slowest_allocation_ms
    # A stall of a few milliseconds is one time slice of kswapd's, or two.
    assert ours["longest_stall_ms"] <= max(1.25 * stock["longest_stall_ms"], 10)
    assert not ours["oom_kills"] and not ours["stepped_back_s"]


@pytest.mark.parametrize("name", ["writer", "writer_max", "writer_high"])
def test_an_allocation_does_not_wait_for_a_slow_writer(run, name):
    stock, ours = run(name)
    assert_as_quick(stock, ours)
    assert ours.grown("pods/writer", "pgscan") < 5 * ours.grown("pods/writer", "pgsteal")


@pytest.mark.parametrize("name", ["slow_swap", "slow_swap_max"])
def test_an_allocation_does_not_wait_for_swap_where_there_is_clean_cache(run, name, kernel_name):
    # Only from a stream's large folios does 7.x get huge pages, which are quicker to touch.
    small_pages = {THP: "never"} if kernels.like(kernel_name) == "7.x" else {}
    assert_as_quick(*run(name, limits=scenarios.get(name, 0).limits | small_pages))


def test_plenty_of_cold_cache_goes_and_nothing_else(run):
    stock, ours = run("cold_cache")
    assert_as_quick(stock, ours)
    assert ours.grown("archive", "pgsteal") > 300 * PAGES_PER_MB
    assert ours.grown("service", "pgsteal") < 10 * PAGES_PER_MB
    assert ours.swapped_mb <= stock.swapped_mb + 1


def test_a_swappiness_of_1_swaps_no_more_than_on_stock(run):
    stock, ours = run("swappiness")
    assert ours.swapped_mb <= stock.swapped_mb + 1


def test_a_cold_cgroup_that_gives_a_trickle_does_not_send_tasks_into_direct_reclaim(run):
    stock, ours = run("trickle")
    assert ours.grown("heap", "pgsteal") <= ours.grown("heap", "pgscan") / 8
    assert ours.direct_reclaims <= 1.5 * stock.direct_reclaims


def test_a_server_whose_heap_is_all_in_use_keeps_its_network_throughput(run):
    stock, ours = run("sockets")
    assert ours.grown("server", "pgsteal") <= ours.grown("server", "pgscan") / 8
    assert ours["requests_per_s"] >= 0.95 * stock["requests_per_s"]
    assert ours["mean_ms"] <= 1.25 * stock["mean_ms"]


def test_systemd_oomd_would_pick_the_hog_and_not_the_idle_heap(run):
    """It kills the cgroup whose pgscan has grown the most, in a slice that is stalling.

    MGLRU counts few of the hog's waits as stalls, so a throttled task adds its own. The heap
    cannot be swapped until the average shows them.
    """
    swap_max = f"{CGROUPS}/slice/idle/memory.swap.max"
    unlock = f"(sleep 8; echo max >{swap_max}; sleep 60) >/dev/null 2>&1 &"
    lock = Program("lock", f"echo 0 >{swap_max}; {unlock}")
    throttled = Program("slice/throttled", "tenant hold -a anon -s 16 >/dev/null 2>&1 &")
    hog = scenarios.get("hog", 0)
    limits = {"slice/throttled/memory.high": "1M", "slice/throttled/memory.swap.max": "0"}
    tenants = [hog.tenants[0], lock, hog.tenants[1], throttled]
    (ours,) = run("hog", ["adaptive"], tenants=tenants, limits=hog.limits | limits, warm_up_s=9)
    assert ours.grown("slice/hog", "pgscan") > 1.5 * ours.grown("slice/idle", "pgscan")
    assert ours.grown("slice/idle", "pgsteal") > 4 * PAGES_PER_MB


def test_an_idle_heap_leaves_a_slice_at_once_while_that_is_not_stalling(run):
    stock, ours = run("hog")
    assert ours["requests_per_s"] >= stock["requests_per_s"]
