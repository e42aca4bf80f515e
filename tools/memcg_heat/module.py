# SPDX-License-Identifier: GPL-2.0
"""The loaded module, as sysfs shows it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypedDict

from . import files, names
from .outcome import Exit, Failure

NAME = "memcg_heat"
SYSFS = Path("/sys/kernel") / NAME
LIVEPATCHES = Path("/sys/kernel/livepatch")
LIVEPATCH = LIVEPATCHES / NAME
MODES = ("on", "observe", "off")
LEVELS = ("cold", "warm", "hot")
STATES = ("active", "transition", "fallen_back", "unreached", "disabled", "replaced", "not_loaded")


class Task(TypedDict):
    pid: int
    name: str


def is_loaded() -> bool:
    return SYSFS.exists()


def require_loaded() -> None:
    if not is_loaded():
        raise Failure("the module is not loaded; run memcg-heat load", Exit.INACTIVE)


def get(name: str) -> str:
    return (SYSFS / name).read_text(errors="surrogateescape").strip()


def put(name: str, value: object) -> None:
    try:
        (SYSFS / name).write_text(f"{value}\n", errors="surrogateescape")
    except OSError as error:
        raise Failure(f"cannot write {SYSFS / name}: {error.strerror}") from None


def state() -> str:
    """One of STATES."""
    found = files.peek(SYSFS / "state") or "not_loaded"
    return "fallen_back" if found in ("active", "unreached") and fallback() else found


def fallback() -> str | None:
    reason = files.peek(SYSFS / "fallback")
    return None if reason == "none" else reason


def stats() -> dict[str, int]:
    return {file.name: int(file.read_text()) for file in sorted(SYSFS.glob("stats/*"))}


def blockers() -> list[Task]:
    """The tasks that our transition has yet to switch. Only root sees them all."""
    if files.peek(LIVEPATCH / "transition") != "1":
        return []

    behind = "0" if files.peek(LIVEPATCH / "enabled") == "1" else "1"
    tasks = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            threads = list(Path("/proc", pid, "task").iterdir())
        except OSError:
            continue
        for thread in threads:
            if files.peek(thread / "patch_state") == behind:
                name = (files.peek(thread / "comm") or "").encode(errors="surrogateescape")
                tasks.append(Task(pid=int(thread.name), name=names.show(name)))
    return tasks


def describe(tasks: list[Task]) -> str:
    listed = ", ".join(f"{task['name']} (pid {task['pid']})" for task in tasks[:5])
    return listed + (f" and {len(tasks) - 5} more" if len(tasks) > 5 else "")
