# SPDX-License-Identifier: GPL-2.0
"""The cgroups that reclaim is busiest with, and why each has its rating."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from . import cgroups, module
from .cgroups import PAGE_BYTES, Row
from .outcome import print_json

HEADING = "HEAT LEVEL    SIZE RECLAIM/s REFAULT/s  PSI% NODE REASON        CGROUP"


class Entry(NamedTuple):
    row: Row
    # Pages a second
    reclaim: float
    refault: float


ORDERS: dict[str, Callable[[Entry], float]] = {
    "activity": lambda entry: entry.reclaim + entry.refault,
    "size": lambda entry: entry.row.size,
    "heat": lambda entry: entry.row.heat,
    "reclaim": lambda entry: entry.reclaim,
    "refault": lambda entry: entry.refault,
}


class Sampler:
    def __init__(self) -> None:
        self._rows: dict[tuple[int, int], Row] = {}
        self._moment = 0.0
        self.sample()

    def sample(self) -> list[Entry]:
        """With the rates since the last call."""
        rows, moment = cgroups.read_table(), time.monotonic()
        seconds, entries = moment - self._moment, []
        for row in rows:
            old = self._rows.get((row.inode, row.node), row)
            # A reload starts the counters again.
            reclaimed = max(row.reclaimed - old.reclaimed, 0)
            refaulted = max(row.refaulted - old.refaulted, 0)
            entries.append(Entry(row, reclaimed / seconds, refaulted / seconds))
        self._rows, self._moment = {(row.inode, row.node): row for row in rows}, moment
        return entries


def ranked(entries: list[Entry], order: str, limit: int) -> list[Entry]:
    key = ORDERS[order]
    return sorted(entries, key=lambda e: (key(e), e.row.size), reverse=True)[: limit or None]


def _psi(row: Row) -> float | None:
    """Read only for the rows that are shown."""
    return cgroups.pressure(row.file("memory.pressure"), "avg10") if row.online else None


def _amount(pages: float) -> str:
    value = pages * PAGE_BYTES / 1024
    for unit in "KMG":
        if value < 999.5:
            return f"{value:.{int(value < 9.95)}f}{unit}" if value else "0"
        value /= 1024
    return f"{value:.1f}T"


def line(entry: Entry) -> str:
    row, psi = entry.row, _psi(entry.row)
    reason = row.reason if row.override == "none" else f"marked {row.override}"
    return (
        f"{row.heat:4} {row.level:5} {_amount(row.size):>7} {_amount(entry.reclaim):>9} "
        f"{_amount(entry.refault):>9} {'-' if psi is None else f'{psi:.1f}':>5} {row.node:4} "
        f"{reason.replace('_', ' '):13} {row.path}{'' if row.online else ' (removed)'}"
    )


def summary(entries: list[Entry]) -> list[str]:
    totals = []
    for level in module.LEVELS:
        members = [entry for entry in entries if entry.row.level == level]
        size, rate = sum(e.row.size for e in members), sum(e.reclaim for e in members)
        totals.append(f"{level} {_amount(size)}, losing {_amount(rate)}/s")
    count = len({entry.row.inode for entry in entries})
    state = module.state().replace("_", " ")
    return [
        f"memcg_heat: {state}, mode {module.get('mode')}, {count:,} cgroups",
        "   ".join(totals),
    ]


def _as_json(entry: Entry) -> dict[str, object]:
    row = entry.row
    plain = ("path", "inode", "node", "online", "heat", "level", "override", "reason")
    return {name: getattr(row, name) for name in plain} | {
        "size_bytes": row.size * PAGE_BYTES,
        "reclaim_bytes_per_s": round(entry.reclaim * PAGE_BYTES),
        "refault_bytes_per_s": round(entry.refault * PAGE_BYTES),
        "psi_some_avg10": _psi(row),
    }


def report(interval_s: float, order: str, limit: int, once: bool, as_json: bool) -> None:
    sampler = Sampler()
    if not (once or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
        from . import screen

        screen.watch(sampler, interval_s, order, limit)
        return

    time.sleep(interval_s)
    entries = sampler.sample()
    shown = ranked(entries, order, limit)
    if as_json:
        omitted = len(entries) - len(shown)
        print_json({"cgroups": [_as_json(entry) for entry in shown], "omitted": omitted})
    else:
        print("\n".join([*summary(entries), "", HEADING, *map(line, shown)]))
