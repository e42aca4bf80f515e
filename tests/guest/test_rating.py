# SPDX-License-Identifier: GPL-2.0
"""Hosts on which memory is easily misjudged, against runs of the stock kernel."""

import pytest

from ..bench import batch, figures, rating, scenarios
from ..bench.runner import Case
from ..harness.system import PAGES_PER_MB

pytestmark = [pytest.mark.stock_kernels, pytest.mark.long]

CONTENDERS = ["stock", "adaptive"]
# Runs of stock differ by this much.
SPREAD = 0.02


class Run:
    def __init__(self, case):
        self.scenario = case.scenario
        self.recording = batch.run_one(case)
        self.figures = figures.figures(case.scenario, self.recording)

    def __getitem__(self, figure):
        return self.figures[figure]

    def resident_mb(self, tenant):
        """For each measured second"""
        series = figures.series(self.scenario, self.recording)
        return series[tenant]["resident_mb"][self.scenario.warm_up_s - 1 :]

    def latencies(self, tenant):
        return figures.latencies(self.recording, [tenant])

    def share_that_waits(self, tenant):
        """A request that takes half of the disk's time has not come from memory."""
        latencies = self.latencies(tenant)
        slow = (n for ns, n in latencies.items() if ns > 1000 * self.scenario.disk_us / 2)
        return sum(slow) / latencies.total()


@pytest.fixture
def run(slot, kernel_name, lru):
    slot.vacate()

    def run(name):
        stock, ours = (Run(Case(scenarios.get(name, 0), c, lru, kernel_name)) for c in CONTENDERS)
        assert not ours["oom_kills"] and not ours["stepped_back_s"]
        return stock, ours

    return run


def assert_serves_as_many(stock, ours, figure="requests_per_s"):
    assert ours[figure] >= (1 - SPREAD) * stock[figure]


def test_a_service_with_a_heap_gets_a_cache_beside_idle_cache(run):
    assert_serves_as_many(*run("heap_and_cache"))


def test_a_heap_that_may_not_be_swapped_does_not_cost_a_service_its_hot_files(run):
    assert_serves_as_many(*run("swappiness_0"))


def test_short_jobs_read_no_more_than_on_stock(run):
    def mb_for_a_job(run):
        backup = run["cold_operations_per_s"] / PAGES_PER_MB
        return (run["disk_read_mb_per_s"] - backup) / run["requests_per_s"]

    stock, ours = run("short_jobs")
    # A job, and the backup's readahead, may straddle either end of the measured time.
    assert mb_for_a_job(ours) <= 1.1 * mb_for_a_job(stock)


def test_a_collector_pauses_no_longer_than_on_stock(run):
    stock, ours = run("collector")
    tick_ns = 4e6
    assert max(ours.latencies("heap")) <= max(stock.latencies("heap")) + tick_ns
    assert_serves_as_many(stock, ours, "cold_operations_per_s")


def test_a_database_that_streams_keeps_its_data_while_there_is_idle_cache(run):
    stock, ours = run("own_stream")
    assert ours.share_that_waits("database") <= stock.share_that_waits("database") + 0.01


def test_lazily_freed_pages_go_first(run):
    stock, ours = run("lazy_free")
    # Its file is 20 MB, and it has freed 100.
    assert max(ours.resident_mb("server")) <= 40
    assert_serves_as_many(stock, ours)


def test_a_service_that_reads_its_file_once_keeps_it_beside_idle_servers_and_tar(run):
    _, ours = run("small_server")
    assert min(ours.resident_mb("sqlite")) >= 0.95 * rating.SQLITE_MB
