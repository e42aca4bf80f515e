# SPDX-License-Identifier: GPL-2.0
"""Loading, rolling back, and living beside other livepatches."""

import re

import pytest

from ..harness import kernels
from ..harness.system import CGROUPS, DEFAULTS, LIVEPATCH, SYSFS
from .scene import oom_kills, probe


def refusal(system, command):
    """Runs an insmod that has to fail and leave nothing behind, and returns the log."""
    status, _ = system.guest.attempt(command)
    assert status
    system.guest.wait_until("[ ! -e /sys/module/memcg_heat ]")
    system.run(f"[ ! -e {SYSFS} ]; [ ! -e {LIVEPATCH} ]; [ ! -e /sys/kernel/debug/memcg_heat ]")
    return "\n".join(system.complaints())


def test_a_probe_fails_on_stock_passes_when_loaded_and_fails_after_rollback(stock):
    assert not probe(stock)
    stock.load()
    stock.freeze_heat()
    assert probe(stock)
    assert not probe(stock, after_set_up=stock.disable)
    assert stock.get("state") == "disabled"
    stock.unload()
    assert not probe(stock)


@pytest.mark.machine(cpus=2, nodes=2, memory_mb=384)
def test_load_disable_and_rmmod_work_repeatedly_under_pressure(stock):
    kills = oom_kills(stock)
    stock.cgroup("pods", max="50M")
    for name in ("pods/service", "pods/backup", "backup", "heap"):
        stock.cgroup(name)
    stock.run(
        f"""
        cd {CGROUPS}
        tenant serve -g pods/service -f /mnt/service -s 40 -a mmap -p 100000
        tenant serve -g heap -a anon -s 40 -p 100000
        tenant stream -g pods/backup -f /mnt/backup -s 500 -r 2
        tenant fill -g backup -f /dev/nullb0 -s 250 -o 200000
        tenant stream -g backup -f /dev/nullb0 -s 100000 -r 4
        """
    )
    for _ in range(3):
        stock.load()
        stock.guest.wait_until(f"[ $(cat {SYSFS}/stats/reclaimed_cold_pages) -gt 1500 ]")
        assert stock.stats()["heat_walks"] > 0
        stock.unload()
    assert oom_kills(stock) == kills
    assert stock.run("pidof tenant | wc -w") == "4"


@pytest.mark.one_lru
def test_the_walk_is_redirected_by_name_where_the_kernel_has_it(system):
    patched = {name.partition(",")[0] for name in system.run(f"ls {LIVEPATCH}/vmlinux").split()}
    if system.guest.machine.kernel == "debug":
        assert "shrink_node_memcgs" in patched
    else:
        assert "shrink_node" in patched and "shrink_node_memcgs" not in patched


@pytest.mark.one_lru
def test_rmmod_is_refused_while_the_patch_is_enabled(system):
    assert system.guest.attempt("rmmod memcg_heat")[0]
    assert system.get("state") == "active"


@pytest.mark.one_lru
def test_defaults_are_as_documented_and_parameters_come_in_any_order(stock):
    stock.load()
    assert {name: stock.get(name) for name in DEFAULTS} == {k: str(v) for k, v in DEFAULTS.items()}
    stock.unload()

    wanted = {"warm_threshold": "20", "hot_threshold": "30", "max_heat": "40", "mode": "observe"}
    wanted |= {"policy": "rfc", "scope": "global", "decay_interval_ms": "7", "decay_step": "3"}
    stock.load(" ".join(f"{name}={value}" for name, value in wanted.items()))
    assert {name: stock.get(name) for name in wanted} == wanted


@pytest.mark.one_lru
@pytest.mark.parametrize("parameter", ["warm_threshold=8", "decay_step=0", "mode=fast"])
def test_a_bad_parameter_stops_the_load_and_is_named(stock, parameter):
    assert parameter.partition("=")[0] in refusal(stock, f"insmod /memcg_heat.ko {parameter}")


@pytest.mark.one_lru
def test_a_module_for_another_build_of_the_kernel_is_refused(stock, kernel):
    line = re.search("TARGET_BUILD_ID(.*)", (kernel.objects / "target.h").read_text())[1]
    build_id = bytes(int(byte, 16) for byte in re.findall("0x..", line))
    offset = kernels.module(kernel).read_bytes().index(build_id[:8])
    stock.run(
        f"""
        cp /memcg_heat.ko /mnt/foreign.ko
        printf other | dd of=/mnt/foreign.ko bs=1 seek={offset} conv=notrunc
        """
    )
    assert "another build of the kernel" in refusal(stock, "insmod /mnt/foreign.ko")


@pytest.mark.one_lru
def test_an_earlier_livepatch_of_a_wrapped_function_is_never_masked(stock):
    stock.run("insmod /other_patch.ko")
    try:
        stock.guest.wait_until("grep -qx 0 /sys/kernel/livepatch/other_patch/transition")
        log = refusal(stock, "insmod /memcg_heat.ko")
        assert "another livepatch holds workingset_refault()" in log
    finally:
        stock.unload("other_patch")


@pytest.mark.one_lru
def test_being_replaced_by_a_cumulative_livepatch_is_reported(system):
    system.run("insmod /other_patch.ko replace=1")
    try:
        system.guest.wait_until(f"grep -qx replaced {SYSFS}/state")
    finally:
        system.unload("other_patch")
    system.unload()
