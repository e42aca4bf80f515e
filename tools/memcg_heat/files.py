# SPDX-License-Identifier: GPL-2.0
"""The kernel's small files, and files that a reader must never see half written."""

from __future__ import annotations

import os
from pathlib import Path


def peek(path: Path) -> str | None:
    """None if the file is missing or closed to us, or if its cgroup or task has just gone."""
    try:
        return path.read_bytes().decode(errors="surrogateescape").removesuffix("\n")
    except OSError:
        return None


def counters(path: Path) -> dict[str, int]:
    """Lines of a name and a number."""
    return {name: int(value) for name, value in map(str.split, (peek(path) or "").splitlines())}


def replace(path: Path, text: str) -> None:
    """Atomic, and on the disk when it returns."""
    import tempfile

    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".tmp")
    try:
        with open(handle, "w", encoding="utf-8") as file:
            os.fchmod(handle, 0o644)
            file.write(text)
            file.flush()
            os.fsync(handle)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise

    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
