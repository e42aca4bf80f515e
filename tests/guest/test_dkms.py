# SPDX-License-Identifier: GPL-2.0
"""The real DKMS, kept to a temporary folder."""

import re
import shutil

import pytest

from ..harness.cache import PROJECT, host, unpacked
from ..harness.qemu import Machine
from .scene import probe


@pytest.mark.long("6.1")
@pytest.mark.stock_kernels
def test_dkms_builds_a_module_that_loads_and_steers(kernel, slot, tmp_path):
    version = re.search('PACKAGE_VERSION="(.*)"', (PROJECT / "dkms.conf").read_text())[1]
    unwanted = shutil.ignore_patterns(".*", "build", "*.ko")
    shutil.copytree(PROJECT, tmp_path / f"memcg_heat-{version}", ignore=unwanted)
    (tmp_path / "tree").mkdir()
    host(
        *(unpacked("dkms") / "usr/sbin/dkms", "build", f"memcg_heat/{version}"),
        *("-k", kernel.release, "--kernelsourcedir", kernel.headers),
        *("--dkmstree", tmp_path / "tree", "--sourcetree", tmp_path),
    )
    (module,) = tmp_path.glob(f"tree/memcg_heat/{version}/{kernel.release}/*/module/memcg_heat.ko")

    system = slot.boot(Machine(kernel.name, files={"/memcg_heat.ko": module}))
    system.load("decay_interval_ms=3600000")
    assert system.run("cat /sys/module/memcg_heat/version") == version
    assert probe(system)
    slot.vacate()
