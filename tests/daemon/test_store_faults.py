import sqlite3
from contextlib import closing

import pytest

from support.mcp_client import McpClient
from zm.base.errors import StoreError
from zm.store.local import migrations
from zm.store.local.store import Store

DAMAGE = {
    "overwritten": lambda content: b"not a database" * 500,
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "holed": lambda content: content[:8192] + b"\xff" * 16384 + content[24576:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_reported_left_in_place_and_never_looks_empty(installed, damage):
    installed.remember("The wombat service owns billing.")
    installed.zm("daemon", "stop")
    file = installed.paths.store_file
    intact = file.read_bytes()
    file.write_bytes(damaged := DAMAGE[damage](intact))

    status = installed.run("status")
    assert status.returncode == 1 and f"{file} is damaged" in status.stdout
    assert '"memories": null' in installed.run("status", "--json").stdout
    for command in (["recall", "wombat"], ["remember", "more"], ["brief"], ["sync"]):
        assert "damaged" in installed.refusal(*command)
    start = installed.hook("claude", "SessionStart")
    assert "damaged" in start.for_person and "cannot read" in start.for_model
    assert installed.hook("claude", "UserPromptSubmit").text == ""
    with McpClient(installed) as agent:
        assert "damaged" in agent.error("recall", query="wombat")["message"]
    installed.zm("daemon", "stop")
    assert file.read_bytes() == damaged

    file.write_bytes(intact)
    assert len(installed.recalled("wombat")) == 1


def test_a_newer_store_is_refused_by_name_and_untouched(tmp_path):
    file = tmp_path / "store.db"
    Store(file).close()
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("INSERT INTO migrations VALUES ('telepathy', 0)")
    before = file.read_bytes()
    with pytest.raises(StoreError, match=r"newer zero-memory \(telepathy\)"):
        Store(file)
    assert file.read_bytes() == before


def test_a_migration_that_fails_leaves_no_trace(tmp_path, monkeypatch):
    file = tmp_path / "store.db"
    Store(file).close()
    monkeypatch.setitem(migrations.MIGRATIONS, "next", "CREATE TABLE half (x); nonsense")
    with pytest.raises(StoreError):
        Store(file)
    monkeypatch.setitem(migrations.MIGRATIONS, "next", "CREATE TABLE half (x)")
    Store(file).close()


def test_a_save_is_refused_when_the_store_was_deleted_under_the_daemon(machine):
    machine.zm("status")
    machine.paths.store_file.unlink()
    assert "deleted or replaced" in machine.refusal("remember", "This would be lost.")
