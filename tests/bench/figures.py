# SPDX-License-Identifier: GPL-2.0
"""From a run's counters to its figures. docs/performance.md defines each."""

import re
import statistics
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from ..harness.system import CGROUPS, PAGES_PER_MB
from .runner import STOPWATCH, Recording, Snapshot, disks
from .scenario import Scenario

SECTORS_PER_MB = 2048
DIRECT_GOAL_PAGES = 32


def percentile(histogram: Counter[int], share: float) -> int:
    seen = 0
    for value in sorted(histogram):
        seen += histogram[value]
        if seen >= share * histogram.total():
            return value
    return 0


def jain(values: list[float]) -> float:
    return sum(values) ** 2 / (len(values) * sum(v * v for v in values)) if any(values) else 0


def vmstat(pattern: str) -> Callable[[Snapshot], int]:
    return lambda s: sum(
        v for k, v in s.counters("/proc/vmstat").items() if re.fullmatch(pattern, k)
    )


def _word(path: str, index: int) -> Callable[[Snapshot], int]:
    return lambda s: int(s.files[path].split()[index].removeprefix("total="))


def each(read: Callable[[Snapshot, str], int], names: list[str]) -> list[Callable[[Snapshot], int]]:
    def of(name: str) -> Callable[[Snapshot], int]:
        return lambda snapshot: read(snapshot, name)

    return [of(name) for name in names]


def waited_us(name: str, resource: str) -> Callable[[Snapshot], int]:
    return _word(f"{CGROUPS}/{name}/{resource}.pressure", 4)


def latencies(run: Recording, names: list[str]) -> Counter[int]:
    found: Counter[int] = Counter()
    for name in names:
        found += Counter(run.end.latencies(name)) - Counter(run.start.latencies(name))
    return found


def mean_ms(histogram: Counter[int]) -> float:
    return sum(ns * count for ns, count in histogram.items()) / max(histogram.total(), 1) / 1e6


def allocation_ms(scenario: Scenario, run: Recording) -> tuple[float, float]:
    """The mean time and longest stall. A tenant that finishes none counts the measured time."""
    found: list[tuple[float, float]] = []
    for name in (tenant.name for tenant in scenario.tenants if tenant.allocates):
        new = run.end.allocations(name)[len(run.start.allocations(name)) :]
        found += new or [(1000 * scenario.measure_s, 0)]
    times, stalls = zip(*found or [(0, 0)], strict=True)
    return statistics.mean(times), statistics.mean(stalls)


def _overshoot(run: Recording, nodes: int) -> float:
    """kswapd is asked to get from the low watermark to the high one; a stall for 32 pages."""
    marks = re.findall(r"low +(\d+)\n +high +(\d+)", run.end.files["/proc/zoneinfo"])
    wanted = run.growth(vmstat("pageoutrun")) * sum(int(b) - int(a) for a, b in marks) / nodes
    wanted += run.growth(vmstat("allocstall_.*")) * DIRECT_GOAL_PAGES
    return run.growth(vmstat("pgsteal_(kswapd|direct)")) / wanted if wanted else 0


def _resident_mb(snapshot: Snapshot, name: str) -> float:
    return int(snapshot.files[f"{CGROUPS}/{name}/memory.current"]) / 2**20


def _kubelet_mb(snapshot: Snapshot, name: str) -> float:
    """What the kubelet calls a working set"""
    return _resident_mb(snapshot, name) - snapshot.memory_stat(name)["inactive_file"] / 2**20


def figures(scenario: Scenario, run: Recording) -> dict[str, float]:
    hot = [t.name for t in scenario.tenants if t.hot]
    cold = [t.name for t in scenario.tenants if not t.hot and not t.was_hot]
    rates = [run.rate(counter) for counter in each(Snapshot.operations, hot)]
    stolen = [run.growth(c) for c in each(lambda s, name: s.memory_stat(name)["pgsteal"], hot)]
    histogram = latencies(run, hot)
    took_ms, stall_ms = allocation_ms(scenario, run)

    def per_request(counter: str) -> float:
        return run.rate(_word(f"{STOPWATCH}/{counter}", 0)) / 1000 / max(sum(rates), 1)

    def disk_mb_per_s(column: int) -> float:
        return sum(run.rate(_word(disk, column)) for disk in disks(scenario)) / SECTORS_PER_MB

    return {
        "requests_per_s": sum(rates) / scenario.awake,
        "mean_ms": mean_ms(histogram),
        "p99_ms": percentile(histogram, 0.99) / 1e6,
        "refaults_per_s": sum(map(run.rate, each(Snapshot.refaults, hot))),
        "cold_operations_per_s": sum(map(run.rate, each(Snapshot.operations, cold))),
        "disk_read_mb_per_s": disk_mb_per_s(2),
        "disk_write_mb_per_s": disk_mb_per_s(6),
        "swap_in_mb_per_s": run.rate(vmstat("pswpin")) / PAGES_PER_MB,
        "swap_out_mb_per_s": run.rate(vmstat("pswpout")) / PAGES_PER_MB,
        "psi_some_percent": run.rate(_word("/proc/pressure/memory", 4)) / 1e4 / scenario.slower,
        "reclaim_us_per_request": per_request("reclaim_ns"),
        "cpu_us_per_request": per_request("busy_ns"),
        "oom_kills": vmstat("oom_kill")(run.end),
        "kept_mb": sum(_resident_mb(run.end, t.name) for t in scenario.tenants if t.keeps),
        "jain_index": jain(rates),
        "pgsteal_spread": statistics.pstdev(stolen) / statistics.mean(stolen) if any(stolen) else 0,
        "kubelet_mb": sum(_kubelet_mb(run.end, t.name) for t in scenario.tenants),
        "overshoot": _overshoot(run, scenario.nodes),
        "allocation_ms": took_ms,
        "longest_stall_ms": stall_ms,
        "stepped_back_s": sum(
            any(row.harm != "none" for t in scenario.tenants for row in s.rows(t.name))
            for s in run.snapshots
        ),
    }


def series(scenario: Scenario, run: Recording) -> dict[str, dict[str, list[float]]]:
    """For each tenant, a value for the end of each second."""
    later = run.snapshots[1:]
    return {
        name: {
            "operations_per_s": [
                round((b.operations(name) - a.operations(name)) / (b.seconds - a.seconds), 1)
                for a, b in pairwise(run.snapshots)
            ],
            "resident_mb": [int(_resident_mb(s, name)) for s in later],
            "heat": [max((row.heat for row in s.rows(name)), default=0) for s in later],
        }
        for name in (tenant.name for tenant in scenario.tenants)
    }
