# SPDX-License-Identifier: GPL-2.0
"""The module's table of cgroups, and what the kernel counts for each."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from . import files, module, names
from .outcome import Failure

TABLE = Path("/sys/kernel/debug") / module.NAME / "cgroups"
ROOT = Path("/sys/fs/cgroup")
HOST_PRESSURE = Path("/proc/pressure/memory")
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Row(NamedTuple):
    """One cgroup on one node. Sizes and counters are in pages."""

    inode: int
    node: int
    heat: int
    level: str
    size: int
    reclaimed: int
    refaulted: int
    online: bool
    override: str
    reason: str
    harm: str
    escaped_path: str

    @property
    def path(self) -> str:
        return names.show(names.unescape(self.escaped_path))

    def file(self, name: str) -> Path:
        return ROOT / os.fsdecode(names.unescape(self.escaped_path)).lstrip("/") / name


def read_table() -> list[Row]:
    module.require_loaded()
    try:
        heading, *lines = TABLE.read_text().splitlines()
    except FileNotFoundError:
        remedy = "mount -t debugfs none /sys/kernel/debug"
        raise Failure(f"{TABLE} is missing; run {remedy}") from None

    columns = heading.split()
    taken = [f"reclaimed_{level}_pages" for level in module.LEVELS]
    cells = (dict(zip(columns, line.split())) for line in lines)
    return [
        Row(
            int(cell["inode"]),
            int(cell["node"]),
            int(cell["heat"]),
            cell["level"],
            int(cell["size_pages"]),
            sum(int(cell[column]) for column in taken),
            int(cell["refaulted_pages"]),
            cell["online"] == "1",
            cell["override"],
            cell["reason"],
            # An upgrade leaves the older module loaded.
            cell.get("harm", "none"),
            cell["path"],
        )
        for cell in cells
    ]


def pressure(file: Path, field: str) -> float | None:
    """From the line for "some". None with psi=0, and for a cgroup of version 1."""
    found = re.match(rf"some .*?{field}=([\d.]+)", files.peek(file) or "")
    return float(found[1]) if found else None


def io_bytes(row: Row) -> int | None:
    """None without the io controller."""
    text = files.peek(row.file("io.stat"))
    return None if text is None else sum(map(int, re.findall(r"\b[rw]bytes=(\d+)", text)))
