# SPDX-License-Identifier: GPL-2.0
"""Tenants that replay real traces under one limit. All do the same work, so latency decides."""

from pathlib import Path

from . import traces
from .runner import DISK_MB
from .scenario import Dice, Program, Scenario, Tenant

ALL = {
    "mix1": "arc-oltp orm-busy web07 cloudphysics-2h",
    "mix2": "arc-p3 web12 sprite cloudphysics-w106 cloudphysics-2h",
    "mix3": "arc-p2 orm-night scarab-recs web12",
    "mix4": "arc-p6 arc-oltp sprite orm-night",
    "mix5": "arc-p2 arc-p3 arc-p6 web07",
    "mix6": "scarab-recs orm-busy cloudphysics-w106 cloudphysics-2h",
    "mix7": "arc-oltp scarab-recs web07 web12 sprite",
    "mix8": "arc-p2 arc-p6 orm-busy orm-night cloudphysics-w106 arc-p3",
}
PERIOD_US = 8000
# More than a tenant reads in a run, at 4,000 pages a second
EXCERPT_PAGES = 2**18


def mix(name: str, dice: Dice, folder: Path) -> Scenario:
    """Seed 0 plays each trace from its beginning, and the others from anywhere."""
    files = {t: traces.excerpt(folder, t, dice.share(), EXCERPT_PAGES) for t in ALL[name].split()}
    tenants: list[Tenant] = [
        Program(
            f"pods/{trace}",
            f"replay $counters /{file.name} {i * DISK_MB} {PERIOD_US}",
            True,
            paced=True,
        )
        for i, (trace, file) in enumerate(files.items())
    ]
    return Scenario(
        name,
        tenants,
        {"pods/memory.max": f"{dice.size(240)}M"},
        has_oracle=False,
        swap=False,
        warm_up_s=25,
        measure_s=25,
        programs=("replay",),
        files=tuple(files.values()),
    )
