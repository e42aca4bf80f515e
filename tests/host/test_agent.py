# SPDX-License-Identifier: GPL-2.0
"""Agents that meet on one node. Folders stand in for sysfs, and a stand-in loads the module."""

import math
import shutil
import socket
import urllib.error
import urllib.request

import pytest
from memcg_heat import agent, boots, check, config, endpoints, lifecycle, module, settings, supply
from memcg_heat.outcome import Failure


class Node:
    def __init__(self, folder):
        self.folder, self.history = folder, []

    def load(self, wanted, file, rearm, timeout_s):
        if file.read_text() == "bad":
            raise Failure("insmod failed")
        if not module.is_loaded():
            module.SYSFS.mkdir()
            for name, value in (
                wanted.values | {"state": "active", "id": file.read_text()}
            ).items():
                module.put(name, value)
            self.history.append("load")
        settings.apply(wanted, rearm)

    def rollback(self, timeout_s):
        shutil.rmtree(module.SYSFS, ignore_errors=True)
        boots.note_clean_end()
        self.history.append("rollback")

    def start(self, name, text="", build="one"):
        (self.folder / name).write_text(text)
        (self.folder / "module").write_text(build)
        started = agent.Agent(self.folder / name, 1)
        started.step()
        return started


@pytest.fixture
def node(tmp_path, monkeypatch):
    node = Node(tmp_path)
    monkeypatch.setattr(module, "SYSFS", tmp_path / "sysfs")
    monkeypatch.setattr(boots, "WATCHED", tmp_path / "run")
    monkeypatch.setattr(boots, "RECORD", tmp_path / "boots.json")
    monkeypatch.setattr(supply, "BUILT", tmp_path / "built")
    monkeypatch.setattr(supply, "find", lambda: tmp_path / "module")
    monkeypatch.setattr(supply, "is_running", lambda file: module.get("id") == file.read_text())
    monkeypatch.setattr(check, "host_problems", list)
    monkeypatch.setattr(check, "load_problems", lambda file: [])
    monkeypatch.setattr(lifecycle, "load", node.load)
    monkeypatch.setattr(lifecycle, "rollback", node.rollback)
    return node


def test_a_successor_takes_the_module_over_and_the_last_agent_rolls_it_back(node):
    old, new = node.start("old"), node.start("new", "mode = on")
    assert new.ready() and module.get("mode") == "observe"
    old.leave(0)
    new.step()
    assert (module.get("mode"), node.history) == ("on", ["load"])
    assert boots.read().loaded_in
    new.leave(0)
    assert node.history == ["load", "rollback"] and not boots.read().loaded_in


def test_another_build_of_the_module_replaces_the_loaded_one(node):
    old, new = node.start("old"), node.start("new", build="two")
    old.leave(0)
    new.step()
    assert (module.get("id"), node.history) == ("two", ["load", "rollback", "load"])


def test_a_build_that_does_not_load_is_never_ready_and_the_earlier_one_comes_back(node):
    old, new = node.start("old", "mode = on"), node.start("new", build="bad")
    # After the first attempt, in the wait that follows it, and after the next
    for retry_at in (math.inf, 0, math.inf):
        with pytest.raises(Failure, match="insmod failed"):
            new.ready()
        new._retry_at = retry_at
        new.step()
    old.step()
    assert old.ready() and (module.get("id"), module.get("mode")) == ("one", "on")
    assert node.history == ["load", "rollback", "load"]


@pytest.mark.parametrize("panicked", [False, True])
def test_only_a_panic_counts_once_an_agent_is_leaving(node, monkeypatch, panicked):
    monkeypatch.setattr(boots, "PANIC_RECORDS", {node.folder: ["dmesg"]})
    old, _ = node.start("old"), node.start("new")
    old.step()
    old.leave(0)
    if panicked:
        (node.folder / "dmesg").touch()
    monkeypatch.setattr(boots, "BOOT_ID", node.folder / "module")
    assert (bool(boots.read().lockout), boots.read().unclean) == (panicked, 0)


def test_any_unclean_end_counts_again_once_the_successor_has_taken_over(node, monkeypatch):
    monkeypatch.setattr(boots, "PANIC_RECORDS", {})
    old, new = node.start("old"), node.start("new")
    old.leave(0)
    new.step()
    monkeypatch.setattr(boots, "BOOT_ID", node.folder / "module")
    assert boots.read().unclean == 1


def test_a_successor_with_a_wrong_setting_is_not_ready_and_changes_nothing(node):
    old, new = node.start("old", "mode = on"), node.start("new", "mode = fast")
    with pytest.raises(Failure, match="line 1: mode is"):
        new.ready()
    new.leave(0)
    old.step()
    assert old.ready() and (module.get("mode"), node.history) == ("on", ["load"])


def test_an_operators_mode_and_rollback_stand(node):
    running = node.start("conf", "mode = on")
    module.put("mode", "off")
    (node.folder / "conf").write_text(f"mode = on\n[{config.OVERRIDES}]\n/a = last")
    running.step()
    assert (module.get("mode"), module.get("reclaim_last")) == ("off", "/a")

    node.rollback(0)
    running.step()
    with pytest.raises(Failure, match="not loaded"):
        running.ready()


def test_a_lockout_keeps_the_module_out_and_is_the_reason_on_the_page(node):
    boots.RECORD.write_text('{"lockout": "the host panicked"}')
    running = node.start("conf")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    endpoints.serve(port, {"/ready": running.ready})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="503") as refusal:
        direct.open(f"http://127.0.0.1:{port}/ready")
    assert b"locked out: the host panicked" in refusal.value.read() and not node.history
