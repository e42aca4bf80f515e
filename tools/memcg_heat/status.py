# SPDX-License-Identifier: GPL-2.0
"""Whether the module is at work, and the proof."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from . import boots, cgroups, config, files, module
from .outcome import Exit, Failure, print_json

LABEL_WIDTH = 13
MEANINGS = {
    "active": "active",
    "transition": "in transition",
    "fallen_back": "fallen back to mode off; memcg-heat apply --rearm switches it on again",
    "unreached": "loaded, but the kernel reclaims without reaching it",
    "disabled": "rolled back, but not unloaded; run memcg-heat rollback or load",
    "replaced": "replaced by another livepatch; run memcg-heat rollback or load",
    "not_loaded": "not loaded",
}
MODES = {
    "on": "reclaim goes by heat",
    "observe": "heat is kept, but reclaim is stock",
    "off": "reclaim is stock",
}
FALLBACKS = {
    "no_progress": "walks skipped cgroups and freed nothing",
    "priority_floor": "walks skipped cgroups and drove the reclaim priority to its floor",
    "walk_time": "walks took too long to find a victim",
    "invariant": "an internal check failed",
    "overridden": "a later livepatch holds one of its functions",
}
HARMS = {
    "refaults": "misses its pages, while cgroups that are rated above it do not",
    "scans": "was scanned in vain",
}


class Harmed(TypedDict):
    path: str
    node: int
    harm: str


class Status(TypedDict):
    state: str
    mode: str | None
    policy: str | None
    fallback: str | None
    blockers: list[module.Task]
    configured_mode: str | None
    config_error: str | None
    lockout: str | None
    stats: dict[str, int]
    harmed: list[Harmed]


def _harmed(stats: dict[str, int]) -> list[Harmed]:
    """The table is long, and only root can read it. The counter is there for all."""
    try:
        rows = cgroups.read_table() if stats.get("step_backs") else []
    except (Failure, PermissionError):
        rows = []
    found = {(row.path, row.node, row.harm) for row in rows if row.harm != "none"}
    return [Harmed(path=path, node=node, harm=harm) for path, node, harm in sorted(found)]


def gather(config_file: Path | None) -> Status:
    configured = error = None
    try:
        if config_file or config.FILE.exists():
            configured = config.read(config_file)["mode"]
    except Failure as failure:
        error = str(failure)
    stats = module.stats()
    return Status(
        state=module.state(),
        mode=files.peek(module.SYSFS / "mode"),
        policy=files.peek(module.SYSFS / "policy"),
        fallback=module.fallback(),
        blockers=module.blockers(),
        configured_mode=configured,
        config_error=error,
        lockout=boots.read().lockout,
        stats=stats,
        harmed=_harmed(stats),
    )


def _guard(status: Status) -> str | None:
    if not (count := status["stats"].get("step_backs")):
        return None
    times = "once" if count == 1 else f"{count:,} times"
    lines = [f"has stepped back to stock reclaim {times}"]
    for each in status["harmed"]:
        harm = HARMS.get(each["harm"], "has suffered")
        lines += [f"is doing so on node {each['node']}, as {each['path']} {harm}"]
    return f"\n{'':{LABEL_WIDTH}}".join(lines)


def _lines(status: Status) -> dict[str, str | None]:
    state, mode, stats = status["state"], status["mode"], status["stats"]
    configured, fallback = status["configured_mode"], status["fallback"]
    missing = state == "not_loaded" and configured
    lines = {
        "State": "configured but not loaded" if missing else MEANINGS.get(state, state),
        "Because": fallback and f"{FALLBACKS.get(fallback, 'see dmesg')} ({fallback})",
        "Waits for": module.describe(status["blockers"]),
        "Locked out": status["lockout"] and f"{status['lockout']}; run memcg-heat clear",
        "Mode": f"{mode}: {MODES[mode]}" if mode and state == "active" else mode,
        "Guard": _guard(status),
        "Policy": status["policy"],
        "Configured": status["config_error"] or (configured and f"mode = {configured}"),
    }
    if stats:
        pages = {level: stats[f"reclaimed_{level}_pages"] for level in module.LEVELS}
        shares = (
            f"{n:,} {level} ({n * cgroups.PAGE_BYTES >> 20:,} MiB)" for level, n in pages.items()
        )
        lines["Pages taken"] = ", ".join(shares)
        lines["Walks"] = f"{stats['heat_walks']:,} by heat, {stats['stock_walks']:,} as stock"
        lines["Cgroups"] = f"{stats['tracked_memcgs']:,}"
    return lines


def report(config_file: Path | None, as_json: bool) -> Exit:
    status = gather(config_file)
    if as_json:
        print_json(status)
    else:
        lines = _lines(status).items()
        print("\n".join(f"{name + ':':{LABEL_WIDTH}}{text}" for name, text in lines if text))
    return Exit.OK if status["state"] == "active" else Exit.INACTIVE
