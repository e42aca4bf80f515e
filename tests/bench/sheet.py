# SPDX-License-Identifier: GPL-2.0
"""The figures of each run as a row of CSV, so that another machine can go on from them."""

import csv
from pathlib import Path

from ..harness.cache import SetupError
from .report import Result

LABELS = ["kernel", "lru", "scenario", "contender", "seed", "key", "hot_rate"]


def write(results: list[Result], path: Path) -> None:
    rows = [
        {label: getattr(result, label) for label in LABELS}
        | {"hot_rate": " ".join(f"{rate:.0f}" for rate in result.hot_rate)}
        | {name: f"{value:.6g}" for name, value in result.figures.items()}
        for result in results
    ]
    with path.open("w", newline="") as file:
        # A run from an earlier file lacks the newer figures, which its scenario had no use for.
        columns = max(rows, key=len, default=LABELS)
        writer = csv.DictWriter(file, columns, restval=0, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _result(row: dict[str, str]) -> Result:
    kernel, lru, scenario, contender, seed, key, rates = (row.pop(label) for label in LABELS)
    figures = {name: float(value) for name, value in row.items()}
    hot_rate = list(map(float, rates.split()))
    return Result(kernel, lru, scenario, contender, int(seed), figures, hot_rate, key)


def read(path: Path) -> list[Result]:
    results = []
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file, restval=""):
                results.append(_result(row))
    except (OSError, KeyError, TypeError, ValueError, csv.Error) as error:
        cause = f"no column {error}" if isinstance(error, KeyError) else error
        raise SetupError(f"{path}: cannot read run {len(results) + 1}: {cause}") from None
    return results
