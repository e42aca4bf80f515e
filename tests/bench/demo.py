# SPDX-License-Identifier: GPL-2.0
"""Stock reclaim beside memcg_heat, on one crowded host."""

import sys

from ..harness import kernels
from ..harness.cache import SetupError, progress
from ..harness.qemu import GuestError
from ..harness.system import LRUS, PAGES_PER_MB
from .batch import run_all
from .runner import Case, Recording
from .scenario import Scenario, Tenant

SERVICES = [Tenant(f"service{i}", "serve -s 80", hot=True) for i in range(1, 5)]
HOST = Scenario(
    "demo",
    [Tenant("idle", "hold -a anon -s 200"), *SERVICES, Tenant("backup", "stream -s 30000 -r 50")],
)
CONTENDERS = ["stock", "adaptive"]
TITLES = {"classic": "Classic LRU", "mglru": "MGLRU"}
ROW = "{:<12}|{:>11}{:>10}{:>12} |{:>9}{:>11}{:>10}{:>12}"


def refaults(run: Recording, name: str) -> int:
    return run.growth(lambda snapshot: snapshot.refaults(name))


def cells(run: Recording, tenant: Tenant) -> list[str]:
    rate = run.rate(lambda snapshot: snapshot.operations(tenant.name))
    work = f"{rate:.0f}" if tenant.hot else f"{rate / PAGES_PER_MB:.0f} MB/s" if rate else "-"
    reclaimed = run.growth(lambda snapshot: snapshot.memory_stat(tenant.name)["pgsteal"])
    return [str(reclaimed), str(refaults(run, tenant.name)), work]


def report(lru: str, stock: Recording, heat: Recording) -> bool:
    print(f"\n{TITLES[lru]:<12}|{'stock':^34}|{'memcg_heat':^42}".rstrip())
    columns = ["reclaimed", "refaults", "requests/s"]
    print(ROW.format("cgroup", *columns, "heat", *columns))
    for tenant in HOST.tenants:
        (row,) = heat.end.rows(tenant.name)
        rating = f"{row.heat} {row.level:<4}"
        print(ROW.format(tenant.name, *cells(stock, tenant), rating, *cells(heat, tenant)))

    before, after = (sum(refaults(run, s.name) for s in SERVICES) for run in (stock, heat))
    print(f"The services' refaults: {before} on stock, {after} with memcg_heat.")
    measured = heat.snapshots[HOST.warm_up_s :]
    levels = {row.level for s in SERVICES for moment in measured for row in moment.rows(s.name)}
    print(f"Looked at once a second, they read as {' or '.join(sorted(levels))}.")
    return 0 < before >= 2 * after and levels == {"hot"}


def main() -> int:
    kernel = kernels.get("6.12")
    progress(f"building the module for {kernel.release}")
    cases = [Case(HOST, contender, lru) for lru in LRUS for contender in CONTENDERS]
    runs = {(case.lru, case.contender): run for case, run in run_all(cases, reuse=False)}

    print(f"\nLinux {kernel.release}, {HOST.memory_mb} MB, zram swap.")
    print(f"Pages in {HOST.measure_s} s of guest time, after {HOST.warm_up_s} s to settle.")
    worked = [report(lru, *(runs[lru, who] for who in CONTENDERS)) for lru in LRUS]
    if not all(worked):
        progress("the services should have been hot throughout, with half of the refaults or fewer")
    return 0 if all(worked) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (SetupError, GuestError) as error:
        sys.exit(str(error))
