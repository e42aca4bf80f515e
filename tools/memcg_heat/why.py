# SPDX-License-Identifier: GPL-2.0
"""Why a cgroup is rated as it is, and what to do if that is wrong."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path

from . import (
    cgroups,
    config,
    contents,
    files,
    module,
    names,
    overrides,
    pods,
    status,
    targets,
    words,
)
from .cgroups import PAGE_BYTES, Row
from .outcome import Exit, Failure
from .targets import Target

MOST_SHOWN = 5
# For each reason, what it means, and the mark that would overrule it
REASONS = {
    "in_use": (
        "It keeps using its pages, and is losing none. Cheaper memory goes first.",
        "If its work can wait, as a batch job's can, mark it first.",
    ),
    "missing_pages": (
        "It is losing pages and waits to get them back, as nobody has cheaper ones to give.",
        "If it matters more than its neighbours, mark it last.",
    ),
    "outranked": (
        "It uses its pages, but a neighbour would wait much longer for as many, "
        "so this one pays first.",
        "If it matters more than that neighbour, mark it last.",
    ),
    "cooling": (
        "It uses its pages less than it did, so its heat is falling.",
        "If it is only between two busy spells, raise decay_interval_ms, or mark it last.",
    ),
    "idle": (
        "None of its sampled pages has been used of late. "
        "The longer that lasts, the sooner it pays.",
        "If it has to keep its memory all the same, mark it last, or give it a memory.low.",
    ),
    "sparing_pages": (
        "It reads its pages only once, or does not ask again for those that it loses, "
        "so it pays first. A backup looks like that.",
        "If it has to keep its memory all the same, mark it last, or give it a memory.low.",
    ),
    "own_limit": (
        "It loses its pages to its own limit, so more of the host's memory would not help it.",
        "If it is slow, raise its memory.max or memory.high.",
    ),
    "untested": (
        "None of its pages has been sampled yet, as it is new or small. "
        "Until then its cache is taken for read once, and its heap for asleep.",
        "If it must not wait for that, mark it last.",
    ),
    "hard_to_take": (
        "Reclaim has found its pages in use, which is what policy = rfc goes by.",
        "If its work can wait, mark it first.",
    ),
    "easy_to_take": (
        "Reclaim has taken its pages with ease, which is what policy = rfc goes by.",
        "If it misses them, set policy = adaptive, or mark it last.",
    ),
}
MARKS = {
    "first": "so it loses its pages before anyone else, whatever its heat",
    "last": "so it loses pages only when the rest cannot give enough, whatever its heat",
}


def _find(spelled: str, table: list[Row]) -> list[Row]:
    """A bare name may be a service's, or the last part of a path, as top shows it."""
    rows = [row for row in table if row.online]
    if spelled == "/":
        return [row for row in rows if row.path == "/"]
    try:
        target = Target.parse(spelled)
    except ValueError as error:
        raise Failure(str(error), Exit.BAD_INPUT) from None

    paths = target.matches() or Target.parse(f"{spelled}.service").matches()
    paths = paths or pods.Selection(spelled).matches()
    paths = paths or [row.raw_path for row in rows if row.raw_path.endswith(target.path)]
    if not paths:
        advice = overrides.advice(target)
        raise Failure(f"no cgroup is called {names.quote(spelled)}; {advice}", Exit.BAD_INPUT)
    tops = set(paths)
    below = [row for row in rows if not tops.isdisjoint(targets.ancestry(row.raw_path))]
    below.sort(key=lambda row: -row.size)
    return [row for row in below if row.size or row.reclaimed] or below[:1]


def _holdings(row: Row) -> str:
    cache, heap, swap = contents.read(row)
    held = f"It holds {words.size(row.size * PAGE_BYTES)}"
    if cache and heap:
        held = f"It holds {words.size(cache)} of cache and {words.size(heap)} of heap"
    elif cache or heap:
        held += " of cache" if cache else " of heap"
    held += f", and has {words.size(swap)} in swap." if swap else "."
    if not row.reclaimed:
        return held
    lost, back = (words.size(pages * PAGE_BYTES) for pages in (row.reclaimed, row.refaulted))
    return f"{held} Since the module was loaded it has lost {lost}, and read {back} back."


def _mark(row: Row, marks: list[config.Override]) -> str:
    line = set(targets.ancestry(row.raw_path))
    sources = [
        f"{each.target} ({each.place})"
        for each in marks
        if each.mark == row.override and line.intersection(targets.matches(each.patterns))
    ]
    source = " and ".join(sources) or f"a write to {module.SYSFS}/{config.LISTS[row.override]}"
    return f"It is marked {row.override} by {source}, {MARKS[row.override]}."


def _sentences(row: Row, node: str, marks: list[config.Override]) -> Iterator[str]:
    meaning, remedy = REASONS.get(row.reason, (f"The module's reason is {row.reason}.", ""))
    yield f"It is {row.level}{node}, with a heat of {row.heat} out of {module.get('max_heat')}."
    yield meaning
    yield _holdings(row)
    for name in ("memory.min", "memory.low"):
        if (value := files.peek(row.folder / name) or "0") != "0":
            kept = "all of its memory" if value == "max" else words.size(int(value))
            yield f"Its {name} protects {kept}, which outranks heat."
    if row.harm != "none":
        yield f"It {status.harm(row.harm)}, so the guard has left its tree to stock reclaim."
    if row.override != "none":
        yield _mark(row, marks)
        remedy = "If that is wrong, take the mark off, and run memcg-heat apply."
    yield remedy


def report(spelled: str, config_file: Path | None) -> None:
    table = cgroups.read_table()
    rows, has_nodes = _find(spelled, table), len({row.node for row in table}) > 1
    try:
        marks = config.read(config_file).overrides
    except Failure:
        marks = []

    directory = pods.Directory()
    for row in rows[:MOST_SHOWN]:
        if pod := directory.name(row.path):
            print(pod)
        text = " ".join(_sentences(row, f" on node {row.node}" if has_nodes else "", marks))
        body = textwrap.fill(text, 78, break_long_words=False, break_on_hyphens=False)
        print(f"{row.path}\n{textwrap.indent(body, '  ')}\n")
    if rows[MOST_SHOWN:]:
        print(f"{len(rows) - MOST_SHOWN:,} smaller ones are left out.")
    if any(row.override == "none" for row in rows):
        print(f"A mark is a line NAME = first or NAME = last under [overrides] in {config.FILE}.")
    if (mode := module.get("mode")) != "on":
        print(f"The mode is {mode}, so none of this changes reclaim now.")
