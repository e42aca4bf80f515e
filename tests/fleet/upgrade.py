# SPDX-License-Identifier: GPL-2.0
"""An upgrade from the packages of an older version."""

import re

from ..harness import kernels
from ..harness.cache import host
from ..harness.system import SYSFS
from .test_released import JSON_KEYS, RECORD, keys

EDIT = """
    sed -i 's/^mode = observe/mode = on/; s/^#max_heat.*/max_heat = 20/' /etc/memcg-heat.conf
    echo '/system.slice/agent.service = last' >>/etc/memcg-heat.conf"""
COMMANDS = "check load apply rollback status top trial metrics clear note-shutdown".split()


def released_packages(kernel, folder):
    tree = kernels.released_tree(kernels.get(kernel), kernels.OLDER_VERSION)
    host(tree / "tools/make-deb", folder)
    return {file.name.partition("_")[0]: file for file in folder.glob("*.deb")}


def interface(debian):
    """Flags, JSON keys and metric names. Each command's exit code is checked as it runs."""
    found = set(re.findall(r"^memcg_heat_\w+", debian.heat("metrics"), re.MULTILINE))
    for command in COMMANDS:
        found |= {(command, flag) for flag in re.findall("--[a-z-]+", debian.heat(f"{command} -h"))}
    for command in JSON_KEYS:
        report = debian.report(command, status=int("missing" in command))
        found |= {(command, key) for key in keys(report)}
    debian.heat("apply --config /missing", status=2)
    return found


def check(debian, upgrade):
    """The released packages are installed, and `upgrade` installs the present ones."""
    debian.run(f"{EDIT}; systemctl start memcg-heat")
    before, edited = interface(debian), debian.run("cat /etc/memcg-heat.conf")
    debian.run(f"echo '{RECORD}' >/var/lib/memcg-heat/boots.json")

    upgrade()
    assert debian.run("cat /etc/memcg-heat.conf*  2>/dev/null || true") == edited
    assert debian.run("cat /sys/module/memcg_heat/version") == "0.1.0"
    assert before - interface(debian) == set()

    debian.run("systemctl stop memcg-heat")
    assert "it crashed" in debian.report("status", status=3)["lockout"]
    debian.heat("load", status=4)
    debian.run("memcg-heat clear; modprobe memcg_heat; systemctl stop memcg-heat")
    debian.run(f"[ ! -e {SYSFS} ]; systemctl start memcg-heat")
    assert debian.run("cat /sys/module/memcg_heat/version") != "0.1.0"
    settings = debian.run(f"cd {SYSFS}; cat mode max_heat reclaim_last")
    assert settings.split() == ["on", "20", "/system.slice/agent.service"]
