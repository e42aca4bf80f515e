# SPDX-License-Identifier: GPL-2.0
"""The instructions that a loaded module adds where it has nothing to do."""

from functools import partial
from itertools import product

from ..bench import stage
from ..bench.runner import STOPWATCH
from ..bench.scenario import Scenario
from ..harness import kernels
from ..harness.system import CGROUPS, LRUS, System
from . import command

# The module's mode, the set-up, and the work that is counted
JOBS = {
    "no pressure": (
        "on",
        "mkdir job",
        """for _ in $(seq 10); do
            tenant fill -g job -f /mnt/file -s 32 -a write; tenant fill -g job -a anon -s 32
            tenant fill -g job -f /mnt/file -s 32 -a mmap; rm /mnt/file; sleep 1
        done""",
    ),
    "memory.stat scrape": (
        "on",
        "mkdir $(seq 500)",
        "for _ in $(seq 10); do cat */memory.stat >/dev/null; sleep 1; done",
    ),
    "thrashing": (
        "off",
        "mkdir job; tenant fill -g job -f /dev/nullb0 -s 600",
        "for _ in 1 2 3; do tenant fill -g job -f /dev/nullb0 -s 600; done",
    ),
}


IDLE_S = 130
# Memory is full of all that the sampler looks at, and nothing runs.
IDLE = (
    "on",
    """mkdir job; tenant hold -g job -a anon -s 64; tenant hold -g job -f /dev/nullb0 -a mmap -s 64
    tenant fill -g job -f /mnt/file -s 48""",
    f"sleep {IDLE_S}",
)


def _instructions(kernel: str, lru: str, job: tuple[str, str, str], loaded: bool) -> int:
    mode, set_up, work = job
    with stage.resume(kernel, Scenario("overhead", [], memory_mb=256)) as guest:
        system = System(guest)
        system.use_lru(lru)
        # Also without a load, so that both guests have as much memory free.
        guest.put("/memcg_heat.ko", kernels.module(kernels.get(kernel)))
        if loaded:
            system.load(f"mode={mode}")
        script = f"cd {CGROUPS}; {set_up}; insmod /stopwatch.ko; {work}; cat {STOPWATCH}/busy_ns"
        return int(system.run(script, 900))


def overhead(kernel: str, lru: str, job: str) -> command.Finding:
    stock, ours = (_instructions(kernel, lru, JOBS[job], loaded) for loaded in (False, True))
    added = ours / stock - 1
    return command.Finding(
        f"{kernel} {lru}, {job}, mode={JOBS[job][0]}: {added:+.2%}", added < 0.01
    )


def at_rest(kernel: str, lru: str) -> command.Finding:
    stock, ours = (_instructions(kernel, lru, IDLE, loaded) for loaded in (False, True))
    share = (ours - stock) / (IDLE_S * 1e9)
    return command.Finding(f"{kernel} {lru}, at rest: {share:.3%} of one CPU", share < 0.001)


if __name__ == "__main__":
    names = command.parser("overhead", __doc__).parse_args().kernel
    checks = [partial(overhead, *case) for case in product(names, LRUS, JOBS)]
    command.run_and_exit(checks + [partial(at_rest, *case) for case in product(names, LRUS)])
