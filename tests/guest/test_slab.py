# SPDX-License-Identifier: GPL-2.0
"""Slab is shrunk about as hard as on a stock kernel, unless a cold cgroup is made of it."""

import re

import pytest

from ..harness.system import CGROUPS, PAGES_PER_MB, TRACING
from .scene import Squeeze, fill, filling, tenant, update_statistics

pytestmark = pytest.mark.long("6.1")

EVENT = f"{TRACING}/events/vmscan/mm_shrink_slab_start"
# The walk skips the one and visits the other again and again. Size tells them apart in a trace.
DENTRIES = {"hot": 48000, "cold": 4000}


def pressure_beside_a_stream(system, bystanders):
    """The share of each cgroup's dentries that the kernel set out to scan, and the share that
    matches the stream's turnover of the cache."""
    system.run(f"cd {CGROUPS}; seq {bystanders} | xargs -r mkdir")
    for name, count in DENTRIES.items():
        tenant(system, name, name, 4)
        fill(system, name, count // PAGES_PER_MB, f"-a lookup -o {count}")
    update_statistics(system)
    system.cgroup("stream")
    stolen = system.counters("/proc/vmstat")["pgsteal_file"]
    system.run(f"echo 'cache_items > 1000' >{EVENT}/filter; echo 1 >{EVENT}/enable")
    # However fast the guest, each pass over the bystanders has its millisecond for each.
    parts = (filling("stream", 30, f"-f /mnt/stream{i}") for i in range(11))
    system.run(f"; sleep {bystanders / 800}; ".join(parts))
    trace = system.run(f"echo 0 >{EVENT}/enable; cd {EVENT}/../../..; cat trace; echo >trace")
    vmstat = system.counters("/proc/vmstat")
    system.clean_up()

    shares = dict.fromkeys(DENTRIES, 0.0)
    cold_items = 5000
    for items, delta in re.findall(r"super_cache_scan.* cache items (\d+) delta (\d+)", trace):
        # Deep scans shrink both, so the hot may fall below the size that the cold began with.
        shares["hot" if int(items) > cold_items else "cold"] += int(delta) / int(items)
        cold_items = min(cold_items, int(items))
    # Shrinkers scan twice the share that they are asked to.
    return shares, 2 * (vmstat["pgsteal_file"] - stolen) / vmstat["nr_file_pages"]


@pytest.mark.parametrize("bystanders", [0, 200], ids=["few_cgroups", "many_cgroups"])
def test_slab_pressure_is_neither_multiplied_nor_starved(system, lru, bystanders):
    # Earlier tests may have left a debt.
    system.unload()
    system.load()
    system.freeze_heat()
    # The classic LRU is the measure, since stock MGLRU visits cgroups by chance.
    system.use_lru("classic")
    system.set(mode="observe")
    stock, _ = pressure_beside_a_stream(system, 0)
    system.use_lru(lru)
    system.set(mode="on")
    shares, proportional = pressure_beside_a_stream(system, bystanders)
    assert proportional > 1 and min(stock.values()) > 0.25
    # From 6.18 on, stock scans from half to ten times the proportional share, by chance.
    for name, share in shares.items():
        least, most = sorted((stock[name], proportional))
        assert least / 2 < share < most * 2


def test_a_cold_cgroup_that_is_all_slab_pays_before_hot_cache(system):
    # It misses nothing. From the top of the usual scale, its first losses would cool it.
    system.set(max_heat=2**32 - 1)
    tenant(system, "hot", "hot", 60)
    system.cgroup("dentries")
    fill(system, "dentries", 400, "-a lookup")
    update_statistics(system)
    squeeze = Squeeze(system, ["hot", "dentries"])
    # Only kswapd can count on dentries that are not free yet, so each step is left to it.
    system.run("echo 500 >/proc/sys/vm/watermark_scale_factor")
    for _ in squeeze.steps(16):
        system.guest.wait_until("grep -q 'State:.S' /proc/$(pidof kswapd0)/status")
        system.run("sleep 0.3")
    lost = squeeze.lost()
    # Dentries come free after a grace period, and the hot pay meanwhile. On stock they pay as much.
    assert lost["hot"] < lost["dentries"] * 2 / 3
