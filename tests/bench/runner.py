# SPDX-License-Identifier: GPL-2.0
"""Runs one scenario in a fresh guest whose clock counts instructions."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from ..harness import initramfs, kernels
from ..harness.qemu import GuestError
from ..harness.system import CGROUPS, TABLE, Row, System, parse_counters, parse_table
from . import stage
from .scenario import Program, Scenario, Tenant

POLICIES = ["adaptive", "rfc"]
# "released" is the latest release's module, at its defaults.
MODULES = [*POLICIES, "released"]
CONTENDERS = ["stock", "oracle", *MODULES, "psi-loop"]
STOPWATCH = "/sys/module/stopwatch/parameters"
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

    @property
    def programs(self) -> list[str]:
        return [*self.scenario.programs, *(["psi-loop"] if self.contender == "psi-loop" else [])]

    def __str__(self) -> str:
        return f"{self.kernel} {self.lru} {self.scenario.name} {self.contender} seed {self.seed}"


def _counter_file(tenant: str) -> str:
    return f"/run/{tenant.replace('/', '_')}.count"


@dataclass(frozen=True)
class Snapshot:
    """The guest's counters at one moment, file by file."""

    files: dict[str, str]
    slower: int

    @property
    def seconds(self) -> float:
        return float(self.files["/proc/uptime"].split()[0]) / self.slower

    def counters(self, path: str) -> dict[str, int]:
        return parse_counters(self.files[path])

    def memory_stat(self, tenant: str) -> dict[str, int]:
        return self.counters(f"{CGROUPS}/{tenant}/memory.stat")

    def refaults(self, tenant: str) -> int:
        stat = self.memory_stat(tenant)
        return stat["workingset_refault_anon"] + stat["workingset_refault_file"]

    def operations(self, tenant: str) -> int:
        return int(self.files[_counter_file(tenant)].split()[0])

    def latencies(self, tenant: str) -> dict[int, int]:
        """The number of requests for each latency in nanoseconds."""
        pairs = re.findall(r"(\d+):(\d+)", self.files[_counter_file(tenant)])
        return {int(latency) // self.slower: int(count) for latency, count in pairs}

    def allocations(self, tenant: str) -> list[tuple[float, float]]:
        """The milliseconds that each has taken, and its longest stall."""
        pairs = re.findall(r"took=(\d+) stall=(\d+)", self.files[_counter_file(tenant)])
        scale = 1e6 * self.slower
        return [(int(took) / scale, int(stall) / scale) for took, stall in pairs]

    def rows(self, tenant: str) -> list[Row]:
        rows = parse_table(self.files[TABLE]) if TABLE in self.files else []
        return [row for row in rows if row.path == f"/{tenant}" and row.online]


@dataclass(frozen=True)
class Recording:
    """A snapshot for each second. Those around the measured time have every counter."""

    snapshots: list[Snapshot]
    start: Snapshot
    end: Snapshot

    def growth(self, counter: Callable[[Snapshot], int]) -> int:
        return counter(self.end) - counter(self.start)

    def rate(self, counter: Callable[[Snapshot], int]) -> float:
        return self.growth(counter) / (self.end.seconds - self.start.seconds)


def disks(scenario: Scenario) -> list[str]:
    """Real programs have a second disk, which keeps what is written to it."""
    return [f"/sys/block/nullb{i}/stat" for i in range(2 if scenario.packages else 1)]


def _with_ancestors(tenants: Iterable[Tenant]) -> list[str]:
    paths = (tenant.name.split("/") for tenant in tenants)
    return sorted({"/".join(path[: depth + 1]) for path in paths for depth in range(len(path))})


def _write(file: str, value: object, cgroups: Iterable[str]) -> list[str]:
    return [f"echo {value} >{cgroup}/{file}" for cgroup in cgroups]


def _start(tenant: Tenant, position: int, seed: int) -> str:
    counters = _counter_file(tenant.name)
    if isinstance(tenant, Program):
        enter = f"echo 0 >{tenant.name}/cgroup.procs; counters={counters} seed={seed}"
        return f"({enter}\n{tenant.command})"
    place = f"-f /dev/nullb0 -o {position * DISK_MB}"
    start = f"tenant {tenant.command} -g {tenant.name} -c {counters} -S {seed} {place}"
    if tenant.read_before:
        return f"tenant fill -s {tenant.read_before} -g {tenant.name} {place}; {start}"
    return start


def _report(tenants: list[Tenant]) -> str:
    own = {t.name: t.report for t in tenants if isinstance(t, Program) and t.report}
    files = " ".join(_counter_file(t.name) for t in tenants if t.name not in own)
    others = (f"echo '==> {_counter_file(name)} <=='; {shell}" for name, shell in own.items())
    return "; ".join([f"tenant report {files}", *others])


def _slow_down(scenario: Scenario) -> list[str]:
    """A real program may never pause, so it gets that much less of the CPU."""
    programs = [t for t in scenario.tenants if isinstance(t, Program) and not t.paced]
    quota = f"{max(10**6 // scenario.slower, 1000)} 1000000"
    return [
        *_write("../cgroup.subtree_control", "+cpu", _with_ancestors(programs)),
        *_write("cpu.max", quota, (program.name for program in programs)),
        """sleep() { command sleep $(awk "BEGIN { print $1 * $SLOWER }"); }""",
    ]


def _set_up(case: Case) -> list[str]:
    scenario = case.scenario
    lines = [f"export SLOWER={scenario.slower}", "epoch=$(cut -d. -f1 /proc/uptime)"]
    lines += [] if scenario.swap else ["swapoff /dev/zram0"]
    # The preparation may have made some.
    mkdir = "mkdir -p" if scenario.preparation else "mkdir"
    for cgroup in _with_ancestors(scenario.tenants):
        lines += [f"{mkdir} {cgroup}", f"echo +memory >{cgroup}/../cgroup.subtree_control"]
    lines += [f"echo {value} >{file}" for file, value in scenario.limits.items()]
    lines += _slow_down(scenario) if scenario.slower > 1 else []

    if case.contender == "oracle":
        first = [t for t in scenario.tenants if (t.was_hot if scenario.swaps_roles else t.hot)]
        lines += _write("memory.min", "max", _with_ancestors(first))
        lines += [f"echo {t.reserve} >{t.name}/memory.min" for t in first if t.reserve != "max"]
    if case.contender == "psi-loop":
        names = [tenant.name for tenant in scenario.tenants]
        lines += [f"psi-loop ./{names[0].rpartition('/')[0]} {' '.join(names)}"]

    for i, tenant in enumerate(scenario.tenants):
        lines += [_start(tenant, i, case.seed * 100 + i)]
        if tenant.late or scenario.swaps_roles and tenant.hot:
            lines += _write("cgroup.freeze", 1, [tenant.name])
    if scenario.background:
        lines += [f"({scenario.background}) >/dev/null 2>&1 &", "background=$!"]
    return [*lines, "insmod /stopwatch.ko"]


def _swap_roles(case: Case) -> list[str]:
    old = [tenant.name for tenant in case.scenario.tenants if tenant.was_hot]
    new = [tenant.name for tenant in case.scenario.tenants if tenant.hot]
    lines = _write("cgroup.freeze", 1, old)
    if case.contender == "oracle":
        lines += _write("memory.min", 0, old) + _write("memory.min", "max", new)
    return lines + _write("cgroup.freeze", 0, new)


def script(case: Case) -> str:
    """All in one piece, since an idle guest's clock races ahead while it waits for the host."""
    scenario = case.scenario
    names = [tenant.name for tenant in scenario.tenants]
    light = ["/proc/uptime", *(f"{CGROUPS}/{name}/memory.current" for name in names)]
    light += [TABLE] if case.contender in MODULES and scenario.with_table else []
    full = [*light, "/proc/vmstat", "/proc/zoneinfo", "/proc/pressure/memory"]
    full += [*disks(scenario), f"{STOPWATCH}/reclaim_ns", f"{STOPWATCH}/busy_ns"]
    full += [f"{CGROUPS}/{name}/memory.stat" for name in names]
    if scenario.with_pressure:
        full += [f"{CGROUPS}/{name}/{r}.pressure" for name in names for r in ("memory", "io")]

    def snapshot(files: list[str]) -> str:
        return f"echo '#snapshot'; head -vn 9999 {' '.join(files)}; {_report(scenario.tenants)}"

    def seconds(count: int) -> list[str]:
        tick = "sleep 1; echo '#tick' >/dev/console"
        return [f"for _ in $(seq {count - 1}); do {tick}; {snapshot(light)}; done", tick]

    lines = [f"cd {CGROUPS}", *_set_up(case), snapshot(light), *seconds(scenario.warm_up_s)]
    lines += _swap_roles(case) if scenario.swaps_roles else []
    lines += [snapshot(full)]
    lines += _write("cgroup.freeze", 0, (t.name for t in scenario.tenants if t.late))
    lines += [*seconds(scenario.measure_s), snapshot(full)]
    lines += ["kill $background"] if scenario.background else []
    # A tenant that died of anything but the OOM killer, which is counted, spoils the run.
    lines += [
        f"grep -q . {n}/cgroup.procs || grep -q 'oom_kill [1-9]' {n}/memory.events" for n in names
    ]
    return "\n".join(lines)


def parse(case: Case, output: str) -> Recording:
    snapshots = []
    for text in output.split("#snapshot")[1:]:
        parts = re.split(r"^==> (.*) <==\n", text, flags=re.MULTILINE)
        files = dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
        snapshots.append(Snapshot(files, case.scenario.slower))
    return Recording(snapshots, snapshots[case.scenario.warm_up_s], snapshots[-1])


def _module(case: Case) -> Path:
    kernel = kernels.get(case.kernel)
    if case.contender == "released":
        return kernels.released_module(kernel)
    return kernels.module(kernel)


def run(case: Case, on_progress: Callable[[float], None]) -> str:
    """Returns the guest's output, for parse()."""
    seconds = case.scenario.warm_up_s + case.scenario.measure_s
    with stage.resume(case.kernel, case.scenario) as guest, ThreadPoolExecutor(1) as pool:
        system = System(guest)
        system.use_lru(case.lru)
        if case.contender in MODULES:
            guest.put("/memcg_heat.ko", _module(case))
            system.load(f"policy={case.contender}" if case.contender in POLICIES else "")
            guest.run("rm /memcg_heat.ko")
        for program in case.programs:
            guest.put(
                f"/usr/local/bin/{program}", initramfs.program(program, guest.machine.architecture)
            )
        for file in case.scenario.files:
            guest.put(f"/{file.name}", file)
        # That is one of the figures.
        system.expect("stepping back to stock reclaim")
        running = pool.submit(guest.run, script(case), TIME_LIMIT_S)
        while not wait([running], timeout=1).done:
            on_progress(guest.console().count("#tick") / seconds)
        output = running.result()
        killed = parse(case, output).end.counters("/proc/vmstat")["oom_kill"]
        if not killed and (complaints := system.complaints()):
            raise GuestError("the kernel complained:\n" + "\n".join(complaints))
    return output
