# SPDX-License-Identifier: GPL-2.0
"""The configuration file: INI, with the tunables and a section of overrides."""

from __future__ import annotations

import configparser
from collections.abc import Iterator
from pathlib import Path

from . import module, names
from .outcome import Exit, Failure

FILE = Path("/etc/memcg-heat.conf")
SETTINGS, OVERRIDES = "settings", "overrides"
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
MAX_NUMBER = 2**32 - 1
MAX_LIST_BYTES = 4093


class Mistake(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def _quoted(text: str) -> str:
    return f"'{names.show(text[:80].encode(errors='surrogateescape'))}'"


def _bare(text: str) -> str:
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] in "\"'" else text


class _Parser(configparser.RawConfigParser):
    """Puts each option's line in front of its name, as the base class keeps no lines."""

    def __init__(self, text: str) -> None:
        super().__init__(
            delimiters=("=",), inline_comment_prefixes=("#", ";"), strict=False, default_section=""
        )
        self._line = 0
        try:
            self.read_file(self._lines(text))
        except configparser.ParsingError as error:
            raise Mistake(error.errors[0][0] - 1, "expected 'name = value'") from None

    def _lines(self, text: str) -> Iterator[str]:
        """No value spans lines, so indentation means nothing. The first heading is optional."""
        yield f"[{SETTINGS}]"
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            self._line = number
            if heading := self.SECTCRE.match(line):
                section, rest = heading["header"].strip().lower(), line[heading.end() :].strip()
                if section not in (SETTINGS, OVERRIDES) or rest[:1] not in "#;":
                    expected = f"expected [{SETTINGS}] or [{OVERRIDES}]"
                    raise Mistake(number, f"{expected}, not {_quoted(line)}")
                line = f"[{section}]"
            yield line

    def optionxform(self, optionstr: str) -> str:
        return f"{self._line} {optionstr}"

    def entries(self, section: str) -> Iterator[tuple[int, str, str]]:
        for key, value in self.items(section) if self.has_section(section) else []:
            line, _, name = key.partition(" ")
            yield int(line), _bare(name), _bare(value).lower()


def _setting(line: int, name: str, value: str) -> str:
    if name not in DEFAULTS:
        hint = f"a path belongs under [{OVERRIDES}]" if "/" in name else None
        hint = hint or f"the settings are {', '.join(DEFAULTS)}"
        raise Mistake(line, f"unknown setting {_quoted(name)}; {hint}")
    if name in WORDS:
        if value in WORDS[name]:
            return value
        raise Mistake(line, f"{name} is {' or '.join(WORDS[name])}, not {_quoted(value)}")
    if value.isascii() and value.isdigit() and len(value) < 20 and 0 < int(value) <= MAX_NUMBER:
        return str(int(value))
    raise Mistake(line, f"{name} is a whole number from 1 to {MAX_NUMBER}, not {_quoted(value)}")


def _settings(parser: _Parser) -> dict[str, str]:
    values, lines = dict(DEFAULTS), dict[str, int]()
    for line, spelled, value in parser.entries(SETTINGS):
        name = spelled.lower().replace("-", "_")
        if name in lines:
            raise Mistake(line, f"{name} is already set in line {lines[name]}")
        values[name], lines[name] = _setting(line, name, value), line

    warm, hot, top = (int(values[name]) for name in THRESHOLDS)
    if not warm < hot <= top:
        at_fault = THRESHOLDS[:2] if warm >= hot else THRESHOLDS[1:]
        rule = "warm_threshold < hot_threshold <= max_heat"
        line = max(lines.get(name, 0) for name in at_fault)
        raise Mistake(line, f"{rule} does not hold for {warm}, {hot} and {top}")
    return values


def _pattern(line: int, spelled: str) -> str:
    if spelled.lower().replace("-", "_") in DEFAULTS:
        raise Mistake(line, f"{spelled} belongs under [{SETTINGS}]")
    parts = [part for part in names.unescape(spelled).split(b"/") if part]
    if parts[:3] == [b"sys", b"fs", b"cgroup"]:
        del parts[:3]
    if not parts or any(part in (b".", b"..") or b"\0" in part for part in parts):
        raise Mistake(line, f"{_quoted(spelled)} is not the path of a cgroup below the root")
    return names.to_word(b"/" + b"/".join(parts))


def _overrides(parser: _Parser) -> dict[str, str]:
    lists, lines = {"reclaim_first": "", "reclaim_last": ""}, dict[str, int]()
    for line, spelled, value in parser.entries(OVERRIDES):
        pattern, name = _pattern(line, spelled), f"reclaim_{value}"
        if name not in lists:
            raise Mistake(line, f"an override is first or last, not {_quoted(value)}")
        if pattern in lines:
            raise Mistake(line, f"{_quoted(spelled)} is already marked in line {lines[pattern]}")
        lists[name], lines[pattern] = f"{lists[name]} {pattern}".lstrip(), line
        if len(lists[name]) > MAX_LIST_BYTES:
            cause = f"the paths marked {value} exceed {MAX_LIST_BYTES} bytes; use a wildcard"
            raise Mistake(line, cause)
    return lists


def read(path: Path | None) -> dict[str, str]:
    """What each of the module's files should hold. Only the usual file may be missing."""
    file = path or FILE
    try:
        exists = path or file.exists()
        text = file.read_text(encoding="utf-8-sig", errors="surrogateescape") if exists else ""
        parser = _Parser(text)
        return _settings(parser) | _overrides(parser)
    except OSError as error:
        raise Failure(f"cannot read {file}: {error.strerror}", Exit.BAD_INPUT) from None
    except Mistake as mistake:
        raise Failure(f"{file}, {mistake}", Exit.BAD_INPUT) from None
