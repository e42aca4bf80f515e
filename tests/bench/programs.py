# SPDX-License-Identifier: GPL-2.0
"""The scenarios that run real programs, from Debian's packages."""

from dataclasses import replace

from ..harness.cache import PROJECT
from ..harness.system import CGROUPS
from .scenario import Dice, Program, Scenario, Tenant

POSTGRES = "/usr/lib/postgresql/15/bin"
QUIET = "</dev/null >/dev/null 2>&1"

# The packages move to a disk that runs on the guest's clock, and so lives in its memory.
INSTALL = """
    mount -t configfs configfs /sys/kernel/config
    mkdir /sys/kernel/config/nullb/nullb1
    cd /sys/kernel/config/nullb/nullb1
    echo 1 >memory_backed; echo 2048 >size; echo 1 >power
    mkdir -p /mnt/bin /mnt/dev /mnt/proc /mnt/run /mnt/tmp /disk
    mount -o bind /dev /mnt/dev
    chroot /mnt /sbin/mke2fs -q -t ext4 -O ^has_journal -E lazy_itable_init=0 /dev/nullb1
    umount /mnt/dev
    mount -t ext4 -o noatime /dev/nullb1 /disk
    rm -rf /mnt/usr/share/doc /mnt/usr/share/locale /mnt/usr/share/i18n /mnt/usr/share/perl
    cp -a /mnt/. /disk
    umount /mnt
    mount -o move /disk /mnt
    cd /mnt
    cp /bin/busybox bin; ln -sf busybox bin/sh
    mkdir /dev/shm; chmod 1777 /dev/shm tmp
    for folder in dev proc run; do mount -o bind /$folder $folder; done
"""
# Whatever size the packages have, this much stays free: what a 512 MB guest has.
# The kernel gives such a guest no transparent huge pages either.
BALLAST = """
    echo never >/sys/kernel/mm/transparent_hugepage/enabled
    sync; echo 3 >/proc/sys/vm/drop_caches
    mb=$(awk '/MemAvailable/ { print int($2 / 1024) - 440 }' /proc/meminfo)
    dd if=/dev/zero of=/ballast bs=1M count=$mb
"""


def _real(name: str, tenants: list[Tenant], packages: str, preparation: str = "") -> Scenario:
    """These keep the CPU busy, and so turn memory over in less time than the others."""
    return Scenario(
        name,
        tenants,
        memory_mb=1536,
        warm_up_s=5,
        measure_s=3,
        packages=(*packages.split(), "e2fsprogs"),
        preparation=INSTALL + preparation + BALLAST,
    )


def allocator(name: str, mb: int, pause_ms: int) -> Program:
    """The scenario has to name "burst" among its programs."""
    log = f"/run/{name.replace('/', '_')}.log"
    start = f": >{log}; burst allocate {mb} {1000 * pause_ms} </dev/null >{log} 2>&1 &"
    return Program(name, start, allocates=True, report=f"wc -l <{log}; cat {log}", paced=True)


def node_worker(name: str, orders: str, hot: bool) -> Program:
    start = f"""
        echo {orders} >/run/{name}.in
        tenant count -c $counters </run/{name}.out >/dev/null 2>&1 &
        until tenant report $counters | grep -q :; do sleep 0.05; done"""
    return Program(name, start, hot)


def _worker(name: str, mb: int, pause_ms: int, hot: bool) -> Program:
    return node_worker(name, f"{mb} $(({pause_ms} * SLOWER))", hot)


def with_node(
    name: str, workers: list[Tenant], script: str = "worker.js", preparation: str = ""
) -> Scenario:
    """Node.js is slow to start, so the workers wait for their orders in the saved guest."""
    source = (PROJECT / "tests/programs" / script).read_text()
    scenario = _real(name, workers, "nodejs", f"{preparation}cat >worker.js <<'END'\n{source}END\n")
    start = f"""
        for name in {" ".join(worker.name for worker in workers)}; do
            mkdir {CGROUPS}/$name
            mkfifo /run/$name.in /run/$name.out
            (
                echo 0 >{CGROUPS}/$name/cgroup.procs
                exec chroot /mnt /usr/bin/node /worker.js /run/$name.in 1<>/run/$name.out 2>&1
            ) &
            until [ -e /run/$name.in.ready ]; do sleep 0.1; done
        done"""
    return replace(scenario, preparation=scenario.preparation + start)


def node_alike(dice: Dice) -> Scenario:
    """Equally busy Node.js workers that do not all fit, on zram."""
    mb, pause_ms = 2 * 36 - dice.size(36), dice.rate(8)
    workers: list[Tenant] = [_worker(f"worker{i}", mb, pause_ms, True) for i in range(12)]
    return replace(with_node("node_alike", workers), has_oracle=False)


def node_uneven(dice: Dice) -> Scenario:
    """Four busy Node.js workers and eight with little to do, on zram."""
    busy = [_worker(f"busy{i}", dice.size(51), 2, True) for i in range(4)]
    quiet = [_worker(f"quiet{i}", dice.size(40), dice.rate(40), False) for i in range(8)]
    return with_node("node_uneven", [*busy, *quiet])


def postgres(dice: Dice) -> Scenario:
    """PostgreSQL under pgbench, with 5% writes, beside a backup in a capped parent."""
    as_owner = "chroot /mnt /bin/busybox su postgres -c"
    options = "-c shared_buffers=32MB -c jit=off -c listen_addresses= -k /tmp"
    control = f"{POSTGRES}/pg_ctl -D /data -l /tmp/log -t 600 -o '{options}'"
    pgbench = f"env PGHOST=/tmp PGUSER=postgres chroot /mnt {POSTGRES}/pgbench"
    preparation = f"""
        echo postgres:x:100:100::/:/bin/sh >etc/passwd
        mkdir data; chown 100:100 data
        {as_owner} "{POSTGRES}/initdb --no-sync /data; {control} start"
        {pgbench} -i -I dtGvp -s 12
        {as_owner} "{control} stop"
    """
    # pgbench names its log after its process ID, and runs outside the parent.
    mix = "-b select-only@19 -b simple-update@1 -M prepared -c 2 -n -T 600000"
    start = f"""
        {as_owner} "{control} start" {QUIET}
        for file in $(find /mnt/data/base -size +2048k); do
            tenant fill -f $file -s $(($(stat -c %s $file) >> 20))
        done
        echo 0 >{CGROUPS}/cgroup.procs
        sh -c "mkfifo /run/log.\\$$; tenant count -c $counters </run/log.\\$$ &
            exec {pgbench} {mix} --random-seed=$seed -l --log-prefix=/run/log" {QUIET} &"""
    tenants = [Program("pods/db", start, True), dice.stream(100, name="pods/backup")]
    scenario = _real("postgres", tenants, "postgresql-15", preparation)
    return replace(scenario, limits={"pods/memory.max": f"{2 * 320 - dice.size(320)}M"})


def nginx(dice: Dice, limit_mb: int = 200) -> Scenario:
    """nginx and a looping tar, which reuse their files about equally often and do not fit."""
    preparation = """
        echo nobody:x:65534:65534::/:/bin/sh >etc/passwd; echo nogroup:x:65534: >etc/group
        echo 'events {} http { access_log off; sendfile on; server { root /www; } }' >nginx.conf
        mkdir -p www tree var/log/nginx var/lib/nginx
        for i in $(seq 0 399); do head -c 262144 /bin/busybox >www/$i; done
        for i in $(seq 25); do
            mkdir tree/$i
            dd if=/dev/zero bs=1M count=10 | chroot /mnt /usr/bin/split -b 16k - tree/$i/
        done
        ip link set lo up
    """
    web = f"""
        cat /mnt/www/* >/dev/null
        chroot /mnt /usr/sbin/nginx -c /nginx.conf {QUIET}
        echo 0 >{CGROUPS}/cgroup.procs
        tenant fetch -n 400 -p {dice.rate(35000)} -c $counters -S $seed"""
    archive = f"""
        while :; do chroot /mnt /bin/tar cf - tree; done 2>/dev/null |
            chroot /mnt /usr/bin/pv -CqL $(({dice.rate(15000)} / SLOWER))k >/dev/null 2>&1 &"""
    written = "awk '/^rchar/ { print int($2 / 4096) }' /proc/$(pidof pv)/io"
    tenants: list[Tenant] = [
        Program("pods/nginx", web, True, keeps=True),
        Program("pods/tar", archive, report=written),
    ]
    scenario = _real("nginx", tenants, "nginx pv tar coreutils", preparation)
    limits = {"pods/memory.max": f"{limit_mb}M"}
    return replace(
        scenario, limits=limits, has_oracle=False, swap=False, warm_up_s=40, measure_s=20
    )


def tar_fits(dice: Dice) -> Scenario:
    """The same, under a limit at which tar would just fit if nginx had next to nothing."""
    return nginx(dice, 300)


def fio(dice: Dice) -> Scenario:
    """fio reading mapped pages at random, beside two compilers."""
    mb = dice.size(280)
    job = f"--ioengine=mmap --rw=randread --filename=/dev/nullb0 --size={mb}M --invalidate=0"
    job += " --norandommap --randseed=$seed --thinktime_blocks=32"
    job += f" --thinktime=$(({dice.rate(1000)} * SLOWER))"
    job += " --thread --time_based --runtime=600000 --output-format=json+"
    start = f"""
        tenant fill -f /dev/nullb0 -s {mb}
        mkfifo /run/status
        chroot /mnt /usr/bin/fio --name=reads {job} 1<>/run/status 2>/dev/null &
        sleep 1"""
    # The first count of requests is that of the reads. Only latency bins have such lines.
    status = r"""killall -USR1 fio; awk -F'[" :,]+' '
        $2 == "total_ios" && !seen++ { printf "%s", $3 }
        /^ *"[0-9]+" : [0-9]+,?$/ { printf " %s:%s", $2, $3 }
        /^}/ { print ""; exit }' /run/status"""

    samples = "/usr/src/googletest/googletest/samples"
    build = f"""
        for pattern in '[1-4]' '[5-9]'; do
            while :; do
                for file in $(cd /mnt; ls .{samples}/sample${{pattern}}_unittest.cc); do
                    chroot /mnt /usr/bin/g++-12 -O2 -S -o /dev/null -I {samples}/../include $file
                done
            done {QUIET} &
        done"""
    # A file takes seconds, so the compilers' operations are their milliseconds in user space.
    progress = "awk '/user_usec/ { print int($2 / 1000) }' compile/cpu.stat"
    tenants: list[Tenant] = [
        Program("fio", start, True, report=status),
        Program("compile", build, report=progress),
    ]
    return _real("fio", tenants, "fio g++-12 googletest")
