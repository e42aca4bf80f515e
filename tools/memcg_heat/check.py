# SPDX-License-Identifier: GPL-2.0
"""Whether this host can run the module, and if not, what to do. Changes nothing."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import boots, cgroups, competition, config, estimate, eviction, files, limits, module, names
from .outcome import Exit, Failure, print_json

# Each option, and what exists only with it
FEATURES = {
    "CONFIG_LIVEPATCH": module.LIVEPATCHES,
    "CONFIG_DEBUG_INFO_BTF": Path("/sys/kernel/btf/vmlinux"),
    "CONFIG_SWAP": Path("/proc/swaps"),
}
# Those of docs/architecture.md
PATCHED = {
    "shrink_node",
    "shrink_node_memcgs",
    "shrink_one",
    "shrink_lruvec",
    "shrink_slab",
    "mem_cgroup_css_online",
    "mem_cgroup_css_free",
    "lru_gen_online_memcg",
}
RELEASE = os.uname().release
NOTES = Path("/sys/kernel/notes")
SOURCES = Path("/usr/src")
DKMS_SETTINGS = Path("/etc/dkms")
# DKMS's own, and the one that it takes on Ubuntu
CERTIFICATES = [Path("/var/lib/dkms/mok.pub"), Path("/var/lib/shim-signed/mok/MOK.der")]


class Problem(NamedTuple):
    name: str
    cause: str
    remedy: str


def _kernel() -> Iterator[Problem]:
    if os.uname().machine not in ("x86_64", "aarch64"):
        yield Problem("architecture", f"this is {os.uname().machine}", "use x86-64 or arm64")

    missing = [option for option, sign in FEATURES.items() if not sign.exists()]
    arguments = (files.peek(Path("/proc/cmdline")) or "").split()
    disabled = [
        word for word in arguments if word.startswith("cgroup_disable=") and "memory" in word
    ]
    controllers = (files.peek(cgroups.MOUNT / "cgroup.controllers") or "").split()
    if disabled:
        cause = f"the kernel was booted with {disabled[0]}"
        yield Problem("memory_controller", cause, "boot without it")
    elif "memory" not in controllers + (files.peek(Path("/proc/cgroups")) or "").split():
        missing.append("CONFIG_MEMCG")
    if missing:
        yield Problem("kernel", f"the kernel lacks {' '.join(missing)}", "boot another kernel")


def _switches() -> Iterator[Problem]:
    if files.peek(Path("/proc/sys/kernel/ftrace_enabled")) == "0":
        yield Problem("ftrace", "ftrace is switched off", "run sysctl kernel.ftrace_enabled=1")
    if files.peek(Path("/proc/sys/kernel/modules_disabled")) == "1":
        remedy = "boot again, and load the module before that is set"
        yield Problem("modules_disabled", "kernel.modules_disabled is 1", remedy)


def _other_livepatches() -> Iterator[Problem]:
    for function in sorted(module.LIVEPATCHES.glob("*/vmlinux/*,*")):
        patch, name = function.parents[1].name, function.name.partition(",")[0]
        if patch != module.NAME and name in PATCHED:
            remedy = "boot a kernel that has its fix built in"
            yield Problem("livepatch", f"the livepatch {patch} holds {name}()", remedy)


def _modinfo(file: Path | None) -> dict[str, str]:
    command = ["modinfo", "-0", str(file.absolute()) if file else module.NAME]
    text = subprocess.run(command, capture_output=True, check=False).stdout.decode(errors="replace")
    fields = (field.replace("=", ":", 1).partition(":") for field in text.split("\0") if field)
    return {name: value.strip() for name, _, value in fields}


def is_for_another_build(file: Path | None) -> bool:
    """An older module does not say which build it is for."""
    return bytes.fromhex(_modinfo(file).get("kernel_build_id", "")) not in NOTES.read_bytes()


def _enrolment(signer: str | None) -> str:
    """Names the certificate that DKMS has signed with, which holds its name as plain bytes."""
    drop_ins = sorted(DKMS_SETTINGS.glob("framework.conf.d/*.conf"))
    settings = [DKMS_SETTINGS / "framework.conf", *drop_ins]
    text = "\n".join(files.peek(file) or "" for file in settings)
    chosen = re.findall(r"""^\s*mok_certificate=["']?([^\s"']+)""", text, re.MULTILINE)
    # DKMS goes by the last setting, and a renewed certificate may have its predecessor's name.
    known = [*map(Path, reversed(chosen)), *CERTIFICATES]
    found = (names.show_path(f) for f in known if signer and signer in (files.peek(f) or ""))
    return f"enroll the key with mokutil --import {next(found, 'CERT.der')}"


def _signature(info: dict[str, str]) -> Iterator[Problem]:
    lockdown = files.peek(Path("/sys/kernel/security/lockdown")) or "[none]"
    if (
        "[none]" in lockdown
        and files.peek(Path("/sys/module/module/parameters/sig_enforce")) != "Y"
    ):
        return

    enroll = _enrolment(info.get("signer"))
    # Only root is shown the kernel's keys.
    keys = files.peek(Path("/proc/keys")) if os.geteuid() == 0 else None
    if not info.get("signer"):
        sign = f"/lib/modules/{RELEASE}/build/scripts/sign-file sha256 KEY CERT.der"
        cause = "signatures are enforced, and the module is unsigned"
        yield Problem("unsigned", cause, f"run {sign} {info['filename']}, and {enroll}")
    elif keys and info["signer"] not in keys:
        cause = f"signatures are enforced, and the kernel does not know the key '{info['signer']}'"
        yield Problem("unknown_key", cause, enroll)


def _way_to_a_module() -> str:
    script = next(SOURCES.glob("memcg_heat-*/tools/dkms-rebuild"), None)
    if not script:
        return "install memcg-heat-dkms, or a prebuilt module"
    if not Path("/lib/modules", RELEASE, "build").exists():
        return f"install linux-headers or kernel-devel for {RELEASE}, or a prebuilt module"
    return f"run {script} {RELEASE}, which builds it or says why not"


def _module_file(file: Path | None) -> Iterator[Problem]:
    info = _modinfo(file)
    built_for = info.get("vermagic", "").partition(" ")[0]
    if not info and file:
        yield Problem("module", f"{file} is no kernel module", "build one with make")
    elif not info:
        yield Problem("module", f"no module is installed for {RELEASE}", _way_to_a_module())
    elif built_for != RELEASE:
        cause = f"{info['filename']} is for {built_for}, and this is {RELEASE}"
        yield Problem("module", cause, "build it again")
    elif is_for_another_build(file):
        cause = f"{info['filename']} is for another build of {RELEASE}"
        yield Problem("module", cause, "build it again")
    else:
        yield from _signature(info)


def _set_up(config_file: Path | None) -> Iterator[Problem]:
    try:
        config.read(config_file)
    except Failure as failure:
        yield Problem("config", str(failure), "correct the file")
    if lockout := boots.read().lockout:
        yield Problem("lockout", lockout, "find the cause, then run memcg-heat clear")


def host_problems() -> list[Problem]:
    return [*_kernel(), *_other_livepatches()]


def load_problems(file: Path | None) -> list[Problem]:
    return [*_switches(), *_module_file(file)]


def report(
    config_file: Path | None, module_file: Path | None, spell_s: float | None, as_json: bool
) -> Exit:
    problems = list(_kernel())
    if not problems and not module.is_loaded():
        problems += load_problems(module_file)
    problems += [*_other_livepatches(), *_set_up(config_file)]
    found, limited = competition.gather(), limits.gather()
    gain, kubelet = estimate.gather(found, spell_s), eviction.gather()

    if as_json:
        listed = [problem._asdict() for problem in problems]
        fitness = {"can_run": not problems, "problems": listed, "limits": limited}
        print_json(fitness | {"competition": found, "estimate": gain, "eviction": kubelet})
    else:
        print(f"Can {RELEASE} run memcg_heat? {'No.' if problems else 'Yes.'}")
        for problem in problems:
            print(f"  Cause:  {problem.cause}\n  Remedy: {problem.remedy}")
        for limit in limited:
            print(f"  But:    {limit['cause']}\n  Remedy: {limit['remedy']}")
        print(competition.describe(found))
        if not problems and found["verdict"] != "none":
            print(estimate.describe(gain))
        if kubelet:
            print(eviction.describe(kubelet))
    return Exit.FAILED if problems else Exit.OK
