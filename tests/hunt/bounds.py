# SPDX-License-Identifier: GPL-2.0
"""What "never worse than stock" means. docs/testing.md has the table."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean, median

from ..bench import figures
from ..bench.runner import Recording, Snapshot
from ..harness.system import PAGES_PER_MB
from .hosts import Host
from .tenants import Drawn

WAITING, READ_BACK, KILLS = "ms waited a second", "MB read back a second", "OOM kills"
ALLOCATION, STALL = "ms for an allocation", "ms of its longest stall"
THROUGHPUT, LATENCY = "operations a second", "ms of mean latency"
# The bounds are not to be loosened. Each is a factor on stock's figure, and a margin on top.
WAITING_FACTOR, WAITING_MARGIN_MS = 1.05, 5
READ_BACK_FACTOR, READ_BACK_MARGIN_MB = 1.25, 1
ALLOCATION_FACTOR = 1.25
# Any neighbour can keep a task from the guest's one CPU for a tick.
TICK_MS = 4
# Where the waiting falls to this share of stock's, any amount may be read back,
WAITING_THAT_EXCUSES = 0.75
# and an allocation may take so many times as long.
EXCUSED_ALLOCATION_FACTOR = 2
# A tenant loses if it waits so much longer in each second.
LOSS_MS = 10
# The others then have to save so many times what the losers lose.
SAVING_FOR_A_LOSS = 2

# By what is measured, and the tenant's name or "" for the host
Measures = dict[tuple[str, str], float]


def _waiting_ms(host: Host, run: Recording, drawn: Drawn) -> float:
    """PSI calls only some refaults a wait for memory. All that a reuser reads is one."""
    resources = ["memory", "io"] if drawn.reuse else ["memory"]
    waits = (run.rate(figures.waited_us(drawn.tenant.name, resource)) for resource in resources)
    return max(waits) / 1000 / host.scenario.slower


def measure(host: Host, run: Recording) -> Measures:
    whole = figures.figures(host.scenario, run)
    names = [drawn.tenant.name for drawn in host.tenants if not drawn.tenant.allocates]
    rates = dict(zip(names, map(run.rate, figures.each(Snapshot.operations, names)), strict=True))
    new_mb = sum(rates[d.tenant.name] for d in host.tenants if d.streams) / PAGES_PER_MB
    read_mb = max(whole["disk_read_mb_per_s"] - new_mb, 0) + whole["swap_in_mb_per_s"]

    found = {(WAITING, d.tenant.name): _waiting_ms(host, run, d) for d in host.tenants}
    found |= {
        (WAITING, ""): sum(found.values()),
        (READ_BACK, ""): read_mb,
        (KILLS, ""): whole["oom_kills"],
        (ALLOCATION, ""): whole["allocation_ms"],
        (STALL, ""): whole["longest_stall_ms"],
    }
    for name in names:
        found[THROUGHPUT, name] = rates[name]
        found[LATENCY, name] = figures.mean_ms(figures.latencies(run, [name]))
    return found


@dataclass(frozen=True)
class Breach:
    what: str
    tenant: str
    stock: float
    ours: float

    @property
    def severity(self) -> float:
        """From 0 to 1: the difference, as a share of the larger figure"""
        return abs(self.ours - self.stock) / max(self.ours, self.stock)

    def __str__(self) -> str:
        return f"{self.tenant} {self.stock:.4g} → {self.ours:.4g} {self.what}".strip()


@dataclass(frozen=True)
class Comparison:
    """One or more runs of a host on stock, and as many with the module."""

    host: Host
    stock: list[Measures]
    ours: list[Measures]

    def values(self, what: str, tenant: str = "") -> tuple[list[float], list[float]]:
        return [m[what, tenant] for m in self.stock], [m[what, tenant] for m in self.ours]

    def medians(self, what: str, tenant: str = "") -> tuple[float, float]:
        stock, ours = self.values(what, tenant)
        return median(stock), median(ours)

    @property
    def gain(self) -> float:
        """In throughput, of the tenants that reuse their memory. A stopped one counts 1%."""
        pairs = [self.medians(THROUGHPUT, d.tenant.name) for d in self.host.tenants if d.reuse]
        ratios = [max(b, a / 100) / max(a, b / 100) for a, b in pairs if a or b]
        return geometric_mean(ratios or [1]) - 1

    @property
    def worst_throughput(self) -> float:
        """Of the tenant that keeps the least of what it has on stock, as a share of that"""
        pairs = [self.medians(what, tenant) for what, tenant in self.stock[0] if what == THROUGHPUT]
        return min((ours / stock for stock, ours in pairs if stock), default=1)

    def _exceeds(self, what: str, factor: float, margin: float, tenant: str = "") -> bool:
        """By more than the bound in the medians, and beyond the spread of the runs"""
        stock, ours = self.values(what, tenant)
        return median(ours) > median(stock) * factor + margin and min(ours) > max(stock)

    def _host_bounds(self) -> Iterator[tuple[str, float, float]]:
        stock, ours = self.medians(WAITING)
        excused = stock > 0 and ours <= stock * WAITING_THAT_EXCUSES
        yield WAITING, WAITING_FACTOR, WAITING_MARGIN_MS
        if not excused:
            yield READ_BACK, READ_BACK_FACTOR, READ_BACK_MARGIN_MB
        factor = EXCUSED_ALLOCATION_FACTOR if excused else ALLOCATION_FACTOR
        yield ALLOCATION, factor, TICK_MS / self.host.scenario.slower

    def _losers_in_vain(self) -> list[str]:
        """Those who wait longer, unless that buys the others enough"""
        waits = {d.tenant.name: self.medians(WAITING, d.tenant.name) for d in self.host.tenants}
        added = {name: ours - stock for name, (stock, ours) in waits.items()}
        losers = [name for name in added if self._exceeds(WAITING, 1, LOSS_MS, name)]
        lost = sum(added[name] for name in losers)
        saved = lost - sum(added.values())
        return losers if saved < SAVING_FOR_A_LOSS * lost else []

    def _breaches(self) -> Iterator[Breach]:
        stock_kills, our_kills = map(sum, self.values(KILLS))
        if our_kills > stock_kills:
            yield Breach(KILLS, "", stock_kills, our_kills)
        # A kill frees memory and ends a tenant, so that nothing else compares.
        if stock_kills or our_kills:
            return

        for what, factor, margin in self._host_bounds():
            if self._exceeds(what, factor, margin):
                yield Breach(what, "", *self.medians(what))
        for tenant in self._losers_in_vain():
            yield Breach(WAITING, tenant, *self.medians(WAITING, tenant))

    @property
    def breaches(self) -> list[Breach]:
        """The worst first"""
        return sorted(self._breaches(), key=lambda breach: -breach.severity)
