# SPDX-License-Identifier: GPL-2.0
"""Across reboots, power cuts and panics. Each test leaves the guest up, with the module in."""

import shutil

import pytest

from ..harness import kernels
from ..harness.system import SYSFS
from .conftest import KERNEL
from .scene import configure

pytestmark = pytest.mark.long


def test_settings_are_kept_and_only_two_power_cuts_in_a_row_lock_the_module_out(debian):
    configure(debian, "mode = on\nmax_heat = 20\n")
    debian.heat("load")
    debian.run("sync")
    debian.boot(KERNEL)
    assert debian.run(f"cd {SYSFS}; cat state mode max_heat").split() == ["active", "on", "20"]

    debian.go_down()
    debian.boot(KERNEL)
    debian.boot(KERNEL)
    assert debian.report("status")["lockout"] is None

    debian.boot(KERNEL)
    assert "2 boots in a row" in debian.report("status", status=3)["lockout"]
    assert "memcg-heat clear" in debian.heat("load", status=4)
    debian.heat("clear")
    debian.run("systemctl start memcg-heat; systemctl stop memcg-heat")
    debian.run(f"[ ! -e {SYSFS} ]; systemctl start memcg-heat; [ -e {SYSFS} ]")


def test_a_recorded_panic_locks_it_out_also_past_a_boot_that_skips_it(debian):
    debian.heat("load")
    debian.go_down("sync; echo c >/proc/sysrq-trigger")
    debian.boot(KERNEL, "memcg-heat=off")
    assert debian.run("systemctl show memcg-heat -P ConditionResult") == "no"

    debian.go_down()
    debian.boot(KERNEL)
    assert "panicked" in debian.report("status", status=3)["lockout"]
    debian.heat("clear")
    debian.heat("load")


def test_where_signatures_are_enforced_only_the_signed_module_loads(debian, firmware):
    # The firmware hands its keys to the kernel.
    variables = shutil.copy(firmware / "OVMF/OVMF_VARS_4M.snakeoil.fd", debian.folder)
    images = [f"{firmware}/OVMF/OVMF_CODE_4M.fd,readonly=on", variables]
    drives = [word for image in images for word in ("-drive", f"if=pflash,format=raw,file={image}")]

    debian.go_down()
    debian.boot(KERNEL, "module.sig_enforce=1")
    assert [p["name"] for p in debian.report("check", status=1)["problems"]] == ["unknown_key"]
    debian.guest.put("/tmp/unsigned.ko", kernels.module(kernels.get(KERNEL)))
    advice = debian.heat("check --module /tmp/unsigned.ko", status=1)
    assert "is unsigned" in advice and "sign-file" in advice
    debian.heat("load --module /tmp/unsigned.ko", status=1)

    debian.go_down()
    debian.boot(KERNEL, "module.sig_enforce=1", tuple(drives))
    assert debian.report("status")["state"] == "active"
    debian.heat("rollback")
    debian.heat("check")
