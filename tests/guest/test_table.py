# SPDX-License-Identifier: GPL-2.0
"""The side table follows cgroups through their lives."""

import pytest

from ..harness.kernels import REPARENTING
from ..harness.system import CGROUPS, SYSFS, TABLE
from .scene import Squeeze, heat_up, tenant


def test_a_cgroup_that_is_older_than_the_module_gets_heat(stock):
    stock.cgroup("old")
    stock.load()
    heat_up(stock, "old", "hot")
    assert stock.row("old").level == "hot"


@pytest.mark.only_on(*REPARENTING)
@pytest.mark.parametrize("parent", [None, "pods"], ids=["global", "parent"])
def test_what_a_removed_cgroup_leaves_to_its_parent_is_reclaimed_before_the_hot(system, parent):
    # The heir is not the root, where the shell earns heat by missing its own pages.
    hot, dead = "pods/hot", "pods/dead"
    system.cgroup("pods")
    tenant(system, hot, "hot", 40)
    tenant(system, dead, "cold", 40, "-f /dev/nullb0")
    squeeze = Squeeze(system, [hot, dead], parent)
    squeeze.names.remove(dead)
    inode = system.row(dead).inode
    system.run(f"rmdir {CGROUPS}/{dead}")
    system.guest.wait_until(f"! grep -q '^{inode} ' {TABLE}")

    assert system.row("pods").size_pages > 10000
    squeeze.until(5)
    assert system.row("pods").size_pages < 1000


# Elsewhere a dead cgroup has no pages.
@pytest.mark.not_on(*REPARENTING)
def test_a_dead_cgroup_is_reclaimed_and_then_forgotten(system):
    tenant(system, "hot", "hot", 40)
    # Not on ext4, which would pin some of its metadata in the cgroup.
    tenant(system, "dead", "cold", 40, "-f /dev/nullb0")
    inode = system.row("dead").inode
    system.run(f"rmdir {CGROUPS}/dead")
    # A cgroup goes offline in the background.
    system.guest.wait_until(f"! grep -q '^{inode} .* 1 [a-z_ ]* /dead$' {TABLE}")

    def dead():
        return [row for row in system.table() if row.inode == inode]

    assert [(row.online, row.size_pages > 10000) for row in dead()] == [(0, True)]
    Squeeze(system, ["hot"]).until(5)
    assert all(row.size_pages < 1000 for row in dead())
    system.clean_up()
    system.guest.wait_until(f"! grep -q '^{inode} ' {TABLE}")


@pytest.mark.one_lru
@pytest.mark.parametrize("seen", [True, False], ids=["seen", "unseen"])
def test_a_new_cgroup_inherits_no_heat_from_the_last_owner_of_its_id(system, seen):
    for i in range(8):
        tenant(system, f"old{i}", "hot", 1)
    if not seen:
        system.disable()
    system.clean_up()
    # The kernel hands out the lowest free IDs, as soon as the old owners are freed.
    system.run(f"cd {CGROUPS}; for i in $(seq 20); do mkdir new$i; sleep 0.05; done")
    system.guest.wait_until(f"[ $(grep -c /new {TABLE}) = 20 ]")
    assert [row.heat for row in system.table() if row.path.startswith("/new")] == [0] * 20


@pytest.mark.one_lru
def test_tracked_memcgs_follows_cgroups_that_come_and_go(system):
    tracked = f"$(cat {SYSFS}/stats/tracked_memcgs)"
    system.run(f"cd {CGROUPS}; mkdir $(seq 200)")
    assert system.stats()["tracked_memcgs"] > 200
    assert {f"/{i}" for i in range(1, 201)} <= {row.path for row in system.table()}
    system.run(f"cd {CGROUPS}; rmdir $(seq 200)")
    system.guest.wait_until(f"[ {tracked} -lt 100 ]")


@pytest.mark.one_lru
def test_the_sweep_catches_up_with_cgroups_that_no_wrapper_saw(system):
    tracked = f"$(cat {SYSFS}/stats/tracked_memcgs)"
    system.disable()
    system.run(f"cd {CGROUPS}; mkdir $(seq 200)")
    system.guest.wait_until(f"[ {tracked} -gt 200 ]")
    system.run(f"cd {CGROUPS}; rmdir $(seq 200)")
    system.guest.wait_until(f"[ {tracked} -lt 100 ]")


@pytest.mark.one_lru
def test_cgroup_names_stay_text_in_the_table(system):
    system.run(rf"""mkdir "{CGROUPS}/$(printf 'a b\t\033[2J\\\377')" """)
    assert r"/a\040b\011\033[2J\134\377" in {row.path for row in system.table()}
