# SPDX-License-Identifier: GPL-2.0
"""Runs many cases side by side, and keeps each result for as long as it is valid."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from ..harness import initramfs, kernels, qemu
from ..harness.cache import CACHE, PROJECT, digest, progress
from . import runner, stage
from .runner import Case, Recording

RESULTS = CACHE / "results"


def key(case: Case) -> str:
    """Of all that the result depends on, so baselines outlive changes to the module."""
    patterns = ["module/*", "livepatch/*.[ch]"] if case.contender in runner.POLICIES else []
    sources = [source for pattern in patterns for source in sorted(PROJECT.glob(pattern))]
    sources += [source for name in case.programs for source in initramfs.program_sources(name)]
    facts = [stage.name(case.kernel, case.scenario), runner.script(case)]
    facts += [kernels.RELEASED] if case.contender == "released" else []
    return digest(facts, sources)


def file_of(kernel: str, lru: str, scenario: str, contender: str, seed: int, key: str) -> Path:
    return RESULTS / f"{kernel}-{lru}-{scenario}-{contender}-seed-{seed}-{key}.txt"


def result_file(case: Case) -> Path:
    return file_of(case.kernel, case.lru, case.scenario.name, case.contender, case.seed, key(case))


def _run_and_keep(case: Case, file: Path, on_progress: Callable[[float], None]) -> None:
    RESULTS.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".part")
    try:
        draft.write_text(runner.run(case, on_progress))
    except qemu.GuestError as error:
        raise qemu.GuestError(f"{case}: {error}") from None
    draft.rename(file)
    on_progress(1)


def run_one(case: Case) -> Recording:
    file = result_file(case)
    if not file.exists():
        _run_and_keep(case, file, lambda share: None)
    return runner.parse(case, file.read_text())


def run_all(
    cases: list[Case], reuse: bool = True, only_kept: bool = False, jobs: int = 2
) -> list[tuple[Case, Recording]]:
    files = [result_file(case) for case in cases]
    missing = [i for i, file in enumerate(files) if not (only_kept or reuse and file.exists())]
    done = dict.fromkeys(missing, 0.0)

    pool = ThreadPoolExecutor(jobs)
    try:
        runs = [
            pool.submit(_run_and_keep, cases[i], files[i], partial(done.__setitem__, i))
            for i in missing
        ]
        while wait(runs, timeout=15).not_done:
            running = "; ".join(
                str(cases[i]) for i, run in zip(missing, runs, strict=True) if run.running()
            )
            progress(f"{sum(done.values()) / len(runs):4.0%} of {len(runs)} runs: {running}")
        for run in runs:
            run.result()
    finally:
        pool.shutdown(cancel_futures=True)
    kept = [(case, file) for case, file in zip(cases, files, strict=True) if file.exists()]
    return [(case, runner.parse(case, file.read_text())) for case, file in kept]
