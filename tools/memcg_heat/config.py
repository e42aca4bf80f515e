# SPDX-License-Identifier: GPL-2.0
"""The configuration: a file and its drop-ins, with the tunables and the overrides."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import ini, module, names
from .ini import OVERRIDES, SETTINGS, Entry, Mistake, Place
from .outcome import Exit, Failure
from .targets import ANY_SLICE, OWN_SLICE, ROOT_ONLY, Target

FILE = Path("/etc/memcg-heat.conf")
WORDS = {"mode": module.MODES, "policy": ("adaptive", "rfc"), "scope": ("all", "global")}
THRESHOLDS = ("warm_threshold", "hot_threshold", "max_heat")
# The module's own, but for the mode: a file that does not say "on" changes no reclaim.
DEFAULTS = {
    "mode": "observe",
    "policy": "adaptive",
    "scope": "all",
    "warm_threshold": "4",
    "hot_threshold": "8",
    "max_heat": "12",
    "decay_interval_ms": "1000",
    "decay_step": "1",
}
LISTS = {"first": "reclaim_first", "last": "reclaim_last"}
MAX_NUMBER = 2**32 - 1
MAX_LIST_BYTES = 4093
# Where units are covered, and whether the pods of namespaces are. The first that fits is taken.
# Tenants decide how many pods there are, so the units get their room back once those are left out.
EXTENTS = [
    (ANY_SLICE, True),
    (OWN_SLICE, True),
    (ANY_SLICE, False),
    (OWN_SLICE, False),
    (ROOT_ONLY, False),
]


class Override(NamedTuple):
    target: Target
    mark: str
    place: Place
    # What the module is given for it
    patterns: list[bytes]


class Config(NamedTuple):
    # What each of the module's files should hold
    values: dict[str, str]
    overrides: list[Override]
    # Those that it was read from
    files: list[Path]
    # The lists had no room to cover units in every slice, or the pods of namespaces.
    crowded: bool


def _setting(entry: Entry) -> tuple[str, str]:
    place, _, spelled, value = entry
    name = spelled.lower().replace("-", "_")
    if name not in DEFAULTS:
        hint = f"the settings are {', '.join(DEFAULTS)}"
        hint = f"that belongs under [{OVERRIDES}]" if "/" in name or value in LISTS else hint
        raise Mistake(place, f"unknown setting {names.quote(name)}; {hint}")
    if name in WORDS:
        if value in WORDS[name]:
            return name, value
        raise Mistake(place, f"{name} is {' or '.join(WORDS[name])}, not {names.quote(value)}")
    if value.isascii() and value.isdigit() and len(value) < 20 and 0 < int(value) <= MAX_NUMBER:
        return name, str(int(value))
    expected = f"a whole number from 1 to {MAX_NUMBER}"
    raise Mistake(place, f"{name} is {expected}, not {names.quote(value)}")


def _settings(entries: Iterator[Entry]) -> dict[str, str]:
    values, places = dict(DEFAULTS), dict[str, Place]()
    for entry in entries:
        name, value = _setting(entry)
        if (earlier := places.pop(name, None)) and earlier.file == entry.place.file:
            raise Mistake(entry.place, f"{name} is already set in line {earlier.line}")
        values[name], places[name] = value, entry.place

    warm, hot, top = (int(values[name]) for name in THRESHOLDS)
    if not warm < hot <= top:
        at_fault = THRESHOLDS[:2] if warm >= hot else THRESHOLDS[1:]
        latest = [place for name, place in places.items() if name in at_fault][-1]
        rule = "warm_threshold < hot_threshold <= max_heat"
        raise Mistake(latest, f"{rule} does not hold for {warm}, {hot} and {top}")
    return values


def _overrides(entries: Iterator[Entry]) -> list[Override]:
    found: dict[bytes, Override] = {}
    for place, _, spelled, mark in entries:
        if spelled.lower().replace("-", "_") in DEFAULTS:
            raise Mistake(place, f"{spelled} belongs under [{SETTINGS}]")
        try:
            target = Target.parse(spelled)
        except ValueError as error:
            raise Mistake(place, str(error)) from None
        if mark not in (*LISTS, "none"):
            raise Mistake(place, f"an override is first, last or none, not {names.quote(mark)}")
        if (earlier := found.pop(target.path, None)) and earlier.place.file == place.file:
            cause = f"{names.quote(spelled)} is already marked in line {earlier.place.line}"
            raise Mistake(place, cause)
        found[target.path] = Override(target, mark, place, [])
    return [override for override in found.values() if override.mark in LISTS]


def _list(overrides: list[Override], mark: str) -> str:
    marked = (override for override in overrides if override.mark == mark)
    text = ""
    for override in marked:
        text = " ".join([text, *map(names.to_word, override.patterns)]).lstrip()
        if len(text) > MAX_LIST_BYTES:
            cause = f"the paths marked {mark} exceed {MAX_LIST_BYTES} bytes"
            raise Mistake(override.place, f"{cause}; use a wildcard, or mark a slice")
    return text


def _with_patterns(overrides: list[Override], reach: int, with_pods: bool) -> list[Override]:
    """A unit and its path are two names for one pattern. That goes by the later file too."""
    patterns = [override.target.patterns(reach, with_pods) for override in overrides]
    latest = {p: each.place.file for each, own in zip(overrides, patterns) for p in own}
    return [
        each._replace(patterns=[pattern for pattern in own if latest[pattern] == each.place.file])
        for each, own in zip(overrides, patterns)
    ]


def _files(path: Path | None) -> list[Path]:
    """Only the usual file may be missing."""
    main = path or FILE
    folder = Path(f"{main}.d")
    try:
        listed = sorted(folder.iterdir()) if folder.is_dir() else []
        present = [main] if path or main.exists() else []
    except OSError as error:
        raise Failure(f"cannot read {error.filename}: {error.strerror}", Exit.BAD_INPUT) from None
    return present + [f for f in listed if f.suffix.lower() == ".conf" and f.name[0] != "."]


def read(path: Path | None) -> Config:
    """A later file takes the place of an earlier one, name by name."""
    files = _files(path)
    entries = [entry for file in files for entry in ini.entries(file)]
    values = _settings(entry for entry in entries if entry.section == SETTINGS)
    overrides = _overrides(entry for entry in entries if entry.section == OVERRIDES)
    for extent in EXTENTS:
        placed = _with_patterns(overrides, *extent)
        try:
            lists = {name: _list(placed, mark) for mark, name in LISTS.items()}
        except Mistake as error:
            too_long = error
        else:
            return Config(values | lists, placed, files, crowded=extent != EXTENTS[0])
    raise too_long
