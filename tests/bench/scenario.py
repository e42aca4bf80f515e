# SPDX-License-Identifier: GPL-2.0
"""A crowded host, described as data."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tenant:
    """A cgroup and what runs in it.

    `command` is a verb of tests/programs/tenant.c with its options. The runner adds the
    cgroup, the counters, the seed and a stretch of the disk.
    """

    name: str
    command: str
    hot: bool = False


@dataclass(frozen=True)
class Scenario:
    name: str
    tenants: list[Tenant]
    # Values for memory.* files, such as {"pods/memory.max": "380M"}
    limits: dict[str, str] = field(default_factory=dict)
    swap: bool = True
    memory_mb: int = 512
    warm_up_s: int = 12
    measure_s: int = 8
