# SPDX-License-Identifier: GPL-2.0
"""A crowded host, described as data."""

import random
from dataclasses import dataclass, field
from pathlib import Path

NO_HUGE_PAGES = {"/sys/kernel/mm/transparent_hugepage/enabled": "never"}


@dataclass(frozen=True)
class Tenant:
    """A cgroup and what runs in it.

    `command` is a verb of tests/programs/tenant.c with its options. The runner adds the
    cgroup, the counters, the seed and a stretch of the disk. The oracle protects a tenant
    while it is hot. One that `was_hot` is frozen when the measured time begins, and if a
    scenario has any such, its hot tenants are frozen until then. One that is
    `late` is frozen until then in any case.
    """

    name: str
    command: str
    hot: bool = False
    was_hot: bool = False
    late: bool = False
    # MB of its data that it has read once more, before it starts
    read_before: int = 0
    # The oracle's memory.min, where the hot do not fit whole
    reserve: str = "max"
    # It is not to be singled out, and so has to keep about the memory that it has on stock.
    keeps: bool = False
    # Its counters are the lines of "burst allocate".
    allocates: bool = False


@dataclass(frozen=True)
class Program(Tenant):
    """A real program. `command` is shell that starts it in the cgroup, and then returns.

    The command may feed the file $counters through `tenant count`. If it does not, `report`
    is shell that prints its counters as `tenant report` would.
    """

    report: str = ""
    # It heeds $SLOWER by itself. The others are given that much less of the CPU.
    paced: bool = False


@dataclass(frozen=True)
class Scenario:
    name: str
    tenants: list[Tenant]
    # Values for files, relative to /sys/fs/cgroup, such as {"pods/memory.max": "380M"}
    limits: dict[str, str] = field(default_factory=dict)
    # A shell loop that runs beside the tenants, in /sys/fs/cgroup
    background: str = ""
    # False where the hot tenants do not fit, so that protecting them would end in OOM
    has_oracle: bool = True
    swap: bool = True
    memory_mb: int = 512
    nodes: int = 1
    warm_up_s: int = 10
    measure_s: int = 6
    # Debian packages that /mnt holds, and shell that readies them, once for all runs
    packages: tuple[str, ...] = ()
    preparation: str = ""
    # Those of tests/programs that it needs besides tenant.c
    programs: tuple[str, ...] = ()
    # The guest has these in its root folder. A name has to change with the contents.
    files: tuple[Path, ...] = ()
    # Whether to record how long each tenant waits
    with_pressure: bool = False
    # False where reading the table of cgroups each second would be much of the load
    with_table: bool = True
    disk_us: int = 200
    # The share of the time in which the hot tenants work
    awake: float = 1
    # Multiplies every time, and divides every rate. Figures are scaled back.
    slower: int = 1

    @property
    def swaps_roles(self) -> bool:
        return any(tenant.was_hot for tenant in self.tenants)


class Dice:
    def __init__(self, name: str, seed: int) -> None:
        self._random = random.Random(f"{name} {seed}") if seed else None

    def size(self, mb: int) -> int:
        """Never much above the nominal size, or the hot tenants would not fit."""
        return round(mb * self._random.uniform(0.85, 1.05)) if self._random else mb

    def rate(self, rate: int) -> int:
        return round(rate * self._random.uniform(0.7, 1.3)) if self._random else rate

    def near(self, value: int, spread: float) -> int:
        """For a scenario that a larger change would turn into another"""
        factor = self._random.uniform(1 - spread, 1 + spread) if self._random else 1
        return round(value * factor)

    def share(self) -> float:
        return self._random.random() if self._random else 0

    def services(self, count: int, mb: int, options: str = "", name: str = "hot{}") -> list[Tenant]:
        return [
            Tenant(name.format(i), f"serve -s {self.size(mb)} -p {self.rate(4000)} {options}", True)
            for i in range(count)
        ]

    def stream(self, mb_per_s: int, options: str = "", name: str = "stream") -> Tenant:
        return Tenant(name, f"stream -s 30000 -r {self.rate(mb_per_s)} {options}")
