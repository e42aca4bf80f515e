# SPDX-License-Identifier: GPL-2.0
"""Tables of the results, and how adaptive stands against its targets."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import mixes, rfc

COLUMNS = {
    "requests_per_s": "requests/s",
    "mean_ms": "mean ms",
    "p99_ms": "p99 ms",
    "refaults_per_s": "refaults/s",
    "cold_operations_per_s": "cold ops/s",
    "reclaim_us_per_request": "reclaim µs/request",
    "cpu_us_per_request": "CPU µs/request",
}
# Two figures this close count as equal.
TOLERANCE = 0.02
# A tenth more requests, or a tenth less latency, is something to gain.
WORTHWHILE = 1.1
# All CPU time for a request, where there is nothing to gain
CPU_CEILING = 1.03
# On the RFC's workload, the least share of each one's requests
RFC_FLOORS = {"stock": 1.2, "oracle": 0.95}
# The mixes' mean latency against stock's, as a geometric mean
MIXES_CEILING = 2 / 3
STALL_CEILING = 1.25
# The share of the gap to close. Less where the measured time begins before heat can know.
GAP = 0.97
SUDDEN_GAP = 0.9
SUDDEN = ["roles", "sudden"]
# Of its memory on stock, for a tenant that is not to be singled out
KEPT = 0.85
COMPARED = ["stock", "oracle", "released", "adaptive"]
RIVALS = ["adaptive", "rfc", "psi-loop"]


@dataclass(frozen=True)
class Result:
    kernel: str
    lru: str
    scenario: str
    contender: str
    seed: int
    figures: dict[str, float]
    # The hot tenants' requests in each measured second
    hot_rate: list[float] = field(default_factory=list)
    # Changes with all that the run depends on
    key: str = ""
    # Empty for a run that is known only from figures.csv
    series: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    hot_tenants: list[str] = field(default_factory=list)
    warm_up_s: int = 0

    @property
    def place(self) -> tuple[str, str, str]:
        return self.kernel, self.lru, self.scenario


class Contest:
    """All runs of one scenario, on one kernel and LRU."""

    def __init__(self, kernel: str, lru: str, scenario: str) -> None:
        self.kernel, self.lru, self.scenario = kernel, lru, scenario
        self.base_name = scenario.partition("@")[0]
        self.runs: dict[str, list[Result]] = {}

    def median(self, contender: str, figure: str = "requests_per_s") -> float:
        return statistics.median(run.figures[figure] for run in self.runs[contender])

    def _by_seed(self, contender: str, figure: str = "requests_per_s") -> dict[int, float]:
        return {run.seed: run.figures.get(figure, 0) for run in self.runs.get(contender, [])}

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
        if (self.ratio("oracle", "stock") or 0) < WORTHWHILE:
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
        oracles = {run.seed: run.hot_rate for run in self.runs["oracle"]}
        times = []
        for run in (run for run in self.runs["adaptive"] if run.seed in oracles):
            seconds = enumerate(zip(run.hot_rate, oracles[run.seed], strict=True), 1)
            times.append(max((t for t, (ours, best) in seconds if ours < 0.9 * best), default=0))
        return statistics.median(times)

    def _floors(self) -> Iterator[tuple[str, str, float]]:
        bases = ["stock", "released", "rfc", "psi-loop"]
        bases += ["oracle"] if self.scenario == "tail" else []
        yield from ((base, "requests_per_s", 1 - TOLERANCE) for base in bases)
        best = "oracle" if "oracle" in self.runs else "stock"
        yield best, "cold_operations_per_s", 1 - TOLERANCE
        yield "stock", "kept_mb", KEPT
        if self.scenario == "node_alike":
            yield "stock", "requests_per_s", 0.99
        if self.base_name in rfc.NAMES:
            yield from ((base, "requests_per_s", floor) for base, floor in RFC_FLOORS.items())
            yield "stock", "jain_index", 1

    def _has_a_gain(self) -> bool:
        """For the oracle, or else for adaptive"""
        return (
            self.gap_closed() is not None
            or (self.ratio("adaptive", "stock") or 1) >= WORTHWHILE
            or (self.ratio("stock", "adaptive", "mean_ms") or 1) >= WORTHWHILE
        )

    def _gap_to_close(self) -> float | None:
        """The RFC's workload has targets of its own, as even its oracle starves some."""
        return None if self.base_name in rfc.NAMES else self.gap_closed()

    def _ceilings(self) -> Iterator[tuple[str, float]]:
        if not self._has_a_gain():
            yield "cpu_us_per_request", CPU_CEILING
        if self.base_name in mixes.ALL:
            yield "mean_ms", 1
        if self.scenario == "node_alike":
            yield "p99_ms", 1
        if self._gap_to_close() is not None:
            yield "p99_ms", 0.5
        yield from ((figure, STALL_CEILING) for figure in ("allocation_ms", "longest_stall_ms"))
        if self.scenario == "equal":
            yield from ((figure, 1 + TOLERANCE) for figure in ("pgsteal_spread", "overshoot"))

    def misses(self) -> Iterator[str]:
        wanted = SUDDEN_GAP if self.base_name in SUDDEN else GAP
        if (gap := self._gap_to_close()) is not None and gap < wanted:
            yield f"closes {gap:.0%} of the gap"
        for base, figure, floor in self._floors():
            if (ratio := self.ratio("adaptive", base, figure)) is not None and ratio < floor:
                yield f"{figure} is {ratio:.2f} of {base}"
        for figure, ceiling in self._ceilings():
            if (ratio := self.ratio("adaptive", "stock", figure)) and ratio > ceiling:
                yield f"{figure} is {ratio:.2f} of stock"

        kills = {
            who: sum(run.figures["oom_kills"] for run in runs) for who, runs in self.runs.items()
        }
        if kills["adaptive"] > kills["stock"]:
            yield "an OOM kill that stock avoids"
        if any(run.figures.get("stepped_back_s") for run in self.runs["adaptive"]):
            yield "the guard has stepped back"
        if self.scenario == "equal" and (index := self.median("adaptive", "jain_index")) < 0.99:
            yield f"Jain's index is {index:.3f}"
        if self.scenario == "roles" and "oracle" in self.runs and self.recovery_s() > 5:
            yield f"recovers in {self.recovery_s():.0f} s"


def contests(results: list[Result]) -> list[Contest]:
    """Seeds differ in load, so where adaptive has run, only the seeds that it has run count."""
    seeds: dict[tuple[str, str, str], set[int]] = {}
    for result in (result for result in results if result.contender == "adaptive"):
        seeds.setdefault(result.place, set()).add(result.seed)

    found: dict[tuple[str, str, str], Contest] = {}
    for result in results:
        if result.seed in seeds.get(result.place, {result.seed}):
            contest = found.setdefault(result.place, Contest(*result.place))
            contest.runs.setdefault(result.contender, []).append(result)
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
        rates = [f"{c.median(who):.0f}" if who in c.runs else "" for who in COMPARED]
        gap = "" if (share := c.gap_closed()) is None else f"{share:.0%}"
        p99 = " → ".join(_number(c.median(who, "p99_ms")) for who in ("stock", "adaptive"))
        gains = c.ratios("adaptive", "stock")
        cpu = c.ratio("adaptive", "stock", "cpu_us_per_request")
        outcome = [_gain(gains), gap, p99, f"{cpu:.2f}" if cpu else ""]
        outcome += ["; ".join(dict.fromkeys(c.misses()))]
        rows.append([c.kernel, c.lru, c.scenario, str(len(gains)), *rates, *outcome])
    heading = ["kernel", "LRU", "scenario", "seeds", *COMPARED, "gain", "gap closed", "p99 ms"]
    return _table([*heading, "CPU", "targets missed"], rows)


def latencies(everything: list[Contest]) -> str:
    """The mixes of traces, and the geometric mean of those that have run"""
    rows, ratios = [], []
    for c in (c for c in everything if c.base_name in mixes.ALL):
        if ratio := c.ratio("adaptive", "stock", "mean_ms"):
            means = (f"{c.median(who, 'mean_ms'):.3f}" for who in ("stock", "adaptive"))
            rows.append([c.kernel, c.lru, c.scenario, *means, f"{ratio:.2f}"])
            ratios.append(ratio)
    if not rows:
        return ""
    mean = statistics.geometric_mean(ratios)
    verdict = f"{'within' if mean <= MIXES_CEILING else 'above'} the target of {MIXES_CEILING:.2f}"
    table = _table(["kernel", "LRU", "mix", "stock mean ms", "adaptive mean ms", "ratio"], rows)
    return f"{table}\n\nGeometric mean: {mean:.2f} of stock's latency, {verdict}"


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
