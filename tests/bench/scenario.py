# SPDX-License-Identifier: GPL-2.0
"""A crowded host, described as data."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tenant:
    """A cgroup and what runs in it.

    `command` is a verb of tests/programs/tenant.c with its options. The runner adds the
    cgroup, the counters, the seed and a stretch of the disk. The oracle protects a tenant
    while it is hot. One that `was_hot` is frozen when the measured time begins, and if a
    scenario has any such, its hot tenants are frozen until then.
    """

    name: str
    command: str
    hot: bool = False
    was_hot: bool = False


@dataclass(frozen=True)
class Program(Tenant):
    """A real program. `command` is shell that starts it in the cgroup, and then returns.

    The command may feed the file $counters through `tenant count`. If it does not, `report`
    is shell that prints its counters as `tenant report` would.
    """

    report: str = ""


@dataclass(frozen=True)
class Scenario:
    name: str
    tenants: list[Tenant]
    # Values for files below /sys/fs/cgroup, such as {"pods/memory.max": "380M"}
    limits: dict[str, str] = field(default_factory=dict)
    # A shell loop that runs beside the tenants, in /sys/fs/cgroup
    background: str = ""
    # False where the hot tenants do not fit, so that protecting them would end in OOM
    has_oracle: bool = True
    swap: bool = True
    memory_mb: int = 512
    nodes: int = 1
    warm_up_s: int = 10
    measure_s: int = 6
    # Debian packages that /mnt holds, and shell that readies them, once for all runs
    packages: tuple[str, ...] = ()
    preparation: str = ""

    @property
    def swaps_roles(self) -> bool:
        return any(tenant.was_hot for tenant in self.tenants)
