# SPDX-License-Identifier: GPL-2.0
"""What status, top and metrics make of their numbers. A folder stands in for sysfs."""

import fcntl
import json
import random
import subprocess
import time

import pytest
from memcg_heat import boots, cgroups, labels, metrics, module, names, status, switch, top

from ..harness.cache import PROJECT, host, unpacked

ODD_NAMES = [b'/a b"c', b"/\x1b[2J\xc2\x9b", b"/\xff", b"/\\377", b"/\\134377", "/é\u202e".encode()]
HEADING = (
    "inode node heat level size_pages reclaimed_cold_pages reclaimed_warm_pages "
    "reclaimed_hot_pages refaulted_pages online override reason harm a_later_column path"
)


@pytest.fixture
def promtool():
    return unpacked("prometheus") / "usr/bin/promtool"


@pytest.fixture
def crowded_host(tmp_path, monkeypatch):
    """10,000 cgroups. The largest have odd names, and each of those a removed namesake."""
    sysfs = {"state": "active", "mode": "observe", "policy": "adaptive", "fallback": "none"}
    stats = [*metrics.STATS, *(f"reclaimed_{level}_pages" for level in module.LEVELS)]
    (tmp_path / "stats").mkdir()
    for name, value in (sysfs | {f"stats/{name}": 7 for name in stats}).items():
        (tmp_path / name).write_text(f"{value}\n")

    members = [(b"/pod%d" % i, 1) for i in range(10_000 - 2 * len(ODD_NAMES))]
    members += [(name, online) for online in (0, 1) for name in ODD_NAMES]
    rows = [
        f"{i} 0 5 warm {i} 1 2 3 4 {online} none cooling none x {names.to_word(name)}"
        for i, (name, online) in enumerate(members)
    ]
    (tmp_path / "table").write_text("\n".join([HEADING, *rows]))
    monkeypatch.setattr(module, "SYSFS", tmp_path)
    monkeypatch.setattr(cgroups, "TABLE", tmp_path / "table")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(switch, "LOCK", tmp_path / "reclaim_first")
    monkeypatch.setattr(boots, "RECORD", tmp_path / "boots")
    return tmp_path


def harm_the_last(folder):
    before, _, after = (folder / "table").read_text().rpartition("cooling none")
    (folder / "table").write_text(f"{before}cooling scans{after}")


def test_status_and_metrics_name_the_cgroup_that_was_harmed(crowded_host, promtool, capsys):
    harm_the_last(crowded_host)
    name = names.show(ODD_NAMES[-1])
    status.report(PROJECT / "tools/memcg-heat.conf", as_json=False)
    assert f"on node 0, as {name} was scanned in vain" in capsys.readouterr().out
    assert status.gather(None)["harmed"] == [{"path": name, "node": 0, "harm": "scans"}]

    metrics.report(None, None, max_cgroups=0)
    text = capsys.readouterr().out
    subprocess.run([promtool, "check", "metrics"], input=text.encode(), check=True)
    assert text.count('node="0",harm="scans"} 1\n') == 1

    (crowded_host / "table").unlink()
    status.report(None, as_json=False)
    assert "stepped back to stock reclaim 7 times\nPolicy" in capsys.readouterr().out


def test_the_released_module_is_still_read_after_an_upgrade(crowded_host, capsys):
    table = (crowded_host / "table").read_text()
    (crowded_host / "table").write_text(table.replace(" harm ", " ").replace(" none x", " x"))
    (crowded_host / "stats/step_backs").unlink()
    metrics.report(None, None, max_cgroups=1)
    assert "memcg_heat_step_backs_total 0\n" in capsys.readouterr().out


def test_every_name_is_shown_as_printable_text_that_spells_it_alone():
    rng = random.Random(0)
    pieces = [*ODD_NAMES, b"\\", b"1", b"34", b"\n", b"\xc3", b"\xa9", b"\x7f", b"x2d"]
    for name in (b"".join(rng.choices(pieces, k=6)) for _ in range(5000)):
        assert names.show(name).isprintable()
        assert names.unescape(names.show(name)) == names.unescape(names.to_word(name)) == name
    assert names.show("/é x\\x2dy".encode()) == "/é x\\x2dy"


def test_top_is_quick_and_prints_only_text_at_10000_cgroups(crowded_host, capsys):
    start = time.process_time()
    top.report(0.1, top.View("size", 40, False), None, as_json=False)
    assert time.process_time() - start < 1
    lines = capsys.readouterr().out.split("\n")
    assert "10,000 cgroups" in lines[0] and len(lines) == 45
    assert all(line.isprintable() for line in lines)
    assert lines[4].endswith(r"going idle   /é\342\200\256")

    top.report(0.1, top.View("size", 6, False), None, as_json=True)
    shown = json.loads(capsys.readouterr().out)
    assert [names.unescape(row["path"]) for row in shown["cgroups"]] == ODD_NAMES[::-1]
    assert shown["omitted"] == 9994


def test_metrics_pass_promtool_and_keep_to_their_cap(crowded_host, promtool):
    folder = crowded_host / "textfiles"
    folder.mkdir()
    metrics.report(PROJECT / "tools/memcg-heat.conf", folder / "m.prom", max_cgroups=20)
    (file,) = folder.iterdir()
    assert file.stat().st_mode & 0o777 == 0o644
    subprocess.run([promtool, "check", "metrics"], input=file.read_bytes(), check=True)

    series = [line.rpartition(" ")[0] for line in file.read_text().splitlines() if line[0] != "#"]
    assert len(series) == len(set(series))
    assert sum(name.startswith("memcg_heat_cgroup_heat{") for name in series) == 20
    assert "memcg_heat_cgroups_omitted 9974\n" in file.read_text()


def test_a_host_that_is_configured_but_inactive_raises_that_alert(crowded_host, promtool, capsys):
    def alerts(*expected, reclaiming=True):
        def series(name, value):
            step = reclaiming and name.endswith("_total")
            return {"series": name, "values": f"{value}+{step:d}x20"}

        metrics.report(PROJECT / "tools/memcg-heat.conf", None, max_cgroups=0)
        samples = (line.split() for line in capsys.readouterr().out.splitlines() if line[0] != "#")
        test = {
            "interval": "1m",
            "input_series": [series(*sample) for sample in samples],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "15m",
                    "exp_samples": [
                        {"labels": f'{{alertname="MemcgHeat{name}"}}', "value": 1}
                        for name in expected
                    ],
                }
            ],
        }
        suite = {"rule_files": [str(PROJECT / "tools/alerts.yml")], "tests": [test]}
        (crowded_host / "suite").write_text(json.dumps(suite))
        host(promtool, "test", "rules", crowded_host / "suite")

    alerts()
    harm_the_last(crowded_host)
    alerts("SteppedBack")
    alerts(reclaiming=False)
    (crowded_host / "stats/step_backs").write_text("0\n")
    (crowded_host / "mode").write_text("on\n")
    alerts("Drift")
    (crowded_host / "reclaim_first").write_text("\n")
    with switch.LOCK.open() as trial:
        fcntl.flock(trial, fcntl.LOCK_EX)
        alerts()
    (crowded_host / "fallback").write_text("walk_time\n")
    alerts("ConfiguredButInactive", "FellBack")


def test_the_missing_folder_of_the_metrics_is_named(crowded_host):
    with pytest.raises(FileNotFoundError) as error:
        metrics.report(None, crowded_host / "typo/m.prom", max_cgroups=0)
    assert error.value.filename == crowded_host / "typo"


def test_names_can_be_told_apart_in_24_columns():
    units = ["nginx-photos", "backup-photos", "postgresql@15-main", "postgresql@15-mail"]
    units += [f"a-rather-long-name-{n}-of-a-worker-for-photos" for n in ("one", "two")]
    paths = [f"/system.slice/{unit}.service" for unit in units]
    paths += [f"/user.slice/user-{n}.slice/user@{n}.service/init.scope" for n in (1000, 1001)]
    short = labels.shorten([*paths, "/"], 24)
    assert len(set(short.values())) == len(short) and short["/"] == "/"
    marks = ["nginx", "backup", "15-main", "15-mail", "one", "two", "1000", "1001"]
    assert all(mark in short[path] for mark, path in zip(marks, paths, strict=True))

    rng = random.Random(0)
    pieces = ["/", "/a", "b" * 30, ".service", "c", "..", " #1"]
    for _ in range(500):
        paths = list({"/" + "".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(20)})
        short = labels.shorten(paths, 16)
        assert len(set(short.values())) == len(paths) and max(map(len, short.values())) <= 16


def test_top_leaves_out_empty_and_removed_cgroups_unless_asked(crowded_host):
    def shown(everything):
        table = top.table(top.Sampler().sample(), top.View("size", 0, everything), 80)
        assert max(len(text) for text, _ in table.lines) <= 80
        return len(table.lines)

    assert (shown(False), shown(True)) == (10_000 - 1 - len(ODD_NAMES), 10_000)


def test_io_through_device_mapper_counts_once(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "DEVICES", tmp_path)
    (tmp_path / "253:0/slaves/sda2").mkdir(parents=True)
    (tmp_path / "8:0/slaves").mkdir(parents=True)
    lines = [f"{device} rbytes=100 wbytes=20 rios=1 wios=1\n" for device in ("253:0", "8:0")]
    (tmp_path / "io.stat").write_text("".join(lines) + "7:0 \n")
    assert cgroups.io_bytes(tmp_path) == 120
