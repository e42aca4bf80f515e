# SPDX-License-Identifier: GPL-2.0
"""From an older version, on a host without a compiler. The journey does it with DKMS."""

import pytest

from ..harness import kernels
from ..harness.debian import Debian
from . import upgrade
from .conftest import KERNEL
from .scene import TRACES


@pytest.mark.long
def test_an_upgrade_keeps_the_configuration_the_lockout_and_the_interface(
    slot, packages, prebuilt, tmp_path
):
    slot.vacate()
    debian = Debian(tmp_path)
    debian.boot(KERNEL)
    with debian.guest as guest:
        guest.run("mkdir -p /lib/modules/$(uname -r)/{kernel,updates}")
        module = "/lib/modules/$(uname -r)/updates/memcg_heat.ko"
        guest.put(module, kernels.released_module(kernels.get(KERNEL), kernels.OLDER_VERSION))
        guest.run("depmod")
        debian.install(upgrade.released_packages(KERNEL, tmp_path)["memcg-heat"])
        upgrade.check(debian, lambda: debian.install(packages["memcg-heat"], prebuilt))

        guest.run(f"dpkg --purge memcg-heat {prebuilt.name.partition('_')[0]}")
        assert guest.run(f"{TRACES}; find /run /sys/module -name '*memcg?heat*'") == ""
    (tmp_path / "disk").unlink()
