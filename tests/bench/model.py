# SPDX-License-Identifier: GPL-2.0
"""The module's policy and walk on a modelled host, which takes seconds at any size.

Run as a program, it prints each of HOSTS on stock, on an oracle and with heat.
"""

import functools
import hashlib
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from ..harness.cache import BUILD, PROJECT, host, locked
from ..harness.system import PAGES_PER_MB

SOURCES = PROJECT / "tests/programs/model"
POLICIES = "policy_adaptive price policy_rfc"
# For each program, its own files and the module's
PROGRAMS = {
    "driver": ("driver", POLICIES),
    "host": (
        "host tenant pool frames memcgs reclaim random",
        f"{POLICIES} settings heat watch miss sampler ages roster survey harm walk",
    ),
}
FOREVER = 1e12


@functools.cache
def build(program: str) -> Path:
    """`host` has all that chooses victims, and `driver` the policies alone."""
    own, shared = (names.split() for names in PROGRAMS[program])
    files = [SOURCES / f"{name}.c" for name in own] + [f"module/{name}.c" for name in shared]
    inputs = [*PROJECT.glob("module/*"), *PROJECT.glob("livepatch/*.h"), *SOURCES.iterdir()]
    text = "".join(path.read_text() for path in sorted([*inputs, Path(__file__)]))
    folder = BUILD / "model"
    binary = folder / f"{program}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    with locked(folder):
        if binary.exists():
            return binary
        # kernel.h stands in for all of the kernel's headers.
        for name in re.findall(r"#include <((?:linux|trace)/\S*)>", text):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
        for stale in folder.glob(f"{program}-*"):
            stale.unlink()
        flags = ["-O2", "-Wall", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover"]
        flags += ["-include", f"{SOURCES}/kernel.h", "-idirafter", str(folder), "-I."]
        host("cc", *flags, "-o", folder / "new", *files, "-lm", cwd=PROJECT)
        return (folder / "new").rename(binary)


@dataclass(frozen=True)
class Pool:
    mb: float = 0
    touches_per_s: float = 0
    in_order: bool = False
    # As tenant.c's -z
    skew: float = 1
    # The share of its misses for which the task waits. Readahead hides the others.
    waits: float = 1
    # It is in memory from the start. Otherwise cache is read, and a heap is allocated.
    resident: bool = True

    def scaled(self, size: float, rate: float) -> "Pool":
        return replace(self, mb=self.mb * size, touches_per_s=self.touches_per_s * rate)

    def describe(self, wait_s: float) -> str:
        return (
            f"{self.mb * PAGES_PER_MB} {self.touches_per_s} {self.skew} {self.waits} {wait_s} "
            f"{self.in_order:d} {self.resident:d}"
        )


@dataclass(frozen=True)
class Tenant:
    cache: Pool = Pool()
    heap: Pool = Pool()
    hot: bool = False
    start_s: float = 0
    stop_s: float = FOREVER
    period_s: float = FOREVER
    work_s: float = FOREVER
    # Its heap is freed whenever it stops work.
    exits: bool = False
    swappiness: int = 60
    # The share of the walk's visits in which it gives nothing
    stubborn: float = 0
    # The operator has marked it to go last.
    last: bool = False
    # It is below the parent that has a limit.
    in_parent: bool = False

    def scaled(self, size: float, time: float) -> "Tenant":
        return replace(
            self,
            cache=self.cache.scaled(size, size / time),
            heap=self.heap.scaled(size, size / time),
            start_s=self.start_s * time,
            stop_s=self.stop_s * time,
            period_s=self.period_s * time,
            work_s=self.work_s * time,
        )

    def describe(self, protected: bool) -> str:
        return (
            f"{self.start_s} {self.stop_s} {self.period_s} {self.work_s} {self.stubborn} "
            f"{self.swappiness} {self.exits:d} {protected:d} {self.last:d} {self.in_parent:d}"
        )


@dataclass(frozen=True)
class PoolOutcome:
    touches_per_s: float
    misses_per_s: float
    pages: float
    value: float

    @property
    def mb(self) -> float:
        return self.pages / PAGES_PER_MB


@dataclass(frozen=True)
class Outcome:
    """Rates are those of the measurement, and the rest is as of the end."""

    heap: PoolOutcome
    cache: PoolOutcome
    heat: float
    # In the innermost tree that is short of memory
    price: float
    # The turnovers until the guard stepped back for its sake, or 0
    harmed_at: float
    swapped_by_kswapd: float
    swapped_by_tasks: float
    swapped_by_worker: float
    # These two are the host's.
    surveys_per_turnover: float
    module_bytes: float

    @property
    def mb(self) -> float:
        return self.heap.mb + self.cache.mb

    @property
    def touches_per_s(self) -> float:
        return self.heap.touches_per_s + self.cache.touches_per_s

    @property
    def miss_share(self) -> float:
        misses = self.heap.misses_per_s + self.cache.misses_per_s
        return misses / self.touches_per_s if self.touches_per_s else 0

    @property
    def swapped(self) -> float:
        return self.swapped_by_kswapd + self.swapped_by_tasks + self.swapped_by_worker


@functools.cache
def simulate(policy: str, description: str) -> list[Outcome]:
    command = [str(build("host")), policy]
    output = subprocess.check_output(command, input=description, text=True, timeout=600)
    whole, *rows = ([*map(float, line.split())] for line in output.splitlines())
    return [
        Outcome(PoolOutcome(*row[:4]), PoolOutcome(*row[4:8]), *row[8:], *whole) for row in rows
    ]


@dataclass(frozen=True)
class Host:
    tenants: list[Tenant]
    # What a 512 MB guest has for its tenants
    mb: float = 430
    disk_s: float = 200e-6
    settle_s: float = 10
    measure_s: float = 6
    swap_s: float = 200e-6
    # Swap is in memory.
    quick_swap: bool = False
    parent_mb: float = FOREVER
    # The share of the host's reclaim for which tasks wait, as kswapd is behind
    awaited: float = 0

    def scaled(self, size: float, time: float) -> "Host":
        """Misses take the same share of each tenant's time, for as many turnovers."""
        return replace(
            self,
            tenants=[tenant.scaled(size, time) for tenant in self.tenants],
            mb=self.mb * size,
            parent_mb=self.parent_mb * size,
            disk_s=self.disk_s * time / size,
            swap_s=self.swap_s * time / size,
            settle_s=self.settle_s * time,
            measure_s=self.measure_s * time,
        )

    def slower(self, factor: float) -> "Host":
        return self.scaled(1, factor)

    def larger(self, factor: float) -> "Host":
        """The same traffic and the same disk."""
        return self.scaled(factor, factor)

    def run(self, contender: str) -> list[Outcome]:
        """The contender is stock, oracle, heat or rfc."""
        lines = [
            f"{len(self.tenants)} {self.mb * PAGES_PER_MB} {self.parent_mb * PAGES_PER_MB} "
            f"{self.awaited} {self.quick_swap:d} {self.settle_s} {self.measure_s}"
        ]
        for tenant in self.tenants:
            lines += [tenant.describe(protected=tenant.hot and contender == "oracle")]
            lines += [tenant.heap.describe(self.swap_s), tenant.cache.describe(self.disk_s)]
        policy = {"heat": "adaptive", "oracle": "stock"}.get(contender, contender)
        return simulate(policy, "\n".join(lines))

    def requests_per_s(self, contender: str) -> float:
        """Of the hot tenants, as in the benchmark"""
        outcomes = zip(self.tenants, self.run(contender), strict=True)
        return sum(outcome.touches_per_s for tenant, outcome in outcomes if tenant.hot) / 32


def used(mb: float, pause_ms: float = 4, skew: float = 1, resident: bool = True) -> Pool:
    """Each request touches 32 of its pages at random."""
    return Pool(mb, 32_000 / pause_ms, skew=skew, resident=resident)


def service(mb: float, pause_ms: float = 4, skew: float = 1) -> Tenant:
    return Tenant(used(mb, pause_ms, skew), hot=True)


def stream(mb_per_s: float, mb: float = 30000, waits: float = 0) -> Tenant:
    return Tenant(Pool(mb, mb_per_s * PAGES_PER_MB, in_order=True, waits=waits, resident=False))


def idle(mb: float) -> Tenant:
    return Tenant(Pool(mb))


# Up to `sudden`, these are the benchmark's scenarios of the same names. `workers` is the RFC's.
HOSTS = {
    "backup": Host([service(90)] * 4 + [stream(100)]),
    "rescan": Host([service(90)] * 4 + [stream(100, mb=600)]),
    "idle": Host([idle(100)] * 2 + [service(80)] * 4 + [stream(20)]),
    "equal": Host([service(60, 16)] * 8),
    "roles": Host(
        [replace(service(100), start_s=5)] * 3
        + [replace(service(100), hot=False, stop_s=5)] * 3
        + [stream(40)],
        settle_s=5,
        measure_s=10,
    ),
    "periodic": Host(
        [replace(service(110), start_s=10, period_s=20, work_s=2)] * 3 + [stream(20)],
        settle_s=40,
        measure_s=60,
    ),
    "large": Host([service(900, 8), stream(20)], 1250, 8e-3, 30, 10),
    "skewed": Host([service(200, skew=6)] * 3 + [stream(60)], settle_s=14),
    "sudden": Host([service(90)] * 4 + [replace(stream(100), start_s=15)], settle_s=15),
    "uneven": Host([service(200), replace(service(400, 16), hot=False)], settle_s=30, measure_s=30),
    "newcomer": Host(
        [idle(400), Tenant(used(150, resident=False), used(150, resident=False), True, start_s=5)],
        settle_s=25,
    ),
    "capped": Host(
        [replace(t, in_parent=True) for t in [service(90)] * 3 + [stream(100)]], parent_mb=330
    ),
    "workers": Host([Tenant(heap=used(14, 1.7), hot=True)] * 32, swap_s=1e-3, settle_s=20),
}
# Their hot tenants do not fit.
WITHOUT_ORACLE = ["equal", "skewed", "workers"]


def main() -> None:
    print(f"{'requests/s':12}{'stock':>8}{'oracle':>8}{'heat':>8}  MB/heat of each tenant")
    for name, crowded in HOSTS.items():
        oracle = "" if name in WITHOUT_ORACLE else f"{crowded.requests_per_s('oracle'):.1f}"
        stock, heat = (crowded.requests_per_s(who) for who in ("stock", "heat"))
        ends = " ".join(f"{outcome.mb:.0f}/{outcome.heat:.0f}" for outcome in crowded.run("heat"))
        print(f"{name:12}{stock:8.1f}{oracle:>8}{heat:8.1f}  {ends}")


if __name__ == "__main__":
    main()
