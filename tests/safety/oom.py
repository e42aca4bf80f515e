# SPDX-License-Identifier: GPL-2.0
"""Bisects the largest heap that a host takes without an OOM kill, with and without the module."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

from ..bench import stage
from ..bench.scenario import Scenario
from ..harness import kernels
from ..harness.system import CGROUPS, LRUS, SYSFS, System, hogging
from . import command

MEMORY_MB = 256
TOLERANCE = 0.02
NO_SWAP = "swapoff /dev/zram0"


@dataclass(frozen=True)
class Host:
    """What runs beside the heap. A service, hot with the module, is always there."""

    set_up: str
    parent: str = "."
    rounds: int = 1


HOSTS = {
    "no swap": Host(NO_SWAP),
    "full swap": Host(
        f"""{NO_SWAP}
        echo 1 >/sys/block/zram0/reset; echo 24M >/sys/block/zram0/disksize
        mkswap /dev/zram0; swapon /dev/zram0
        tenant hold -g other -a anon -s 32"""
    ),
    "dirty pages": Host(f"{NO_SWAP}; tenant stream -g other -f /mnt/log -s 400 -r 20 -a write"),
    "protection": Host(
        f"""{NO_SWAP}
        echo 24M >other/memory.min; echo 32M >service/memory.low
        tenant hold -g other -f /dev/nullb0 -o 1000 -s 32"""
    ),
    "capped parent": Host(f"{NO_SWAP}; echo 128M >memory.max", parent="pods"),
    "pausing readers": Host(
        f"""{NO_SWAP}
        for i in 1 2 3; do
            tenant serve -g other -f /dev/nullb0 -o ${{i}}000 -s 16 -a mmap -n 512 -p 300000
        done""",
        rounds=3,
    ),
}


def _survives(kernel: str, lru: str, host: Host, loaded: bool, heap_mb: int) -> bool:
    with stage.resume(kernel, Scenario("oom", [], memory_mb=MEMORY_MB)) as guest:
        system = System(guest)
        system.use_lru(lru)
        if loaded:
            guest.put("/memcg_heat.ko", kernels.module(kernels.get(kernel)))
            system.load()
            guest.run("rm /memcg_heat.ko")
        kills = system.run(
            f"""
            cd {CGROUPS}; mkdir -p {host.parent}; cd {host.parent}
            echo +memory >cgroup.subtree_control; mkdir service other heap
            {{ {host.set_up}; }} >/dev/null
            tenant miss -g service -f /mnt/seed -s 2 -n 64
            tenant serve -g service -f /dev/nullb0 -s 40 -a mmap -p 20000
            for _ in $(seq {host.rounds}); do
                {hogging("heap", heap_mb)} 2>/dev/null || break
                sleep 0.3
            done
            grep -w oom_kill /proc/vmstat""",
            timeout=900,
        )
        if loaded:
            # A guard that has tripped, or a walk that never ran, would pass for a success.
            system.run(f"grep -x none {SYSFS}/fallback; grep -vx 0 {SYSFS}/stats/heat_walks")
    return kills.endswith("oom_kill 0")


def _largest(survives: Callable[[int], bool], killed_mb: int) -> int:
    lived_mb = 0
    while killed_mb - lived_mb > 1:
        middle = (lived_mb + killed_mb) // 2
        lived_mb, killed_mb = (middle, killed_mb) if survives(middle) else (lived_mb, middle)
    return lived_mb


def compare(kernel: str, lru: str, name: str) -> command.Finding:
    stock, ours = (partial(_survives, kernel, lru, HOSTS[name], on) for on in (False, True))
    most = _largest(stock, MEMORY_MB)
    least = math.ceil(most * (1 - TOLERANCE))
    found = next((mb for mb in range(most, least - 1, -1) if ours(mb)), 0) or _largest(ours, least)
    text = f"{kernel} {lru}, {name}: stock survives {most} MB, memcg_heat {found} MB"
    return command.Finding(text, found >= least > 0)


if __name__ == "__main__":
    names = command.parser("oom", __doc__).parse_args().kernel
    command.run_and_exit(partial(compare, *case) for case in product(names, LRUS, HOSTS))
