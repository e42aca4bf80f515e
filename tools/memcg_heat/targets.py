# SPDX-License-Identifier: GPL-2.0
"""The cgroups that an operator names, by a path, a unit of systemd or a group of pods.

The module knows only paths. So a unit becomes a pattern for each place where systemd may put it,
which holds before it is started, or even installed.
"""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from . import cgroups, names
from .groups import Group

UNIT = re.compile(rb"([][\w:.@\\*?!-]+)(\.(?:service|scope|slice|socket|mount|swap))", re.I)
WILDCARD = re.compile(rb"[*?[]")
MAX_SLICES = 3
# Where a unit is covered
ANY_SLICE, OWN_SLICE, ROOT_ONLY = range(3)
MAX_NAME = 255


def _slice_path(name: bytes) -> bytes:
    """a-b.slice lies in a.slice."""
    dashes = (found.start() for found in re.finditer(rb"-(?![^[]*\])", name))
    return b"".join(b"/%s.slice" % name[:end] for end in dashes) + b"/" + name


def _instance_slice(template: bytes) -> bytes:
    literal, *rest = WILDCARD.split(template, maxsplit=1)
    escaped = literal.replace(b"\\", rb"\x5c").replace(b"-", rb"\x2d")
    return b"/system.slice/system-%s%s.slice" % (escaped, b"*" if rest else b"")


def _unit_patterns(stem: bytes, kind: bytes, any_slice: bool) -> list[bytes]:
    if kind == b".slice":
        return [_slice_path(stem + kind)]

    # Each name, and its slice by default. A path without wildcards also wins over others.
    template, at, instance = stem.partition(b"@")
    homes = {} if at else {stem + kind: b"/system.slice"}
    if at or kind == b".service":
        homes[b"%s@%s%s" % (template, instance or b"*", kind)] = _instance_slice(template)

    # Whoever starts a scope picks its slice. No tenant can make a cgroup with only slices above.
    depths = range(1, MAX_SLICES + 1) if any_slice or kind == b".scope" else ()
    slices = [b"/*.slice" * depth for depth in depths]
    return [parent + b"/" + name for name, home in homes.items() for parent in (home, *slices)]


def ancestry(path: bytes) -> list[bytes]:
    """The path, and those above it but the root."""
    return [path[: slash.start()] for slash in re.finditer(rb"(?<=.)/|$", path, re.DOTALL)]


def _expand(pattern: bytes) -> list[bytes]:
    paths = [b""]
    for part in pattern.split(b"/")[1:]:
        if not WILDCARD.search(part):
            paths = [path + b"/" + part for path in paths]
            continue
        children = ((path, name) for path in paths for name in cgroups.children(path))
        paths = [path + b"/" + name for path, name in children if fnmatchcase(name, part)]
    return paths


def matches(patterns: list[bytes]) -> list[bytes]:
    """The memory cgroups that there are now, without those below them."""
    paths = {path for pattern in patterns for path in _expand(pattern)}
    return sorted(path for path in paths if os.path.exists(cgroups.folder(path) / "memory.stat"))


class Target(NamedTuple):
    path: bytes
    is_unit: bool

    @classmethod
    def parse(cls, spelled: str) -> Target:
        raw = names.unescape(spelled)
        parts = [part for part in raw.split(b"/") if part]
        if parts[:3] == [b"sys", b"fs", b"cgroup"]:
            del parts[:3]
        if not parts or any(part in (b".", b"..") or b"\0" in part for part in parts):
            raise ValueError(f"{names.quote(spelled)} is not the path of a cgroup below the root")
        path = b"/" + b"/".join(parts)
        is_unit = len(raw) <= MAX_NAME and bool(UNIT.fullmatch(raw))
        group = None if is_unit else Group.parse(path)
        return cls(group.path if group else path, is_unit)

    @property
    def group(self) -> Group | None:
        return None if self.is_unit else Group.parse(self.path)

    def __str__(self) -> str:
        return names.show(self.path[self.is_unit or bool(self.group) :])

    def patterns(self, reach: int = ANY_SLICE, with_pods: bool = True) -> list[bytes]:
        """As the module takes them. A unit's name is a path below the root as well."""
        found = [self.path]
        if self.group:
            found += self.group.patterns(has_room=with_pods)
        if self.is_unit and reach != ROOT_ONLY:
            stem, kind = os.path.splitext(self.path[1:])
            for spelling in (stem, stem.lower()):
                found += _unit_patterns(spelling, kind.lower(), reach == ANY_SLICE)
        return list(dict.fromkeys(found))

    def matches(self) -> list[bytes]:
        return matches(self.patterns())
