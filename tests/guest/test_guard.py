# SPDX-License-Identifier: GPL-2.0
"""The guard trips on harm that heat does, and on nothing else.

It logs when it trips or steps back, so every other test shows the second half as well.
"""

import pytest

from ..harness import kernels
from ..harness.system import CGROUPS, PARAMETERS, SYSFS, TABLE, hogging
from .scene import fill, filling, oom_kills, probe, tenant

pytestmark = pytest.mark.long("6.1")


def stream_until(system, condition, limit="16M"):
    system.cgroup("pods", max=limit)
    system.cgroup("pods/stream")
    system.run(f"tenant stream -g {CGROUPS}/pods/stream -f /dev/nullb0 -s 100000 -r 20")
    system.guest.wait_until(condition)


@pytest.mark.one_lru
def test_slow_surveys_trip_the_guard_which_stays_off_and_says_why(faulty):
    kills = oom_kills(faulty)
    faulty.run(f"echo 1200 >{PARAMETERS}/inject_survey_ms")
    stream_until(faulty, f"! grep -qx none {SYSFS}/fallback")
    assert (faulty.get("fallback"), faulty.get("mode")) == ("walk_time", "off")
    (line,) = faulty.complaints()
    assert "falling back to mode=off (walk_time)" in line

    before = faulty.stats()
    faulty.run(f"echo 0 >{PARAMETERS}/inject_survey_ms")
    fill(faulty, "pods/stream", 32)
    assert faulty.stats()["heat_walks"] == before["heat_walks"]
    assert (before["fallbacks"], oom_kills(faulty)) == (1, kills)

    faulty.set(mode="on")
    fill(faulty, "pods/stream", 32)
    assert faulty.stats()["heat_walks"] > before["heat_walks"]
    assert faulty.get("fallback") == "none"


def test_the_guard_steps_back_from_scans_in_vain_for_as_long_as_they_last(faulty):
    def harms():
        return {row.path: row.harm for row in faulty.table() if row.harm != "none"}

    faulty.expect("stepping back")
    kills = oom_kills(faulty)
    faulty.cgroup("pods")
    faulty.set(reclaim_last="/pods/service")
    tenant(faulty, "pods/service", "hot", 4, min="2M")
    faulty.run(f"echo 97 >{PARAMETERS}/inject_vain_percent")
    stream_until(faulty, f"grep -q ' scans /pods/stream$' {TABLE} && killall -STOP tenant", "64M")
    if not harms():
        more = filling("pods/stream", 2, "-o $((n * 2))")
        faulty.guest.wait_until(f"{more}; grep -q scans {TABLE}")
    assert harms() == {"/pods/stream": "scans"}
    log = "\n".join(text for _, text in faulty.guest.take_log())
    assert f"(scans): cgroup {faulty.row('pods/stream').inode} on node 0" in log
    assert (faulty.get("fallback"), faulty.get("mode")) == ("none", "on")

    faulty.run(f"echo 0 >{PARAMETERS}/inject_vain_percent")
    before = faulty.stats()
    fill(faulty, "pods/stream", 2, "-f /dev/nullb0 -o 300000")
    assert faulty.stats()["heat_walks"] == before["heat_walks"]
    faulty.run("killall -CONT tenant")
    faulty.guest.wait_until(f"[ $(cat {SYSFS}/stats/heat_walks) -gt {before['heat_walks']} ]")
    assert harms() == {} and oom_kills(faulty) == kills


@pytest.mark.parametrize("parent", [None, "pods"], ids=["global", "parent"])
def test_a_true_oom_kills_the_hog_and_does_not_trip_the_guard(system, parent):
    prefix = f"{parent}/" if parent else ""
    if parent:
        system.cgroup(parent, max="64M")
    tenant(system, f"{prefix}hot", "hot", 20)
    system.cgroup(f"{prefix}hog", swap_max=0)
    kills = oom_kills(system)
    status, _ = system.guest.attempt(hogging(f"{CGROUPS}/{prefix}hog", 1000))
    # The kill's report has a stack trace and a dump of memory, in warnings of many kinds.
    assert not [line for line in system.complaints() if "memcg_heat: " in line]

    assert status == 137 and oom_kills(system) > kills
    assert system.row(f"{prefix}hot").size_pages < 256
    assert system.get("fallback") == "none"


def test_failing_allocations_cost_the_order_only_until_they_succeed(faulty):
    faulty.run(f"echo 100 >{PARAMETERS}/inject_enomem_percent")
    kills = oom_kills(faulty)
    assert not probe(faulty)
    faulty.run(f"echo 0 >{PARAMETERS}/inject_enomem_percent")
    assert probe(faulty)
    assert oom_kills(faulty) == kills


@pytest.mark.one_lru
def test_reclaim_that_never_reaches_the_walk_is_reported(faulty):
    faulty.expect("reclaims without reaching the walk")
    faulty.cgroup("stream")
    faulty.run(f"echo 1 >{PARAMETERS}/inject_blindness")
    faulty.run(f"tenant stream -g {CGROUPS}/stream -f /dev/nullb0 -s 100000")
    faulty.guest.wait_until(f"grep -qx unreached {SYSFS}/state")
    faulty.run(f"echo 0 >{PARAMETERS}/inject_blindness")
    faulty.guest.wait_until(f"grep -qx active {SYSFS}/state")


@pytest.mark.one_lru
def test_reclaim_at_a_leafs_own_limit_is_not_reported_as_unreached(system):
    system.cgroup("stream", max="8M")
    system.run(f"tenant stream -g {CGROUPS}/stream -f /dev/nullb0 -s 100000 -r 20; sleep 5")
    assert system.counters(f"{CGROUPS}/stream/memory.stat")["pgscan"] > 4096
    assert system.get("state") == "active"


def test_injected_faults_are_compiled_out_of_a_normal_build(kernel):
    normal, testing = (kernels.module(kernel, t).read_bytes() for t in (False, True))
    assert b"parm=inject_" in testing and b"parm=inject_" not in normal
