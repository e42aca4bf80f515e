# SPDX-License-Identifier: GPL-2.0
"""What the long runs' command lines have in common."""

import argparse
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NoReturn

from ..harness import kernels
from ..harness.cache import SetupError
from ..harness.qemu import GuestError


@dataclass(frozen=True)
class Finding:
    text: str
    met: bool = True


def parser(target: str, description: str | None) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(prog=f"make {target} ARGS=", description=description)
    found.add_argument("--kernel", nargs="+", choices=kernels.NAMES, default=list(kernels.STOCK))
    return found


def run_and_exit(jobs: Iterable[Callable[[], Finding]], at_once: int = 2) -> NoReturn:
    """Prints what each job has found."""

    def attempt(job: Callable[[], Finding]) -> bool:
        try:
            finding = job()
        except (SetupError, GuestError) as error:
            finding = Finding(str(error), met=False)
        print(f"{'ok  ' if finding.met else 'MISS'} {finding.text}", flush=True)
        return finding.met

    with ThreadPoolExecutor(at_once) as pool:
        outcomes = list(pool.map(attempt, jobs))
    sys.exit(not all(outcomes))
