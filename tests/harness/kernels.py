# SPDX-License-Identifier: GPL-2.0
"""The kernels under test: Debian's newest of each series, those built here, and the user's own."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import sources, toolchain
from .architectures import ARM64, X86, Architecture
from .cache import (
    BUILD,
    CACHE,
    PROJECT,
    SetupError,
    host,
    locked,
    made_once,
    package_field,
    unpack,
)

STOCK = {"6.1": "linux-headers-cloud-amd64", "6.12": "linux-headers-6.12-cloud-amd64"}
PACKAGED = STOCK | {
    "6.12-generic": "linux-headers-6.12-amd64",
    "6.12-rt": "linux-headers-6.12-rt-amd64",
    "7.x": "linux-headers-cloud-amd64",
    "sid": "linux-headers-cloud-amd64",
}
# The others come from the suite that this machine runs.
SUITES = {"7.x": "trixie-backports", "sid": "sid"}
NAMES = [*PACKAGED, *sources.RECIPES]
# The one that "make test KDIR=... KIMAGE=..." names
GIVEN = "given"
# A kernel is expected to behave as the last of these whose first version it has reached.
SERIES = {"6.1": (0, 0), "6.12": (6, 3), "7.x": (7, 1)}
# These hand the pages of a removed cgroup to its parent.
REPARENTING = ["7.x"]
# The commit of the latest release
RELEASED = "3dddac8"
# Of the last one with a lower version than this tree's, from which the tests upgrade
OLDER_VERSION = "4ea7aa1"


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    image: Path
    headers: Path
    # Holds lib/modules. One that is built here has everything built in.
    root: Path | None

    def has(self, option: str) -> bool:
        return f"\nCONFIG_{option}=y" in (self.headers / ".config").read_text()

    @property
    def architecture(self) -> Architecture:
        return ARM64 if self.has("ARM64") else X86

    @property
    def make_arguments(self) -> list[str]:
        return [f"KDIR={self.headers}", f"KIMAGE={self.image}", *self.architecture.make_arguments]

    @property
    def objects(self) -> Path:
        return BUILD / self.release


def _dependencies(package: str, pattern: str, suite: str | None) -> list[str]:
    names = [entry.split()[0] for entry in package_field(package, "Depends", suite).split(",")]
    return [name for name in names if re.match(pattern, name)]


def _install_split_image(root: Path, release: str) -> None:
    """Does what a merged /usr and the image package's scripts would."""
    (root / "lib").symlink_to("usr/lib")
    (root / "boot").mkdir()
    shutil.copy(root / f"lib/modules/{release}/vmlinuz", root / f"boot/vmlinuz-{release}")


def _packaged(name: str) -> Kernel:
    suite = SUITES.get(name)
    (headers,) = _dependencies(PACKAGED[name], "linux-headers-", suite)
    release = headers.removeprefix("linux-headers-")
    root = CACHE / f"{release}_{package_field(headers, 'Version', suite)}".replace("~", "-")
    kdir = root / "usr/src" / headers
    with made_once(root) as missing:
        if missing:
            image = f"linux-image-{release}"
            parts = _dependencies(image, rf"linux-\w+-{re.escape(release)}", suite)
            build = _dependencies(headers, "linux-(headers|kbuild)-", suite)
            unpack([image, *parts, headers, *build], root, suite)
            if parts:
                _install_split_image(root, release)
            if suite:
                (kbuild,) = _dependencies(headers, "linux-kbuild-", suite)
                tools = _dependencies(headers, "gcc-", suite) + _dependencies(kbuild, "", suite)
                toolchain.provide(kdir, tools, root / "toolchain", suite)
            makefile = kdir / "Makefile"
            makefile.write_text(makefile.read_text().replace("/usr/src", f"{root}/usr/src"))
            host("depmod", "-b", root, release)
    return Kernel(name, release, root / f"boot/vmlinuz-{release}", kdir, root)


def _built(name: str) -> Kernel:
    tree = sources.built(name)
    release = (tree / "include/config/kernel.release").read_text().strip()
    return Kernel(name, release, tree / sources.RECIPES[name].architecture.image, tree, None)


def _given() -> Kernel:
    headers, image = (Path(os.environ[f"MEMCG_HEAT_{name}"]) for name in ("KDIR", "KIMAGE"))
    version = headers / "include/generated/utsrelease.h"
    if not version.exists():
        raise SetupError(f"no kernel headers in {headers}")
    if not image.is_file():
        raise SetupError(f"cannot read the kernel image {image}; set KIMAGE")
    release, image = version.read_text().split('"')[1], image.resolve()
    root = next((top for top in image.parents if (top / "lib/modules" / release).is_dir()), None)
    if root and not (root / "lib/modules" / release / "modules.dep").exists():
        raise SetupError(f"its modules have no index; run depmod -b {root} {release}")
    return Kernel(GIVEN, release, image, headers.resolve(), root)


def like(name: str) -> str:
    """The kernel whose expectations hold for this one. A vendor's version may say too little."""
    if name in SERIES or name.startswith("6.12") or name in ("debug", "kcsan"):
        return name
    version = tuple(map(int, re.findall(r"\d+", get(name).release)[:2]))
    reached = [series for series, first in SERIES.items() if version >= first]
    series = os.environ.get("MEMCG_HEAT_LIKE") or reached[-1]
    if series not in SERIES:
        raise SetupError(f"LIKE is {' or '.join(SERIES)}, not {series!r}")
    return series


def architecture(name: str) -> Architecture:
    return X86 if name in PACKAGED else get(name).architecture


def has_mglru(name: str) -> bool:
    return name in PACKAGED or get(name).has("LRU_GEN")


@functools.cache
def get(name: str) -> Kernel:
    if name == GIVEN:
        return _given()
    return _built(name) if name in sources.RECIPES else _packaged(name)


@functools.cache
def module(kernel: Kernel, testing: bool = False) -> Path:
    """memcg_heat.ko for this kernel, up to date. A testing build can inject faults."""
    arguments = [*kernel.make_arguments, *(["TESTING=1"] if testing else [])]
    with locked(BUILD / "make"):
        host("make", f"-j{os.cpu_count()}", "module", *arguments, cwd=PROJECT)
    return BUILD / f"{kernel.release}{'-testing' if testing else ''}/ready/memcg_heat.ko"


def released_tree(kernel: Kernel, commit: str = RELEASED) -> Path:
    """A release, from the repository's history, with memcg_heat.ko built."""
    tree = CACHE / f"released_{commit}_{kernel.release}"
    with made_once(tree) as missing:
        if missing:
            host("git", "archive", "-o", tree / "source.tar", commit, cwd=PROJECT)
            host("tar", "-xf", "source.tar", cwd=tree)
            host("make", *kernel.make_arguments, cwd=tree)
    return tree


def released_module(kernel: Kernel, commit: str = RELEASED) -> Path:
    return released_tree(kernel, commit) / "memcg_heat.ko"


@functools.cache
def helper_module(kernel: Kernel, name: str) -> Path:
    """One of the modules in tests/programs."""
    folder = BUILD / name / kernel.release
    with locked(folder):
        shutil.copytree(PROJECT / "tests/programs" / name, folder, dirs_exist_ok=True)
        host("make", "-C", kernel.headers, f"M={folder}", *kernel.architecture.make_arguments)
    return folder / f"{name}.ko"


def checkpatch() -> Path:
    """Only the source package has it."""
    folder = CACHE / "checkpatch"
    names = ["checkpatch.pl", "spelling.txt", "const_structs.checkpatch"]
    with made_once(folder) as missing:
        if missing:
            members = [f"linux-source-6.12/scripts/{name}" for name in names]
            host("tar", "-xf", sources.archive(), "--strip-components=2", *members, cwd=folder)
    return folder / names[0]
