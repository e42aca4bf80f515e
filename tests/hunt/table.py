# SPDX-License-Identifier: GPL-2.0
"""Each host's outcome as a row of CSV, so that another machine can go on from them."""

import csv
from pathlib import Path
from typing import NamedTuple

from ..harness.cache import SetupError
from .bounds import WAITING, Comparison


class Outcome(NamedTuple):
    seed: int
    # Of all that the runs depend on
    key: str
    runs: int
    gain: float
    stock_waited_ms: float
    waited_ms: float
    # Of the worst breach, or 0
    severity: float
    breaches: str
    # The worst tenant's throughput, as a share of stock's
    worst_tenant: float

    def __str__(self) -> str:
        gains = f"{self.gain:+z.1%}, worst tenant {self.worst_tenant - 1:+z.1%}"
        return f"seed {self.seed}: {gains}, {self.breaches or 'within every bound'}"


def outcome(comparison: Comparison, key: str) -> Outcome:
    breaches = comparison.breaches
    numbers = (
        comparison.gain,
        *comparison.medians(WAITING),
        breaches[0].severity if breaches else 0,
        comparison.worst_throughput,
    )
    gain, stock, ours, severity, worst = (round(number, 3) + 0.0 for number in numbers)
    listed = "; ".join(map(str, breaches))
    return Outcome(
        comparison.host.seed, key, len(comparison.ours), gain, stock, ours, severity, listed, worst
    )


def write(outcomes: list[Outcome], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([Outcome._fields, *sorted(outcomes)])


def read(path: Path) -> list[Outcome]:
    outcomes, kinds = [], Outcome.__annotations__
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file, restval=""):
                outcomes.append(Outcome(*(kind(row[name]) for name, kind in kinds.items())))
    except (OSError, KeyError, ValueError, csv.Error) as error:
        cause = f"no column {error}" if isinstance(error, KeyError) else error
        raise SetupError(f"{path}: cannot read host {len(outcomes) + 1}: {cause}") from None
    return outcomes
