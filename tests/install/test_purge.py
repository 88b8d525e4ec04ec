"""A purge needs a yes, says what it deletes, and deletes nothing else."""

import json

import pytest

from support.machine import eventually
from zm.consent.policy import read_policy
from zm.install.purge import purge_all

FACT = "The wombat service owns billing."


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_purge_without_a_yes_changes_nothing_and_says_what_it_would(installed):
    installed.remember(FACT)
    installed.zm("backup", "create")
    installed.zm("daemon", "stop")
    before = files_in(installed.home)
    refusal = installed.refusal("uninstall", "codex", "--purge", stdin="y\n")
    assert "--yes" in refusal and "including Claude Code, where" in refusal and "made by hand" in refusal
    assert "--yes" in installed.refusal("uninstall", "--all", "--purge", "--json")
    assert "made by hand" in installed.zm("uninstall", "--all", "--purge", "--dry-run")
    with pytest.raises(AssertionError, match=r"\[y/N\]"):
        installed.on_terminal("uninstall", "--all", "--purge", typed="n\n")
    assert files_in(installed.home) == before
    installed.on_terminal("uninstall", "--all", "--purge", typed="y\n")
    assert b"wombat" not in installed.stored_bytes()


def test_a_client_that_stays_starts_afresh_in_the_same_folders(machine):
    machine.env["XDG_DATA_HOME"] = str(machine.root / "data")
    machine.install().zm("capture", "on")
    machine.remember(FACT)
    machine.zm("uninstall", "codex", "--purge", "--yes")
    own, machine.env = machine.env, {"HOME": str(machine.home)}
    try:
        eventually(lambda: "Nothing is remembered" in machine.hook("claude", "SessionStart").for_model)
    finally:
        machine.env = own
    assert machine.paths.store_file.exists() and not machine.json("capture")["capture"]


def test_the_users_own_files_stay_and_are_named(machine):
    machine.zm("init", "--storage", "local")
    (memories := machine.project / ".zero-memory/memories").mkdir()
    (memories / "a.md").write_text(FACT)
    machine.zm("forget", machine.json("recall", "wombat")["memories"][0]["id"])
    machine.remember("Deploys go out on Mondays", "--scope", "team")
    machine.zm("backup", "create")
    own = [machine.paths.backups / "notes.txt", machine.paths.data / "memory.db.bak", machine.paths.data / "memory.md"]
    for file in own:
        file.write_text("Mine")
    assert machine.json("uninstall", "--all", "--purge", "--yes")["kept"] == list(map(str, own))
    assert sorted(files_in(machine.paths.data)) == own and len(files_in(memories)) == 1
    assert not any(FACT.encode() in content for content in files_in(machine.project).values())


def test_a_shell_that_lacks_the_variable_works_on_the_store_that_the_daemon_uses(machine):
    moved = {"XDG_DATA_HOME": str(machine.root / "data")}
    machine.zm("install", "claude", "--no-model", env=moved)
    machine.remember(FACT)
    assert FACT in machine.zm("boot")
    machine.zm("backup", "create")
    assert machine.json("backup", "list")["backups"][0]["path"].startswith(moved["XDG_DATA_HOME"])
    machine.zm("install", "codex", "--no-model")
    assert FACT in machine.zm("recall", "wombat")
    other = {"XDG_DATA_HOME": str(machine.root / "other")}
    assert "zm daemon restart" in machine.refusal("uninstall", "--all", "--purge", "--yes", env=other)
    machine.zm("uninstall", "--all", "--purge", "--yes")
    assert not any(b"wombat" in content for content in files_in(machine.root).values())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"allowlist": ["/work/*"], "excluded": ["/work/client"]}, {"excluded": ["/work/client"]}),
        ({"denylist": ["/work/client"]}, {"excluded": ["/work/client"]}),
        ({"allowlist": ["/work/*"]}, None),
        ({"denylist": []}, None),
    ],
)
def test_consent_goes_and_refusals_stay(machine, before, after):
    machine.write_consent(before)
    purge_all(machine.paths)
    file = machine.paths.ingest_file
    assert (json.loads(file.read_text()) if file.exists() else None) == after and read_policy(file).is_off


def test_a_consent_file_that_cannot_be_read_stays(machine):
    machine.write_consent(broken := b'{"denylist": ["/work/client"')
    assert [file for file, _ in purge_all(machine.paths)] == [machine.paths.ingest_file]
    assert machine.paths.ingest_file.read_bytes() == broken
