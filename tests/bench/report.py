# SPDX-License-Identifier: GPL-2.0
"""Tables of the results, and how adaptive stands against its targets."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

COLUMNS = {
    "requests_per_s": "requests/s",
    "p99_ms": "p99 ms",
    "refaults_per_s": "refaults/s",
    "cold_operations_per_s": "cold ops/s",
    "reclaim_us_per_request": "reclaim µs/request",
}
# Two figures this close count as equal.
TOLERANCE = 0.02
RIVALS = ["adaptive", "alike", "rfc", "psi-loop"]


@dataclass(frozen=True)
class Result:
    kernel: str
    lru: str
    scenario: str
    contender: str
    seed: int
    hot_tenants: list[str]
    warm_up_s: int
    figures: dict[str, float]
    series: dict[str, dict[str, list[float]]]

    def hot_rate(self) -> list[float]:
        """The hot tenants' requests in each measured second."""
        rates = (self.series[name]["operations_per_s"] for name in self.hot_tenants)
        return [sum(second) for second in zip(*rates, strict=True)][self.warm_up_s :]


class Contest:
    """All runs of one scenario, on one kernel and LRU."""

    def __init__(self, kernel: str, lru: str, scenario: str) -> None:
        self.kernel, self.lru, self.scenario = kernel, lru, scenario
        self.runs: dict[str, list[Result]] = {}

    def median(self, contender: str, figure: str = "requests_per_s") -> float:
        return statistics.median(run.figures[figure] for run in self.runs[contender])

    def _by_seed(self, contender: str, figure: str = "requests_per_s") -> dict[int, float]:
        return {run.seed: run.figures[figure] for run in self.runs.get(contender, [])}

    def ratios(self, contender: str, base: str, figure: str = "requests_per_s") -> list[float]:
        """Seed by seed, since the seeds differ in load."""
        bases = self._by_seed(base, figure)
        runs = self.runs.get(contender, [])
        return [run.figures[figure] / bases[run.seed] for run in runs if bases.get(run.seed)]

    def ratio(self, contender: str, base: str, figure: str = "requests_per_s") -> float | None:
        ratios = self.ratios(contender, base, figure)
        return statistics.median(ratios) if ratios else None

    def gap_closed(self) -> float | None:
        """The median of the seeds' shares. None unless the oracle beats stock by a tenth."""
        if (self.ratio("oracle", "stock") or 0) < 1.1:
            return None
        stock, oracle, ours = map(self._by_seed, ("stock", "oracle", "adaptive"))
        shares = [
            (ours[seed] - stock[seed]) / (oracle[seed] - stock[seed])
            for seed in stock.keys() & oracle.keys() & ours.keys()
            if oracle[seed] > stock[seed]
        ]
        return statistics.median(shares) if shares else None

    def recovery_s(self) -> float:
        """The second from which adaptive stays at 90% of the oracle or more."""
        oracles = {run.seed: run.hot_rate() for run in self.runs["oracle"]}
        times = []
        for run in (run for run in self.runs["adaptive"] if run.seed in oracles):
            seconds = enumerate(zip(run.hot_rate(), oracles[run.seed], strict=True), 1)
            times.append(max((t for t, (ours, best) in seconds if ours < 0.9 * best), default=0))
        return statistics.median(times)

    def _floors(self) -> Iterator[tuple[str, str]]:
        yield from ((base, "requests_per_s") for base in ("stock", "rfc", "psi-loop"))
        yield ("oracle" if "oracle" in self.runs else "stock"), "cold_operations_per_s"
        if self.scenario == "tail":
            yield "oracle", "requests_per_s"

    def _ceilings(self) -> Iterator[tuple[str, float]]:
        yield "reclaim_us_per_request", 1 + TOLERANCE
        if self.gap_closed() is not None:
            yield "p99_ms", 0.5
        if self.scenario == "equal":
            yield from ((figure, 1 + TOLERANCE) for figure in ("pgsteal_spread", "overshoot"))

    def misses(self) -> Iterator[str]:
        if (gap := self.gap_closed()) is not None and gap < 0.95:
            yield f"closes {gap:.0%} of the gap"
        for base, figure in self._floors():
            if (
                ratio := self.ratio("adaptive", base, figure)
            ) is not None and ratio < 1 - TOLERANCE:
                yield f"{figure} is {ratio:.2f} of {base}"
        for figure, ceiling in self._ceilings():
            if (ratio := self.ratio("adaptive", "stock", figure)) and ratio > ceiling:
                yield f"{figure} is {ratio:.2f} of stock"

        kills = {
            who: sum(run.figures["oom_kills"] for run in runs) for who, runs in self.runs.items()
        }
        if kills["adaptive"] > kills["stock"]:
            yield "an OOM kill that stock avoids"
        if self.scenario == "equal" and (index := self.median("adaptive", "jain_index")) < 0.99:
            yield f"Jain's index is {index:.3f}"
        if self.scenario == "roles" and "oracle" in self.runs and self.recovery_s() > 5:
            yield f"recovers in {self.recovery_s():.0f} s"


def contests(results: list[Result]) -> list[Contest]:
    found: dict[tuple[str, str, str], Contest] = {}
    for result in results:
        key = (result.kernel, result.lru, result.scenario)
        found.setdefault(key, Contest(*key)).runs.setdefault(result.contender, []).append(result)
    return list(found.values())


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 20 else f"{value:.2g}"


def _cell(runs: list[Result], figure: str) -> str:
    values = [run.figures[figure] for run in runs]
    spread = f" ({_number(min(values))}–{_number(max(values))})" if len(values) > 1 else ""
    return _number(statistics.median(values)) + spread


def _table(heading: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def details(everything: list[Contest]) -> str:
    """Medians, with the lowest and the highest of the seeds."""
    rows = [
        [c.kernel, c.lru, c.scenario, who, str(len(runs)), *(_cell(runs, f) for f in COLUMNS)]
        for c in everything
        for who, runs in c.runs.items()
    ]
    return _table(["kernel", "LRU", "scenario", "contender", "seeds", *COLUMNS.values()], rows)


def verdicts(everything: list[Contest]) -> str:
    rows = []
    for c in (c for c in everything if c.ratios("adaptive", "stock")):
        rates = [
            f"{c.median(w):.0f}" if w in c.runs else "" for w in ("stock", "oracle", "adaptive")
        ]
        gap = "" if (share := c.gap_closed()) is None else f"{share:.0%}"
        p99 = " → ".join(_number(c.median(who, "p99_ms")) for who in ("stock", "adaptive"))
        gains = c.ratios("adaptive", "stock")
        outcome = [_gain(gains), gap, p99, "; ".join(c.misses())]
        rows.append([c.kernel, c.lru, c.scenario, str(len(gains)), *rates, *outcome])
    heading = ["kernel", "LRU", "scenario", "seeds", "stock", "oracle", "adaptive", "gain"]
    return _table([*heading, "gap closed", "p99 ms", "targets missed"], rows)


def _gain(ratios: list[float]) -> str:
    if not ratios:
        return ""
    spread = f" ({min(ratios) - 1:+z.0%} to {max(ratios) - 1:+z.0%})" if len(ratios) > 1 else ""
    return f"{statistics.median(ratios) - 1:+z.0%}{spread}"


def rivals(everything: list[Contest]) -> str:
    """Each contender's gain in requests over stock, where adaptive had a rival."""
    rows = [
        [c.kernel, c.lru, c.scenario, *(_gain(c.ratios(who, "stock")) for who in RIVALS)]
        for c in everything
        if c.runs.keys() & RIVALS[1:]
    ]
    return _table(["kernel", "LRU", "scenario", *RIVALS], rows)
