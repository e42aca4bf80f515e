# SPDX-License-Identifier: GPL-2.0
"""Real access traces, from a folder that the user names. NAME.txt.xz has a page number a line."""

import functools
import lzma
from array import array
from itertools import cycle, islice
from pathlib import Path

from ..harness.cache import CACHE, SetupError, digest, made_once
from ..harness.system import PAGES_PER_MB
from .runner import DISK_MB

# A tenant's stretch of the disk
MAX_PAGES = DISK_MB * PAGES_PER_MB
MAX_LINE = 32


@functools.cache
def read(path: Path) -> "array[int]":
    pages = array("I")
    try:
        with lzma.open(path) as file:
            for line in iter(lambda: file.readline(MAX_LINE), b""):
                if len(line) == MAX_LINE or not line.strip().isdigit() or int(line) >= MAX_PAGES:
                    text = line.decode(errors="replace").strip()
                    place = f"{path}, line {len(pages) + 1}"
                    raise SetupError(f"{place}: {text!r} is no page number below {MAX_PAGES}")
                pages.append(int(line))
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise _unreadable(path, error) from None
    if not pages:
        raise SetupError(f"the trace {path} is empty")
    return pages


def _unreadable(path: Path, error: Exception) -> SetupError:
    return SetupError(f"cannot read the trace {path}: {getattr(error, 'strerror', None) or error}")


def excerpt(folder: Path, name: str, start: float, length: int) -> Path:
    """A file for replay.c, from that share of the way in. Its name changes with its contents."""
    path = folder / f"{name}.txt.xz"
    try:
        kept = CACHE / "traces" / f"{name}-{digest([start, length], [path])}"
    except OSError as error:
        raise _unreadable(path, error) from None
    with made_once(kept) as missing:
        if missing:
            pages = read(path)
            first = int(start * len(pages))
            chosen = array("I", islice(cycle(pages), first, first + length))
            (kept / kept.name).write_bytes(chosen.tobytes())
    return kept / kept.name
