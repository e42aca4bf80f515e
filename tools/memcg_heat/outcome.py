# SPDX-License-Identifier: GPL-2.0
"""How a command ends, and how it tells of its progress."""

import sys
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    INACTIVE = 3
    LOCKED_OUT = 4
    STALLED = 5


class Failure(Exception):
    """Its message names the cause, and what to do about it where that is known."""

    def __init__(self, message: str, code: int = Exit.FAILED) -> None:
        super().__init__(message)
        self.code = code


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(report: object) -> None:
    import json

    print(json.dumps(report, indent=2))
