# SPDX-License-Identifier: GPL-2.0
"""What emulation cannot show, and is looked for in the machine code."""

import graphlib
import re

import pytest

from ..harness import kernels
from ..harness.cache import host

pytestmark = pytest.mark.architecture("amd64")
INDIRECT = re.compile(r"(call|jmp) +\*|__x86_indirect")


def functions(path):
    """Each function's instructions, with any relocation on the line of its instruction."""
    listing = re.sub(
        r"\n\s+\w+: R_X86", " R_X86", host("objdump", "-dr", "--no-show-raw-insn", path)
    )
    return dict(
        re.findall(r"^\w+ <([\w.]+)>:\n(.*?)(?:\n\n|\Z)", listing, re.MULTILINE | re.DOTALL)
    )


def symbols(path, *options):
    return set(host("nm", "--just-symbols", *options, path).split())


def wrapped(objects):
    """The functions that livepatch is given a replacement for"""
    used = " ".join(symbols(objects / "livepatch/patch.o", "--undefined-only"))
    names = set(re.findall(r"heat_wrap_(\w+)", used))
    assert {"shrink_lruvec", "shrink_slab"} < names
    assert names & {"shrink_node", "shrink_node_memcgs"}
    return names


@pytest.fixture
def objects(kernel):
    kernels.module(kernel)
    return kernel.objects


def test_no_original_is_reached_by_an_indirect_call(objects):
    original = functions(objects / "livepatch/original.o")
    wrappers = "".join(functions(objects / "livepatch/wrappers.o").values())
    names = [n.removeprefix("heat_original_") for n in original if n.startswith("heat_original_")]
    assert set(names) == wrapped(objects)
    for name in names:
        assert re.search(rf"call .*\bheat_original_{name}-", wrappers)
        assert re.search(rf"jmp .*__SCT__heat_{name}-", original[f"heat_original_{name}"])
    assert not any(map(INDIRECT.search, original.values()))

    # The static calls' keys alone hold the addresses, and no other file knows the keys.
    knowing = [path.name for path in objects.glob("*/*.o") if "__SCK__heat_" in host("nm", path)]
    assert knowing == ["original.o"]
    # A btrfs handle is had through a pointer, which shows that the pattern finds such calls.
    assert any(map(INDIRECT.search, functions(objects / "livepatch/pages.o").values()))


def test_no_wrapper_hides_from_livepatchs_stack_check(objects):
    code = functions(objects / "livepatch/wrappers.o")
    wrappers = [name for name in code if name.startswith("heat_wrap_")]
    assert {name.removeprefix("heat_wrap_") for name in wrappers} == wrapped(objects)
    for name in wrappers:
        assert "." not in name, "a wrapper was split"
        for jump in re.findall(r"\tj\w+ .*", code[name]):
            leaves = "R_X86" in jump or f"<{name}+" not in jump
            assert not leaves or "__x86_return_thunk" in jump, f"{name} has a tail call"


@pytest.mark.only_on("6.12")
@pytest.mark.long
def test_no_sleeping_lock_is_taken_where_pages_leave_and_come_back(kernel_name):
    """Tracepoints and ftrace run with preemption off. Under PREEMPT_RT a spinlock_t sleeps."""
    kernel = kernels.get("6.12-rt")
    kernels.module(kernel)
    sleeping = {path.stem for path in kernel.objects.glob("*/*.o") if "rt_spin" in host("nm", path)}
    assert "context" in sleeping and not sleeping & {"pages", "watch", "miss", "heat", "table"}


def test_a_refault_waits_for_no_lock(objects):
    heat = functions(objects / "module/heat.o")
    for code in (heat["heat_back"], heat["heat_waited"]):
        assert "spin_trylock" in code and "spin_lock" not in code
    for name in ("livepatch/pages.o", "module/watch.o", "module/miss.o"):
        assert "spin_lock" not in host("nm", objects / name)


def test_calls_go_one_way_with_no_circle_among_files(objects):
    files = list(objects.glob("*/*.o"))
    homes = {name: f for f in files for name in symbols(f, "--defined-only", "--extern-only")}
    uses = {f: {homes[n] for n in symbols(f, "--undefined-only") if n in homes} for f in files}
    order = [file.stem for file in graphlib.TopologicalSorter(uses).static_order()]
    assert order.index("table") < order.index("walk") < order.index("main")
