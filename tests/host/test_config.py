# SPDX-License-Identifier: GPL-2.0
"""The configuration file, as people type it."""

import pytest
from memcg_heat import config
from memcg_heat.outcome import Exit, Failure

from ..harness.cache import PROJECT
from ..harness.system import DEFAULTS

CLEAN = """\
[settings]
mode = on
max_heat = 20

[overrides]
/system.slice/Backup*.service = first
/a b = first
/db = last
"""
MEANING = {name: str(value) for name, value in DEFAULTS.items()} | {
    "max_heat": "20",
    "reclaim_first": r"/system.slice/Backup*.service /a\040b",
    "reclaim_last": "/db",
}
VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": f"\ufeff{CLEAN}",
    "no last newline": CLEAN.strip(),
    "no heading": CLEAN.removeprefix("[settings]\n"),
    "case": CLEAN.replace("mode = on", "Mode = ON")
    .replace("[over", "[OVER")
    .replace("last", "Last"),
    "indented": CLEAN.replace("\nmax", "\n \tmax")
    .replace("\n/db", "\n  /db")
    .replace("[o", " [ o"),
    "spaces": CLEAN.replace(" = ", "\t=\u00a0").replace("\n", "  \n"),
    "comments": CLEAN.replace("\n", " # why\n; mode = off\n"),
    "quotes": CLEAN.replace("= on", '= "on"').replace("/a b", "'/a b'"),
    "hyphen": CLEAN.replace("max_heat = 20", "max-heat=020"),
    "slashes": CLEAN.replace("/db", "/sys/fs/cgroup//db/").replace("/system", "system"),
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "conf").write_bytes(text.encode(errors="surrogateescape"))
        return config.read(tmp_path / "conf")

    return read


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_type_it_means_the_same_as_a_clean_one(read, name):
    assert read(VARIANTS[name]) == MEANING


def test_the_shipped_file_observes_and_its_comments_show_the_defaults(read):
    text = (PROJECT / "tools/memcg-heat.conf").read_text()
    shipped = read(text)
    assert shipped["mode"] == "observe"
    assert (
        shipped == read("") == read(text.replace("\n#", "\n").replace("\n ", "\n#").split("[o")[0])
    )


def test_a_path_may_hold_any_byte(read):
    text = "[overrides]\n/é\udcff\\033\\075/x\\x2dy = last"
    assert read(text)["reclaim_last"] == r"/\303\251\377\033=/x\134x2dy"


@pytest.mark.parametrize(
    "text,line,cause",
    [
        ("\n\nmode = maybe", 3, "mode is on or observe or off, not 'maybe'"),
        ("mode =", 1, "not ''"),
        ("# a\nmode on", 2, "expected 'name = value'"),
        ("= on", 1, "expected 'name = value'"),
        ("colour = red", 1, "unknown setting 'colour'"),
        ("\x1b[2J = 1", 1, r"'\033[2j'"),
        ("mode = on\n[Settings]\nMODE = off", 3, "already set in line 1"),
        ("mode = on\n[DEFAULT]", 2, "expected [settings] or [overrides]"),
        ("[settings] mode = on", 1, "expected [settings] or [overrides]"),
        *(
            (f"max_heat = {bad}", 1, "whole number")
            for bad in ("0", "-1", "1.5", "1,000", "²", 2**32)
        ),
        ("warm_threshold = 8\nmax_heat = 9", 1, "does not hold for 8, 8 and 9"),
        ("warm_threshold = 1\nmax_heat = 7", 2, "does not hold for 1, 8 and 7"),
        ("/db = last", 1, "belongs under [overrides]"),
        ("[overrides]\nmode = on", 2, "belongs under [settings]"),
        ("[overrides]\n/db = never", 2, "first or last, not 'never'"),
        ("[overrides]\n/db = last\ndb/ = first", 3, "already marked in line 2"),
        *((f"[overrides]\n{bad} = last", 2, "not the path") for bad in ("/", "/a/../b", r"/\000")),
        pytest.param(f"[overrides]\n/{'é' * 512} = last", 2, "exceed 4093 bytes", id="long"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line_and_the_cause(read, text, line, cause):
    with pytest.raises(Failure) as refusal:
        read(text)
    assert refusal.value.code == Exit.BAD_INPUT
    assert f", line {line}: " in str(refusal.value) and cause in str(refusal.value)


def test_a_file_that_was_asked_for_must_exist(tmp_path):
    with pytest.raises(Failure, match="No such file"):
        config.read(tmp_path / "typo")
