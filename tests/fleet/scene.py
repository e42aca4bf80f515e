# SPDX-License-Identifier: GPL-2.0
"""A service and a backup under one limit, and what the command should make of them."""

import shlex
from contextlib import contextmanager

from ..harness import kernels
from ..harness.system import CGROUPS

TRIAL = "trial --rounds 4 --settle 3 --period 1"
TRACES = r"find / -xdev \( -path /tmp -o -path /var/log \) -prune -o -iname '*memcg?heat*' -print"


def configure(debian, text):
    debian.run(f"printf %s {shlex.quote(text)} >/etc/memcg-heat.conf")


def put_helper(debian, name):
    kernel = kernels.get(debian.guest.machine.kernel)
    debian.guest.put(f"/tmp/{name}.ko", kernels.helper_module(kernel, name))


@contextmanager
def stall_a_task(debian):
    """Inside a patched function. Yields the task, as status names it."""
    stall = "/sys/module/obstacle/parameters/stall_pid"
    put_helper(debian, "obstacle")
    sleeper = rf'printf "bad\033name" >/proc/$$/comm; echo $$ >{stall}'
    sleeper += "; echo 2 >/proc/sys/vm/drop_caches"
    debian.run(f"insmod /tmp/obstacle.ko; sh -c '{sleeper}' &>/dev/null &")
    debian.guest.wait_until(f"grep -sq count_slowly /proc/$(cat {stall})/stack")
    try:
        yield {"pid": int(debian.run(f"cat {stall}")), "name": r"bad\033name"}
    finally:
        debian.run(f"echo 0 >{stall}; rmmod obstacle")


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
    assert service["reason"] in ("in_use", "missing_pages", "cooling")
    assert backup["reclaim_bytes_per_s"] > 2 * service["reclaim_bytes_per_s"]

    samples = dict(line.rsplit(" ", 1) for line in debian.heat("metrics").splitlines())
    assert samples["memcg_heat_active"] == "1"
    assert int(samples['memcg_heat_reclaimed_pages_total{level="cold"}']) > 1000
    assert int(samples['memcg_heat_cgroup_size_bytes{cgroup="/pods/service",node="0"}']) > 2**23
