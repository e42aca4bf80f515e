# SPDX-License-Identifier: GPL-2.0
"""Alternates observe and on under the live workload, and measures each period."""

from __future__ import annotations

import fcntl
import time
from collections import defaultdict
from typing import NamedTuple

from . import cgroups, competition, files, module, verdict
from .cgroups import PAGE_BYTES
from .outcome import Exit, Failure, print_json, progress
from .verdict import HOST, Period


class Plan(NamedTuple):
    rounds: int
    settle_s: float
    period_s: float

    def modes(self) -> list[str]:
        """Every other round is reversed, so that a drift in the load favours neither mode."""
        pairs = (("observe", "on"), ("on", "observe"))
        return [mode for number in range(self.rounds) for mode in pairs[number % 2]]


def _totals() -> dict[tuple[str, str], float]:
    """Running counts by cgroup and figure, in units whose rates are the figures."""
    stats, vmstat = module.stats(), files.counters(competition.VMSTAT)
    totals: dict[tuple[str, str], float] = defaultdict(float)
    totals[HOST, "refaults"] = stats["refaulted_pages"] * PAGE_BYTES
    totals[HOST, "io"] = (vmstat["pgpgin"] + vmstat["pgpgout"]) * 1024
    if (stalled_us := cgroups.pressure(cgroups.HOST_PRESSURE, "total")) is not None:
        totals[HOST, "stalls"] = stalled_us / 1e4

    for row in cgroups.read_table():
        if not row.online or not (row.size or row.reclaimed):
            continue
        path = row.path
        totals[path, "refaults"] += row.refaulted * PAGE_BYTES
        # The root's files speak for the whole host.
        if path == "/":
            continue
        if (stalled_us := cgroups.pressure(row.file("memory.pressure"), "total")) is not None:
            totals[path, "stalls"] = stalled_us / 1e4
        if (moved := cgroups.io_bytes(row)) is not None:
            totals[path, "io"] = moved
    return totals


class Trial:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._mode = self._mode_before = module.get("mode")

    def _is_undisturbed(self) -> bool:
        return module.state() == "active" and module.get("mode") == self._mode

    def _hold(self, seconds: float) -> None:
        """Neither a fallback nor an operator's "off" may be undone by the next switch."""
        end = time.monotonic() + seconds
        while self._is_undisturbed():
            if (left := end - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 1))
        cause = "the module's mode or state was changed under it"
        raise Failure(f"the trial has ended, as {cause}; see memcg-heat status", Exit.INACTIVE)

    def _measure(self, mode: str) -> Period:
        self._hold(0)
        self._mode = mode
        module.put("mode", mode)
        self._hold(self._plan.settle_s)
        start, before = time.monotonic(), _totals()
        self._hold(self._plan.period_s)
        seconds, after = time.monotonic() - start, _totals()
        # A count falls if its cgroup was removed and made again.
        known = (key for key in before.keys() & after.keys() if after[key] >= before[key])
        return Period(mode, {key: (after[key] - before[key]) / seconds for key in known})

    def run(self) -> list[Period]:
        modes, each_s, periods = self._plan.modes(), self._plan.settle_s + self._plan.period_s, []
        try:
            for done, mode in enumerate(modes):
                left_s = (len(modes) - done) * each_s
                progress(f"Period {done + 1} of {len(modes)}: {mode}, {left_s:.0f} s to go")
                periods.append(self._measure(mode))
        finally:
            if self._is_undisturbed():
                module.put("mode", self._mode_before)
                progress(f"The mode is {self._mode_before} again.")
        return periods


def _walks() -> int:
    stats = module.stats()
    return stats["heat_walks"] + stats["stock_walks"]


def report(plan: Plan, limit: int, as_json: bool) -> None:
    module.require_loaded()
    if module.state() != "active":
        raise Failure("the module is not active; see memcg-heat status", Exit.INACTIVE)

    with open(module.SYSFS / "mode", "r+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure("another trial is running") from None
        cgroups.read_table()
        walks = _walks()
        result = verdict.judge(Trial(plan).run(), contested=_walks() > walks)

    if as_json:
        print_json(plan._asdict() | verdict.as_json(result))
    else:
        print(verdict.describe(result, limit))
