# SPDX-License-Identifier: GPL-2.0
"""Looks for a host on which memcg_heat is worse than stock. Finished runs are not repeated."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from numpy import percentile

from ..harness import kernels
from ..harness.cache import BUILD, SetupError, progress
from ..harness.qemu import GuestError
from . import hosts, plots, table
from .runs import RUNS_OF_A_LOSS, compare, key_of, run_pair
from .table import Outcome

WORST_SHOWN = 10


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make hunt ARGS=", description=__doc__)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--hosts", type=positive, default=100, help="how many seeds from there")
    parser.add_argument("--replay", type=int, metavar="SEED", help="show and plot this one")
    parser.add_argument("--kernel", choices=kernels.PACKAGED, default="6.12")
    parser.add_argument("--jobs", type=positive, default=2, help="guests at once; a core each")
    parser.add_argument("--known", type=Path, metavar="CSV", help="go on from this hosts.csv")
    parser.add_argument("--out", type=Path, default=BUILD / "hunt", help="folder for the results")
    return parser.parse_args()


def summary(outcomes: list[Outcome]) -> str:
    spread = percentile([outcome.gain for outcome in outcomes], [0, 25, 50, 75, 100])
    labels = ["least", "lower quartile", "median", "upper quartile", "most"]
    losses = sorted((o for o in outcomes if o.breaches), key=lambda o: -o.severity)
    lines = [
        "Gain: " + ", ".join(f"{a} {b:+z.1%}" for a, b in zip(labels, spread, strict=True)),
        f"The worst tenant keeps {min(o.worst_tenant for o in outcomes):.0%} of its throughput.",
        f"{len(losses)} of {len(outcomes)} hosts break a bound in {RUNS_OF_A_LOSS} runs.",
    ]
    return "\n".join(lines + [f"{o}\n    {hosts.draw(o.seed).words}" for o in losses[:WORST_SHOWN]])


def hunt(wanted: argparse.Namespace) -> bool:
    """A host whose guest fails is reported, and does not end the hunt."""
    known = {(o.seed, o.key): o for o in table.read(wanted.known)} if wanted.known else {}

    def judge(seed: int) -> Outcome:
        host = hosts.draw(seed)
        key = key_of(host, wanted.kernel)
        return known.get((seed, key)) or table.outcome(compare(host, wanted.kernel), key)

    outcomes, failed = [], []
    pool = ThreadPoolExecutor(wanted.jobs)
    try:
        seeds = range(wanted.first, wanted.first + wanted.hosts)
        jobs = {pool.submit(judge, seed): seed for seed in seeds}
        progress(f"{len(jobs)} hosts, at a minute or more each")
        for count, job in enumerate(as_completed(jobs), 1):
            try:
                outcomes.append(job.result())
                table.write(outcomes, wanted.out / "hosts.csv")
                progress(f"{count}/{len(jobs)} {outcomes[-1]}")
            except GuestError as error:
                failed.append(jobs[job])
                progress(f"{count}/{len(jobs)} seed {jobs[job]} did not run: {error}")
    finally:
        pool.shutdown(cancel_futures=True)

    if outcomes:
        plots.gains(outcomes, wanted.out / "gains.png")
        print(f"{summary(outcomes)}\ngains.png and hosts.csv are in {wanted.out}")
    if failed:
        print(f"These seeds did not run: {' '.join(map(str, sorted(failed)))}")
    return not failed and not any(outcome.breaches for outcome in outcomes)


def replay(wanted: argparse.Namespace) -> bool:
    host = hosts.draw(wanted.replay)
    print(host.words, *(f"{d.tenant.name} {d.words}" for d in host.tenants), sep="\n", flush=True)
    comparison = compare(host, wanted.kernel)

    print(f"\n{'stock':>10} {'module':>10}")
    for what, tenant in comparison.stock[0]:
        stock, ours = comparison.medians(what, tenant)
        if stock or ours:
            print(f"{stock:10.3f} {ours:10.3f}  {what}{' in ' if tenant else ''}{tenant}")
    path = wanted.out / f"seed-{host.seed}.png"
    plots.replay(host, run_pair(host, wanted.kernel), path)
    print(f"\n{table.outcome(comparison, key='')}\nThe plot is {path}")
    return not comparison.breaches


if __name__ == "__main__":
    arguments = parse_arguments()
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
        sys.exit(not (hunt if arguments.replay is None else replay)(arguments))
    except (SetupError, GuestError, OSError) as error:
        sys.exit(str(error))
