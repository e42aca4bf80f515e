# SPDX-License-Identifier: GPL-2.0
"""What heat could gain, from a spell in observe: who misses pages, and who could give instead."""

from __future__ import annotations

import time
from typing import TypedDict

from . import cgroups, module, words
from .cgroups import PAGE_BYTES, Row
from .competition import Competition
from .outcome import progress

SPELL_S = 10
# A cgroup misses what it loses if this share comes back.
MISSED_SHARE = 1 / 8
# Less is a rounding error on a large host.
LEAST_PAGES, LEAST_SHARE = 256, 0.01
# Memory to spare, as a share of what those who miss pages hold, below which it is little
LITTLE = 0.05
MOST_SHOWN = 5
VERDICTS = {
    "likely": "Probably: some miss the pages that they lose, while others hold pages to spare.",
    "little": "Hardly: some miss the pages that they lose, but nobody has much to give instead.",
    "none": "No: nobody has lost pages to a neighbour and missed them.",
}


class Party(TypedDict):
    path: str
    size_bytes: int
    reclaimed_bytes: int
    refaulted_bytes: int


class Estimate(TypedDict):
    verdict: str
    spell_s: float | None
    missing: list[Party]
    giving: list[Party]


def _spell(seconds: float) -> list[Row]:
    progress(f"Watching the cgroups for {words.duration(seconds)}.")
    before = cgroups.read_table()
    time.sleep(seconds)
    return cgroups.since(before, cgroups.read_table())


def _parties(rows: list[Row]) -> list[Party]:
    found: dict[str, Party] = {}
    for row in rows:
        empty = Party(path=row.label, size_bytes=0, reclaimed_bytes=0, refaulted_bytes=0)
        party = found.setdefault(row.label, empty)
        party["size_bytes"] += row.size * PAGE_BYTES
        party["reclaimed_bytes"] += row.reclaimed * PAGE_BYTES
        party["refaulted_bytes"] += row.refaulted * PAGE_BYTES
    return list(found.values())


def _size(parties: list[Party]) -> int:
    return sum(party["size_bytes"] for party in parties)


def judge(rows: list[Row], found: Competition, spell_s: float | None) -> Estimate:
    def tree(row: Row) -> tuple[int, str]:
        """Memory moves only within a node, and within a parent unless the host is short too."""
        parents = [] if found["host_reclaimed_pages"] else found["parents_at_limit"]
        return row.node, next((p for p in parents if cgroups.is_within(row.path, p)), "/")

    least = max(LEAST_PAGES, LEAST_SHARE * max((row.refaulted for row in rows), default=0))

    def misses(row: Row) -> bool:
        # No more can come back for a neighbour's sake than a neighbour has taken.
        taken_back = min(row.refaulted, row.reclaimed)
        return taken_back >= max(least, MISSED_SHARE * row.reclaimed) and row.reason != "own_limit"

    def gives(row: Row) -> bool:
        cold = row.level == "cold" and row.reason != "untested" and not misses(row)
        return row.size > 0 and (row.override == "first" or cold and row.override != "last")

    short = [row for row in rows if misses(row) and row.override != "first"]
    trees = set(map(tree, short))
    missing = sorted(_parties(short), key=lambda party: -party["refaulted_bytes"])
    giving = _parties([row for row in rows if gives(row) and tree(row) in trees])
    giving.sort(key=lambda party: -party["size_bytes"])
    verdict = "likely" if _size(giving) > LITTLE * _size(missing) else "little"
    return Estimate(
        verdict=verdict if missing else "none", spell_s=spell_s, missing=missing, giving=giving
    )


def obstacle() -> str | None:
    if module.state() != "active":
        return "run memcg-heat load, and ask again after a busy spell"
    if module.get("mode") != "observe":
        return "that takes mode observe; memcg-heat trial measures it in any mode"
    return None if cgroups.can_read_table() else "that takes root, and the table in debugfs"


def gather(found: Competition, spell_s: float | None) -> Estimate | None:
    """From the whole time since the load, unless heat has had a part in that."""
    if obstacle():
        return None
    spell_s = spell_s or (SPELL_S if module.stats()["heat_walks"] else None)
    return judge(_spell(spell_s) if spell_s else cgroups.read_table(), found, spell_s)


def _listed(title: str, parties: list[Party]) -> list[str]:
    lines = [f"  {title}:"] if parties else []
    for party in parties[:MOST_SHOWN]:
        holds, lost = words.size(party["size_bytes"]), words.size(party["reclaimed_bytes"])
        back = words.size(party["refaulted_bytes"])
        lines.append(f"    {party['path']} holds {holds}; it lost {lost} and read {back} back")
    return lines + ([f"    and {len(parties) - MOST_SHOWN:,} more"] if parties[MOST_SHOWN:] else [])


def describe(found: Estimate | None) -> str:
    if not found:
        return f"Would heat gain? Not known: {obstacle()}."

    missing, giving = found["missing"], found["giving"]
    when = f"in {words.duration(found['spell_s'])}" if found["spell_s"] else "since the load"
    lines = [f"Would heat gain? {VERDICTS[found['verdict']]}"]
    lines += _listed(f"Missing pages, {when}", missing) + _listed("Could give instead", giving)
    if found["verdict"] == "likely":
        share = _size(giving) / max(_size(missing), PAGE_BYTES)
        reads = words.size(sum(party["refaulted_bytes"] for party in missing))
        lines.append(
            f"  Heat could move up to {words.size(_size(giving))} to those who miss pages, "
            f"{share:.0%} more than they hold,\n  and save up to {reads} of reading. "
            "memcg-heat trial measures it."
        )
    return "\n".join(lines)
