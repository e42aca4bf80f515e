# SPDX-License-Identifier: GPL-2.0
"""What programs written against a release rely on. These lists may grow, and never shrink."""

import json
import re
from pathlib import Path

import pytest

from ..harness.system import EVENTS, PARAMETERS, SYSFS, TABLE
from .scene import configure

CONFIGURATION = Path(__file__).with_name("released-4ea7aa1.conf").read_text()
RECORD = '{"loaded_in": null, "loaded_at": 0, "unclean": 0, "lockout": "it crashed"}'

# Each with its default, and other values that it takes
TUNABLES = {
    "mode": "on observe off",
    "policy": "adaptive rfc",
    "scope": "all global",
    "warm_threshold": "4 1",
    "hot_threshold": "8 12",
    "max_heat": "12 4294967295",
    "decay_interval_ms": "1000 1 4294967295",
    "decay_step": "1 4294967295",
}
FILES = {"state": "active\n", "fallback": "none\n", "reclaim_first": "\n", "reclaim_last": "\n"}
COUNTERS = """
    reclaimed_cold_pages reclaimed_warm_pages reclaimed_hot_pages reclaimed_slab_pages
    refaulted_pages heat_walks stock_walks skipped_memcgs surveys fallbacks table_bytes
    tracked_memcgs""".split()
COLUMNS = """
    inode node heat level size_pages reclaimed_cold_pages reclaimed_warm_pages reclaimed_hot_pages
    refaulted_pages online override reason path""".split()
TRACEPOINTS = {
    "memcg_heat_visit": "u64 cgroup,u64 scanned,u64 reclaimed,int node,u32 heat,u32 level",
    "memcg_heat_level": "u64 cgroup,int node,u32 heat,u32 level,u32 old_level",
}
JSON_KEYS = {
    "check --config /missing": """
        can_run problems.name problems.cause problems.remedy competition.verdict
        competition.host_reclaimed_pages competition.parents_reclaimed_pages
        competition.refaulted_pages competition.parents_at_limit""".split(),
    "status": [
        *"state mode policy fallback blockers configured_mode config_error lockout".split(),
        *(f"stats.{name}" for name in COUNTERS),
    ],
    "top --once --interval 0.1 --sort size --limit 3": """
        omitted cgroups.path cgroups.inode cgroups.node cgroups.online cgroups.heat cgroups.level
        cgroups.override cgroups.reason cgroups.size_bytes cgroups.reclaim_bytes_per_s
        cgroups.refault_bytes_per_s cgroups.psi_some_avg10""".split(),
    "trial --rounds 2 --settle 0 --period 0.1 --limit 1": [
        *"rounds settle_s period_s verdict cgroups.path cgroups.verdict".split(),
        *(
            f"{owner}.{figure}"
            for owner in ("host", "cgroups")
            for figure in ("refault_bytes_per_s", "stall_percent", "io_bytes_per_s")
        ),
        *(
            f"host.refault_bytes_per_s.{key}"
            for key in ("observe", "on", "change", "margin", "verdict")
        ),
    ],
}
METRICS = """
    active configured config_valid locked_out state{state} mode{mode} fallback{reason}
    reclaimed_pages_total{level} refaulted_pages_total heat_walks_total stock_walks_total
    fallbacks_total tracked_memcgs table_bytes cgroups_omitted cgroup_heat{cgroup,node}
    cgroup_size_bytes{cgroup,node} cgroup_reclaimed_pages_total{cgroup,node}
    cgroup_refaulted_pages_total{cgroup,node}""".split()


def keys(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, prefix)}
    items = value.items() if isinstance(value, dict) else []
    return {key for name, item in items for key in {prefix + name, *keys(item, f"{prefix}{name}.")}}


def test_the_files_and_parameters_hold_and_take_what_they_did(debian):
    debian.heat("rollback")
    debian.run("modprobe memcg_heat")
    debian.guest.wait_until(f"grep -qx active {SYSFS}/state")
    for name, values in TUNABLES.items():
        default, *others = values.split()
        writes = "".join(f"; echo {value} >{name}; cat {name}" for value in [*others, default])
        seen = debian.run(f"cd {SYSFS}; cat {PARAMETERS}/{name} {name}{writes}")
        assert seen.split() == [default, default, *others, default]
    for name, text in FILES.items():
        assert debian.guest.attempt(f"cat {SYSFS}/{name}") == (0, text)
    assert all(debian.run(f"cat {SYSFS}/stats/{name}").isdecimal() for name in COUNTERS)


def test_the_table_has_its_columns_with_the_path_last(loaded):
    heading = loaded.run(f"head -n1 {TABLE}").split(" ")
    assert [name for name in heading if name in COLUMNS] == COLUMNS and heading[-1] == "path"


@pytest.mark.parametrize("event", TRACEPOINTS)
def test_a_tracepoint_has_its_fields_in_their_places(loaded, event):
    fields = re.findall(r"field:(.*?);", loaded.run(f"cat {EVENTS}/{event}/format"))
    own = ",".join(field for field in fields if "common_" not in field)
    assert f"{own},".startswith(f"{TRACEPOINTS[event]},")


@pytest.mark.parametrize("command", JSON_KEYS, ids=lambda command: command.split()[0])
def test_a_report_has_its_keys(loaded, command):
    report = loaded.report(command, status=int("missing" in command))
    assert set(JSON_KEYS[command]) - keys(report) == set()


def test_the_metrics_have_their_names_and_labels(loaded):
    series = re.findall(r"^memcg_heat_(\S+)", loaded.heat("metrics"), re.MULTILINE)
    assert set(METRICS) - {re.sub(r'=".*?"', "", name) for name in series} == set()


def test_the_released_configuration_means_what_it_did(loaded):
    def applied(text):
        configure(loaded, text)
        loaded.heat("apply")
        names = " ".join([*TUNABLES, "reclaim_first", "reclaim_last"])
        return loaded.run(f"cd {SYSFS}; cat {names}").split()

    defaults = ["observe", "adaptive", "all", "4", "8", "12", "1000", "1"]
    overrides = ["/system.slice/backup*.service", "/system.slice/postgresql.service"]
    assert applied(CONFIGURATION) == defaults
    assert applied(re.sub(r"^#(?=\S)", "", CONFIGURATION, flags=re.M)) == defaults + overrides


def test_a_released_lockout_still_holds(debian):
    debian.heat("rollback")
    debian.run(f"mkdir -p /var/lib/memcg-heat; echo '{RECORD}' >/var/lib/memcg-heat/boots.json")
    assert json.loads(RECORD)["lockout"] in debian.heat("load", status=4)
    debian.heat("clear")
    debian.heat("load")
