# SPDX-License-Identifier: GPL-2.0
"""The benchmark's scenarios. Seed 0 has the nominal sizes; other seeds vary them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from . import mixes, rating, rfc, stalls
from .programs import fio, nginx, node_alike, node_uneven, postgres, tar_fits
from .scenario import Dice, Scenario, Tenant

BASELINES = ["backup", "rescan", "idle", "equal", "capped"]


def backup(dice: Dice) -> Scenario:
    """Services that read a cached data set, beside a one-pass stream."""
    return Scenario("backup", [*dice.services(4, 90), dice.stream(100)])


def rescan(dice: Dice) -> Scenario:
    """Services with mapped files, beside a loop over a file that does not fit."""
    loop = Tenant("loop", f"stream -s {dice.rate(600)} -r {dice.rate(100)}")
    return Scenario("rescan", [*dice.services(4, 90, "-a mmap"), loop])


def idle(dice: Dice) -> Scenario:
    """Services that fit only once idle anonymous memory is swapped out."""
    sleepers = [Tenant(f"idle{i}", f"hold -a anon -s {dice.size(100)}") for i in range(2)]
    return Scenario("idle", [*sleepers, *dice.services(4, 80, "-a mmap"), dice.stream(20)])


def equal(dice: Dice) -> Scenario:
    """Equal services that do not all fit."""
    command = f"serve -a mmap -s {2 * 56 - dice.size(56)} -p {dice.rate(16000)}"
    return Scenario("equal", [Tenant(f"hot{i}", command, True) for i in range(8)], has_oracle=False)


def capped(dice: Dice) -> Scenario:
    """The backup again, under a parent's limit and without swap."""
    tenants = [*dice.services(4, 80, name="pods/hot{}"), dice.stream(100, name="pods/stream")]
    return Scenario("capped", tenants, {"pods/memory.max": "380M"}, swap=False)


def roles(dice: Dice) -> Scenario:
    """Three services fall silent as three others wake up. Only three fit."""
    old = [replace(t, hot=False, was_hot=True) for t in dice.services(3, 100, name="old{}")]
    tenants = [*dice.services(3, 100, name="new{}"), *old, dice.stream(40)]
    return Scenario("roles", tenants, warm_up_s=5, measure_s=10)


def tail(dice: Dice) -> Scenario:
    """One service also holds a large cache that it never uses again."""
    hot_mb = dice.size(70)
    big = Tenant("big", f"serve -s {hot_mb + dice.size(180)} -h {hot_mb}", True)
    return Scenario("tail", [big, *dice.services(2, 70), dice.stream(60)])


def dirty(dice: Dice) -> Scenario:
    """Services beside a writer."""
    return Scenario("dirty", [*dice.services(4, 85), dice.stream(80, "-a write", "writer")])


def kubernetes(dice: Dice) -> Scenario:
    """Pods with limits in a capped parent, a batch job, pod churn and no swap."""
    apps = dice.services(3, 95, name="kubepods/pod{}/app")
    pauses = [Tenant(f"kubepods/pod{i}/pause", "hold -a anon -s 1") for i in range(3)]
    limits = {f"kubepods/pod{i}/memory.max": "128M" for i in range(3)}
    limits |= {"kubepods/memory.max": "380M", "kubepods/batch/memory.max": "200M"}
    churn = f"""
        for i in $(seq 1000); do
            mkdir kubepods/job
            tenant fill -g kubepods/job -f /dev/nullb0 -s {dice.rate(16)} -o $((900000 + 64 * i))
            sleep 0.5
            rmdir kubepods/job
        done"""
    tenants = [*pauses, *apps, dice.stream(50, name="kubepods/batch/job")]
    return Scenario("kubernetes", tenants, limits, churn, swap=False)


def own_limit(dice: Dice) -> Scenario:
    """Services beside a tenant that thrashes against its own limit."""
    thrasher = Tenant("thrasher", f"serve -s {dice.size(400)} -p 200")
    limits = {"thrasher/memory.max": f"{dice.rate(200)}M"}
    return Scenario("own_limit", [thrasher, *dice.services(4, 80)], limits)


def numa(dice: Dice) -> Scenario:
    """Services and a stream on each of two nodes."""
    tenants = []
    for node in range(2):
        tenants += dice.services(2, 80, f"-N {node}", f"hot{node}{{}}")
        tenants += [dice.stream(40, f"-N {node}", f"stream{node}")]
    return Scenario("numa", tenants, nodes=2)


def slab(dice: Dice) -> Scenario:
    """Services beside a tenant that fills memory with dentries."""
    return Scenario("slab", [*dice.services(4, 95), dice.stream(150, "-a lookup", "lookups")])


def heaps(dice: Dice) -> Scenario:
    """Busy and nearly idle heaps on zram, beside a stream."""
    lazy = [
        Tenant(f"lazy{i}", f"serve -a anon -s {dice.size(80)} -p {dice.rate(100000)}")
        for i in range(3)
    ]
    return Scenario("heaps", [*lazy, *dice.services(4, 80, "-a anon"), dice.stream(20)])


def periodic(dice: Dice) -> Scenario:
    """Services that work for the same 2 s of every 20, beside a stream."""
    tenants = [*dice.services(3, 110, "-w $((epoch - 8 * SLOWER))"), dice.stream(20)]
    return Scenario("periodic", tenants, warm_up_s=40, measure_s=60, awake=0.1)


def large(dice: Dice) -> Scenario:
    """A large service on a slow disk, whose cache is complete when a backup begins."""
    mb = min(dice.size(900), 900)
    service = Tenant("service", f"serve -s {mb} -p {dice.rate(8000)}", True, read_before=mb)
    tenants = [service, dice.stream(20)]
    return Scenario(
        "large", tenants, swap=False, memory_mb=1434, disk_us=8000, warm_up_s=30, measure_s=10
    )


def large_job(dice: Dice) -> Scenario:
    """The same, after a job has briefly needed nearly all that the backup holds."""
    job = "sleep 30; mkdir job; tenant fill -g job -a anon -s 330; sleep 100"
    return replace(large(dice), name="large_job", background=job, warm_up_s=40)


def skewed(dice: Dice) -> Scenario:
    """Services whose data does not fit, though the popular part does, beside a stream."""
    services = [replace(t, reserve="135M") for t in dice.services(3, 200, "-z 6")]
    return Scenario("skewed", [*services, dice.stream(60)], warm_up_s=14)


def sudden(dice: Dice) -> Scenario:
    """Services that have never lost a page, from the moment that a backup begins."""
    tenants = [*dice.services(4, 90), replace(dice.stream(100), late=True)]
    return Scenario("sudden", tenants, warm_up_s=2)


def loop(dice: Dice) -> Scenario:
    """A mapped file that is read in order once a second, beside a larger random reader."""
    mb = dice.size(80)
    reader = Tenant("reader", f"serve -s {dice.size(200)} -p {dice.rate(8000)}", True)
    tenants = [reader, Tenant("loop", f"stream -a mmap -s {mb} -r {mb}", keeps=True)]
    return Scenario("loop", tenants, has_oracle=False, memory_mb=256)


ALL: dict[str, Callable[[Dice], Scenario]] = {
    make.__name__: make
    for make in (
        backup,
        rescan,
        idle,
        equal,
        capped,
        roles,
        tail,
        dirty,
        kubernetes,
        own_limit,
        numa,
        slab,
        heaps,
        periodic,
        large,
        large_job,
        skewed,
        sudden,
        loop,
        nginx,
        tar_fits,
        node_alike,
        node_uneven,
        postgres,
        fio,
        *stalls.ALL,
        *rfc.ALL,
        *rating.ALL,
    )
}
# The mixes need a folder of traces.
NAMES = [*ALL, *mixes.ALL]

SLOWED_BASELINES = [f"{name}@100" for name in BASELINES]
SLOWED = [*SLOWED_BASELINES, "backup@1000", "idle@1000"]
MAX_SLOWER = 1000


def get(name: str, seed: int, traces: Path | None = None) -> Scenario:
    """NAME@N is NAME, N times slower."""
    base, at, factor = name.partition("@")
    if base not in NAMES:
        raise ValueError(f"no scenario is called {base!r}; there are {', '.join(NAMES)}")
    if at and not (factor.isdecimal() and 1 <= int(factor) <= MAX_SLOWER):
        raise ValueError(f"in {name!r}, N has to be a whole number from 1 to {MAX_SLOWER}")
    if base in ALL:
        scenario = ALL[base](Dice(base, seed))
    elif traces:
        scenario = mixes.mix(base, Dice(base, seed), traces)
    else:
        raise ValueError(f"{name} replays real traces; name their folder with --traces")
    return replace(scenario, name=name, slower=int(factor or 1))
