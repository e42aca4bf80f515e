# SPDX-License-Identifier: GPL-2.0
"""Measures memcg_heat against stock reclaim and an oracle. Finished runs are not repeated."""

import argparse
import json
import sys
from dataclasses import asdict
from itertools import product
from pathlib import Path

from ..harness import kernels
from ..harness.cache import BUILD, SetupError
from ..harness.qemu import GuestError
from ..harness.system import LRUS
from . import batch, figures, plots, report, rfc, scenarios, sheet
from .runner import CONTENDERS, Case, Recording

MAIN_KERNEL = "6.12"
KERNELS = [MAIN_KERNEL, "6.1", "7.x"]
EVERYWHERE = ["stock", "oracle", "adaptive"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument(
        "--scenario",
        nargs="+",
        metavar="NAME[@N]",
        help=f"run N times slower; the names are {', '.join(scenarios.NAMES)}",
    )
    parser.add_argument(
        "--traces",
        type=Path,
        metavar="DIR",
        help="a folder of NAME.txt.xz, with a page number a line; the mixes need it",
    )
    parser.add_argument("--lru", nargs="+", choices=LRUS, default=LRUS)
    parser.add_argument("--kernel", nargs="+", choices=kernels.NAMES)
    parser.add_argument("--contender", nargs="+", choices=CONTENDERS)
    parser.add_argument("--seed", nargs="+", type=int)
    parser.add_argument("--jobs", type=int, default=2, help="guests at once; a core each")
    parser.add_argument("--report", action="store_true", help="run nothing; report what is kept")
    parser.add_argument(
        "--known",
        nargs="+",
        type=Path,
        default=[],
        metavar="CSV",
        help="take the runs that are still valid from another machine's figures.csv",
    )
    parser.add_argument("--out", type=Path, default=BUILD / "bench", help="folder for the results")
    wanted = parser.parse_args()
    everything = [*(scenarios.NAMES if wanted.traces else scenarios.ALL), *scenarios.SLOWED]
    wanted.scenario = wanted.scenario or everything
    try:
        for name in wanted.scenario:
            scenarios.get(name, 0, wanted.traces)
    except ValueError as error:
        parser.error(str(error))
    return wanted


def contenders(kernel: str, name: str, seed: int) -> list[str]:
    """The rivals run once, and only on the main kernel."""
    if kernel != MAIN_KERNEL:
        return EVERYWHERE
    # The RFC's policy sets a target on its own workload, so it runs each seed of that.
    if seed:
        return [*EVERYWHERE, *(["rfc"] if name in rfc.NAMES else [])]
    if name in scenarios.BASELINES:
        return CONTENDERS
    return [*EVERYWHERE, "released", *(["rfc"] if name in ["node_alike", *rfc.NAMES] else [])]


def plan(wanted: argparse.Namespace) -> list[Case]:
    """Unless they are asked for by name, the other kernels get one run of the slowed baselines."""
    cases = []
    for seed, kernel, name, lru in product(
        wanted.seed or range(3), wanted.kernel or KERNELS, wanted.scenario, wanted.lru
    ):
        brief = kernel != MAIN_KERNEL and not wanted.kernel
        if brief and (name not in scenarios.SLOWED_BASELINES or seed and not wanted.seed):
            continue
        scenario = scenarios.get(name, seed, wanted.traces)
        cases += [
            Case(scenario, contender, lru, kernel, seed)
            for contender in wanted.contender or contenders(kernel, name, seed)
            if contender != "oracle" or scenario.has_oracle
        ]
    return cases


def result(case: Case, run: Recording) -> report.Result:
    scenario = case.scenario
    series = figures.series(scenario, run)
    hot = [tenant.name for tenant in scenario.tenants if tenant.hot]
    seconds = zip(*(series[name]["operations_per_s"] for name in hot), strict=True)
    return report.Result(
        case.kernel,
        case.lru,
        scenario.name,
        case.contender,
        case.seed,
        figures.figures(scenario, run),
        [sum(second) for second in seconds][scenario.warm_up_s :],
        batch.key(case),
        series,
        hot,
        scenario.warm_up_s,
    )


def measure(wanted: argparse.Namespace) -> list[report.Result]:
    """A run in the cache comes before one that is known, as it has its series too."""
    rows = (row for path in wanted.known for row in sheet.read(path))
    known = {batch.file_of(*r.place, r.contender, r.seed, r.key): r for r in rows}
    cases, results = plan(wanted), {}
    for case in cases if known else []:
        file = batch.result_file(case)
        if file in known and not file.exists():
            results[str(case)] = known[file]

    rest = [case for case in cases if str(case) not in results]
    for case, run in batch.run_all(rest, only_kept=wanted.report, jobs=wanted.jobs):
        results[str(case)] = result(case, run)
    return [results[str(case)] for case in cases if str(case) in results]


def main() -> None:
    wanted = parse_arguments()
    results = measure(wanted)
    contests = report.contests(results)
    kinds = (report.details, report.rivals, report.verdicts, report.latencies)
    tables = "\n".join(f"{table(contests)}\n" for table in kinds).rstrip() + "\n"

    wanted.out.mkdir(parents=True, exist_ok=True)
    (wanted.out / "results.json").write_text(json.dumps([asdict(r) for r in results]) + "\n")
    (wanted.out / "results.md").write_text(tables)
    sheet.write(results, wanted.out / "figures.csv")
    for kernel in {contest.kernel for contest in contests}:
        plots.throughput(contests, kernel, wanted.out / f"throughput-{kernel}.png")
    for c in contests:
        if run := next((run for run in c.runs.get("adaptive", []) if run.series), None):
            plots.history(run, wanted.out / f"{c.scenario}-{c.kernel}-{c.lru}.png")
    print(f"{tables}\nJSON, tables and plots are in {wanted.out}")


if __name__ == "__main__":
    try:
        main()
    except (SetupError, GuestError) as error:
        sys.exit(str(error))
