# SPDX-License-Identifier: GPL-2.0
"""Hosts on which the order of heat could add a stall or a side effect, and has little to gain."""

from dataclasses import replace

from .programs import allocator
from .scenario import Dice, Program, Scenario, Tenant

SWAP_DISK_MB = 384
MOUNT_CONFIGFS = """
    mount -t configfs configfs /sys/kernel/config"""
# At 8 ms a request, each disk then moves 32 MB a second.
NARROW_DISKS = """
    for queue in /sys/block/nullb*/queue; do
        echo none >$queue/scheduler; echo 8 >$queue/nr_requests; echo 32 >$queue/max_sectors_kb
    done
"""


def swap_disk(name: str) -> str:
    """It lives in extra memory of the guest's, which is taken beforehand."""
    return f"""
    mkdir /sys/kernel/config/nullb/{name}
    cd /sys/kernel/config/nullb/{name}
    echo 1 >memory_backed; echo {SWAP_DISK_MB} >size; echo 1 >power
    dd if=/dev/zero of=/dev/{name} bs=1M count={SWAP_DISK_MB} conv=fsync
    mkswap /dev/{name}; swapon /dev/{name}
"""


def with_swap_on_disk(scenario: Scenario) -> Scenario:
    return replace(
        scenario,
        swap=False,
        memory_mb=scenario.memory_mb + SWAP_DISK_MB + SWAP_DISK_MB // 24,
        preparation=scenario.preparation + MOUNT_CONFIGFS + swap_disk("nullb1"),
    )


def _on_slow_disks(scenario: Scenario, limit: str) -> Scenario:
    """In 200 MB: those of the host, or of a parent's memory.max or memory.high."""
    return replace(
        scenario,
        name=f"{scenario.name}_{limit}" if limit else scenario.name,
        limits={f"pods/memory.{limit}": "190M"} if limit else {},
        memory_mb=scenario.memory_mb - (0 if limit else 256),
        preparation=scenario.preparation + NARROW_DISKS,
        programs=("burst",),
        has_oracle=False,
        disk_us=8000,
    )


def writer(dice: Dice, limit: str = "") -> Scenario:
    """Sudden allocations beside services and a writer that the disk cannot keep up with."""
    tenants = [
        *dice.services(2, 70, name="pods/hot{}"),
        Tenant("pods/writer", "stream -s 30000 -a write"),
        allocator("pods/job", dice.size(30), 3000),
    ]
    return _on_slow_disks(Scenario("writer", tenants, swap=False, warm_up_s=2, measure_s=14), limit)


def writer_max(dice: Dice) -> Scenario:
    return writer(dice, "max")


def writer_high(dice: Dice) -> Scenario:
    return writer(dice, "high")


def slow_swap(dice: Dice, limit: str = "") -> Scenario:
    """One sudden allocation beside services, a backup and an idle heap, with swap on a disk."""
    tenants = [
        Tenant("pods/idle", f"hold -a anon -s {dice.size(70)}"),
        *dice.services(2, 45, name="pods/hot{}"),
        dice.stream(20, name="pods/backup"),
        allocator("pods/job", dice.size(40), 5000),
    ]
    # A guest of this size has huge pages, for which the kernel keeps that much more free.
    scenario = Scenario("slow_swap", tenants, memory_mb=512 + 48, warm_up_s=4, measure_s=5)
    return _on_slow_disks(with_swap_on_disk(scenario), limit)


def slow_swap_max(dice: Dice) -> Scenario:
    return slow_swap(dice, "max")


def cold_cache(dice: Dice) -> Scenario:
    """One sudden allocation in 4 GB, much of which is cache that nobody uses."""
    tenants = [
        Tenant("idle", f"hold -a anon -s {dice.size(600)}"),
        Tenant("service", f"serve -s {dice.size(600)} -p {dice.rate(4000)}", True, keeps=True),
        Tenant("archive", "hold -s 2800"),
        allocator("job", dice.size(600), 3000),
    ]
    return Scenario(
        "cold_cache",
        tenants,
        has_oracle=False,
        memory_mb=4096,
        warm_up_s=2,
        measure_s=4,
        programs=("burst",),
    )


def swappiness(dice: Dice) -> Scenario:
    """A heap that is seldom touched, a service and a backup, on a host that is told not to swap."""
    tenants = [
        Tenant("heap", f"serve -a anon -s {dice.size(80)} -p {dice.rate(200000)}", True),
        *dice.services(1, 80),
        dice.stream(40),
    ]
    limits = {"/proc/sys/vm/swappiness": "1"}
    return Scenario("swappiness", tenants, limits, has_oracle=False, memory_mb=256)


def trickle(dice: Dice) -> Scenario:
    """A large heap that is all in use, so that it stays cold and gives next to nothing."""
    tenants = [
        Tenant("heap", f"serve -a anon -s {dice.size(240)} -n 4096 -p {dice.rate(8000)}"),
        *dice.services(2, 120),
        dice.stream(60),
    ]
    return Scenario("trickle", tenants, has_oracle=False, warm_up_s=4)


def sockets(dice: Dice) -> Scenario:
    """The same host, where that heap is a web server's. It sends 1 MB for each request."""
    heap, *others = trickle(dice).tenants
    server = f"""
        tenant {heap.command}
        mkdir /tmp/www; head -c 1048576 /dev/zero >/tmp/www/0
        ip link set lo up; httpd -h /tmp/www
        tenant fetch -n 1 -p {dice.rate(50000)} -c $counters"""
    tenants = [Program("server", server, True), *(replace(t, hot=False) for t in others)]
    return Scenario("sockets", tenants, has_oracle=False, warm_up_s=4)


def hog(dice: Dice) -> Scenario:
    """An idle heap and a reader that thrashes, in a slice such as systemd-oomd watches."""
    tenants = [
        Tenant("slice/idle", f"hold -a anon -s {dice.size(96)}"),
        Tenant("slice/hog", f"serve -s {dice.size(128)} -p {dice.rate(1000)}", True),
    ]
    limits = {"slice/memory.max": "120M"}
    return Scenario("hog", tenants, limits, has_oracle=False, warm_up_s=1, measure_s=3)


ALL = (
    writer,
    writer_max,
    writer_high,
    slow_swap,
    slow_swap_max,
    cold_cache,
    swappiness,
    trickle,
    sockets,
    hog,
)
