# SPDX-License-Identifier: GPL-2.0
"""Pods by their names and QoS classes. Folders stand in for cgroups and for the kubelet's logs."""

import json

import pytest
from memcg_heat import cgroups, config, labels, metrics, module, overrides, pods, top, trial, why
from memcg_heat.outcome import Failure

from .test_reports import HEADING

WEB, JOB, ETCD = "0a1b2c3d-1111-4222-8333-444455556666", "9f8e7d6c-0-1-2-3", "c0ffee" * 5 + "00"
NGINX, SANDBOX, BACKUP, STORE = (digit * 64 for digit in "abcd")
PODS = {
    WEB: ("burstable", "shop", "web-7d9f8b6c5-x2k4q", {NGINX: "nginx-1", SANDBOX: None}),
    JOB: ("besteffort", "batch", "nightly", {BACKUP: "backup"}),
    ETCD: ("", "kube-system", "etcd-node.example", {STORE: "etcd"}),
}
NAMES = {
    NGINX: "shop/web-7d9f8b6c5-x2k4q/nginx-1",
    SANDBOX: "shop/web-7d9f8b6c5-x2k4q/bbbbbbbbbbbb",
    BACKUP: "batch/nightly/backup",
    STORE: "kube-system/etcd-node.example/etcd",
}


def path_of(runtime, qos, uid, container):
    if not runtime:
        return f"/kubepods/{qos}/pod{uid}/{container}".replace("//", "/")
    stem = f"kubepods-{qos}".rstrip("-")
    parent = f"/kubepods.slice/{stem}.slice" if qos else "/kubepods.slice"
    return f"{parent}/{stem}-pod{uid.replace('-', '_')}.slice/{runtime}-{container}.scope"


@pytest.fixture(params=["cri-containerd", "crio", ""], ids=["containerd", "cri-o", "cgroupfs"])
def node(request, tmp_path, monkeypatch):
    """The cgroup of each container"""
    paths = {}
    (tmp_path / "containers").mkdir()
    for uid, (qos, namespace, pod, containers) in PODS.items():
        (tmp_path / f"pods/{namespace}_{pod}_{uid}").mkdir(parents=True)
        for container, name in containers.items():
            paths[container] = path = path_of(request.param, qos, uid, container)
            folder = tmp_path / path[1:]
            folder.mkdir(parents=True)
            for each in (folder, *folder.parents[: path.count("/") - 1]):
                (each / "memory.stat").touch()
            if name:
                (tmp_path / f"containers/{pod}_{namespace}_{name}-{container}.log").symlink_to("x")

    rows = [
        f"{i} 0 5 warm 99 1 2 3 4 1 none cooling none x {p}" for i, p in enumerate(paths.values())
    ]
    sysfs = {"table": "\n".join([HEADING, *rows]), "state": "active", "mode": "on", "max_heat": "9"}
    for name, text in sysfs.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(module, "SYSFS", tmp_path)
    monkeypatch.setattr(cgroups, "TABLE", tmp_path / "table")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(pods, "LOGS", tmp_path)
    return paths


def add_pod(folder, runtime, qos, namespace, uid):
    """Returns its cgroup."""
    (folder / f"pods/{namespace}_pod_{uid}").mkdir()
    path = path_of(runtime, qos, uid, NGINX).rpartition("/")[0]
    (folder / path[1:]).mkdir(parents=True)
    (folder / path[1:] / "memory.stat").touch()
    return path


def test_top_why_and_metrics_name_each_container(node, capsys):
    top.report(0.01, top.View("size", 0, False), None, as_json=False)
    shown = [line.split()[-1] for line in capsys.readouterr().out.splitlines()[4:]]
    assert sorted(shown) == sorted(NAMES.values())

    top.report(0.01, top.View("size", 0, False), None, as_json=True)
    listed = json.loads(capsys.readouterr().out)["cgroups"]
    assert {row["path"]: row["pod"] for row in listed} == {node[c]: NAMES[c] for c in NAMES}

    why.report("batch/nightly", None)
    assert capsys.readouterr().out.startswith(f"{NAMES[BACKUP]}\n{node[BACKUP]}\n  It is warm")

    series = f'memcg_heat_cgroup_pod{{cgroup="{node[STORE]}",name="{NAMES[STORE]}"}} 1'
    assert series in metrics._largest(cgroups.read_table(), 10)


def test_cri_os_monitor_is_not_taken_for_its_container(node):
    monitor = path_of("crio-conmon", "besteffort", JOB, BACKUP)
    assert pods.Directory().name(monitor) == f"{NAMES[BACKUP]}.conmon"


def test_a_tenant_cannot_pass_a_cgroup_off_as_another_pod(node):
    directory = pods.Directory()
    assert directory.name(node[BACKUP] + node[STORE]) == NAMES[BACKUP] + node[STORE]
    assert directory.name(f"/user.slice{node[STORE]}") is None


def test_cruns_subgroup_and_a_log_whose_name_was_cut_keep_the_containers_name(node, tmp_path):
    (log,) = tmp_path.glob("containers/etcd*")
    log.rename(log.with_name(log.name.replace(STORE, STORE[:20])))
    (tmp_path / node[STORE][1:] / "container").mkdir()
    assert pods.Directory().name(f"{node[STORE]}/container") == NAMES[STORE]
    assert pods.Selection(NAMES[STORE]).matches() == [node[STORE].encode()]


def test_two_spellings_of_a_class_are_one_override(tmp_path):
    (tmp_path / "conf").write_text("[overrides]\nqos:BestEffort = first\nqos:best-effort = last")
    with pytest.raises(Failure, match="already marked in line 2"):
        config.read(tmp_path / "conf")


def test_a_trial_takes_a_pod_or_a_container_as_a_service(node):
    assert trial._service("Shop/web-*/nginx-1").matches() == [node[NGINX].encode()]
    service = trial._service("shop/*")
    assert (str(service), service.matches()) == (
        "shop/*",
        [node[NGINX].rpartition("/")[0].encode()],
    )
    with pytest.raises(Failure, match="matches nothing"):
        trial._service("shop/nightly")


def test_the_replicas_of_a_pod_can_be_told_apart_in_a_narrow_column():
    ends = [f"{a}/{b}" for a in ("x2k4q", "p9m3z") for b in ("application", "istio-proxy")]
    replicas = [f"shop/storefront-7d9f8b6c5-{end}" for end in ends]
    short = labels.shorten([*replicas, NAMES[BACKUP], "/system.slice/kubelet.service"], 23)
    assert [short[name] for name in replicas] == [f"shop/s..{end[:15]}" for end in ends]
    assert short[NAMES[BACKUP]] == NAMES[BACKUP]


def match_of(name, folder):
    (folder / "conf").write_text(f"[overrides]\n{name} = first\n")
    (match,) = overrides.gather(config.read(folder / "conf"))
    return match


@pytest.mark.parametrize(
    "name,containers",
    [
        ("qos:BestEffort", {BACKUP}),
        ("QoS: best-effort", {BACKUP}),
        ("qos:burstable", {NGINX, SANDBOX}),
        ("qos:Guaranteed", {STORE}),
    ],
)
def test_a_qos_class_covers_its_pods_and_no_others(node, tmp_path, name, containers):
    (marked,) = match_of(name, tmp_path)["cgroups"]
    assert {c for c, path in node.items() if cgroups.is_within(path, marked)} == containers


def test_a_misspelt_class_and_a_host_without_a_kubelet_are_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    assert "qos:Guaranteed" in match_of("qos:garanteed", tmp_path)["advice"]
    assert match_of("qos:Guaranteed", tmp_path)["advice"] == "there is no cgroup kubepods"
    (tmp_path / "kubepods").mkdir()
    (tmp_path / "kubepods/memory.stat").touch()
    assert match_of("qos:Guaranteed", tmp_path)["state"] == "stopped"
    assert match_of("qos:garanteed", tmp_path)["state"] == "unmatched"


@pytest.mark.parametrize(
    "name,containers",
    [
        ("namespace:shop", {NGINX, SANDBOX}),
        ("Namespace: Batch", {BACKUP}),
        ("namespace:kube-system", {STORE}),
    ],
)
def test_a_namespace_covers_its_pods_and_no_others(node, tmp_path, name, containers):
    (marked,) = match_of(name, tmp_path)["cgroups"]
    assert {c for c, path in node.items() if cgroups.is_within(path, marked)} == containers


@pytest.mark.parametrize("runtime", ["crio", ""], ids=["systemd", "cgroupfs"])
def test_a_namespace_covers_its_pods_of_each_class_and_not_their_neighbours(
    tmp_path, monkeypatch, runtime
):
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(pods, "LOGS", tmp_path)
    (tmp_path / "pods").mkdir()
    own = []
    for number, qos in enumerate(["", "burstable", "besteffort"]):
        own.append(add_pod(tmp_path, runtime, qos, "shop", f"{number}000000a-1"))
        add_pod(tmp_path, runtime, qos, "shop-test", f"{number}000000b-1")
    assert match_of("namespace:shop", tmp_path)["cgroups"] == sorted(own)


def test_a_namespace_without_pods_here_and_one_with_a_wildcard_are_reported(node, tmp_path):
    empty = match_of("namespace:mail", tmp_path)
    assert (empty["state"], empty["advice"]) == ("stopped", "no pod of that namespace is running")
    assert "named in full" in match_of("namespace:sh*", tmp_path)["advice"]


@pytest.mark.parametrize("count,state", [(100, "matched"), (250, "unmatched")])
def test_a_tenant_with_too_many_pods_cannot_void_the_configuration(node, tmp_path, count, state):
    for number in range(count):
        add_pod(tmp_path, "crio", "burstable", "many", f"{number:08x}-1111-4222-8333-444455556666")
    (kubelet := tmp_path / "runtime.slice/kubelet.service").mkdir(parents=True)
    (kubelet / "memory.stat").touch()
    (tmp_path / "conf").write_text(
        "[overrides]\nnamespace:many = first\nqos:BestEffort = last\nkubelet.service = last"
    )
    match, *others = overrides.gather(config.read(tmp_path / "conf"))
    assert [other["state"] for other in others] == ["matched", "matched"]
    assert match["state"] == state
    assert len(match["cgroups"]) == count or match["advice"] == "it has too many pods"
