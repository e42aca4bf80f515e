# SPDX-License-Identifier: GPL-2.0
"""The kernel's own signals and order, which heat must leave as they are."""

import pytest

from ..harness.system import CGROUPS, TRACING
from .scene import Squeeze, give_a_reason, tenant, tracing

pytestmark = pytest.mark.long("6.1")


@pytest.mark.one_lru
def test_kswapds_scans_of_a_heap_in_use_do_not_clamp_its_sockets(system):
    """vmpressure() does that where a yield is low. Only MGLRU's visits would call it."""

    def reports():
        give_a_reason(system)
        tenant(system, "hot", "hot", 100)
        system.cgroup("server")
        system.run(f"tenant serve -g {CGROUPS}/server -a anon -s 16 -n 4096 -p 1000")
        squeeze = Squeeze(system, ["hot"])
        # While a task makes the first survey, kswapd's reclaim is the kernel's own.
        squeeze.until(1)
        with tracing(system, "vmpressure") as callers:
            squeeze.until(24)
        assert system.counters(f"{CGROUPS}/hot/memory.stat")["pgsteal_kswapd"] > 0
        system.clean_up()
        return callers.count("kswapd0")

    assert reports() == 0
    system.set(mode="observe")
    assert reports() > 0


@pytest.mark.one_lru
@pytest.mark.not_on("6.1")
def test_observe_leaves_a_new_cgroups_place_in_the_memcg_lru_to_the_kernel(system):
    """6.1 has no memcg LRU."""
    for mode, entries in [("observe", 0), ("on", 1)]:
        system.set(mode=mode)
        with tracing(system, "heat_memcg_lru_enter") as callers:
            system.cgroup(mode)
        assert len(callers) == entries


@pytest.mark.one_lru
def test_a_second_tracer_of_refaults_draws_no_warning(system):
    with tracing(system, "workingset_refault") as callers:
        tenant(system, "reader", "hot", 1)
    assert callers.count("miss") >= 64 and system.row("reader").level == "hot"
    assert system.run(f"cat {TRACING}/current_tracer") == "nop"


@pytest.mark.long
def test_a_watermark_boost_is_not_paid_for_with_hot_memory(system):
    def lost_mb():
        tenant(system, "hot", "hot", 100)
        squeeze = Squeeze(system, ["hot"])
        system.run("insmod /obstacle.ko boost_mb=20; rmmod obstacle")
        squeeze.grow(1)
        system.guest.wait_until("! grep -q 'boost *[1-9]' /proc/zoneinfo")
        lost = squeeze.start["hot"] - squeeze.sizes()["hot"]
        system.clean_up()
        return lost

    assert lost_mb() < 3
    system.set(mode="observe")
    assert lost_mb() > 6
