# SPDX-License-Identifier: GPL-2.0
"""Prints compile_commands.json for a finished build: index OBJECTS KDIR.

The kernel has a script for this, but headers packages do not ship it.
"""

import json
import shlex
import sys
from pathlib import Path


def entry(record: Path, kdir: str) -> dict[str, object]:
    command = record.read_text().splitlines()[0].partition(" := ")[2].partition(";")[0]
    arguments = shlex.split(command)
    position = next(i for i, word in enumerate(arguments) if word.endswith(".c"))
    arguments[position] = str(Path(arguments[position]).resolve())
    return {"directory": kdir, "file": arguments[position], "arguments": arguments}


if __name__ == "__main__":
    records = sorted(Path(sys.argv[1]).glob("*/.*.o.cmd"))
    json.dump([entry(record, sys.argv[2]) for record in records], sys.stdout, indent=1)
