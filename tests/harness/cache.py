# SPDX-License-Identifier: GPL-2.0
"""The project's folders, and Debian packages unpacked into the cache instead of installed."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BUILD = PROJECT / "build"
CACHE = Path(
    os.environ.get("MEMCG_HEAT_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memcg_heat"
).resolve()


class SetupError(Exception):
    """A step on the host failed."""


def host(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a command on the host and returns what it printed."""
    done = subprocess.run(
        command,
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        env=host_environment(),
    )
    if done.returncode:
        raise SetupError(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def host_environment() -> dict[str, str]:
    """Free of the calling make's flags, and with the tools that Debian hides from users."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    return kept | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "LC_ALL": "C"}


def digest(facts: object, files: Iterable[Path] = ()) -> str:
    """A short name that changes with the facts, and with the contents of the files."""
    hashed = hashlib.sha256(repr(facts).encode())
    for file in files:
        hashed.update(file.read_bytes())
    return hashed.hexdigest()[:12]


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps parallel test workers from making the same thing at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def made_once(folder: Path) -> Iterator[bool]:
    """Yields whether the folder has yet to be filled. An interrupted attempt is redone."""
    with locked(folder):
        done = folder / ".done"
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        yield not done.exists()
        done.touch()


def package_field(package: str, field: str) -> str:
    """A field of the version that apt would install."""
    record = host("apt-cache", "show", "--no-all-versions", package)
    found = re.search(rf"^{field}: (.*)", record, re.MULTILINE)
    if not found:
        raise SetupError(f"apt does not know {package}; is bookworm-security in its sources?")
    return found[1]


def unpack(packages: list[str], folder: Path) -> None:
    progress(textwrap.shorten(f"fetching {' '.join(packages)}", 200))
    with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
        host("apt-get", "download", *packages, cwd=Path(downloads))
        for deb in Path(downloads).glob("*.deb"):
            host("dpkg-deb", "-x", deb, folder)


def unpacked_with_dependencies(packages: tuple[str, ...]) -> Path:
    """A root in which these packages' programs run. No maintainer script has touched it."""
    nothing_installed = ["-o", "Dir::State::status=/dev/null", "-o", "Dir::Cache::pkgcache="]
    plan = host(
        "apt-get", "install", "-s", "--no-install-recommends", *nothing_installed, *packages
    )
    versions = sorted(map("=".join, re.findall(r"^Inst (\S+) \((\S+)", plan, re.MULTILINE)))
    folder = CACHE / f"{packages[0]}_{digest(versions)}"
    with made_once(folder) as missing:
        if missing:
            unpack(versions, folder)
    return folder


def unpacked(package: str) -> Path:
    """The files of one package."""
    folder = CACHE / f"{package}_{package_field(package, 'Version').replace(':', '.')}"
    with made_once(folder) as missing:
        if missing:
            unpack([package], folder)
    return folder
