# SPDX-License-Identifier: GPL-2.0
"""The workload behind the RFC's +35%, scaled down.

Alike workers hold a little more than fits, and swap is on a disk. A stalled worker is hundreds of
times slower than the others, so it pays to let a few starve.
"""

from dataclasses import replace
from itertools import chain, repeat

from ..harness.system import PAGES_PER_MB
from .programs import node_worker, with_node
from .scenario import NO_HUGE_PAGES, Dice, Program, Scenario, Tenant
from .stalls import swap_disk, with_swap_on_disk

CHUNKS = 16
DISK_US = 1000
SETTINGS = NO_HUGE_PAGES | {"/proc/sys/vm/page-cluster": "0"}
# What the oracle can protect, and still leave the other workers room to run
ROOM_PAGES = 416 * PAGES_PER_MB
# What a worker uses besides its chunks: a stack and page tables, or Node.js's own heap
OVERHEAD_PAGES = 40
NODE_OVERHEAD_PAGES = 640
# The code that Node.js runs, for which the first worker is charged
NODE_CODE_PAGES = 8 * PAGES_PER_MB
# Pages that were just freed wait on the CPU's lists, where the ballast would not count them.
SETTLE = "sync; echo 3 >/proc/sys/vm/drop_caches; sleep 120"


def _protect(workers: list[Program], reserves: list[str]) -> list[Tenant]:
    """The oracle leaves those without a reserve to starve."""
    padded = chain(reserves, repeat("0"))
    return [replace(worker, reserve=r) for worker, r in zip(workers, padded, strict=False)]


def _workers(name: str, dice: Dice, count: int, nominal_pages: int) -> Scenario:
    pages, pause_us = dice.near(nominal_pages, 0.01), dice.near(6000, 0.1)
    command = f"chunks $counters $seed {CHUNKS} {pages} {pause_us} {3 * pause_us}"
    workers = [Program(f"worker{i}", command, True, paced=True) for i in range(count)]
    scenario = Scenario(
        name,
        _protect(workers, ["max"] * (ROOM_PAGES // (CHUNKS * pages + OVERHEAD_PAGES))),
        SETTINGS,
        warm_up_s=20,
        measure_s=20,
        programs=("chunks",),
        disk_us=DISK_US,
    )
    return with_swap_on_disk(scenario)


def rfc32(dice: Dice) -> Scenario:
    """32 workers. A request writes to each page of one of a worker's 16 chunks."""
    return _workers("rfc32", dice, 32, 224)


def rfc64(dice: Dice) -> Scenario:
    """Twice as many, of half the size."""
    return _workers("rfc64", dice, 64, 112)


def rfc_node(dice: Dice) -> Scenario:
    """Twelve real Node.js workers."""
    pages, pause_ms = dice.near(592, 0.01), dice.near(12, 0.1)
    orders = f"{CHUNKS} {pages} $(({pause_ms} * SLOWER)) $(({3 * pause_ms} * SLOWER))"
    workers = [node_worker(f"worker{i}", orders, True) for i in range(12)]
    # Much of what Node.js holds is idle, so the oracle protects only what a worker uses.
    used = CHUNKS * pages + NODE_OVERHEAD_PAGES
    others = [used] * ((ROOM_PAGES - NODE_CODE_PAGES) // used - 1)
    tenants = _protect(workers, [f"{4 * n}K" for n in (used + NODE_CODE_PAGES, *others)])
    scenario = with_node("rfc_node", tenants, "chunks.js", f"({swap_disk('nullb2')})\n{SETTLE}\n")
    return replace(
        scenario, limits=SETTINGS, swap=False, disk_us=DISK_US, warm_up_s=15, measure_s=15
    )


ALL = (rfc32, rfc64, rfc_node)
NAMES = [make.__name__ for make in ALL]
