# SPDX-License-Identifier: GPL-2.0
"""A short `make stress`."""

from ..safety.stress import SWITCH_BEGINS, SWITCH_ENDS, complaints, stress


def test_everything_at_once_leaves_the_log_clean(slot, kernel):
    slot.vacate()
    finding = stress(kernel.name, seed=0, seconds=30)
    assert finding.met, finding.text


def test_only_an_oom_kill_during_an_lru_switch_is_excused():
    begins, ends = (4, SWITCH_BEGINS), (4, SWITCH_ENDS)
    invoked, killed = (4, "tenant invoked oom-killer"), (3, "Killed process 7 (tenant)")
    assert not list(complaints([begins, invoked, ends, killed]))
    assert list(complaints([begins, ends, invoked, killed])) == [invoked[1], killed[1]]
    assert list(complaints([begins, invoked, killed, ends, killed])) == [killed[1]]
    assert list(complaints([begins, invoked, (3, "memcg_heat: fell back"), killed, ends]))
