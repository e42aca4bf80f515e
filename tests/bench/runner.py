# SPDX-License-Identifier: GPL-2.0
"""Runs one scenario in a fresh guest whose clock counts instructions."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from ..harness.qemu import Guest, GuestError, Machine
from ..harness.system import CGROUPS, TABLE, Row, System, parse_counters, parse_table
from .scenario import Scenario

# Each tenant has this much of /dev/nullb0 to itself.
DISK_MB = 32768
TIME_LIMIT_S = 1500


@dataclass(frozen=True)
class Case:
    scenario: Scenario
    contender: str
    lru: str
    kernel: str = "6.12"
    seed: int = 0


@dataclass(frozen=True)
class Snapshot:
    """The guest's counters at one moment, file by file."""

    files: dict[str, str]

    @property
    def seconds(self) -> float:
        return float(self.files["/proc/uptime"].split()[0])

    def counters(self, path: str) -> dict[str, int]:
        return parse_counters(self.files[path])

    def memory_stat(self, tenant: str) -> dict[str, int]:
        return self.counters(f"{CGROUPS}/{tenant}/memory.stat")

    def operations(self, tenant: str) -> int:
        return int(self.files[f"count {tenant}"].split()[0])

    def rows(self, tenant: str) -> list[Row]:
        rows = parse_table(self.files[TABLE]) if TABLE in self.files else []
        return [row for row in rows if row.path == f"/{tenant}" and row.online]


def _counter_file(tenant: str) -> str:
    return f"/run/{tenant.replace('/', '_')}.count"


def _set_up(system: System, case: Case) -> None:
    scenario = case.scenario
    system.use_lru(case.lru)
    if not scenario.swap:
        system.run("swapoff /dev/zram0")
    for tenant in scenario.tenants:
        parts = tenant.name.split("/")
        for depth in range(len(parts)):
            system.cgroup("/".join(parts[: depth + 1]))
    for file, value in scenario.limits.items():
        system.run(f"echo {value} >{CGROUPS}/{file}")
    if case.contender != "stock":
        system.load(f"policy={case.contender}")


def _script(case: Case) -> str:
    """All in one piece, since an idle guest's clock races ahead while it waits for the host."""
    scenario = case.scenario
    files = ["/proc/uptime", *(f"{CGROUPS}/{t.name}/memory.stat" for t in scenario.tenants)]
    files += [] if case.contender == "stock" else [TABLE]
    snapshot = ["echo '#snapshot'", f"head -vn 1000 {' '.join(files)}"]
    snapshot += [
        f"echo '==> count {t.name} <=='; tenant report -c {_counter_file(t.name)}"
        for t in scenario.tenants
    ]

    def seconds(count: int) -> str:
        return f"for _ in $(seq {count}); do sleep 1; echo '#tick' >/dev/console; done"

    lines = [
        f"tenant {t.command} -g {CGROUPS}/{t.name} -c {_counter_file(t.name)} "
        f"-S {case.seed * 100 + i} -f /dev/nullb0 -o {i * DISK_MB}"
        for i, t in enumerate(scenario.tenants)
    ]
    lines += [seconds(scenario.warm_up_s), *snapshot, seconds(scenario.measure_s), *snapshot]
    lines += [f"grep -q . {CGROUPS}/{t.name}/cgroup.procs" for t in scenario.tenants]
    return "\n".join(lines)


def _snapshots(output: str) -> list[Snapshot]:
    parts = (
        re.split(r"^==> (.*) <==\n", text, flags=re.MULTILINE)
        for text in output.split("#snapshot")[1:]
    )
    return [Snapshot(dict(zip(p[1::2], map(str.strip, p[2::2]), strict=True))) for p in parts]


def run(case: Case, on_progress: Callable[[float], None]) -> list[Snapshot]:
    """Returns the counters at the start and the end of the measured time."""
    scenario = case.scenario
    machine = Machine(case.kernel, memory_mb=scenario.memory_mb, cpus=1, icount=True)
    with Guest(machine) as guest, ThreadPoolExecutor(1) as pool:
        system = System(guest)
        _set_up(system, case)
        running = pool.submit(guest.run, _script(case), TIME_LIMIT_S)
        while not wait([running], timeout=1).done:
            on_progress(guest.console().count("#tick") / (scenario.warm_up_s + scenario.measure_s))
        output = running.result()
        if complaints := system.complaints():
            raise GuestError("the kernel complained:\n" + "\n".join(complaints))
    return _snapshots(output)
