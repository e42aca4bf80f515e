# SPDX-License-Identifier: GPL-2.0
"""Whether the module is at work, and the proof."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from . import boots, cgroups, config, files, limits, module, names, overrides, settings, switch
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
    "walk_time": "walks took too long to find a victim",
    "overridden": "a later livepatch holds one of its functions",
}
HARMS = {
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
    config_files: list[str]
    overrides: list[overrides.Match]
    drift: list[settings.Drift]
    trial_running: bool
    limits: list[limits.Limit]


def harm(word: str) -> str:
    return HARMS.get(word, "has suffered")


def _harmed(stats: dict[str, int], rows: list[cgroups.Row] | None) -> list[Harmed]:
    """The table is long, and only root can read it. The counter is there for all."""
    if rows is None:
        rows = cgroups.read_table() if stats.get("step_backs") and cgroups.can_read_table() else []
    found = {(row.path, row.node, row.harm) for row in rows if row.harm != "none"}
    return [Harmed(path=path, node=node, harm=harm) for path, node, harm in sorted(found)]


def gather(config_file: Path | None, rows: list[cgroups.Row] | None = None) -> Status:
    wanted = error = None
    try:
        found = config.read(config_file)
        wanted = found if found.files else None
    except Failure as failure:
        error = str(failure)
    stats, trial_running = module.stats(), switch.is_taken()
    drift = settings.drift(wanted) if wanted else []
    if trial_running or module.fallback():
        drift = [each for each in drift if each["name"] != "mode"]
    return Status(
        state=module.state(),
        mode=files.peek(module.SYSFS / "mode"),
        policy=files.peek(module.SYSFS / "policy"),
        fallback=module.fallback(),
        blockers=module.blockers(),
        configured_mode=wanted.values["mode"] if wanted else None,
        config_error=error,
        lockout=boots.read().lockout,
        stats=stats,
        harmed=_harmed(stats, rows),
        config_files=list(map(names.show_path, wanted.files)) if wanted else [],
        overrides=overrides.gather(wanted) if wanted else [],
        drift=drift,
        trial_running=trial_running,
        limits=limits.gather(),
    )


def _guard(status: Status) -> str | None:
    if not (count := status["stats"].get("step_backs")):
        return None
    times = "once" if count == 1 else f"{count:,} times"
    lines = [f"has stepped back to stock reclaim {times}"]
    for each in status["harmed"]:
        lines += [f"is doing so on node {each['node']}, as {each['path']} {harm(each['harm'])}"]
    return "\n".join(lines)


def _lines(status: Status) -> dict[str, str | None]:
    state, mode, stats = status["state"], status["mode"], status["stats"]
    configured, fallback = status["configured_mode"], status["fallback"]
    missing = state == "not_loaded" and configured
    drift = list(map(settings.describe, status["drift"]))
    lines = {
        "State": "configured but not loaded" if missing else MEANINGS.get(state, state),
        "Because": fallback and f"{FALLBACKS.get(fallback, 'see dmesg')} ({fallback})",
        "Waits for": module.describe(status["blockers"]),
        "Locked out": status["lockout"] and f"{status['lockout']}; run memcg-heat clear",
        "Mode": f"{mode}: {MODES[mode]}" if mode and state == "active" else mode,
        "Trial": "running, so the mode alternates" if status["trial_running"] else None,
        "But": "\n".join(map(limits.describe, status["limits"])),
        "Guard": _guard(status),
        "Policy": status["policy"],
        "Configured": status["config_error"] or (configured and f"mode = {configured}"),
        "Drift": "\n".join([*drift, "memcg-heat apply ends that"]) if drift else None,
        "Overrides": "\n".join(t for each in status["overrides"] for t in overrides.describe(each)),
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
        for name, text in _lines(status).items():
            if text:
                print(f"{name + ':':{LABEL_WIDTH}}" + text.replace("\n", "\n" + " " * LABEL_WIDTH))
    return Exit.OK if status["state"] == "active" else Exit.INACTIVE
