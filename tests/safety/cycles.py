# SPDX-License-Identifier: GPL-2.0
"""Loads, disables and unloads the module again and again under pressure."""

import statistics
from functools import partial

from ..bench.stage import ARGUMENTS
from ..harness.cache import progress
from ..harness.qemu import Guest, Machine
from ..harness.system import CGROUPS, LIVEPATCH, LRUS, SYSFS, System
from . import command

BATCH = 10
BATCH_LIMIT_S = 600
# Less than the module would lose by leaking one small object for each cgroup in each cycle
LEAK_KB_PER_CYCLE = 2

PRESSURE = f"""
    cd {CGROUPS}
    mkdir pods backup pods/service pods/backup $(seq 70)
    echo +memory >pods/cgroup.subtree_control
    echo 50M >pods/memory.max
    tenant serve -g pods/service -f /dev/nullb0 -o 300000 -s 40 -a mmap -p 100000
    tenant stream -g pods/backup -f /dev/nullb0 -o 400000 -s 1000 -r 2
    tenant fill -g backup -f /dev/nullb0 -s 250 -o 200000
    tenant stream -g backup -f /dev/nullb0 -s 100000 -r 4
    sleep 4
"""

# Prints the uptime before and after each transition, and the heat walks. Each cycle has a walk.
CYCLES = f"""
    now() {{ read now _ </proc/uptime; echo $now; }}
    state() {{ read state <{SYSFS}/state; [ $state = $1 ]; }}
    walked() {{ read walks <{SYSFS}/stats/heat_walks; [ $walks != 0 ]; }}
    for _ in $(seq {BATCH}); do
        now; insmod /memcg_heat.ko; until state active; do sleep 0.02; done; now
        until walked; do sleep 0.02; done
        now; echo 0 >{LIVEPATCH}/enabled; until state disabled; do sleep 0.1; done; now
        walked; echo $walks
        until rmmod memcg_heat 2>/dev/null; do sleep 0.02; done
    done
"""


def _kernel_kb(system: System) -> int:
    memory = system.counters("/proc/meminfo")
    return memory["SUnreclaim"] + memory["VmallocUsed"] + memory["Percpu"]


def _switch_lru(system: System, lru: str) -> None:
    """Under pressure that can cause an OOM kill, on a stock kernel too."""
    events = f"{CGROUPS}/pods/cgroup.events {CGROUPS}/backup/cgroup.events"
    system.run(f"cd {CGROUPS}; echo 1 | tee pods/cgroup.freeze backup/cgroup.freeze")
    system.guest.wait_until(f"! grep -qx 'frozen 0' {events}")
    system.use_lru(lru)
    system.run(f"cd {CGROUPS}; echo 0 | tee pods/cgroup.freeze backup/cgroup.freeze")


def cycles(kernel: str, count: int, cpus: int) -> command.Finding:
    batches = max(count // BATCH, 2)
    loads: list[float] = []
    disables: list[float] = []
    sizes, walks, complaints = [], 0, []
    machine = Machine(
        kernel, cpus=cpus, icount=cpus == 1, arguments=ARGUMENTS, lifetime_s=batches * BATCH_LIMIT_S
    )
    with Guest(machine) as guest:
        system = System(guest)
        system.run(PRESSURE)
        for batch in range(batches):
            _switch_lru(system, LRUS[batch % 2])
            numbers = [float(word) for word in system.run(CYCLES, BATCH_LIMIT_S).split()]
            loads += [b - a for a, b in zip(numbers[0::5], numbers[1::5], strict=True)]
            disables += [b - a for a, b in zip(numbers[2::5], numbers[3::5], strict=True)]
            walks += int(sum(numbers[4::5]))
            sizes += [_kernel_kb(system)]
            complaints += system.complaints()
            progress(f"{kernel}: {len(loads)} cycles")
        complaints += system.leaks().splitlines()

    half = len(sizes) // 2
    growth = (min(sizes[half:]) - min(sizes[:half])) / (half * BATCH)
    times = "; ".join(
        f"{name} {statistics.median(spans):.2f} s, at most {max(spans):.2f} s"
        for name, spans in (("insmod", loads), ("disabling", disables))
    )
    text = f"{kernel}, {len(loads)} cycles, {walks} walks: {times}; {growth:+.2f} KB a cycle"
    met = growth < LEAK_KB_PER_CYCLE and not complaints
    return command.Finding("\n".join([text, *complaints]), met)


if __name__ == "__main__":
    parser = command.parser("cycles", __doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--cpus", type=int, default=1, help="more than one run on the wall clock")
    wanted = parser.parse_args()
    command.run_and_exit(partial(cycles, k, wanted.count, wanted.cpus) for k in wanted.kernel)
