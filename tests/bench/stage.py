# SPDX-License-Identifier: GPL-2.0
"""The guest that a scenario runs in. It is booted and saved once, and resumed for each run."""

import functools
from dataclasses import replace

from ..harness import kernels, qemu
from ..harness.cache import CACHE, PROJECT, digest, made_once, progress, unpacked_with_dependencies
from ..harness.qemu import Guest, Machine
from .scenario import Scenario

PREPARATION_LIMIT_S = 1800
# Nobody misses that each page is cleared before use, which is slow to emulate.
ARGUMENTS = "mitigations=off init_on_alloc=0"

_packages = functools.cache(unpacked_with_dependencies)


def _machine(kernel: str, scenario: Scenario) -> Machine:
    latency_ns = 1000 * scenario.disk_us * scenario.slower
    return Machine(
        kernel,
        scenario.memory_mb,
        nodes=scenario.nodes,
        icount=True,
        arguments=f"{ARGUMENTS} null_blk.completion_nsec={latency_ns}",
        files={"/stopwatch.ko": kernels.helper_module(kernels.get(kernel), "stopwatch")},
        with_module=False,
        disk_tree=_packages(scenario.packages) if scenario.packages else None,
    )


def name(kernel: str, scenario: Scenario) -> str:
    """Changes with all that the saved guest depends on."""
    machine = _machine(kernel, scenario)
    facts = [replace(machine, files={}), qemu.KERNEL_ARGUMENTS, qemu.accelerator(machine)]
    sources = ["harness/init", "programs/tenant.c", "programs/stopwatch/stopwatch.c"]
    key = digest([facts, scenario.preparation], (PROJECT / "tests" / s for s in sources))
    return f"{kernels.get(kernel).release}_{key}"


def resume(kernel: str, scenario: Scenario) -> Guest:
    machine, folder = _machine(kernel, scenario), CACHE / "guests" / name(kernel, scenario)
    with made_once(folder) as missing:
        if missing:
            progress(f"preparing a guest for {scenario.name} on {kernel}")
            with Guest(machine) as guest:
                guest.run(scenario.preparation, PREPARATION_LIMIT_S)
                guest.save(folder)
    return Guest(machine, folder)
