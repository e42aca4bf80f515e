# SPDX-License-Identifier: GPL-2.0
"""sysfs-abi.md against the live tree, in both directions."""

import re

import pytest

from ..harness.cache import PROJECT
from ..harness.system import SYSFS, TABLE

pytestmark = pytest.mark.one_lru
DOCUMENT = PROJECT / "sysfs-abi.md"


def first_cells(heading):
    """The code in the first column of each row in a section, and the rest of the row."""
    section = DOCUMENT.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"^\| `([^`]+)` \|(.*)", section, re.MULTILINE))


def test_every_file_is_documented_and_every_documented_file_exists(system):
    documented = dict.fromkeys(first_cells("Tunables"), "644")
    documented |= dict.fromkeys(first_cells("Status and counters"), "444")
    listing = system.run(f"cd {SYSFS}; find * -type f | xargs stat -c '%n %a'")
    assert dict(line.split() for line in listing.splitlines()) == documented

    for name in documented:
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


@pytest.mark.stock_kernels
def test_root_can_read_the_table_under_lockdown(system):
    # Lockdown cannot be lifted, so this guest serves no other test.
    with system.guest:
        system.run("mount -t securityfs none /sys/kernel/security")
        system.run("echo integrity >/sys/kernel/security/lockdown")
        assert system.row("").online
