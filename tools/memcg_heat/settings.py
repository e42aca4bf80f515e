# SPDX-License-Identifier: GPL-2.0
"""Brings the module's files in line with the configuration."""

from __future__ import annotations

from . import config, module
from .outcome import Exit, Failure


def _writes(present: dict[str, str], wanted: dict[str, str]) -> list[str]:
    """The thresholds stay in order after each write, and the mode comes last."""
    rising = [name for name in config.THRESHOLDS if int(wanted[name]) > int(present[name])]
    rest = [name for name in wanted if name not in (*rising, "mode")]
    return [name for name in (*reversed(rising), *rest, "mode") if wanted[name] != present[name]]


def apply(wanted: dict[str, str], rearm: bool) -> None:
    """All or nothing. A fallback stands unless `rearm`, so that no routine run undoes it."""
    module.require_loaded()
    present = {name: module.get(name) for name in wanted}
    changes = _writes(present, wanted)
    if "mode" in changes and module.fallback() and not rearm:
        cause = f"the module has fallen back to off ({module.fallback()})"
        raise Failure(f"{cause}; --rearm switches it on again", Exit.INACTIVE)

    for done, name in enumerate(changes):
        try:
            module.put(name, wanted[name])
        except Failure:
            for changed in reversed(changes[:done]):
                module.put(changed, present[changed])
            raise

    for name in changes:
        print(f"{name} = {wanted[name]}")
    if not changes:
        print("The settings were in force already.")
