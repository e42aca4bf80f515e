# SPDX-License-Identifier: GPL-2.0
"""What a trial's periods show, and whether that is more than noise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, stdev
from typing import NamedTuple

# No cgroup's path is like it.
HOST = "host"
MIB = 2**20


class Figure(NamedTuple):
    key: str
    heading: str
    unit: float
    # A smaller change is of no consequence, however steady it is.
    floor: float


FIGURES = {
    "refaults": Figure("refault_bytes_per_s", "refaults, MiB/s", MIB, MIB / 16),
    "stalls": Figure("stall_percent", "stalls, % of time", 1, 0.1),
    "io": Figure("io_bytes_per_s", "I/O, MiB/s", MIB, MIB / 4),
}
LEAST_SHARE = 0.05
# Student's t for 95% on both sides, from one degree of freedom up
T_VALUES = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)
SUMMARIES = {
    "better": "The host does better with heat.",
    "worse": "The host does worse with heat.",
    "mixed": "With heat the host does better by one figure and worse by another.",
    "noise": "For the host, the difference is noise. More rounds or longer periods narrow that.",
    "no_pressure": "Cgroups did not compete for memory during the trial, so any change is noise.",
}


class Period(NamedTuple):
    mode: str
    # By cgroup and figure
    rates: dict[tuple[str, str], float]


class Change(NamedTuple):
    observe: float
    on: float
    change: float
    # Half the width of the 95% confidence interval of the change
    margin: float
    verdict: str


class Result(NamedTuple):
    verdict: str
    host: dict[str, Change]
    cgroups: dict[str, dict[str, Change]]


def _change(pairs: list[tuple[float, float]], floor: float, contested: bool) -> Change:
    observe, on = (fmean(rates) for rates in zip(*pairs))
    freedom = len(pairs) - 1
    t = T_VALUES[freedom - 1] if freedom <= len(T_VALUES) else 1.96 + 2.7 / freedom
    margin = t * stdev(after - before for before, after in pairs) / len(pairs) ** 0.5
    real = contested and abs(on - observe) > max(margin, floor, LEAST_SHARE * max(observe, on))
    direction = "better" if on < observe else "worse"
    return Change(observe, on, on - observe, margin, direction if real else "noise")


def _overall(changes: Iterable[Change]) -> str:
    verdicts = {change.verdict for change in changes} - {"noise"}
    return "mixed" if len(verdicts) > 1 else next(iter(verdicts), "noise")


def judge(periods: list[Period], contested: bool) -> Result:
    """Compares the two periods of each round. A cgroup needs two rounds to be judged."""
    pairs = defaultdict(list)
    by_mode = ([p.rates for p in periods if p.mode == mode] for mode in ("observe", "on"))
    for observe, on in zip(*by_mode):
        for key in observe.keys() & on.keys():
            pairs[key].append((observe[key], on[key]))

    changes: dict[str, dict[str, Change]] = defaultdict(dict)
    for (path, figure), rates in sorted(pairs.items()):
        if len(rates) > 1:
            changes[path][figure] = _change(rates, FIGURES[figure].floor, contested)
    host = changes.pop(HOST)
    return Result(_overall(host.values()) if contested else "no_pressure", host, changes)


def as_json(result: Result) -> dict[str, object]:
    def figures(changes: dict[str, Change]) -> dict[str, object]:
        return {
            figure.key: changes[name]._asdict() if name in changes else None
            for name, figure in FIGURES.items()
        }

    cgroups = [
        {"path": path, "verdict": _overall(changes.values())} | figures(changes)
        for path, changes in result.cgroups.items()
    ]
    return {"verdict": result.verdict, "host": figures(result.host), "cgroups": cgroups}


def _block(title: str, changes: dict[str, Change]) -> list[str]:
    lines = [title]
    for name, figure in FIGURES.items():
        if found := changes.get(name):
            observe, on, change, margin = (value / figure.unit for value in found[:4])
            lines.append(
                f"  {figure.heading:18}{observe:10.2f}{on:10.2f}{change:+10.2f} "
                f"+/- {margin:<8.2f}{found.verdict}"
            )
    return lines


def _weight(changes: dict[str, Change]) -> float:
    real = (name for name, change in changes.items() if change.verdict != "noise")
    return max((abs(changes[name].change) / FIGURES[name].floor for name in real), default=0)


def describe(result: Result, limit: int) -> str:
    lines = [f"{'observe':>30}{'on':>10}{'change':>10} 95% margin", *_block("Host", result.host)]
    ranked = sorted(result.cgroups.items(), key=lambda item: _weight(item[1]), reverse=True)
    counts = []
    for verdict, title in (("better", "Winner"), ("worse", "Loser"), ("mixed", "Mixed")):
        members = [item for item in ranked if _overall(item[1].values()) == verdict]
        counts.append(f"{len(members)} {verdict}")
        for path, changes in members[: limit or None]:
            lines += _block(f"{title}: {path}", changes)
    tally = f"Of {len(ranked)} cgroups: {', '.join(counts)}; for the rest it is noise."
    return "\n".join([*lines, "", SUMMARIES[result.verdict], tally])
