# SPDX-License-Identifier: GPL-2.0
"""A guest's root file system: busybox, the drivers, the module and the programs it runs."""

import functools
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from . import kernels
from .architectures import X86, Architecture
from .cache import BUILD, PROJECT, host, locked, unpacked, unpacked_with_dependencies

# zram does not declare that it needs lzo-rle, and without it there is no swap.
DRIVERS = ["virtio_pci", "virtio_blk", "virtio_console", "lzo-rle", "zram", "null_blk", "ext4"]


def program_sources(name: str) -> list[Path]:
    """Its own file, and then the project's headers that it includes"""
    source = PROJECT / f"tests/programs/{name}.c"
    headers = re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE)
    return [source, *(source.parent / header for header in headers)]


@functools.cache
def program(name: str, architecture: Architecture = X86) -> Path:
    """One of tests/programs, built to run anywhere."""
    sources = program_sources(name)
    binary = BUILD / "programs" / architecture.debian / name
    with locked(binary):
        if not binary.exists() or binary.stat().st_mtime < max(s.stat().st_mtime for s in sources):
            options = ["-static", "-O2", "-s", "-Wall", "-Werror"]
            host(f"{architecture.prefix}gcc", *options, "-o", binary, sources[0])
    return binary


@functools.cache
def _busybox(architecture: Architecture) -> Path:
    if architecture == X86:
        return Path("/bin/busybox")
    return unpacked("busybox-static", f"bookworm:{architecture.debian}") / "bin/busybox"


@functools.cache
def _driver_files(kernel: kernels.Kernel) -> list[Path]:
    if not kernel.root:
        return []
    listing = host("modprobe", "-d", kernel.root, "-S", kernel.release, "-aD", *DRIVERS)
    return list(dict.fromkeys(map(Path, re.findall(r"^insmod (\S+)", listing, re.MULTILINE))))


def _libraries(binary: Path) -> list[Path]:
    if "INTERP" not in host("readelf", "-l", binary):
        return []
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", host("ldd", binary))]


def _foreign(architecture: Architecture, name: str) -> dict[str, Path]:
    """A program of one of these packages, with its libraries"""
    root = unpacked_with_dependencies(("procps", "make"), f"bookworm:{architecture.debian}")
    found = {f"/usr/local/bin/{name}": root / "usr/bin" / name}
    unread = list(found.values())
    while unread:
        for library in re.findall(r"NEEDED.*\[(.*)\]", host("readelf", "-d", unread.pop())):
            if f"/lib/{library}" not in found:
                found[f"/lib/{library}"] = next(root.glob(f"**/lib/*/{library}"))
                unread.append(found[f"/lib/{library}"])
    return found


def contents(
    architecture: Architecture, files: dict[str, Path], programs: Iterable[str]
) -> dict[str, Path]:
    """`files` maps guest paths to the host's; `programs` come from the host, with libraries."""
    found = {
        "/init": Path(__file__).with_name("init"),
        "/bin/busybox": _busybox(architecture),
        "/usr/local/bin/tenant": program("tenant", architecture),
        "/usr/local/bin/miss": program("miss", architecture),
    }
    for name in programs:
        if architecture != X86:
            found |= _foreign(architecture, name)
            continue
        binary = Path(shutil.which(name) or name)
        found[f"/usr/local/bin/{binary.name}"] = binary
        found |= {str(library): library for library in _libraries(binary)}
    return found | files


def build(kernel: kernels.Kernel, folder: Path, files: dict[str, Path]) -> Path:
    root = folder / "root"
    for path, source in files.items():
        target = root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (root / "init").chmod(0o755)

    (root / "modules").mkdir()
    for position, driver in enumerate(_driver_files(kernel)):
        target = root / f"modules/{position:02}-{driver.name.partition('.')[0]}.ko"
        # This reads xz and gzip too, and passes on what is not compressed.
        target.write_bytes(subprocess.check_output(["zstd", "-dcf", driver]))

    archive = folder / "initramfs"
    host("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 -O ../initramfs", cwd=root)
    shutil.rmtree(root)
    return archive
