# SPDX-License-Identifier: GPL-2.0
"""The kernels under test: Debian's newest of each series, and a debug build."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .cache import (
    BUILD,
    CACHE,
    PROJECT,
    SetupError,
    digest,
    host,
    locked,
    made_once,
    package_field,
    progress,
    unpack,
    unpacked,
)

STOCK = {"6.1": "linux-headers-cloud-amd64", "6.12": "linux-headers-6.12-cloud-amd64"}
PACKAGED = STOCK | {"6.12-generic": "linux-headers-6.12-amd64"}
NAMES = [*PACKAGED, "debug"]


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    image: Path
    headers: Path
    # Holds lib/modules. The debug kernel has everything built in.
    root: Path | None

    @property
    def make_arguments(self) -> list[str]:
        return [f"KDIR={self.headers}", f"KIMAGE={self.image}"]

    @property
    def objects(self) -> Path:
        return BUILD / self.release


def _kernel_dependencies(package: str) -> list[str]:
    return re.findall(r"linux-(?:headers|kbuild)-[^ ,]+", package_field(package, "Depends"))


def _stock(name: str) -> Kernel:
    (headers,) = _kernel_dependencies(PACKAGED[name])
    release = headers.removeprefix("linux-headers-")
    root = CACHE / f"{release}_{package_field(headers, 'Version')}".replace("~", "-")
    kdir = root / "usr/src" / headers
    with made_once(root) as missing:
        if missing:
            unpack([f"linux-image-{release}", headers, *_kernel_dependencies(headers)], root)
            makefile = kdir / "Makefile"
            makefile.write_text(makefile.read_text().replace("/usr/src", f"{root}/usr/src"))
            host("depmod", "-b", root, release)
    return Kernel(name, release, root / f"boot/vmlinuz-{release}", kdir, root)


def source_archive(series: str = "6.12") -> Path:
    return unpacked(f"linux-source-{series}") / f"usr/src/linux-source-{series}.tar.xz"


def _debug() -> Kernel:
    config = Path(__file__).with_name("debug.config")
    version = package_field("linux-source-6.12", "Version")
    key = digest(version, [config])
    tree = CACHE / f"debug_{key}"
    with made_once(tree) as missing:
        if missing:
            host("tar", "-xf", source_archive(), "--strip-components=1", cwd=tree)
            progress("building the debug kernel, which takes about 15 minutes on two cores")
            host("make", "allnoconfig", f"KCONFIG_ALLCONFIG={config}", cwd=tree)
            wanted = set(re.findall("^CONFIG.*", config.read_text(), re.MULTILINE))
            if dropped := wanted - set((tree / ".config").read_text().splitlines()):
                raise SetupError(f"the debug kernel's configuration dropped {sorted(dropped)}")
            host("make", f"-j{os.cpu_count()}", "bzImage", "modules", cwd=tree)
    release = (tree / "include/config/kernel.release").read_text().strip()
    return Kernel("debug", release, tree / "arch/x86/boot/bzImage", tree, None)


@functools.cache
def get(name: str) -> Kernel:
    return _debug() if name == "debug" else _stock(name)


@functools.cache
def module(kernel: Kernel, testing: bool = False) -> Path:
    """memcg_heat.ko for this kernel, up to date. A testing build has more policies."""
    arguments = [*kernel.make_arguments, *(["TESTING=1"] if testing else [])]
    with locked(BUILD / "make"):
        host("make", f"-j{os.cpu_count()}", "module", *arguments, cwd=PROJECT)
    return BUILD / f"{kernel.release}{'-testing' if testing else ''}/ready/memcg_heat.ko"


@functools.cache
def helper_module(kernel: Kernel, name: str) -> Path:
    """One of the modules in tests/programs."""
    folder = BUILD / name / kernel.release
    with locked(folder):
        shutil.copytree(PROJECT / "tests/programs" / name, folder, dirs_exist_ok=True)
        host("make", "-C", kernel.headers, f"M={folder}", "modules")
    return folder / f"{name}.ko"


def checkpatch() -> Path:
    """Only the source package has it."""
    folder = CACHE / "checkpatch"
    names = ["checkpatch.pl", "spelling.txt", "const_structs.checkpatch"]
    with made_once(folder) as missing:
        if missing:
            members = [f"linux-source-6.12/scripts/{name}" for name in names]
            host("tar", "-xf", source_archive(), "--strip-components=2", *members, cwd=folder)
    return folder / names[0]
