# SPDX-License-Identifier: GPL-2.0
"""What reclaim, the table and mkdir cost with up to tens of thousands of cgroups."""

import time
from functools import partial
from itertools import product

from ..bench import batch
from ..bench.runner import STOPWATCH, Case, Recording
from ..bench.scenario import Scenario, Tenant
from ..harness.qemu import Guest, Machine
from ..harness.system import CGROUPS, LRUS, System
from . import command

# For so many cgroups, what release 4ea7aa1 took for a page on 6.12
CLASSIC_NS = {100: 2627, 1000: 2833, 10000: 2437}
# Of stock's time. MGLRU's own walk does not visit every cgroup either.
MGLRU_SHARE = 1.1
IDLE_CACHE_KB = 80_000
# What the kernel needs for a cgroup on one CPU
CGROUP_KB = 32
MKDIRS = 10000


def crowd(size: int) -> Scenario:
    """A stream, beside cgroups that each hold an equal share of some idle cache."""
    preparation = f"""
        cd {CGROUPS}
        seq {size} | xargs mkdir
        data=$(printf %{IDLE_CACHE_KB * 1024 // size - 1}s)
        for i in $(seq {size}); do echo 0 >$i/cgroup.procs; echo "$data" >/mnt/$i; done
        echo 0 >cgroup.procs
        sync"""
    return Scenario(
        f"crowd{size}",
        [Tenant("stream", "stream -s 30000 -r 60")],
        memory_mb=256 + size * CGROUP_KB // 1024,
        warm_up_s=5,
        measure_s=6,
        preparation=preparation,
        with_table=False,
    )


def _ns_per_page(run: Recording, counter: str) -> float:
    freed = run.growth(lambda s: s.counters("/proc/vmstat")["pgsteal_file"])
    return run.growth(lambda s: int(s.files[f"{STOPWATCH}/{counter}"])) / freed


def reclaim_cost(kernel: str, lru: str, size: int) -> command.Finding:
    """Sweeps and returning pages cost time outside reclaim, so that is shown as well."""
    costs = []
    for contender in ("stock", "adaptive"):
        ((_, run),) = batch.run_all([Case(crowd(size), contender, lru, kernel)])
        costs += [(_ns_per_page(run, "reclaim_ns"), _ns_per_page(run, "busy_ns"))]
    (stock, stock_all), (ours, ours_all) = costs
    ceiling = stock * MGLRU_SHARE if lru == "mglru" else CLASSIC_NS[size]
    return command.Finding(
        f"{kernel} {lru}, {size} cgroups, ns a page freed: reclaim {stock:.0f} -> {ours:.0f}; "
        f"all CPU time {stock_all:.0f} -> {ours_all:.0f}",
        ours <= ceiling,
    )


def mkdir_cost(kernel: str, loaded: bool) -> command.Finding:
    """On the wall clock: the cost is in cache misses, which an instruction count hides."""
    with Guest(Machine(kernel, memory_mb=256 + 2 * MKDIRS * CGROUP_KB // 1024)) as guest:
        system = System(guest)
        if loaded:
            system.load()
        began, ends = time.monotonic(), []
        for first in (0, MKDIRS):
            system.run(f"cd {CGROUPS}; seq {first + 1} {first + MKDIRS} | xargs mkdir", 900)
            ends += [time.monotonic() - began]
        stats = system.stats() if loaded else None

    ratio = ends[1] / ends[0]
    text = f"{MKDIRS} mkdirs {ends[0]:.1f} s, {2 * MKDIRS} mkdirs {ends[1]:.1f} s ({ratio:.2f}x)"
    if not stats:
        return command.Finding(f"{kernel} stock: {text}")
    each = stats["table_bytes"] / stats["tracked_memcgs"]
    return command.Finding(
        f"{kernel} loaded: {text}; {each:.0f} bytes a memcg", ratio <= 2.2 and each < 256
    )


if __name__ == "__main__":
    names = command.parser("scale", __doc__).parse_args().kernel
    command.run_and_exit(
        [partial(reclaim_cost, *case) for case in product(names, LRUS, CLASSIC_NS)]
        + [partial(mkdir_cost, *case) for case in product(names, (False, True))]
    )
