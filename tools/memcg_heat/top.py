# SPDX-License-Identifier: GPL-2.0
"""The cgroups that reclaim is busiest with, and why each has its rating."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from . import cgroups, contents, labels, module, pods
from .cgroups import PAGE_BYTES, Row
from .outcome import print_json
from .words import amount

HEADING = "HEAT    CACHE HEAP SWAP LOST/s BACK/s PSI% {}REASON       CGROUP"
REASONS = {
    "in_use": "in use",
    "missing_pages": "misses pages",
    "outranked": "less urgent",
    "cooling": "going idle",
    "idle": "idle",
    "sparing_pages": "not missed",
    "untested": "no sample",
}
LEAST_NAME_WIDTH = 16
# A removed cgroup matters if it holds this share of all memory.
REMOVED_SHARE = 0.01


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


class View(NamedTuple):
    order: str
    limit: int
    everything: bool


class Sampler:
    def __init__(self) -> None:
        self._rows, self._moment = cgroups.read_table(), time.monotonic()

    def sample(self) -> list[Entry]:
        """With the rates since the last call."""
        rows, moment = cgroups.read_table(), time.monotonic()
        grown, seconds = cgroups.since(self._rows, rows), moment - self._moment
        self._rows, self._moment = rows, moment
        return [
            Entry(row, growth.reclaimed / seconds, growth.refaulted / seconds)
            for row, growth in zip(rows, grown)
        ]


def _ranked(entries: list[Entry], view: View) -> list[Entry]:
    key = ORDERS[view.order]
    return sorted(entries, key=lambda e: (key(e), e.row.size), reverse=True)[: view.limit or None]


def _matters(entry: Entry, all_pages: int) -> bool:
    row = entry.row
    if not row.online:
        return row.size > REMOVED_SHARE * all_pages
    return bool(row.size or entry.reclaim or entry.refault or row.reclaimed and contents.swap(row))


def _psi(row: Row) -> float | None:
    """Read only for the rows that are shown."""
    return cgroups.pressure(row.folder / "memory.pressure", "avg10") if row.online else None


def _figures(entry: Entry) -> str:
    row, psi, (cache, heap, swap) = entry.row, _psi(entry.row), contents.read(entry.row)
    sizes = f"{amount(row.size * PAGE_BYTES):>5} both"
    if cache is not None and heap is not None:
        sizes = f"{amount(cache):>5} {amount(heap):>4}"
    return (
        f"{row.heat:2} {row.level:4} {sizes} {'-' if swap is None else amount(swap):>4} "
        f"{amount(entry.reclaim * PAGE_BYTES):>6} {amount(entry.refault * PAGE_BYTES):>6} "
        f"{'-' if psi is None else f'{psi:.{int(psi < 99.9)}f}':>4}"
    )


def _reason(row: Row) -> str:
    if not row.online:
        return "removed"
    if row.override != "none":
        return f"marked {row.override}"
    return REASONS.get(row.reason, row.reason.replace("_", " "))


class Table(NamedTuple):
    summary: list[str]
    heading: str
    # Each with its level
    lines: list[tuple[str, str]]


def _summary(entries: list[Entry], hidden: int) -> list[str]:
    totals = []
    for level in module.LEVELS:
        members = [entry for entry in entries if entry.row.level == level]
        size, rate = sum(e.row.size for e in members), sum(e.reclaim for e in members)
        totals.append(f"{level} {amount(size * PAGE_BYTES)}, losing {amount(rate * PAGE_BYTES)}/s")
    count = len({entry.row.inode for entry in entries})
    state = module.state().replace("_", " ")
    left_out = f" ({hidden:,} empty or removed)" if hidden else ""
    return [
        f"memcg_heat: {state}, mode {module.get('mode')}, {count:,} cgroups{left_out}",
        "   ".join(totals),
    ]


def table(entries: list[Entry], view: View, width: int | None) -> Table:
    """Without a width, paths are whole."""
    all_pages = sum(entry.row.size for entry in entries)
    wanted = [entry for entry in entries if view.everything or _matters(entry, all_pages)]
    hidden = {entry.row.inode for entry in entries} - {entry.row.inode for entry in wanted}
    shown, has_nodes = _ranked(wanted, view), len({entry.row.node for entry in entries}) > 1

    heading = HEADING.format("N " if has_nodes else "")
    directory = pods.Directory()
    paths = [directory.label(entry.row.path) for entry in shown]
    room = max(width - heading.index("CGROUP"), LEAST_NAME_WIDTH) if width else None
    short = labels.shorten(paths, room) if room else {}
    lines = []
    for entry, path in zip(shown, paths):
        row = entry.row
        node = f"{row.node} " if has_nodes else ""
        text = f"{_figures(entry)} {node}{_reason(row):12} {short.get(path, path)}"
        lines.append((text, row.level))
    return Table(_summary(entries, len(hidden)), heading, lines)


def _as_json(entry: Entry, directory: pods.Directory) -> dict[str, object]:
    row = entry.row
    plain = ("path", "inode", "node", "online", "heat", "level", "override", "reason")
    return {name: getattr(row, name) for name in plain} | {
        "pod": directory.name(row.path),
        "size_bytes": row.size * PAGE_BYTES,
        **{f"{kind}_bytes": count for kind, count in contents.read(row)._asdict().items()},
        "reclaim_bytes_per_s": round(entry.reclaim * PAGE_BYTES),
        "refault_bytes_per_s": round(entry.refault * PAGE_BYTES),
        "psi_some_avg10": _psi(row),
    }


def report(interval_s: float, view: View, width: int | None, as_json: bool) -> None:
    sampler = Sampler()
    time.sleep(interval_s)
    entries = sampler.sample()
    if as_json:
        directory = pods.Directory()
        shown = [_as_json(entry, directory) for entry in _ranked(entries, view)]
        print_json({"cgroups": shown, "omitted": len(entries) - len(shown)})
    else:
        summary, heading, lines = table(entries, view, width)
        print("\n".join([*summary, "", heading, *(text for text, _ in lines)]))
