# SPDX-License-Identifier: GPL-2.0
"""Hosts on which it is easy to misjudge what memory is worth."""

from dataclasses import replace

from ..harness.system import PAGES_PER_MB
from .runner import DISK_MB
from .scenario import NO_HUGE_PAGES, Dice, Program, Scenario, Tenant
from .stalls import with_swap_on_disk

SQLITE_MB = 94


def _file(number: int) -> str:
    """A stretch of the disk, well past those that the runner gives to plain tenants"""
    return f"-f /dev/nullb0 -o {(16 + number) * DISK_MB}"


def _program(name: str, *commands: str, hot: bool = False, keeps: bool = False) -> Program:
    return Program(name, "\n".join(commands), hot, keeps=keeps, paced=True)


def _serve(options: str) -> str:
    return f"tenant serve {options} -c $counters -S $seed"


def heap_and_cache(dice: Dice) -> Scenario:
    """A service with a heap and a file starts on a host that is full of idle cache."""
    service = _program(
        "service",
        f"tenant hold -a anon -s {dice.size(100)}",
        _serve(f"-s {dice.size(40)} -n 8 -p {dice.rate(2000)} {_file(0)}"),
        hot=True,
    )
    tenants = [Tenant("idle", "hold -s 430"), service]
    return Scenario("heap_and_cache", tenants, has_oracle=False, warm_up_s=6, measure_s=4)


def swappiness_0(dice: Dice) -> Scenario:
    """A heap that may not be swapped, with hot mapped files, beside a much cooler reader."""
    service = _program(
        "service",
        f"tenant hold -a anon -s {dice.size(200)}",
        _serve(f"-a mmap -s {dice.size(16)} -p {dice.rate(2000)} {_file(0)}"),
        hot=True,
    )
    tenants = [service, Tenant("reader", f"serve -s {dice.size(300)} -p {dice.rate(8000)}")]
    limits = {"/proc/sys/vm/swappiness": "0"}
    return Scenario("swappiness_0", tenants, limits, has_oracle=False, warm_up_s=6, measure_s=4)


def short_jobs(dice: Dice) -> Scenario:
    """Jobs that share most of their files, each in a new cgroup, once a backup fills memory."""
    own_mb = dice.size(8)
    jobs = f"""
        now_us() {{ awk '{{ printf "%.0f", $1 * 1000000 }}' /proc/uptime; }}
        for i in $(seq 1000); do
            [ $i -gt 1 ] || sleep 3
            mkdir job$i
            began=$(now_us)
            tenant fill -g job$i -s {dice.size(40)} {_file(0)}
            tenant fill -g job$i -s {own_mb} -f /dev/nullb0 -o $(({17 * DISK_MB} + 64 * i))
            echo 0 0 $(($(now_us) - began))
            rmdir job$i
            sleep 1
        done 2>/dev/null | tenant count -c $counters >/dev/null 2>&1 &"""
    tenants = [dice.stream(100, name="backup"), _program("launcher", jobs, hot=True)]
    return Scenario("short_jobs", tenants, has_oracle=False, memory_mb=256, warm_up_s=6)


def collector(dice: Dice) -> Scenario:
    """A heap that is walked whole every 5 s, beside a job that does not fit. Swap is on a disk."""
    walk = f"chunks $counters $seed 1 {dice.size(70) * PAGES_PER_MB} 5000000 5000000"
    job = Tenant("job", f"serve -s {dice.size(220)} -p {dice.rate(4000)}")
    scenario = Scenario(
        "collector",
        [_program("heap", walk, hot=True), job],
        NO_HUGE_PAGES,
        has_oracle=False,
        memory_mb=256,
        warm_up_s=2,
        measure_s=20,
        programs=("chunks",),
        disk_us=1000,
    )
    return with_swap_on_disk(scenario)


def own_stream(dice: Dice) -> Scenario:
    """A quiet database that has read its data twice begins to stream, beside idle cache."""
    data = f"-s {dice.size(100)} {_file(0)}"
    database = _program(
        "database",
        f"tenant fill {data}",
        _serve(f"{data} -n 4 -p {dice.rate(10000)}"),
        f"(sleep 3; tenant stream -s 30000 -r {dice.rate(60)} {_file(1)}) >/dev/null 2>&1 &",
        hot=True,
    )
    tenants = [database, Tenant("idle", "hold -s 320")]
    return Scenario("own_stream", tenants, has_oracle=False, warm_up_s=4, measure_s=10)


def lazy_free(dice: Dice) -> Scenario:
    """A server that has freed its heap with MADV_FREE, a database and a backup, without swap."""
    server = _program(
        "server",
        f"lazyfree {dice.size(100)} </dev/null >/dev/null 2>&1",
        _serve(f"-s {dice.size(20)} -p {dice.rate(4000)} {_file(0)}"),
    )
    return Scenario(
        "lazy_free",
        [server, *dice.services(1, 130, name="database"), dice.stream(40, name="backup")],
        has_oracle=False,
        swap=False,
        memory_mb=256,
        warm_up_s=5,
        measure_s=5,
        programs=("lazyfree",),
    )


def small_server(dice: Dice) -> Scenario:
    """Stand-ins for an idle Redis, a nearly idle JVM, MariaDB and SQLite in 1 GB. Then tar runs.

    The first three have filled memory with what they loaded. SQLite reads its file once.
    """
    redis = _program(
        "redis", f"tenant fill -s 150 {_file(0)}", f"tenant hold -a anon -s {dice.size(250)}"
    )
    jvm = _program(
        "jvm",
        f"tenant hold -a mmap -s 60 {_file(1)}",
        _serve(f"-a anon -s {dice.size(250)} -n 1 -p {dice.rate(500000)}"),
    )
    mariadb = _program(
        "mariadb",
        f"tenant fill -s 200 {_file(2)}",
        _serve(f"-a anon -s {dice.size(130)} -p {dice.rate(8000)}"),
    )
    sqlite = Tenant("sqlite", f"serve -s {SQLITE_MB} -n 8 -p {dice.rate(8000)}", True, keeps=True)
    tar = replace(dice.stream(100, name="tar"), late=True)
    return Scenario(
        "small_server",
        [redis, jvm, mariadb, sqlite, tar],
        has_oracle=False,
        memory_mb=1024,
        warm_up_s=2,
        measure_s=8,
    )


ALL = (heap_and_cache, swappiness_0, short_jobs, collector, own_stream, lazy_free, small_server)
