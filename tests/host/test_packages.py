# SPDX-License-Identifier: GPL-2.0
"""What is shipped, as far as it can be judged without a guest."""

import os
import re
import shlex
import subprocess

import pytest
from memcg_heat import check, cli, files, top

from ..harness.cache import PROJECT, host, with_dependencies


def make(kind, folder):
    printed = host("sh", "-c", '"$0" "$1" 2>/dev/null', PROJECT / f"tools/make-{kind}", folder)
    dkms, command = sorted(printed.splitlines(), key=lambda path: "heat-dkms" not in path)
    return dkms, command


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    return make("deb", tmp_path_factory.mktemp("deb") / "a folder")


def test_the_packages_are_lintian_clean(debs):
    host("lintian", "--fail-on", "error,warning", *debs)


def test_the_dkms_package_brings_a_compiler_on_trixie_without_recommends(debs):
    depends = re.findall(r"(?:^|, )([\w+-]+)", host("dpkg-deb", "-f", debs[0], "Depends"))
    brought = {package.partition("=")[0] for package in with_dependencies(depends, "trixie")}
    assert brought >= {"gcc", "libc6-dev", "make", "binutils"}


def test_the_packages_build_with_a_noexec_tmpdir(tmp_path):
    script = 'mount -t tmpfs -o noexec none "$1"; TMPDIR=$1 "$0" "$2"'
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this machine gives no mount namespace")
    (tmp_path / "tmp").mkdir()
    arguments = PROJECT / "tools/make-deb", tmp_path / "tmp", tmp_path / "out"
    host("unshare", "-rm", "sh", "-ec", script, *arguments)
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_the_rpms_are_rpmlint_clean(tmp_path):
    rpms = make("rpm", tmp_path / "a folder")
    report = host("rpmlint", "--strict", "-c", PROJECT / "rpm/rpmlint.toml", *rpms)
    assert "2 packages and 0 specfiles checked; 0 errors, 0 warnings" in report


def test_the_hook_rebuilds_for_debian_and_for_kernel_install(tmp_path):
    script = tmp_path / "memcg_heat-1/tools/dkms-rebuild"
    script.parent.mkdir(parents=True)
    script.write_text('#!/bin/sh\necho "$@"; exit 1\n')
    script.chmod(0o755)
    hook = (PROJECT / "tools/kernel-hook").read_text().replace("/usr/src", str(tmp_path))
    for name, arguments, built in [
        ("postinst.d/memcg-heat", ["6.1", "/boot/vmlinuz"], "6.1\n"),
        ("45-memcg-heat.install", ["add", "6.12", "/boot/entry", "/vmlinuz"], "6.12\n"),
        ("45-memcg-heat.install", ["remove", "6.12", "/boot/entry"], ""),
    ]:
        assert host("sh", "-c", hook, name, *arguments) == built


def test_check_names_the_certificate_that_signed_the_module(tmp_path, monkeypatch):
    signers = {"mok.pub": "DKMS module signing key", "MOK.der": "web1 Secure Boot", "own": "Ours"}
    for file, signer in (signers | {"former": "Ours"}).items():
        host(
            *("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", f"/CN={signer}"),
            *("-keyout", tmp_path / "key", "-outform", "DER", "-out", tmp_path / file),
        )
    (tmp_path / "framework.conf").write_text(
        f'mok_certificate="{tmp_path}/own"\n# mok_certificate={tmp_path}/former'
    )
    monkeypatch.setattr(check, "DKMS_SETTINGS", tmp_path)
    monkeypatch.setattr(check, "CERTIFICATES", [tmp_path / f.name for f in check.CERTIFICATES])
    kernel = {"lockdown": "none [integrity]", "keys": "Debian Secure Boot CA"}
    peek = files.peek
    monkeypatch.setattr(files, "peek", lambda path: kernel.get(path.name) or peek(path))
    monkeypatch.setattr(os, "geteuid", lambda: 0)

    def named(signer):
        (problem,) = check._signature({"signer": signer})
        return problem.remedy.partition("mokutil --import ")[2]

    for file, signer in signers.items():
        assert named(signer) == str(tmp_path / file)
    assert named("A fleet's key") == "CERT.der"

    # DKMS goes by the last setting that it reads.
    (drop_ins := tmp_path / "framework.conf.d").mkdir()
    for name, file in [("a", "former"), ("b", "own"), ("c", "former")]:
        (drop_ins / f"{name}.conf").write_text(f"mok_certificate={tmp_path / file}")
        assert named("Ours") == str(tmp_path / file)


def test_every_part_has_the_same_version():
    for file, line in {
        "dkms.conf": 'PACKAGE_VERSION="{}"',
        "rpm/memcg-heat.spec": "Version:        {}",
        "module/main.c": 'MODULE_VERSION("{}")',
    }.items():
        assert line.format(cli.VERSION) in (PROJECT / file).read_text()
    assert (PROJECT / "debian/changelog").read_text().startswith(f"memcg-heat ({cli.VERSION})")


def test_the_manual_has_every_command_and_option():
    manual = (PROJECT / "tools/memcg-heat.8").read_text().replace("\\-", "-")
    synopses = dict(re.findall(r"^\.TP\n\.BR? ([a-z-]+)(.*)", manual, re.MULTILINE))
    overview = host(PROJECT / "tools/memcg-heat", "--help")
    commands = re.findall(r"^    ([a-z-]+)", overview, re.MULTILINE)
    assert len(commands) >= 10
    for command in commands:
        usage = host(PROJECT / "tools/memcg-heat", command, "--help").partition("\n\n")[0]
        assert set(re.findall("--[a-z-]+", usage)) == set(
            re.findall("--[a-z-]+", synopses[command])
        )
    assert tuple(top.ORDERS) == cli.ORDERS


def test_completion_offers_commands_options_and_choices_and_runs_no_name(tmp_path):
    def offered(*words):
        line = [str(PROJECT / "tools/memcg-heat"), *words]
        script = f"""
            source {PROJECT}/tools/completion.bash
            find() {{ echo 'a$(touch ran).service'; echo b.service; }}
            COMP_WORDS=({shlex.join(line)}) COMP_CWORD={len(words)}
            _memcg_heat {shlex.join([line[0], line[-1], line[-2]])}
            printf '%s\\n' "${{COMPREPLY[@]}}" """
        return host("bash", "-c", script, cwd=tmp_path).split("\n")[:-1]

    assert offered("t") == ["top", "trial"]
    assert offered("trial", "--me") == ["--measure", "--merge"]
    assert offered("top", "--sort", "re") == ["reclaim", "refault"]
    assert offered("trial", "--service", "b") == ["b.service"]
    assert shlex.split(offered("why", "a")[0]) == ["a$(touch ran).service"]
    assert not (tmp_path / "ran").exists()
