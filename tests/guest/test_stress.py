# SPDX-License-Identifier: GPL-2.0
"""A short `make stress`."""

from ..safety.stress import stress


def test_everything_at_once_leaves_the_log_clean(slot, kernel):
    slot.vacate()
    finding = stress(kernel.name, seed=0, seconds=30)
    assert finding.met, finding.text
