# SPDX-License-Identifier: GPL-2.0
"""Busy tenants against each other. These depend on rates, so the clock counts instructions."""

import pytest

from ..bench.stage import ARGUMENTS
from ..harness.system import CGROUPS, DEFAULTS

pytestmark = [pytest.mark.machine(icount=True, arguments=ARGUMENTS), pytest.mark.long("6.1")]


def play(system, tenants, script):
    """In one piece, as the guest does not wait for the host. Returns the numbers it prints."""
    lines = [f"cd {CGROUPS}", *(f"mkdir {name}" for name in tenants)]
    lines += ["count() { awk -v key=^$2 '$1 ~ key { n += $2 } END { print n }' $1/memory.stat; }"]
    for i, (name, command) in enumerate(tenants.items()):
        lines += [f"tenant {command} -g {name} -f /dev/nullb0 -o {i * 50000}"]
    output = system.run("\n".join([*lines, script, "killall -q -9 tenant || true"]), timeout=900)
    return [int(word) for word in output.split()]


# On the debug kernel the CPU limits both readers, and their pauses no longer tell them apart.
@pytest.mark.stock_kernels
@pytest.mark.parametrize("access", ["read", pytest.param("anon", marks=pytest.mark.long)])
def test_a_slow_random_reader_pays_before_a_busy_one(system, access):
    system.set(decay_interval_ms=DEFAULTS["decay_interval_ms"])
    tenants = {
        "slow": f"serve -a {access} -s 200 -p 10000",
        "busy": f"serve -a {access} -s 100 -p 4000",
    }
    steals = "count slow pgsteal$; count busy pgsteal$"
    # Both lose pages until the ranking has settled, which can take 10 s.
    slow0, busy0, slow1, busy1 = play(system, tenants, f"sleep 14; {steals}; sleep 6; {steals}")
    # The busy one is probed now and then. Unranked, the two lose about the same.
    assert slow1 - slow0 > 4 * (busy1 - busy0)


def test_a_drained_cgroup_keeps_the_shadow_entries_that_show_its_refaults(system):
    system.cgroup("hog", swap_max=0)
    # 120 MB is enough for the kernel to bother: it leaves the shadows of 64 MB alone.
    script = """
        mkdir drained stream
        tenant fill -g drained -f /dev/nullb0 -s 120
        count drained file$
        free=$(awk '/MemFree/ { print int($2 / 1024) }' /proc/meminfo)
        tenant fill -g hog -a anon -s $((free + 90))
        # It goes on losing pages, as one that is trying to get its cache back would.
        tenant stream -g drained -f /dev/nullb0 -o 1000 -s 1000 -r 4
        tenant fill -g stream -f /dev/nullb0 -o 2000 -s 500
        count drained file$
        tenant fill -g stream -f /dev/nullb0 -o 3000 -s 150
        count drained workingset_nodereclaim$"""
    before, after, nodes_lost = play(system, {}, script)
    assert after < before / 8
    assert nodes_lost == 0


def test_stale_statistics_do_not_kill_a_spared_heap_while_swap_is_free(system):
    """Cache that is still counted makes each page come back active. Stock 6.12 then kills."""
    system.cgroup("pods", max="16M")
    system.set(reclaim_last="/pods/heap")
    script = """
        cd pods; echo +memory >cgroup.subtree_control
        for _ in 1 2 3; do
            mkdir heap
            tenant fill -g heap -f /dev/nullb0 -s 15
            cat memory.stat >/dev/null; echo 1 >/proc/sys/vm/drop_caches
            tenant fill -g heap -a anon -s 20 2>/dev/null || true
            rmdir heap
        done
        awk '$1 == "oom_kill" { print $2 }' memory.events"""
    assert play(system, {}, script) == [0]
