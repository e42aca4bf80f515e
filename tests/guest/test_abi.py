# SPDX-License-Identifier: GPL-2.0
"""sysfs-abi.md against the live tree, in both directions."""

import re
from os.path import dirname

import pytest

from ..harness.cache import PROJECT
from ..harness.system import EVENTS, LIVEPATCH, SYSFS, TABLE
from .scene import tenant

pytestmark = [pytest.mark.one_lru, pytest.mark.long("6.1")]
DOCUMENT = PROJECT / "sysfs-abi.md"


def first_cells(heading):
    """The code in the first column of each row in a section, and the rest of the row."""
    section = DOCUMENT.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"^\| `([^`]+)` \|(.*)", section, re.MULTILINE))


def test_every_file_is_documented_and_every_documented_file_exists(system):
    documented = dict.fromkeys(first_cells("Tunables"), "644")
    documented |= dict.fromkeys(first_cells("Status and counters"), "444")
    documented |= dict.fromkeys(first_cells("Overrides"), "600")
    listing = system.run(f"cd {SYSFS}; find * -type f | xargs stat -c '%n %a'")
    assert dict(line.split() for line in listing.splitlines()) == documented

    for name in documented.keys() - first_cells("Overrides"):
        assert re.fullmatch(r"\w+\n", system.guest.attempt(f"cat {SYSFS}/{name}")[1])


def test_every_tunable_is_a_parameter_with_the_documented_default(stock):
    stock.load()
    tunables = first_cells("Tunables")
    assert set(stock.run("ls /sys/module/memcg_heat/parameters").split()) == set(tunables)
    for name, row in tunables.items():
        assert row.split("|")[0].strip() == f"`{stock.get(name)}`"


def test_the_table_has_the_documented_columns_and_is_for_root_alone(system):
    assert system.run(f"head -n1 {TABLE}").split() == list(first_cells("The table of cgroups"))
    assert system.run(f"stat -c '%a %u' {TABLE}") == "400 0"


def test_the_tracepoints_have_the_documented_fields(system):
    documented = first_cells("Tracepoints")
    assert system.run(f"cd {EVENTS}; ls -d memcg_heat_*").split() == sorted(documented)
    for name, row in documented.items():
        fields = re.findall(r"field:.* (\w+);\toffset", system.run(f"cat {EVENTS}/{name}/format"))
        own = {field for field in fields if not field.startswith("common_")}
        assert own == set(re.findall(r"`(\w+)`", row.split("|")[0]))


def test_an_unprivileged_user_changes_nothing_and_sees_no_address_or_name(system):
    tenant(system, "secret", "hot", 1)
    system.set(reclaim_last="/secret")
    folders = f"{SYSFS} {LIVEPATCH} /sys/module/memcg_heat {EVENTS} {dirname(TABLE)}"
    system.run(f"find {folders} -type f >/tmp/files; mkdir -p /etc")
    system.run("echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd")

    def as_nobody(command):
        return system.run(f"su nobody -c 'for f in $(cat /tmp/files); do {command}; done; true'")

    assert as_nobody("(: >>$f) 2>/dev/null && echo $f") == ""
    seen = as_nobody("cat $f 2>/dev/null")
    assert "adaptive" in seen
    assert not re.search("secret|ffff[0-9a-f]{12}", seen)


@pytest.mark.stock_kernels
def test_root_can_read_the_table_under_lockdown(system):
    # Lockdown cannot be lifted, so this guest serves no other test.
    with system.guest:
        system.run("mount -t securityfs none /sys/kernel/security")
        system.run("echo integrity >/sys/kernel/security/lockdown")
        assert system.row("").online
