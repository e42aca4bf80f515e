# SPDX-License-Identifier: GPL-2.0
"""Runs each test on every kernel and LRU, with as few boots as possible."""

import pytest

from .harness import kernels
from .harness.cache import SetupError
from .harness.qemu import Guest, Machine
from .harness.system import LRUS, SYSFS, TABLE, System


def pytest_addoption(parser):
    parser.addoption(
        "--kernels", default=",".join(kernels.STOCK), help=f"some of {','.join(kernels.NAMES)}"
    )
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_configure(config):
    """A kernel that cannot be built or used ends the run at once, with the cause."""
    for name in config.getoption("kernels").split(","):
        if name in kernels.PACKAGED:
            continue
        try:
            kernels.like(name)
            kernels.module(kernels.get(name))
        except SetupError as error:
            raise pytest.UsageError(error) from None


def lrus_of(name, test):
    lrus = LRUS if kernels.has_mglru(name) else ["classic"]
    if test.get_closest_marker("mglru"):
        return [lru for lru in lrus if lru == "mglru"]
    return lrus[-1:] if test.get_closest_marker("one_lru") else lrus


def pytest_generate_tests(metafunc):
    names = metafunc.config.getoption("kernels").split(",")
    if metafunc.definition.get_closest_marker("stock_kernels"):
        names = [name for name in names if name in kernels.PACKAGED]
    if wanted := metafunc.definition.get_closest_marker("architecture"):
        names = [name for name in names if kernels.architecture(name).debian in wanted.args]
    if only := metafunc.definition.get_closest_marker("only_on"):
        names = [name for name in names if {name, kernels.like(name)} & {*only.args}]
    if never := metafunc.definition.get_closest_marker("not_on"):
        names = [name for name in names if kernels.like(name) not in never.args]
    if "lru" in metafunc.fixturenames:
        cases = [
            pytest.param(name, lru, marks=pytest.mark.xdist_group(f"{name}-{lru}"))
            for name in names
            for lru in lrus_of(name, metafunc.definition)
        ]
        metafunc.parametrize("kernel_name,lru", cases)
    elif "kernel_name" in metafunc.fixturenames:
        metafunc.parametrize("kernel_name", names)


def machine_fields(item):
    marker = item.get_closest_marker("machine")
    return marker.kwargs if marker else {}


def is_long(item):
    name = item.callspec.params.get("kernel_name") if hasattr(item, "callspec") else None
    return any(not marker.args or name in marker.args for marker in item.iter_markers("long"))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=list(filter(is_long, items)))
        items[:] = [item for item in items if not is_long(item)]
    items.sort(key=lambda item: sorted(machine_fields(item).items()))


class Slot:
    """Holds this worker's guest for as long as the next test can use it."""

    system = None

    def boot(self, machine):
        if not (self.system and self.system.guest.alive and self.system.guest.machine == machine):
            self.vacate()
            self.system = System(Guest(machine))
        return self.system

    def vacate(self):
        system, self.system = self.system, None
        if system and system.guest.alive:
            with system.guest:
                system.unload()
                assert system.leaks() == ""
                assert system.complaints() == []


@pytest.fixture(scope="session")
def slot():
    slot = Slot()
    yield slot
    slot.vacate()


@pytest.fixture
def kernel(kernel_name):
    return kernels.get(kernel_name)


@pytest.fixture
def guest_system(slot, kernel, lru, request):
    files = {f"/{n}.ko": kernels.helper_module(kernel, n) for n in ("other_patch", "obstacle")}
    system = slot.boot(Machine(kernel.name, files=files, **machine_fields(request.node)))
    system.use_lru(lru)
    # Or kswapd would take cache before the test's pressure, for what the last test fragmented.
    system.run("cd /proc/sys/vm; echo 0 >watermark_boost_factor; echo 10 >watermark_scale_factor")
    yield system
    if system.guest.alive:
        system.clean_up()
        assert system.complaints() == []


@pytest.fixture
def stock(guest_system):
    """A guest without the module."""
    guest_system.unload()
    return guest_system


@pytest.fixture
def system(guest_system):
    """A guest with the module at its defaults, except that heat does not decay."""
    if guest_system.guest.attempt(f"grep -x active {SYSFS}/state")[0]:
        guest_system.unload()
        guest_system.load()
    guest_system.reset_tunables()
    guest_system.freeze_heat()
    return guest_system


@pytest.fixture
def faulty(stock, kernel):
    """A guest with the build that can inject faults."""
    stock.guest.put("/mnt/testing.ko", kernels.module(kernel, testing=True))
    stock.load(file="/mnt/testing.ko")
    stock.run("rm /mnt/testing.ko")
    stock.freeze_heat()
    yield stock
    if stock.guest.alive:
        stock.unload()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    system = getattr(item, "funcargs", {}).get("guest_system")
    if report.failed and system and system.guest.alive:
        table = system.guest.attempt(f"grep -v ' 0 cold 0 0 0 0 0 ' {TABLE}")[1]
        report.sections += [("cgroups", table), ("console", system.guest.console()[-5000:])]
