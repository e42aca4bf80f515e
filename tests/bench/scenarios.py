# SPDX-License-Identifier: GPL-2.0
"""The benchmark's scenarios. Seed 0 has the nominal sizes; other seeds vary them."""

from collections.abc import Callable
from dataclasses import replace

from .programs import fio, node_alike, node_uneven, postgres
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
        node_alike,
        node_uneven,
        postgres,
        fio,
    )
}


def get(name: str, seed: int) -> Scenario:
    return ALL[name](Dice(name, seed))
