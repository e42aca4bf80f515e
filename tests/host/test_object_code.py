# SPDX-License-Identifier: GPL-2.0
"""Faults that emulation cannot show, so they are looked for in the machine code."""

import re

import pytest

from ..harness import kernels
from ..harness.cache import host

INDIRECT = re.compile(r"(call|jmp) +\*|__x86_indirect")


def functions(path):
    """Each function's instructions, with any relocation on the line of its instruction."""
    listing = re.sub(
        r"\n\s+\w+: R_X86", " R_X86", host("objdump", "-dr", "--no-show-raw-insn", path)
    )
    return dict(
        re.findall(r"^\w+ <([\w.]+)>:\n(.*?)(?:\n\n|\Z)", listing, re.MULTILINE | re.DOTALL)
    )


@pytest.fixture
def objects(kernel):
    kernels.module(kernel)
    return kernel.objects


def test_no_original_is_reached_by_an_indirect_call(objects):
    original = functions(objects / "livepatch/original.o")
    wrappers = "".join(functions(objects / "livepatch/wrappers.o").values())
    names = [n.removeprefix("heat_original_") for n in original if n.startswith("heat_original_")]
    assert len(names) >= 6
    for name in names:
        assert re.search(rf"call .*\bheat_original_{name}-", wrappers)
        assert re.search(rf"jmp .*__SCT__heat_{name}-", original[f"heat_original_{name}"])
    assert not any(map(INDIRECT.search, original.values()))

    # The static calls' keys alone hold the addresses, and no other file knows the keys.
    knowing = [path.name for path in objects.glob("*/*.o") if "__SCK__heat_" in host("nm", path)]
    assert knowing == ["original.o"]
    # The policies are called through pointers, which shows that the pattern finds such calls.
    assert any(map(INDIRECT.search, functions(objects / "module/heat.o").values()))


def test_no_wrapper_hides_from_livepatchs_stack_check(objects):
    code = functions(objects / "livepatch/wrappers.o")
    wrappers = [name for name in code if name.startswith("heat_wrap_")]
    assert len(wrappers) >= 6
    for name in wrappers:
        assert "." not in name, "a wrapper was split"
        for jump in re.findall(r"\tj\w+ .*", code[name]):
            leaves = "R_X86" in jump or f"<{name}+" not in jump
            assert not leaves or "__x86_return_thunk" in jump, f"{name} has a tail call"
