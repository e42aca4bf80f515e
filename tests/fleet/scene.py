# SPDX-License-Identifier: GPL-2.0
"""A service and a backup under one limit, and what the command should make of them."""

import shlex

from ..harness.system import CGROUPS

TRIAL = "trial --rounds 4 --settle 3 --period 1"


def configure(debian, text):
    debian.run(f"printf %s {shlex.quote(text)} >/etc/memcg-heat.conf")


def start_pods(debian):
    debian.run(
        f"""
        cd {CGROUPS}; mkdir -p pods/service pods/backup
        echo +memory +io >cgroup.subtree_control; echo +memory +io >pods/cgroup.subtree_control
        echo 20M >pods/memory.max
        tenant serve -g pods/service -f /dev/nullb0 -s 16 -p 10000 >/dev/null
        tenant stream -g pods/backup -f /dev/nullb0 -o 1000 -s 100000 -r 12 >/dev/null
        """
    )


def stop_pods(debian):
    debian.run(f"echo 1 >{CGROUPS}/pods/cgroup.kill")
    debian.guest.wait_until(f"(cd {CGROUPS}; find pods -depth -type d -delete)")


def check_a_trial_finds_the_gain(debian):
    result = debian.report(TRIAL)
    verdicts = {cgroup["path"]: cgroup["verdict"] for cgroup in result["cgroups"]}
    assert result["verdict"] == verdicts["/pods/service"] == "better", result["host"]
    assert verdicts["/init.scope"] == "noise"
    refaults = result["host"]["refault_bytes_per_s"]
    assert refaults["on"] < refaults["observe"] / 2


def check_a_trial_finds_nothing(debian):
    output = debian.heat("trial --rounds 2 --settle 0 --period 0.5")
    assert "Period 4 of 4" in output and "did not compete" in output
    assert "Winner" not in output and "Loser" not in output


def check_top_and_metrics_show_the_work(debian):
    debian.run("sleep 3")
    rows = {row["path"]: row for row in debian.report("top --interval 2")["cgroups"]}
    service, backup = rows["/pods/service"], rows["/pods/backup"]
    assert (backup["level"], backup["reason"]) == ("cold", "sparing_pages")
    assert service["reason"] in ("missing_pages", "cooling")
    assert backup["reclaim_bytes_per_s"] > 2 * service["reclaim_bytes_per_s"]

    samples = dict(line.rsplit(" ", 1) for line in debian.heat("metrics").splitlines())
    assert samples["memcg_heat_active"] == "1"
    assert int(samples['memcg_heat_reclaimed_pages_total{level="cold"}']) > 1000
    assert int(samples['memcg_heat_cgroup_size_bytes{cgroup="/pods/service",node="0"}']) > 2**23
