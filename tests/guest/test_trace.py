# SPDX-License-Identifier: GPL-2.0
"""The tracepoints tell the same story as the counters."""

import re

import pytest

from ..harness.system import EVENTS, TRACING
from .scene import Squeeze, await_level, tenant

pytestmark = pytest.mark.long("6.1")


def events(text, name):
    lines = re.findall(rf"{name}: (.*)", text)
    return [dict(field.split("=") for field in line.split()) for line in lines]


def test_each_visit_and_each_change_of_level_is_traced(system):
    system.run(f"echo 1 >{EVENTS}/enable; : >{TRACING}/trace")
    system.cgroup("pods")
    tenant(system, "pods/hot", "hot", 8)
    tenant(system, "pods/cold", "cold", 24)
    await_level(system, "pods/cold", "cold")
    # The level that is traced follows the price by one survey.
    system.table()
    hot = system.row("pods/hot")
    Squeeze(system, ["pods/hot", "pods/cold"], "pods").until(8)
    text = system.run(f"echo 0 >{EVENTS}/enable; cat {TRACING}/trace")

    changes = [e for e in events(text, "memcg_heat_level") if e["cgroup"] == str(hot.inode)]
    assert [e["old_level"] for e in changes] == ["cold", *(e["level"] for e in changes[:-1])]
    assert changes[-1]["level"] == "hot"

    cold = system.row("pods/cold")
    visits = [e for e in events(text, "memcg_heat_visit") if e["cgroup"] == str(cold.inode)]
    assert {(e["node"], e["level"]) for e in visits} == {("0", "cold")}
    assert max(int(e["heat"]) for e in visits) < 4
    assert all(int(e["scanned"]) >= int(e["reclaimed"]) for e in visits)
    reclaimed = sum(int(e["reclaimed"]) for e in visits)
    assert reclaimed == pytest.approx(cold.reclaimed_cold_pages, rel=0.02)


@pytest.mark.one_lru
def test_enabled_events_go_with_the_module(system):
    system.run(f"echo 1 >{EVENTS}/enable")
    tenant(system, "hot", "hot", 1)
    system.unload()
    system.run(f"cat {TRACING}/trace >/dev/null")
    assert "memcg_heat" not in system.run(f"cat {TRACING}/available_events")
