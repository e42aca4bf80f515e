# SPDX-License-Identifier: GPL-2.0
"""Loading, rolling back, and living beside other livepatches."""

import pytest
from memcg_heat.check import PATCHED

from ..harness import kernels
from ..harness.system import CGROUPS, DEFAULTS, LIVEPATCH, SYSFS, TRACING
from .scene import heating, oom_kills, probe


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
def test_the_command_knows_exactly_the_functions_that_are_patched(system):
    names = system.run(f"ls {LIVEPATCH}/vmlinux").split()
    patched = {name.partition(",")[0] for name in names if "," in name}
    memcg_lru = {"shrink_one", "lru_gen_online_memcg"}
    name = system.guest.machine.kernel
    has_it = kernels.like(name) != "6.1" and kernels.has_mglru(name)
    # Its caller stands in where it is inlined, and leads to the memcg LRU.
    by_name = "HAVE_shrink_node_memcgs" in (kernels.get(name).objects / "target.h").read_text()
    absent = {"shrink_node_memcgs"} if not by_name else set() if has_it else {"shrink_node"}
    assert patched == PATCHED - absent - (set() if has_it else memcg_lru)
    assert by_name or name != "debug"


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
def test_being_replaced_by_a_cumulative_livepatch_is_reported(system):
    system.run("insmod /other_patch.ko replace=1")
    try:
        system.guest.wait_until(f"grep -qx replaced {SYSFS}/state")
        assert system.get("fallback") == "none"
    finally:
        system.unload("other_patch")
    system.unload()


@pytest.mark.one_lru
def test_a_later_livepatch_is_never_bypassed_and_the_module_steps_aside(system):
    def shrinks_slab():
        before = system.counters("/proc/vmstat")["slabs_scanned"]
        system.run("ls -R /sys/kernel/slab >/dev/null; echo 2 >/proc/sys/vm/drop_caches")
        return system.counters("/proc/vmstat")["slabs_scanned"] > before

    system.expect("a later livepatch holds shrink_slab")
    system.run("insmod /other_patch.ko")
    try:
        system.guest.wait_until("grep -qx 0 /sys/kernel/livepatch/other_patch/transition")
        assert (system.get("fallback"), system.get("mode")) == ("overridden", "off")
        # That patch spares all slab, whatever the mode.
        system.set(mode="on")
        assert not shrinks_slab()
    finally:
        system.unload("other_patch")
    assert shrinks_slab()


@pytest.mark.one_lru
def test_refaults_cost_nothing_while_the_module_is_off_and_count_as_soon_as_it_is_on(system):
    probed = f"grep -q ^workingset_refault {TRACING}/enabled_functions"
    system.cgroup("tenant")
    system.run(probed)
    system.set(mode="off")
    system.guest.wait_until(f"! {probed}")
    system.run(f"echo on >{SYSFS}/mode; {probed}; {heating('tenant', 'hot')}")
    assert system.row("tenant").level == "hot"
    system.disable()
    system.guest.wait_until(f"! {probed}")


@pytest.mark.one_lru
def test_a_stalled_transition_shows_its_task_and_can_be_reversed(system):
    stall = "/sys/module/obstacle/parameters/stall_pid"
    sleeper = f"echo $$ >{stall}; echo 2 >/proc/sys/vm/drop_caches"
    system.run(f"insmod /obstacle.ko; sh -c '{sleeper}' >/dev/null 2>&1 &")
    try:
        system.guest.wait_until(f"grep -sq count_slowly /proc/$(cat {stall})/stack")
        pid = system.run(f"cat {stall}")
        system.run(f"echo 0 >{LIVEPATCH}/enabled")
        blockers = "$(grep -slx 1 /proc/[0-9]*/task/*/patch_state | cut -d/ -f3)"
        system.guest.wait_until(f'[ "{blockers}" = {pid} ]')
        assert system.get("state") == "transition"
        system.set(mode="off")
        assert system.get("mode") == "off"

        system.run(f"echo 1 >{LIVEPATCH}/enabled")
        system.guest.wait_until(f"grep -qx active {SYSFS}/state")
    finally:
        system.run(f"echo 0 >{stall}; rmmod obstacle")
    system.set(mode="on")
    assert probe(system)
