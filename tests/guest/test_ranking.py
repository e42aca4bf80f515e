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
    # Both lose pages until their heats have settled.
    slow0, busy0, slow1, busy1 = play(system, tenants, f"sleep 14; {steals}; sleep 6; {steals}")
    # On stock, the two lose about the same.
    assert slow1 - slow0 > 4 * (busy1 - busy0)


@pytest.mark.stock_kernels
def test_a_loop_over_a_file_that_does_not_fit_pays_before_a_random_reader(system):
    tenants = {"reader": "serve -s 100 -p 10000", "loop": "stream -s 240 -r 50"}
    steals = "count loop pgsteal$; count reader pgsteal$"
    loop0, reader0, loop1, reader1 = play(system, tenants, f"sleep 8; {steals}; sleep 3; {steals}")
    # It is past its first round, so it does not fit. MGLRU on 7.2 counts few of its refaults.
    assert loop1 - loop0 > 10_000
    assert loop1 - loop0 > 20 * (reader1 - reader0)


def test_a_service_is_not_judged_by_its_spare_pages(system):
    system.cgroup("pods", max="32M")
    for name in ("service", "stream"):
        system.cgroup(f"pods/{name}")
    system.run(
        f"""
        cd {CGROUPS}/pods
        (echo 0 >service/cgroup.procs; head -c 256k /dev/zero >/mnt/spare; sync)
        tenant serve -g service -f /dev/nullb0 -s 8 -p 4000
        tenant stream -g stream -f /dev/nullb0 -o 1000 -s 30000 -r 32
        sleep 7; killall -STOP tenant"""
    )
    service = system.row("pods/service")
    assert service.level != "cold" and service.size_pages > 2000


def test_a_drained_cgroup_is_seen_to_miss_its_pages_without_their_shadow_entries(system):
    system.cgroup("pods", max="32M")
    script = """
        echo +memory >pods/cgroup.subtree_control; mkdir pods/drained pods/hog
        tenant fill -g pods/drained -f /mnt/file -s 24
        echo 0 >pods/hog/memory.swap.max; tenant fill -g pods/hog -a anon -s 30
        # The file's inode goes, and takes the shadow entries with it.
        sync; echo 3 >/proc/sys/vm/drop_caches
        tenant fill -g pods/drained -f /mnt/file -s 24
        count pods/drained workingset_refault_file$"""
    assert play(system, {}, script)[0] < 100
    assert system.row("pods/drained").level != "cold"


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
