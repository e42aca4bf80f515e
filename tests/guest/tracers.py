# SPDX-License-Identifier: GPL-2.0
"""perf and bpftrace read the tracepoints. Outside `make test`, as bpftrace is slow to emulate."""

import re

import pytest

from ..harness.system import CGROUPS
from .scene import tenant
from .test_trace import events

PRESSURE = f"sh -c 'echo 12M >{CGROUPS}/pods/memory.max'"
pytestmark = [
    pytest.mark.machine(memory_mb=1024, programs=("perf", "bpftrace")),
    pytest.mark.one_lru,
    pytest.mark.stock_kernels,
]


@pytest.fixture
def pods(system):
    system.cgroup("pods")
    tenant(system, "pods/cold", "cold", 24)
    return system


def test_perf_records_each_visit(pods):
    record = f"perf record -q -N -B -a -e memcg_heat:memcg_heat_visit -o /mnt/data {PRESSURE}"
    visits = events(pods.run(f"{record}; perf script -i /mnt/data", 300), "memcg_heat_visit")
    cold = pods.row("pods/cold")
    reclaimed = sum(int(e["reclaimed"]) for e in visits if e["cgroup"] == str(cold.inode))
    assert reclaimed == cold.reclaimed_cold_pages > 0
    assert {e["level"] for e in visits} == {"cold"}
    pods.unload()


def test_bpftrace_sums_the_visits_by_cgroup(pods):
    script = "t:memcg_heat:memcg_heat_visit { @pages[args->cgroup] = sum(args->reclaimed); }"
    text = pods.run(
        f"""
        bpftrace -e '{script} i:s:1 {{ print("attached"); }}' -B none >/tmp/out 2>&1 &
        until grep -q attached /tmp/out || ! kill -0 $!; do sleep 1; done
        {PRESSURE}; kill $! || true; wait $! || true; cat /tmp/out""",
        300,
    )
    cold = pods.row("pods/cold")
    sums = dict(re.findall(r"@pages\[(\d+)\]: (\d+)", text))
    assert int(sums.get(str(cold.inode), 0)) == cold.reclaimed_cold_pages > 0, text
    pods.unload()
