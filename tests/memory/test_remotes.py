"""One repository is one project, however its remote is spelt."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from zm.base.files import real_path
from zm.projects.places import locate
from zm.projects.remotes import is_remote_named_by, normalise_remote, resolve_remote

SSH_CONFIG = """\ufeff# Mine\r
Include conf.d/*\r
Host git.corp.example lan\r
  HostName=10.0.0.5\r
Host github.com\r
  Hostname ssh.github.com # For firewalls\r
"""


@pytest.fixture
def shorthands(machine):
    (machine.home / ".ssh/conf.d").mkdir(parents=True)
    (machine.home / ".ssh/config").write_text(SSH_CONFIG)
    (machine.home / ".ssh/conf.d/work").write_text('Host github-* github.com-* !github-old\n\tHostName "github.com"\n')
    machine.git("config", "--global", "url.https://github.com/.insteadOf", "gh:")
    machine.git("config", "--global", "url.https://mirror.example/.insteadOf", "https://github.com/")
    return machine


def test_the_spellings_of_a_forge():
    for name, urls in {
        "github.com/acme/shop": ["ssh://git@ssh.github.com:443/acme/shop.git", "https://www.github.com/Acme/shop/"],
        "gitlab.com/acme/shop": ["ssh://git@altssh.gitlab.com:443/acme/shop"],
        "git.example/acme/shop": ["https://git.example/scm/acme/shop.git", "ssh://git@git.example:7999/acme/shop.git"],
        "dev.azure.com/acme/shop/_git/shop": [
            "git@ssh.dev.azure.com:v3/acme/shop/shop",
            "https://acme@dev.azure.com/acme/_git/shop",
            "https://acme.visualstudio.com/DefaultCollection/shop/_git/shop",
        ],
    }.items():
        assert {normalise_remote(url) for url in [*urls, f"https://{name}"]} == {name}


def test_the_users_own_shorthands(shorthands):
    for url in ("gh:acme/shop", "git@github-work:acme/shop", "github.com-me:acme/shop", "git@github.com:acme/shop"):
        assert resolve_remote(url) == "github.com/acme/shop"
    for host in ("git.corp.example", "lan", "github-old"):
        assert resolve_remote(f"git@{host}:acme/shop") == f"{host}/acme/shop"
    for refusal in ("github-work/acme", "git@github-work:acme/shop.git", "gh:acme/*", "ssh.github.com/acme/shop"):
        assert is_remote_named_by(refusal, "github.com/acme/shop")
        assert not is_remote_named_by(refusal, "github.com/other/shop")


def test_projects_that_an_earlier_version_made_of_two_spellings_are_joined(shorthands):
    machine = shorthands
    machine.git("remote", "add", "origin", "https://github.com/acme/shop")
    other = machine.repository("other", "https://example.com/acme/other")
    machine.remember("Prices are cents.")
    machine.remember("Mail goes by Postmark.", cwd=other)
    machine.zm("daemon", "stop")
    machine.git("remote", "set-url", "origin", "git@github-work:acme/shop", cwd=other)
    with closing(sqlite3.connect(machine.paths.store_file)) as store, store:
        store.execute("UPDATE projects SET remote = 'github-work/acme/shop' WHERE name = 'other'")
    assert len(machine.json("list", cwd=other)["memories"]) == len(machine.json("list")["memories"]) == 2


def test_where_case_is_ignored_a_folder_has_one_name(tmp_path, monkeypatch):
    (tmp_path / "work/Shop/2024").mkdir(parents=True)
    real_stat = os.stat

    def ignoring_case(path, **options):
        rest = str(path).lower().removeprefix(str(tmp_path).lower())
        return real_stat(f"{tmp_path}{rest.replace('shop', 'Shop')}" if rest != str(path).lower() else path, **options)

    monkeypatch.setattr(os, "stat", ignoring_case)
    assert real_path(f"{tmp_path}/Work/SHOP/2024") == f"{tmp_path}/work/Shop/2024"
    assert locate(f"{tmp_path}/WORK/shop").root == f"{tmp_path}/work/Shop"


def test_the_branch_of_a_reftable_repository(tmp_path):
    command = ["git", "init", "-q", "--ref-format=reftable", "-b", "refunds", tmp_path]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs git 2.45")
    assert locate(str(tmp_path)).branch == "refunds"
