# SPDX-License-Identifier: GPL-2.0
"""Heat follows real use. That depends on rates, so the clock counts instructions."""

import re
import subprocess
from pathlib import Path

import pytest

from ..bench.stage import ARGUMENTS
from ..harness.cache import host, unpacked_with_dependencies
from ..harness.system import (
    CGROUPS,
    DEFAULTS,
    PAGES_PER_MB,
    SYSFS,
    TABLE,
    parse_counters,
    parse_table,
)
from .scene import USED, forget

pytestmark = [pytest.mark.machine(icount=True, arguments=ARGUMENTS), pytest.mark.long("6.1")]

AGES = TABLE.replace("cgroups", "ages")
# Only a switch to another process empties the TLB of the emulator, which is vast.
SWITCHER = "tenant serve -a anon -s 1 -p 20000"


@pytest.fixture(autouse=True)
def decay(system):
    system.set(decay_interval_ms=DEFAULTS["decay_interval_ms"])


def tables(system, script):
    """In one piece, as the guest does not wait for the host. Each `look` gives rows by path."""
    look = f"look() {{ echo '#'; cat {TABLE}; }}"
    output = system.run(f"cd {CGROUPS}; {look}\n{script}\nkillall -q -9 tenant || true", 900)
    texts = output.split("#\n")[1:]
    return [{r.path[1:]: r for r in parse_table(text) if r.online} for text in texts]


@pytest.mark.parametrize("access", ["read", "mmap", "anon"])
def test_a_service_that_has_never_lost_a_page_reads_as_hot_in_observe(system, access):
    system.set(mode="observe")
    (rows,) = tables(
        system,
        f"""
        mkdir service idle
        {SWITCHER} -g service
        tenant hold -g idle -a {access} -f /dev/nullb0 -o 1000 -s 32
        tenant serve -g service -a {access} -f /dev/nullb0 -s 32 -p 4000
        sleep 40; look""",
    )
    service, idle = rows["service"], rows["idle"]
    assert (service.level, service.reason, service.refaulted_pages) == ("hot", "in_use", 0)
    # Its level depends on the price, which the few busy pages of the root can set.
    assert idle.heat <= service.heat - 5 and idle.reason not in USED


def test_the_cache_of_a_service_does_not_share_the_fate_of_its_idle_heap(system):
    system.cgroup("pods", max="80M")
    system.cgroup("pods/service")
    system.cgroup("pods/reader")
    script = """
        tenant hold -g pods/service -a anon -s 48
        tenant serve -g pods/service -f /dev/nullb0 -s 4 -p 8000
        sleep 3
        tenant serve -g pods/reader -f /dev/nullb0 -o 1000 -s 60 -p 8000
        sleep 12; look; sleep 5; look"""
    settled, rows = tables(system, script)
    assert rows["pods/reader"].size_pages > 58 * PAGES_PER_MB
    assert rows["pods/service"].refaulted_pages - settled["pods/service"].refaulted_pages < 32


def test_a_cgroup_that_pays_leaves_its_new_pages_time_for_a_second_use(system):
    system.cgroup("pods", max="64M")
    system.cgroup("pods/service")
    system.cgroup("pods/payer")
    script = f"""
        cd {CGROUPS}/pods
        tenant serve -g service -f /dev/nullb0 -s 8 -p 2000
        tenant fill -g payer -f /dev/nullb0 -o 1000 -s 52
        tenant fill -g payer -f /dev/nullb0 -o 1000 -s 52
        tenant serve -g payer -f /dev/nullb0 -o 2000 -s 2000 -p 8000
        sleep 12; cat payer/memory.stat; killall -9 tenant"""
    stat = parse_counters(system.run(script, 900))
    assert stat["inactive_file"] > stat["active_file"] / 2


@pytest.mark.parametrize("again,used", [("write", False), ("read", True)])
def test_a_file_that_is_only_rewritten_earns_nothing(system, again, used):
    fill = "tenant fill -g job -f /mnt/file -s 8"
    script = f"mkdir job; {fill} -a write; sync; echo 6M >job/memory.reclaim; {fill} -a {again}"
    (rows,) = tables(system, f"{script}; look")
    assert (rows["job"].reason in USED) == used


@pytest.mark.only_on("7.x")
@pytest.mark.stock_kernels
def test_a_heap_that_zswap_writes_back_earns_nothing(system):
    zswap = "/sys/module/zswap/parameters/enabled"
    (rows,) = tables(
        system,
        f"""
        echo 1 >{zswap}; mkdir idle
        tenant hold -g idle -a anon -s 32
        echo 16M >idle/memory.reclaim
        echo 1M >idle/memory.zswap.max; echo 12M >idle/memory.reclaim
        echo 0 >{zswap}; look""",
    )
    assert system.counters(f"{CGROUPS}/idle/memory.stat")["zswpwb"] > PAGES_PER_MB
    assert rows["idle"].reason not in USED


def put_btrfs(system, kernel, folder):
    """The driver, and the programs in a root of their own"""
    listing = host("modprobe", "-d", kernel.root, "-S", kernel.release, "-aD", "crc32c", "btrfs")
    for driver in dict.fromkeys(re.findall(r"^insmod (\S+)", listing, re.MULTILINE)):
        (folder / "driver").write_bytes(subprocess.check_output(["zstd", "-dcf", driver]))
        system.guest.put("/tmp/driver.ko", folder / "driver")
        system.run("insmod /tmp/driver.ko 2>/dev/null || true")
    root = unpacked_with_dependencies(("btrfs-progs",))
    for name in ("btrfs", "mkfs.btrfs"):
        program = next(path for path in root.glob(f"**/*bin/{name}") if path.is_file())
        search = f"LD_LIBRARY_PATH={':'.join(map(str, root.glob('**/lib/*-linux-gnu')))}"
        for library in map(Path, re.findall(r"(/\S+) \(0x", host("env", search, "ldd", program))):
            target = library if library.name.startswith("ld-") else Path("/lib", library.name)
            system.run(f"mkdir -p {target.parent}")
            system.guest.put(str(target), library)
        system.guest.put(f"/usr/local/bin/{name}", program)


@pytest.mark.long
@pytest.mark.one_lru
@pytest.mark.stock_kernels
def test_a_backup_of_a_btrfs_snapshot_earns_its_origin_nothing(system, kernel, tmp_path):
    put_btrfs(system, kernel, tmp_path)
    after_backup, after_own = tables(
        system,
        """
        disk=zram$(cat /sys/class/zram-control/hot_add); echo 256M >/sys/block/$disk/disksize
        mkfs.btrfs -q /dev/$disk; mkdir -p /btrfs database backup; mount /dev/$disk /btrfs
        btrfs -q subvolume create /btrfs/live
        tenant fill -g database -f /btrfs/live/data -s 8 -a write
        btrfs -q subvolume snapshot /btrfs/live /btrfs/snapshot
        echo 6M >database/memory.reclaim
        tenant fill -g backup -f /btrfs/snapshot/data -s 8; look
        tenant fill -g database -f /btrfs/live/data -s 8; look
        umount /btrfs""",
    )
    assert after_backup["database"].reason not in USED
    assert after_own["database"].reason in USED


def test_a_heap_that_is_only_read_from_swap_on_a_disk_is_seen_to_miss_its_pages(system):
    """Its pages stay clean in the swap cache, and leave again without a write."""
    system.cgroup("pods", max="40M")
    system.cgroup("pods/heap")
    system.cgroup("pods/rival", swap_max=0)
    system.run(f"tenant hold -g {CGROUPS}/pods/rival -a anon -s 2")
    # A disk that runs on the guest's clock
    disk = "/sys/kernel/config/nullb/nullb1"
    system.run(
        f"""
        mount -t configfs configfs /sys/kernel/config || true
        mkdir {disk}; cd {disk}; echo 1 >memory_backed; echo 96 >size; echo 1 >power
        swapoff /dev/zram0; mkswap /dev/nullb1; swapon /dev/nullb1"""
    )
    try:
        system.run(f"tenant serve -g {CGROUPS}/pods/heap -a anon -s 48 -p 4000; sleep 10")
        system.run(f"echo 1 >{CGROUPS}/pods/cgroup.freeze")
        forget(system)
        before = system.counters("/proc/vmstat")
        (rows,) = tables(system, "echo 0 >pods/cgroup.freeze; sleep 3; look")
        grown = {key: n - before[key] for key, n in system.counters("/proc/vmstat").items()}
    finally:
        system.run("killall -q -9 tenant || true; swapon /dev/zram0; swapoff /dev/nullb1")
        system.run(f"rmdir {disk}")
    assert grown["pswpin"] > 10 * grown["pswpout"]
    assert rows["pods/heap"].reason == "missing_pages"


def test_a_parent_at_its_limit_keeps_its_own_price_while_kswapd_reclaims(system):
    """Against the host's backup both readers would be hot. In their parent, one of them pays."""
    system.cgroup("pods", max="40M")
    for name in ("pods/slow", "pods/busy"):
        system.cgroup(name)
    script = """
        mkdir backup
        tenant fill -g backup -f /dev/nullb0 -o 900000 -s 200
        tenant stream -g backup -f /dev/nullb0 -o 2000 -s 30000 -r 30
        tenant serve -g pods/busy -f /dev/nullb0 -s 8 -p 4000
        tenant serve -g pods/slow -f /dev/nullb0 -o 1000 -s 64 -p 16000
        sleep 4; for _ in $(seq 10); do look; sleep 0.2; done"""
    looks = tables(system, script)
    assert looks[-1]["backup"].reclaimed_cold_pages > looks[0]["backup"].reclaimed_cold_pages
    levels = {tuple(rows[n].level for n in ("backup", "pods/slow", "pods/busy")) for rows in looks}
    assert levels == {("cold", "warm", "hot")}
    assert looks[-1]["pods/slow"].reclaimed_warm_pages > looks[0]["pods/slow"].reclaimed_warm_pages


@pytest.mark.one_lru
def test_the_idle_ages_show_the_part_of_a_heap_that_is_in_use(system):
    system.set(mode="observe")
    text = system.run(
        f"""
        {SWITCHER}
        mkdir {CGROUPS}/heap; tenant serve -g {CGROUPS}/heap -a anon -s 128 -h 32 -p 20000
        sleep 260; cat {AGES}; killall -9 tenant""",
        900,
    )
    inode = str(system.row("heap").inode)
    heading, *lines = (line.split() for line in text.splitlines())
    assert heading == ["inode", "node", "type", "idle_s", "watched_s"]
    # A page that has just been drawn cannot have been idle for long.
    idle = [int(w[3]) for w in lines if w[:3] == [inode, "0", "anon"] and int(w[4]) >= 120]
    assert len(idle) > 1000
    assert sum(seconds >= 60 for seconds in idle) / len(idle) == pytest.approx(0.75, abs=0.05)


@pytest.mark.one_lru
@pytest.mark.stock_kernels
def test_a_timed_read_that_hangs_does_not_hold_up_a_rollback(system):
    reader = f"{CGROUPS}/reader"
    waiting = "grep -q folio_wait_bit /proc/$(pidof tenant)/stack"
    system.run(
        f"""
        echo +io >{CGROUPS}/cgroup.subtree_control; mkdir {reader}
        tenant fill -g {reader} -f /dev/nullb0 -s 2; echo 1M >{reader}/memory.reclaim
        echo "$(cat /sys/block/nullb0/dev) rbps=2" >{reader}/io.max
        tenant fill -g {reader} -f /dev/nullb0 -s 2 >/dev/null 2>&1 &
        sleep 1; {waiting}
        echo 0 >/sys/kernel/livepatch/memcg_heat/enabled
        for _ in $(seq 30); do rmmod memcg_heat 2>/dev/null && break; sleep 1; done
        [ ! -e {SYSFS} ]; {waiting}
        echo "$(cat /sys/block/nullb0/dev) rbps=max" >{reader}/io.max; wait"""
    )
