# SPDX-License-Identifier: GPL-2.0
"""Each tunable changes what happens, and a bad write changes nothing."""

import pytest

from ..harness import kernels
from ..harness.system import DEFAULTS, PAGES_PER_MB, SYSFS
from .scene import (
    Squeeze,
    await_level,
    await_reason,
    crowd,
    fill,
    heat_up,
    kernel_walks,
    probe,
    tenant,
)

pytestmark = pytest.mark.long("6.1")

MB = 40


def test_observe_counts_but_reclaims_as_stock(system):
    system.set(mode="observe")
    before = system.stats()
    assert not probe(system)
    after = system.stats()
    assert after["reclaimed_hot_pages"] - before["reclaimed_hot_pages"] > PAGES_PER_MB
    assert after["stock_walks"] > before["stock_walks"]
    assert after["heat_walks"] == before["heat_walks"]


def test_off_takes_effect_at_once_and_keeps_no_books(system):
    before = {}

    def switch_off():
        system.set(mode="off")
        before.update(system.stats())

    assert not probe(system, after_set_up=switch_off)
    tenant(system, "late", "hot", 1)
    gauges = {"tracked_memcgs": 0, "table_bytes": 0}
    assert system.stats() | gauges == before | gauges
    assert system.get("state") == "active"
    system.clean_up()
    system.set(mode="on")
    assert probe(system)


def pods(system, *levels):
    system.cgroup("pods")
    for level in levels:
        tenant(system, f"pods/{level}", level, MB)
    return [f"pods/{level}" for level in levels]


def test_a_higher_warm_threshold_puts_the_warm_among_the_cold(system):
    """Where all have one level, the kernel's own walk runs."""

    def cold_and_warm():
        names = pods(system, "cold", "warm")
        await_reason(system, "pods/cold", "sparing_pages")
        return names

    assert not kernel_walks(system, cold_and_warm())
    system.set(hot_threshold=12, warm_threshold=11)
    assert kernel_walks(system, cold_and_warm())


def test_a_higher_hot_threshold_puts_the_hot_among_the_warm(system):
    assert not kernel_walks(system, pods(system, "warm", "hot"))
    system.set(hot_threshold=12)
    assert kernel_walks(system, pods(system, "warm", "hot"))


@pytest.mark.one_lru
def test_max_heat_is_the_top_of_the_scale(system):
    """Beside idle memory, what is in use is at three quarters of it or above."""
    tenant(system, "idle", "cold", 8)
    tenant(system, "hot", "hot", 8)
    await_reason(system, "hot", "cooling")
    system.set(max_heat=2**32 - 1)
    share = system.row("hot").heat / (2**32 - 1)
    assert 0.7499 < share <= 1
    for top in [100, 8]:
        system.set(max_heat=top)
        assert system.row("hot").heat == pytest.approx(top * share, abs=1)


@pytest.mark.one_lru
@pytest.mark.parametrize(
    "interval_ms,step,cooled", [(2000, 1, False), (100, 1, True), (2000, 30, True)]
)
def test_heat_decays_by_the_set_step_at_the_set_interval(system, interval_ms, step, cooled):
    """Its pages have gone unused since it missed some, which is worth several steps less."""
    tenant(system, "once", "hot", 4)
    await_reason(system, "once", "cooling")
    system.set(decay_step=step, decay_interval_ms=interval_ms)
    system.run("sleep 3")
    assert (system.row("once").reason != "cooling") == cooled


def test_heat_spares_a_cgroup_until_it_has_decayed_and_does_not_come_back(system):
    once, later = pods(system, "hot", "cold")
    await_reason(system, once, "cooling")
    squeeze = Squeeze(system, [once, later], "pods")
    assert squeeze.until(8)[once] < 1

    system.set(decay_interval_ms=50)
    system.run("sleep 1")
    system.freeze_heat()
    # Its cache is the older, so it is no hotter than the other's.
    await_level(system, once, "cold")
    assert squeeze.until(1.3 * MB)[once] > 0.2 * MB


def test_rfc_policy_ignores_refaults_and_heats_cgroups_that_scanned_nothing(system, kernel, lru):
    system.set(policy="rfc", mode="observe")
    system.cgroup("pods", max="20M")
    for name in ("missing", "small", "stream"):
        system.cgroup(f"pods/{name}")
    heat_up(system, "pods/missing", "hot")
    assert system.row("pods/missing").heat == 0

    fill(system, "pods/small", 1)
    fill(system, "pods/stream", 60, "-f /dev/nullb0")
    assert system.row("pods/small").level == "hot"
    assert system.row("").heat == 0

    system.set(mode="on")
    system.cgroup("pods", max="26M")
    fill(system, "pods/small", 4)
    fill(system, "pods/stream", 60, "-f /dev/nullb0 -o 100")
    # From 6.18 on the classic LRU, this scoring rates the stream as hot too, and so spares nobody.
    if lru != "classic" or not {kernel.name, kernels.like(kernel.name)} & {"6.18", "7.x"}:
        assert system.row("pods/small").size_pages > 3 * PAGES_PER_MB

    system.clean_up()
    assert {system.row(name).heat for name in crowd(system)} == {0}


@pytest.mark.one_lru
def test_rfc_heat_decays_only_when_reclaim_looks_at_it_and_not_with_each_sweep(system):
    system.set(policy="rfc", mode="observe")
    system.cgroup("pods", max="20M")
    for name in ("small", "stream"):
        system.cgroup(f"pods/{name}")
    fill(system, "pods/small", 1)
    fill(system, "pods/stream", 30, "-f /dev/nullb0")
    system.set(decay_interval_ms=100)
    system.run("sleep 0.2")
    heat = system.row("pods/small").heat
    # Each of these starts a sweep.
    system.run(f"for _ in $(seq 4); do echo observe >{SYSFS}/mode; sleep 0.2; done")
    assert system.row("pods/small").heat == heat > 4


BAD_WRITES = {
    "mode": ["", "onn", "o", "1", "on off"],
    "policy": ["best", "rfc1"],
    "scope": ["local"],
    "warm_threshold": ["0", "-1", "8", "9", "2x", "2 3", "0x2", "2.0", "2\\0003"],
    "hot_threshold": ["4", "13", "4294967304"],
    "max_heat": ["7", "4294967296"],
    "decay_interval_ms": ["0", "1s", "99999999999999999999999"],
    "decay_step": ["0", "-1", " "],
}


@pytest.mark.one_lru
@pytest.mark.parametrize("folder", [SYSFS, "/sys/module/memcg_heat/parameters"])
def test_a_bad_write_fails_and_changes_nothing(system, folder):
    system.reset_tunables()
    for name, values in BAD_WRITES.items():
        # The kernel hands a parameter's parser the text up to the first NUL only.
        for value in (v for v in values if folder == SYSFS or "\\0" not in v):
            status, output = system.guest.attempt(
                f"printf '%b\\n' '{value}' | dd of={folder}/{name}"
            )
            assert status and ("Invalid argument" in output or "out of range" in output), value
    for name, value in DEFAULTS.items():
        assert system.guest.attempt(f"cat {folder}/{name}") == (0, f"{value}\n")

    system.run(f"printf 6 >{folder}/warm_threshold; printf rfc >{folder}/policy")
    assert (system.get("warm_threshold"), system.get("policy")) == ("6", "rfc")
