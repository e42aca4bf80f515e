# SPDX-License-Identifier: GPL-2.0
"""A shell in a guest, on this terminal."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from . import kernels, qemu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", nargs="?", default="6.12", choices=kernels.NAMES)
    machine = qemu.Machine(parser.parse_args().kernel, memory_mb=512)
    machine.arguments += " guest.shell"
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.call([*qemu.command_line(machine, Path(folder)), "-serial", "mon:stdio"])


if __name__ == "__main__":
    sys.exit(main())
