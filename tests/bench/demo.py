# SPDX-License-Identifier: GPL-2.0
"""Stock reclaim beside memcg_heat, on one crowded host."""

import sys
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from ..harness import kernels
from ..harness.cache import SetupError, progress
from ..harness.qemu import GuestError
from ..harness.system import LRUS, PAGES_PER_MB
from .runner import Case, Snapshot, run
from .scenario import Scenario, Tenant

SERVICES = [Tenant(f"service{i}", "serve -s 80", hot=True) for i in range(1, 5)]
HOST = Scenario(
    "demo",
    [Tenant("idle", "hold -a anon -s 200"), *SERVICES, Tenant("backup", "stream -s 30000 -r 50")],
)
CONTENDERS = ["stock", "adaptive"]
TITLES = {"classic": "Classic LRU", "mglru": "MGLRU"}
ROW = "{:<12}|{:>11}{:>10}{:>12} |{:>9}{:>11}{:>10}{:>12}"


def refaults(start: Snapshot, end: Snapshot, tenant: str) -> int:
    before, after = start.memory_stat(tenant), end.memory_stat(tenant)
    return sum(after[key] - before[key] for key in after if key.startswith("workingset_refault_"))


def cells(start: Snapshot, end: Snapshot, tenant: Tenant) -> list[str]:
    name = tenant.name
    rate = (end.operations(name) - start.operations(name)) / (end.seconds - start.seconds)
    work = f"{rate:.0f}" if tenant.hot else f"{rate / PAGES_PER_MB:.0f} MB/s" if rate else "-"
    reclaimed = end.memory_stat(name)["pgsteal"] - start.memory_stat(name)["pgsteal"]
    return [str(reclaimed), str(refaults(start, end, name)), work]


def report(lru: str, stock: list[Snapshot], heat: list[Snapshot]) -> bool:
    print(f"\n{TITLES[lru]:<12}|{'stock':^34}|{'memcg_heat':^42}".rstrip())
    columns = ["reclaimed", "refaults", "requests/s"]
    print(ROW.format("cgroup", *columns, "heat", *columns))
    for tenant in HOST.tenants:
        (row,) = heat[-1].rows(tenant.name)
        left, right = (cells(start, end, tenant) for start, end in (stock, heat))
        print(ROW.format(tenant.name, *left, f"{row.heat} {row.level:<4}", *right))

    before, after = (sum(refaults(a, b, s.name) for s in SERVICES) for a, b in (stock, heat))
    print(f"The services' refaults: {before} on stock, {after} with memcg_heat.")
    return 0 < before >= 2 * after


def main() -> int:
    kernel = kernels.get("6.12")
    progress(f"building the module for {kernel.release}")
    kernels.module(kernel)

    cases = [(lru, contender) for lru in LRUS for contender in CONTENDERS]
    done = dict.fromkeys(cases, 0.0)
    with ThreadPoolExecutor(2) as pool:
        runs = {
            (lru, who): pool.submit(
                run, Case(HOST, who, lru), partial(done.__setitem__, (lru, who))
            )
            for lru, who in cases
        }
        while wait(runs.values(), timeout=10).not_done:
            share = sum(done.values()) / len(cases)
            progress(f"running {len(cases)} guests, two at a time: {share:4.0%}")

    print(f"\nLinux {kernel.release}, {HOST.memory_mb} MB, zram swap.")
    print(f"Pages in {HOST.measure_s} s of guest time, after {HOST.warm_up_s} s to settle.")
    halved = [report(lru, *(runs[lru, who].result() for who in CONTENDERS)) for lru in LRUS]
    if not all(halved):
        progress("memcg_heat should have cut the services' refaults by half or more, and did not")
    return 0 if all(halved) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (SetupError, GuestError) as error:
        sys.exit(str(error))
