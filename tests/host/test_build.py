# SPDX-License-Identifier: GPL-2.0
"""The build stops on a wrong input, with one line that names the cause."""

import re
import shutil
import struct
import subprocess

import pytest

from ..harness import kernels
from ..harness.cache import BUILD, PROJECT, host, host_environment, locked

pytestmark = pytest.mark.architecture("amd64")


def one_line_from(*command, cwd=None):
    done = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, env=host_environment(), check=False
    )
    assert done.returncode > 0
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("make: ***"))
    assert line.startswith("memcg_heat: ")
    return line


@pytest.fixture
def checkout(tmp_path):
    for name in ("module", "livepatch"):
        shutil.copytree(PROJECT / name, tmp_path / name)
    for name in ("Makefile", "Kbuild"):
        shutil.copy(PROJECT / name, tmp_path)
    return tmp_path


@pytest.fixture
def make(checkout):
    def make(headers, image):
        line = one_line_from("make", f"KDIR={headers}", f"KIMAGE={image}", cwd=checkout)
        assert not (checkout / "memcg_heat.ko").exists()
        return line

    return make


@pytest.mark.long("6.1")
def test_make_builds_a_livepatch_module_at_the_root_without_a_warning(kernel, checkout):
    output = host("make", "-j2", *kernel.make_arguments, cwd=checkout)
    assert "warning" not in output.lower()
    listing = host("readelf", "-WsS", checkout / "memcg_heat.ko")
    assert ".klp.rela.vmlinux..text " in listing
    assert ".klp.sym.vmlinux.shrink_lruvec,0" in listing
    assert not re.search(r"UND shrink_", listing)


@pytest.mark.long("6.1")
def test_an_unexported_symbol_outside_the_allowlist_stops_the_build(kernel, checkout):
    abi = checkout / "livepatch/kernel.abi"
    abi.write_text(abi.read_text().replace("data vm_swappiness\n", ""))
    with pytest.raises(Exception, match=r"\Wvm_swappiness\W.* undefined"):
        host("make", "-j2", *kernel.make_arguments, cwd=checkout)


def test_the_image_of_another_kernel_is_refused(kernel, make):
    other = kernels.get("6.12" if kernel.name == "6.1" else "6.1")
    line = make(kernel.headers, other.image)
    assert kernel.release in line and other.release in line


def test_a_missing_truncated_damaged_or_foreign_image_is_refused(kernel, make, tmp_path):
    whole, image = kernel.image.read_bytes(), tmp_path / "image"
    middle = len(whole) // 2
    assert "cannot read" in make(kernel.headers, image)
    for contents, cause in [
        (b"", "not an x86 kernel image"),
        ((PROJECT / "LICENSE").read_bytes(), "not an x86 kernel image"),
        (whole[:2000], "truncated"),
        (whole[:middle], "truncated"),
        (whole[:middle] + bytes(1 << 20) + whole[middle + (1 << 20) :], "damaged"),
    ]:
        image.write_bytes(contents)
        assert cause in make(kernel.headers, image)


def test_missing_headers_and_missing_options_are_named(kernel, make, tmp_path):
    assert "no kernel headers" in make(tmp_path / "nowhere", kernel.image)
    config = (kernel.headers / ".config").read_text()
    (tmp_path / ".config").write_text(
        re.sub("CONFIG_(LIVEPATCH|DEBUG_INFO_BTF|MEMCG)=y", "", config)
    )
    (tmp_path / "Module.symvers").touch()
    assert "lacks CONFIG_LIVEPATCH CONFIG_DEBUG_INFO_BTF CONFIG_MEMCG" in make(
        tmp_path, kernel.image
    )


def test_clang_and_a_third_architecture_are_refused(kernel, make, tmp_path):
    config = (kernel.headers / ".config").read_text()
    (tmp_path / "Module.symvers").touch()
    for old, new, cause in [("IS_GCC", "IS_CLANG", "needs GCC"), ("X86_64=", "RISCV=", "neither")]:
        (tmp_path / ".config").write_text(config.replace(old, new))
        assert cause in make(tmp_path, kernel.image)


def test_a_kernel_whose_btf_differs_from_what_the_module_expects_is_refused(kernel, checkout, make):
    abi = checkout / "livepatch/kernel.abi"
    text = abi.read_text()
    for old, new, cause in [
        ("s8 priority", "int priority", "has 's8 priority' where 'int priority' is expected"),
        ("proactive:1", "proactive:2", "'unsigned int proactive:2' is expected"),
        ("type folio", "type foliage", "is not supported: it is from before folios"),
        ("s8 order", "s8 disorder", "struct scan_control lacks disorder"),
        (
            "(struct folio *, void *)",
            "(struct folio *)",
            "'void workingset_refault(struct folio *)'",
        ),
        ("swap_read", "swap_lose", "no known way to follow pages back from swap"),
        ("bool pgdat_balanced", "bool can_swap_it", "can_swap_it() is missing or inlined"),
    ]:
        abi.write_text(text.replace(old, new))
        assert cause in make(kernel.headers, kernel.image)


@pytest.mark.parametrize(
    "header",
    ["/* It has no version. */\n", "#define LIBBPF_MAJOR_VERSION 0\n"],
    ids=["0.5", "0.8"],
)
def test_an_old_libbpf_is_refused_with_the_least_version_and_a_way_out(checkout, header):
    (checkout / "bpf").mkdir()
    (checkout / "bpf/libbpf.h").write_text(header)
    line = one_line_from("make", "host-tools", f"CPATH={checkout}", cwd=checkout)
    assert "libbpf 1.0 or later" in line and "make prebuilt" in line


def test_the_converter_refuses_a_wrong_file_and_leaves_it_as_it_was(kernel, tmp_path):
    converted = kernels.module(kernel).read_bytes()
    plain = (kernel.objects / "memcg_heat.ko").read_bytes()
    for contents, cause in [
        (b"", "not an ELF file"),
        (b"#!/bin/sh\n", "not an ELF file"),
        (plain[:100], "truncated"),
        (plain[:-1], "truncated"),
        (plain[:18] + b"\xf3\0" + plain[20:], "not for x86-64"),
        ((BUILD / "host/klp-relocate").read_bytes(), "not a kernel module"),
        (plain.replace(b"livepatch=Y", b"livepatch=N"), "not a livepatch module"),
        (plain + b"~Module signature appended~\n", "signed already"),
        (converted, "converted already"),
    ]:
        file = tmp_path / "module.ko"
        file.write_bytes(contents)
        assert cause in one_line_from(
            BUILD / "host/klp-relocate", kernel.objects / "allowlist", file
        )
        assert file.read_bytes() == contents


@pytest.mark.parametrize("target", [1, 0x7FFFFF00], ids=["itself", "nothing"])
def test_btf_with_a_dangling_or_circular_type_is_refused(tmp_path, target):
    names = b"\0owner\0member\0"
    pointer = struct.pack("<3I", 0, 2 << 24, target)
    owner = struct.pack("<6I", 1, 4 << 24 | 1, 8, 7, 1, 0)
    types = pointer + owner
    header = struct.pack("<HBB5I", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(names))
    (tmp_path / "btf").write_bytes(header + types + names)
    (tmp_path / "abi").write_text("layout owner\n")
    (tmp_path / "k.c").write_text("int main(void) { return 0; }\n")
    host("cc", "-no-pie", "-Wl,--build-id", "k.c", "-o", "k", cwd=tmp_path)
    sections = ["--add-section", ".BTF=btf", "--rename-section", ".note.gnu.build-id=.notes"]
    host("objcopy", *sections, "k", cwd=tmp_path)

    with locked(BUILD / "make"):
        host("make", "host-tools", cwd=PROJECT)
    line = one_line_from(BUILD / "host/btf-layout", "abi", "k", "k", "allowlist", cwd=tmp_path)
    assert "missing or endless type" in line
