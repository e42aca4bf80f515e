# SPDX-License-Identifier: GPL-2.0
"""Whether cgroups on this host compete for memory, by the kernel's counters since boot."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypedDict

from . import cgroups, files, names

VMSTAT = Path("/proc/vmstat")
# A host that takes back less than this share of what it reclaims is mostly dropping streams.
MISSED_SHARE = 0.01
VERDICTS = {
    "none": "No: neither the host nor a parent cgroup has run short since boot.",
    "harmless": "Hardly: memory has run short, but next to nothing that was taken was missed.",
    "contested": "Yes: memory has run short, and pages were missed. A trial shows what heat gains.",
}


class Competition(TypedDict):
    verdict: str
    host_reclaimed_pages: int
    parents_at_limit: list[str]
    parents_reclaimed_pages: int
    refaulted_pages: int


def _sum(counters: dict[str, int], *names: str) -> int:
    return sum(counters.get(name, 0) for name in names)


def _parents_at_limit() -> list[Path]:
    """The topmost of them, whose counters include the rest. A leaf's limit is no contest."""
    found = []
    for folder, children, _ in os.walk(cgroups.ROOT):
        if children and _sum(files.counters(Path(folder, "memory.events.local")), "high", "max"):
            found.append(Path(folder))
            children.clear()
    return sorted(found)


def gather() -> Competition:
    host, parents = files.counters(VMSTAT), _parents_at_limit()
    by_host = _sum(host, "pgsteal_kswapd", "pgsteal_direct")
    by_parents = sum(_sum(files.counters(parent / "memory.stat"), "pgsteal") for parent in parents)
    refaulted = _sum(host, "workingset_refault_anon", "workingset_refault_file")

    verdict = "contested" if refaulted > MISSED_SHARE * (by_host + by_parents) else "harmless"
    paths = (os.fsencode(parent.relative_to(cgroups.ROOT)) for parent in parents)
    return Competition(
        verdict=verdict if by_host or by_parents else "none",
        host_reclaimed_pages=by_host,
        parents_at_limit=[names.show(b"/" + path) for path in paths],
        parents_reclaimed_pages=by_parents,
        refaulted_pages=refaulted,
    )


def describe(found: Competition) -> str:
    lines = [f"Do cgroups compete here? {VERDICTS[found['verdict']]}"]
    if found["verdict"] != "none":
        lines.append(f"  Reclaimed by the host: {found['host_reclaimed_pages']:,} pages")
        if parents := found["parents_at_limit"]:
            listed = ", ".join(parents[:3]) + (" and others" if parents[3:] else "")
            lines.append(f"  Reclaimed under {listed}: {found['parents_reclaimed_pages']:,} pages")
        lines.append(f"  Refaulted: {found['refaulted_pages']:,} pages")
    return "\n".join(lines)
