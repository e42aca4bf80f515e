# SPDX-License-Identifier: GPL-2.0
"""The command line. A command imports only what it needs, as memory may be short."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .outcome import Exit, Failure

VERSION = "0.3.0"
MAX_SECONDS = 7 * 24 * 3600
ORDERS = ("activity", "size", "heat", "reclaim", "refault")
EXIT_CODES = (
    "exit status: 0 success; 1 failure, or check or selftest says no; "
    "2 wrong arguments or configuration; 3 the module is not active; "
    "4 locked out after a crash; 5 a transition has stalled"
)


def _count(least: int, most: float = float("inf")) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"{text} is less than {least}")
        if int(text) > most:
            raise argparse.ArgumentTypeError(f"{text} is more than {most}")
        return int(text)

    return count


def _seconds(least: float) -> Callable[[str], float]:
    def seconds(text: str) -> float:
        if not least <= float(text) <= MAX_SECONDS:
            raise argparse.ArgumentTypeError(f"{text} is not from {least} to {MAX_SECONDS}")
        return float(text)

    return seconds


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(
        prog="memcg-heat",
        description="Operate memcg_heat, which reclaims memory from cold cgroups before hot ones.",
        epilog=EXIT_CODES,
        allow_abbrev=False,
    )
    whole.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = whole.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    def number(
        to: argparse.ArgumentParser,
        flag: str,
        kind: Callable[[str], float],
        default: float | None,
        purpose: str,
    ) -> None:
        unit = "N" if kind.__name__ == "count" else "SECONDS"
        purpose += "" if default is None else f" (default {default})"
        to.add_argument(flag, type=kind, default=default, metavar=unit, help=purpose)

    check = command("check", "say whether this host can run the module, and whether it needs to")
    load = command("load", "load the module and apply the configuration")
    apply = command("apply", "apply the configuration to the loaded module")
    rollback = command("rollback", "switch the module off, disable it and unload it")
    status = command("status", "say whether the module is at work")
    top = command("top", "show the cgroups with their heat")
    why = command("why", "say why a cgroup is rated as it is")
    trial = command("trial", "measure what heat changes for the live workload")
    selftest = command("selftest", "show in a small cgroup of its own that cold goes before hot")
    metrics = command("metrics", "write Prometheus metrics")
    agent = command("agent", "keep the module loaded and serve metrics; the DaemonSet runs this")
    command("clear", "let the module load again after a crash has locked it out")
    command("note-shutdown", "record that this boot ends cleanly; systemd runs this")
    stop = command("stop-unit", "roll back, unless the host is going down; systemd runs this")
    end = command("end-trial", "put the configured mode back; systemd runs this")

    for each in (check, load, apply, status, why, trial, metrics, end, agent):
        each.add_argument(
            "--config", type=Path, metavar="FILE", help="instead of /etc/memcg-heat.conf"
        )
    for each in (check, load):
        each.add_argument(
            "--module", type=Path, metavar="FILE", help="instead of the installed one"
        )
    for each in (load, apply):
        each.add_argument("--rearm", action="store_true", help="set the mode even after a fallback")
    for each in (load, rollback, stop, agent):
        number(each, "--timeout", _seconds(0), 120, "how long to wait for the livepatch")
    for each in (check, status, top, trial, selftest):
        each.add_argument("--json", action="store_true", help="report in JSON")

    number(check, "--spell", _seconds(0.1), None, "estimate the gain from so long a look")
    apply.add_argument(
        "--dry-run", action="store_true", help="show what would change, and what overrides match"
    )
    why.add_argument("name", metavar="UNIT|PATH|POD")
    top.add_argument("--all", action="store_true", help="show empty and removed cgroups too")
    top.add_argument("--once", action="store_true", help="print the table once")
    top.add_argument("--sort", choices=ORDERS, default=ORDERS[0], help="the order of the rows")
    number(top, "--interval", _seconds(0.1), 2, "the time between samples")
    number(top, "--limit", _count(0), 0, "the most rows to show, or 0 for all")
    number(trial, "--rounds", _count(2), 6, "how many periods each mode gets")
    number(
        trial,
        "--settle",
        _seconds(0),
        None,
        "the wait after a switch (default: 2 to 8 turnovers of memory)",
    )
    number(
        trial, "--period", _seconds(0.1), None, "the time that is measured (default: 60 or more)"
    )
    number(trial, "--limit", _count(0), 10, "the most cgroups to list, or 0 for all")
    trial.add_argument(
        "--service",
        action="append",
        default=[],
        metavar="UNIT|PATH|POD",
        help="always show this one, and judge by it",
    )
    trial.add_argument("--measure", metavar="COMMAND", help="judge by the number that this prints")
    trial.add_argument(
        "--better", choices=("higher", "lower"), help="which way that number is good"
    )
    trial.add_argument(
        "--merge", nargs="*", type=Path, metavar="FILE", help="run nothing, and sum up kept results"
    )
    selftest.add_argument(
        "--folder", type=Path, default=Path("/var/tmp"), help="on a disk; instead of /var/tmp"
    )
    metrics.add_argument("--output", type=Path, metavar="FILE", help="replace it atomically")
    for each in (metrics, agent):
        number(each, "--max-cgroups", _count(0), 100, "how many of the largest get series")
    number(agent, "--port", _count(1, 65535), 9477, "of /metrics and /ready")
    number(agent, "--linger", _seconds(0), 60, "how long to wait for a successor at the end")
    return whole


def _top(args: argparse.Namespace) -> None:
    from . import top

    view = top.View(args.sort, args.limit, args.all)
    if not (args.once or args.json) and sys.stdin.isatty() and sys.stdout.isatty():
        from . import screen

        screen.watch(args.interval, view)
    else:
        width = os.get_terminal_size().columns if sys.stdout.isatty() else None
        top.report(args.interval, view, width, args.json)


def _run(args: argparse.Namespace) -> int:
    if args.command == "check":
        from . import check

        return check.report(args.config, args.module, args.spell, args.json)
    if args.command == "status":
        from . import status

        return status.report(args.config, args.json)
    if args.command == "selftest":
        from . import selftest

        return selftest.report(args.folder, args.json)

    if args.command == "top":
        _top(args)
    elif args.command == "why":
        from . import why

        why.report(args.name, args.config)
    elif args.command == "trial" and args.merge is not None:
        from . import merge

        merge.report(args.merge, args.json)
    elif args.command == "trial":
        from . import trial

        plan = (args.rounds, args.settle, args.period)
        wishes = trial.Wishes(*plan, args.service, args.measure, args.better, args.limit)
        trial.report(wishes, args.config, args.json)
    elif args.command == "metrics":
        from . import metrics

        metrics.report(args.config, args.output, args.max_cgroups)
    else:
        _change(args)
    return Exit.OK


def _change(args: argparse.Namespace) -> None:
    from . import boots, config, lifecycle, settings, switch, unit

    # First, so that anyone can have a file checked.
    if args.command in ("load", "apply"):
        wanted = config.read(args.config)
    if args.command == "apply" and args.dry_run:
        settings.rehearse(wanted, args.rearm)
        return
    if os.geteuid():
        raise Failure(f"{args.command} needs root")

    if args.command == "load":
        lifecycle.load(wanted, args.module, args.rearm, args.timeout)
        # The unit would put the usual configuration in the place of another.
        if not args.config:
            unit.follow_load()
    elif args.command == "apply":
        settings.apply(wanted, args.rearm)
    elif args.command == "rollback":
        lifecycle.rollback(args.timeout)
        unit.follow_rollback()
    elif args.command == "stop-unit":
        lifecycle.stop_unit(args.timeout)
    elif args.command == "end-trial":
        switch.give_back(args.config)
    elif args.command == "agent":
        from . import agent

        agent.run(args.config, args.port, args.max_cgroups, args.linger, args.timeout)
    elif args.command == "clear":
        boots.clear()
    else:
        boots.note_clean_end()


def _leave(number: int, frame: object) -> NoReturn:
    """Unwinds, so that a trial restores the mode and top the terminal."""
    sys.exit(128 + number)


def main() -> int:
    args = parser().parse_args()
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        # Not under nohup
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _leave)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    try:
        code = _run(args)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:
        hint = "; run this as root" if isinstance(error, PermissionError) and os.geteuid() else ""
        message, code = f"{error.filename or args.command}: {error.strerror}{hint}", Exit.FAILED
    except Failure as failure:
        message, code = str(failure), failure.code
    print(f"memcg-heat: {message}", file=sys.stderr)
    return code
