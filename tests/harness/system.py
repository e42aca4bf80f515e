# SPDX-License-Identifier: GPL-2.0
"""A guest as its operator sees it: the module, its files, cgroups and the kernel's log."""

import re
from dataclasses import dataclass

from . import kernels
from .qemu import Guest

SYSFS = "/sys/kernel/memcg_heat"
LIVEPATCH = "/sys/kernel/livepatch/memcg_heat"
TABLE = "/sys/kernel/debug/memcg_heat/cgroups"
TRACING = "/sys/kernel/tracing"
EVENTS = f"{TRACING}/events/memcg_heat"
CGROUPS = "/sys/fs/cgroup"
PARAMETERS = "/sys/module/memcg_heat/parameters"
LRUS = ["classic", "mglru"]
PAGES_PER_MB = 256
DEFAULTS = {
    "mode": "on",
    "policy": "adaptive",
    "scope": "all",
    "warm_threshold": 4,
    "hot_threshold": 8,
    "max_heat": 12,
    "decay_interval_ms": 1000,
    "decay_step": 1,
}

KERN_WARNING = 4
# Warnings that any out-of-tree module, or an emulated clock on a busy host, brings about
HARMLESS = [
    "loading out-of-tree module taints kernel",
    "hrtimer: interrupt took",
    "clocksource",
    "TSC found unstable",
    "sched: DL replenish lagged",
    r"workqueue: \w+ hogged CPU",
]


@dataclass(frozen=True)
class Row:
    """A line of the table of cgroups."""

    inode: int
    node: int
    heat: int
    level: str
    size_pages: int
    reclaimed_cold_pages: int
    reclaimed_warm_pages: int
    reclaimed_hot_pages: int
    refaulted_pages: int
    online: int
    override: str
    reason: str
    path: str
    # The released module has no such column.
    harm: str = "none"

    @property
    def reclaimed_pages(self) -> int:
        return self.reclaimed_cold_pages + self.reclaimed_warm_pages + self.reclaimed_hot_pages


def parse_table(text: str) -> list[Row]:
    heading, *lines = (line.split(" ") for line in text.splitlines())
    fields = (zip(heading, line, strict=True) for line in lines)
    return [Row(**{k: int(v) if v.isdigit() else v for k, v in row}) for row in fields]  # type: ignore[arg-type]


def parse_counters(text: str) -> dict[str, int]:
    """Lines of a name and a number, as in /proc/vmstat or memory.stat."""
    return {name: int(value) for name, value in re.findall(r"^(\S+?):? +(\d+)", text, re.MULTILINE)}


def hogging(cgroup: str, mb: int) -> str:
    """Joins before exec. With a stack that can be swapped, it may thrash instead of dying."""
    enter = f"echo 0 >{cgroup}/cgroup.procs; echo 1000 >/proc/self/oom_score_adj"
    return f"({enter}; exec tenant fill -g {cgroup} -a anon -s {mb})"


class System:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        self.run = guest.run
        self._expected: list[str] = []
        # Real faults during boot panic the kernel. The rest is about the virtual hardware.
        guest.take_log()
        self.run(f"ls /sys/devices/system/node/node{guest.machine.nodes - 1}")
        self.run(f"[ -e {TRACING}/trace ] || mount -t tracefs tracefs {TRACING}")

    def use_lru(self, lru: str) -> None:
        file, wanted = "/sys/kernel/mm/lru_gen/enabled", lru == "mglru"
        if not (wanted or kernels.has_mglru(self.guest.machine.kernel)):
            return
        features = self.run(f"echo {'y' if wanted else 'n'} >{file}; read n <{file}; echo $n")
        assert int(features, 16) & 1 == wanted

    def load(self, parameters: str = "", file: str = "/memcg_heat.ko") -> None:
        self.run(f"[ -e {SYSFS} ] || insmod {file} {parameters}")
        self.guest.wait_until(f"grep -qx 0 {LIVEPATCH}/transition")

    def disable(self, patch: str = "memcg_heat") -> None:
        folder = f"/sys/kernel/livepatch/{patch}"
        self.guest.wait_until(f"! grep -sqx 1 {folder}/transition")
        self.run(f"[ ! -e {folder} ] || echo 0 >{folder}/enabled")
        self.guest.wait_until(f"! grep -sq '[1-9]' /sys/module/{patch}/refcnt")

    def unload(self, patch: str = "memcg_heat") -> None:
        self.disable(patch)
        self.run(f"[ ! -e /sys/module/{patch} ] || rmmod {patch}")

    def get(self, name: str) -> str:
        return self.run(f"cat {SYSFS}/{name}")

    def set(self, **tunables: object) -> None:
        self.run("\n".join(f"echo {value} >{SYSFS}/{name}" for name, value in tunables.items()))

    def reset_tunables(self) -> None:
        self.set(warm_threshold=1, max_heat=2**32 - 1, hot_threshold=8)
        self.set(**DEFAULTS, reclaim_first="", reclaim_last="")

    def freeze_heat(self) -> None:
        self.set(decay_interval_ms=3_600_000)

    def stats(self) -> dict[str, int]:
        return parse_counters(self.run(f"cd {SYSFS}/stats; grep . * | tr : ' '"))

    def counters(self, path: str) -> dict[str, int]:
        return parse_counters(self.run(f"cat {path}"))

    def table(self) -> list[Row]:
        return parse_table(self.run(f"cat {TABLE}"))

    def row(self, cgroup: str, node: int = 0) -> Row:
        (row,) = (r for r in self.table() if (r.path, r.node, r.online) == (f"/{cgroup}", node, 1))
        return row

    def cgroup(self, name: str, **settings: object) -> None:
        """Makes a cgroup. A setting such as swap_max=0 goes to memory.swap.max."""
        script = [f"cd {CGROUPS}"]
        if parent := name.rpartition("/")[0]:
            script += [f"echo +memory >{parent}/cgroup.subtree_control"]
        script += [f"mkdir -p {name}"]
        script += [f"echo {v} >{name}/memory.{k.replace('_', '.')}" for k, v in settings.items()]
        self.run("\n".join(script))

    def expect(self, pattern: str) -> None:
        """Admits warnings that the running test provokes on purpose."""
        self._expected.append(pattern)

    def complaints(self) -> list[str]:
        """What the kernel has logged since the last call, from warnings up."""
        admitted = re.compile("|".join(HARMLESS + self._expected))
        self._expected = []
        log = self.guest.take_log()
        return [text for level, text in log if level <= KERN_WARNING and not admitted.search(text)]

    def leaks(self) -> str:
        if self.guest.machine.kernel != "debug":
            return ""
        # kmemleak reports only objects that are 5 s old and that two scans found unchanged.
        file = "/sys/kernel/debug/kmemleak"
        return self.run(f"sleep 5; echo scan >{file}; echo scan >{file}; cat {file}", timeout=600)

    def clean_up(self) -> None:
        self.run(
            f"""
            killall -q -9 tenant || true
            while grep -sqx 'populated 1' {CGROUPS}/*/cgroup.events; do sleep 0.1; done
            rm -rf /mnt/*
            echo 3 >/proc/sys/vm/drop_caches
            until find {CGROUPS} -mindepth 1 -depth -type d -exec rmdir {{}} +; do sleep 0.1; done
            """
        )
