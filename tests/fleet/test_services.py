# SPDX-License-Identifier: GPL-2.0
"""The command among Debian's real nginx, PostgreSQL and Redis."""

import pytest

from ..harness import kernels
from ..harness.system import CGROUPS
from . import services, trials
from .scene import configure

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def debian(slot, packages, tmp_path_factory):
    slot.vacate()
    debian = services.start(tmp_path_factory.mktemp("debian"), packages["memcg-heat"])
    yield debian
    debian.cut_power()
    (debian.folder / "disk").unlink()


def marked(debian):
    rows = debian.report("top --interval 0.1")["cgroups"]
    found = (row for row in rows if row["online"] and row["override"] != "none")
    return {row["path"].rpartition("/")[2]: row["override"] for row in found}


def test_unit_names_cover_the_real_databases_after_a_restart_too(loaded):
    drop_in = r"\xef\xbb\xbf[Overrides]\r\npostgresql.service = Last\r\nredis-server.service=first"
    loaded.run(f"printf '{drop_in}' >/etc/memcg-heat.conf.d/db.conf")
    assert "reclaim_first: +redis-server.service\n" in loaded.heat("apply --dry-run")
    assert len(loaded.report("status")["drift"]) == 2

    assert "matches nothing" not in loaded.heat("apply")
    expected = {"postgresql@15-main.service": "last", "redis-server.service": "first"}
    for command in ("start", "restart"):
        loaded.run(f"systemctl {command} postgresql@15-main redis-server")
        assert marked(loaded) == expected

    status = loaded.report("status")
    assert status["drift"] == [] and {each["state"] for each in status["overrides"]} == {"matched"}
    why = " ".join(loaded.heat("why postgresql").split())
    assert "marked last by postgresql.service (/etc/memcg-heat.conf.d/db.conf, line 2)" in why
    loaded.run("systemctl stop postgresql@15-main redis-server; rm /etc/memcg-heat.conf.d/db.conf")


def test_a_misspelt_name_is_reported_and_a_wrong_drop_in_changes_nothing(loaded):
    configure(loaded, "mode = on\n[overrides]\npostgressql.service = last\n")
    for command in ("apply", "status"):
        output = loaded.heat(command)
        assert "postgressql.service = last matches nothing (/etc/memcg-heat.conf, line 3)" in output
        assert "did you mean postgresql.service?" in output

    loaded.run(r"printf 'mode = off\nscope = some' >/etc/memcg-heat.conf.d/wrong.conf")
    assert "conf.d/wrong.conf, line 2: scope is" in loaded.heat("apply", status=2)
    assert loaded.report("status")["mode"] == "on"
    loaded.run("rm /etc/memcg-heat.conf.d/wrong.conf")


def test_io_through_device_mapper_counts_once(loaded):
    (driver,) = kernels.get(services.KERNEL).root.glob("**/dm-mod.ko*")
    loaded.guest.put(f"/tmp/{driver.name}", driver)
    loaded.run(
        f"""
        insmod /tmp/{driver.name}
        dmsetup create --noudevsync d --table '0 999999999 linear /dev/nullb0 0'
        systemd-run -q -u reader -p Type=forking -p IOAccounting=yes -p MemoryMax=20M \\
            /opt/guest/tenant stream -f /dev/dm-0 -s 100000 -r 10"""
    )
    assert loaded.run(f"grep -c 'rbytes=[1-9]' {CGROUPS}/system.slice/reader.service/io.stat") > "1"
    report = loaded.report("trial --rounds 2 --settle 0 --period 2 --service reader.service")
    loaded.run("systemctl stop reader")
    own, whole = (each["io_bytes_per_s"]["on"] for each in (*report["services"], report["host"]))
    assert own == pytest.approx(whole, rel=0.2)


def test_check_foresees_the_gain_that_a_trial_and_wrk_then_find(debian):
    services.serve(debian, *trials.CASES["gain"])
    debian.run("sleep 15")
    estimate = debian.report("check --spell 5")["estimate"]
    assert estimate["verdict"] == "likely"
    assert estimate["missing"][0]["path"] == "/shared.slice/nginx.service"
    assert estimate["giving"][0]["path"] == "/shared.slice/backup.service"
    assert "does not ask again" in " ".join(debian.heat("why backup.service").split())
    assert trials.agrees(debian, "gain", f"--period 5 {trials.MEASURES['with']}")
