# SPDX-License-Identifier: GPL-2.0
"""Cgroups with a known amount of cache and heat, and pressure that grows step by step."""

import re
from contextlib import contextmanager
from itertools import count

from ..harness.system import CGROUPS, EVENTS, SYSFS, TABLE, TRACING

# Stretches of the disk that nobody has read yet, in MB
UNREAD = count(600_000, 4)
# How long its lost pages stay away, in a cgroup that is to be of each level
AWAY_MS = {"warm": 800, "hot": 0}
STEP_MB = 8
# The reasons of a cgroup whose pages have been seen to be wanted
USED = ("in_use", "missing_pages", "outranked", "cooling")


def file_of(name):
    return f"/mnt/{name.replace('/', '_')}"


def heating(name, level, options=""):
    """Has the cgroup miss pages that were taken from it. Runs the same without the module."""
    node = re.findall(r"-N (\d+)", options)
    miss = f"miss {CGROUPS}/{name} {next(UNREAD)} {AWAY_MS.get(level)} {''.join(node)}"
    return miss if level in AWAY_MS else ":"


def filling(name, mb, options=""):
    return f"tenant fill -g {CGROUPS}/{name} -f {file_of(name)} -s {mb} {options}"


def shrinking(name, mb):
    """Lowers the cgroup's limit for a moment. The writer reclaims all of that in one request."""
    folder = f"{CGROUPS}/{name}"
    limit = f"$(($(cat {folder}/memory.current) - {mb * 2**20}))"
    return f"echo {limit} >{folder}/memory.max; echo max >{folder}/memory.max"


def heat_up(system, name, level, options=""):
    system.run(heating(name, level, options))


def fill(system, name, mb, options=""):
    system.run(filling(name, mb, options))


def tenant(system, name, level, mb, options="", **settings):
    system.cgroup(name, **settings)
    heat_up(system, name, level, options)
    fill(system, name, mb, options)


@contextmanager
def readahead(system, kb):
    file = "/sys/block/vda/queue/read_ahead_kb"
    usual_kb = system.run(f"cat {file}; echo {kb} >{file}")
    try:
        yield
    finally:
        system.run(f"echo {usual_kb} >{file}")


@contextmanager
def swap_on_disk(system):
    system.run("cd /mnt; fallocate -l 96M swap; mkswap swap; swapoff /dev/zram0; swapon swap")
    try:
        yield
    finally:
        system.run("killall -q -9 tenant || true; swapon /dev/zram0; swapoff /mnt/swap")


def give_a_reason(system):
    """Where all memory has one level, the kernel's own walk runs. This is dearer than the rest."""
    system.set(reclaim_last="/dearest")
    tenant(system, "dearest", "cold", 1)


def await_row(system, name, condition):
    row = f'({condition}) && $10 && $NF == "/{name}"'
    system.guest.wait_until(f"awk '{row}' {TABLE} | grep -q .", seconds=20)


def await_level(system, name, level, node=0):
    await_row(system, name, f'$2 == {node} && $4 == "{level}"')


def await_reason(system, name, *reasons):
    await_row(system, name, " || ".join(f'$12 == "{reason}"' for reason in reasons))


def forget(system):
    """A change of policy leaves all pools without evidence, and of one age."""
    system.set(policy="rfc")
    system.set(policy="adaptive")
    system.table()


def update_statistics(system):
    """The kernel would within two seconds."""
    system.run(f"cat {CGROUPS}/memory.stat {CGROUPS}/*/memory.stat >/dev/null")


class Squeeze:
    """Fills memory with pages that cannot be swapped, and watches what the tenants lose."""

    def __init__(self, system, names, parent=None, limit="max", node=None):
        self.system, self.names = system, names
        self.hog = f"{parent}/hog" if parent else "hog"
        self.options = "" if node is None else f"-N {node}"
        system.cgroup(self.hog, swap_max=0)
        self.start = self.sizes()

        if parent:
            system.cgroup(parent, **{limit: f"{int(sum(self.start.values())) + 4}M"})
        else:
            meminfo = "/proc" if node is None else f"/sys/devices/system/node/node{node}"
            free_kb = int(system.run(f"awk '/MemFree/ {{ print $(NF - 1) }}' {meminfo}/meminfo"))
            self.grow(max(free_kb // 1024 - 20, 1))

    def sizes(self):
        reads = (f"read n <{CGROUPS}/{name}/memory.current; echo $n" for name in self.names)
        values = self.system.run("\n".join(reads)).split()
        return {name: int(value) / 2**20 for name, value in zip(self.names, values, strict=True)}

    def lost(self):
        return {name: self.start[name] - size for name, size in self.sizes().items()}

    def grow(self, mb):
        self.system.run(f"tenant hold -g {CGROUPS}/{self.hog} -a anon -s {mb} {self.options}")

    def steps(self, total_mb):
        """Yields the MB that each tenant has lost, until they have lost total_mb together."""
        for _ in range(40):
            self.grow(STEP_MB)
            lost = self.lost()
            yield lost
            if sum(lost.values()) >= total_mb:
                return
        raise AssertionError(f"pressure took no more than {lost}")

    def until(self, total_mb):
        return list(self.steps(total_mb))[-1]


def kernel_walks(system, names):
    """Whether its own walk runs at the limit of their parent, "pods", in the first 4 MB.

    Only that visits a cgroup that has nothing to give.
    """
    squeeze = Squeeze(system, names, "pods")
    system.run(f"echo 1 >{EVENTS}/memcg_heat_visit/enable; : >{TRACING}/trace")
    squeeze.until(4)
    trace = system.run(f"echo 0 >{EVENTS}/enable; cat {TRACING}/trace")
    visited = f"cgroup={system.row('pods/hog').inode} " in trace
    system.clean_up()
    return visited


def crowd(system, parent=None):
    """So many cgroups that stock MGLRU, which drains them one by one, cannot be lucky."""
    prefix = f"{parent}/" if parent else ""
    levels = {f"{prefix}{level}{i}": level for i, level in enumerate(["cold", "hot", "hot"] * 6)}
    script = [f"cd {CGROUPS}", f"mkdir -p {' '.join(levels)}"]
    script += [f"echo +memory >{parent}/cgroup.subtree_control"] if parent else []
    for name, level in levels.items():
        script += [heating(name, level), filling(name, 10 if level == "cold" else 5)]
    system.run("\n".join(script))
    return list(levels)


def hot_share(lost):
    return sum(mb for name, mb in lost.items() if "hot" in name) / sum(lost.values())


def probe(system, parent=None, after_set_up=lambda: None):
    """Whether the cold gave nearly all that pressure took from a crowd."""
    names = crowd(system, parent)
    after_set_up()
    walks = f"cat {SYSFS}/stats/heat_walks"
    walks_before = system.guest.attempt(walks)
    squeeze = Squeeze(system, names, parent)
    lost = squeeze.until(42)
    share = hot_share(lost)
    # Stock MGLRU comes this close to the order by chance.
    steered = system.guest.attempt(walks) != walks_before
    assert not (steered and 0.05 <= share <= 0.1), (
        f"neither ordered nor unordered: {lost} of {squeeze.start}\n"
        + system.guest.attempt(f"grep . {SYSFS}/stats/*")[1]
    )
    system.clean_up()
    return share < 0.05


@contextmanager
def tracing(system, function):
    """Yields a list, which at the end has the name of the task for each call."""
    callers = []
    system.run(f"cd {TRACING}; echo {function} >set_ftrace_filter; echo function >current_tracer")
    try:
        yield callers
    finally:
        trace = system.run(f"cd {TRACING}; cat trace; echo nop >current_tracer")
    callers += re.findall(rf"^ *(\S+)-\d+ .*: {function} ", trace, re.MULTILINE)


def oom_kills(system):
    return system.counters("/proc/vmstat")["oom_kill"]
