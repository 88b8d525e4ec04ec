"""A restore keeps the later changes that can be read, and lists the others."""

import os
import random
import shutil
import sqlite3
import time
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from support.in_process import smash
from zm.store.backups import list_backups
from zm.store.local.restoring.schema import tables_in
from zm.store.records import Batch, ConsentSpan, Cursor, IgnoreSpan, Project, View
from zm.store.replication import Account
from zm.upkeep import restoring


def dump(local):
    with closing(sqlite3.connect(local.paths.store_file)) as store:
        assert store.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return {table: set(store.execute(f"SELECT * FROM {table}")) for table in tables_in(store)}


def rules(local):
    return [rule.text for rule in local.store.memories.rules(View(None))]


def recalled(local, query):
    return [hit.memory.content for hit in local.core.memories.recall(query, View(None), 5)]


@pytest.fixture
def backup(local):
    """A backup, after which every kind of change was made."""
    forgotten, amended, retired, pinned = (
        local.remember(f"Memory {name}.") for name in ("one", "two", "three", "four")
    )
    local.call("promote_rule", memory_id=retired)
    local.say("Before the backup.")
    made = local.back_up()
    local.call("forget", memory_id=forgotten)
    local.amend(amended, "Memory two, amended.")
    local.core.rules.retire(local.store.memories.get(retired))
    local.call("amend_memory", memory_id=pinned, pinned=True)
    local.call("promote_rule", memory_id=(later := local.remember("A later wombat.")))
    local.call("link", src=later, dst=pinned, type="relates_to")
    local.say("After the backup.")
    local.store.ledger.save_ignore(IgnoreSpan("/private", 1, 2))
    local.store.replica.save_account(Account("server", "dev"))
    return made


@pytest.mark.parametrize("damage", ["none", "header", "index"])
def test_every_later_change_is_carried_over(local, backup, damage):
    def spoil():
        with closing(sqlite3.connect(local.paths.store_file)) as store:
            (page,) = store.execute("SELECT rootpage FROM sqlite_master WHERE name = 'memories_by_digest'").fetchone()
        with local.paths.store_file.open("r+b") as file:
            file.seek(0 if damage == "header" else (page - 1) * 4096)
            file.write(b"" if damage == "none" else b"\xff" * 100)

    before = dump(local)
    restored = local.restore(backup, meanwhile=spoil)
    assert dump(local) == before and recalled(local, "wombat") == ["A later wombat."]
    assert (restored.merged[:3], restored.not_carried_over) == ((2, 4, 1), [])


def test_what_cannot_be_read_comes_from_the_backup_or_is_listed(local):
    def save(numbers):
        return {local.remember(f"Memory {number} is long.{' word' * 300}"): number for number in numbers}

    save(range(10))
    backup = local.back_up()
    later = save(range(10, 30))

    def spoil():
        for number in (3, 20):
            smash(local.paths.store_file, f"Memory {number} is")

    restored = local.restore(backup, meanwhile=spoil)
    lost = {memory_id: number for memory_id, number in later.items() if not local.store.memories.get(memory_id)}
    assert 20 in lost.values() and len(lost) <= 2 and len(local.contents()) == 30 - len(lost)
    assert restored.not_carried_over == [
        "some later changes to memories",
        *(f"the memory {each}" for each in sorted(lost)),
    ]
    assert recalled(local, "3")[0].startswith("Memory 3 is")


@pytest.mark.parametrize("seed", [*range(10), 13, 111])
def test_no_damage_makes_a_restore_fail_or_lose_what_the_backup_has(local, backup, seed):
    def spoil():
        dice, content = random.Random(seed), bytearray(local.paths.store_file.read_bytes())
        for page in dice.sample(range(len(content) // 4096), 12):
            start, size = page * 4096 + dice.choice([0, 0, 8, 3900]), dice.choice([4, 100])
            content[start : start + size] = dice.randbytes(size)
        local.paths.store_file.write_bytes(content[: dice.choice([None, None, -9000])])

    restored = local.restore(backup, meanwhile=spoil)
    assert {"Memory one.", "Memory four."} <= set(local.contents()) and "Before the backup." in local.turns()
    assert "A later wombat." in local.contents() or restored.not_carried_over
    assert dump(local) and local.remember("It takes more.")


def test_consent_is_not_stretched_over_a_refusal_that_cannot_be_read(local):
    local.store.ledger.save_consent([ConsentSpan(10, 20, "on", {"denylist": []})])
    backup = local.back_up()
    local.store.ledger.save_consent([ConsentSpan(30, 40, "switched off", {})])
    local.store.conversations.append(Batch(Cursor("transcript", "claude", read_at=40)))
    restored = local.restore(backup, meanwhile=lambda: smash(local.paths.store_file, "switched off"))
    assert local.store.ledger.spans()[0][0] == ConsentSpan(10, 20, "on", {"denylist": []})
    assert "consent" in restored.not_carried_over[0]


def test_a_store_that_was_begun_afresh_is_joined_with_the_backup(local, backup):
    local.close()
    local.paths.store_file.unlink()
    local.open()
    local.remember("In the new wombat store.")
    local.say("Said to the new store.")
    local.restore(backup)
    assert len(local.contents()) == 5 and rules(local) == ["Memory three."] and len(local.turns()) == 2
    assert recalled(local, "one") == ["Memory one."] and recalled(local, "wombat") == ["In the new wombat store."]


def test_a_project_that_was_merged_since_does_not_come_back(local):
    local.say("Hello.")
    backup = local.back_up()
    old = local.store.projects.all()[0][0]
    local.store.projects.save(Project("proj.new", "shop", "example.com/shop"), None, absorbing=old.id)
    before = dump(local)
    local.close()
    restoring.restore(local.paths, backup, nullcontext(), exact=False, note=print)
    assert dump(local) == before
    local.open()


def test_going_back_exactly_undoes_changes_but_no_erasure_or_refusal(local, backup):
    outside = Path(shutil.copy(backup, local.machine.root))
    local.erase(next(each.id for each in local.store.memories.touched() if "four" in each.content))
    set_aside = local.restore(outside, exact=True).set_aside
    assert local.contents() == local.contents("current") == ["Memory one.", "Memory three.", "Memory two."]
    assert rules(local) == ["Memory three."] and local.store.ledger.spans()[1] and len(local.turns()) == 2
    assert recalled(local, "wombat") == []

    local.restore(set_aside[0])
    assert local.contents("current") == ["A later wombat.", "Memory three.", "Memory two, amended."]


def test_going_back_reaches_the_server_and_shares_nothing_again(local):
    taken_back = local.store.memories.get(local.remember("Taken back."))
    local.store.memories.save(changed=[replace(taken_back, scope="team", team="core")])
    backup = local.back_up()
    local.store.memories.save(changed=[taken_back])
    local.store.replica.save_account(Account("server", "dev"))
    sent = local.remember("A mistake.")
    local.acknowledge_outbox()
    local.restore(backup, exact=True)
    assert local.contents("forgotten") == ["A mistake."] and local.store.memories.get(taken_back.id) == taken_back
    assert local.machine.rows("SELECT memory_id, part FROM outbox") == [(sent, "state")]


def test_only_automatic_backups_are_rotated_out(local):
    def made(kind, days_ago):
        file = local.back_up(kind)
        os.utime(file, (then := file.stat().st_mtime - days_ago * 86400, then))
        return file

    old = made("manual", 30)
    of_0_2_1 = Path(shutil.copy2(old, old.with_name(old.name.replace("-manual", ""))))
    automatic = [made("automatic", days_ago) for days_ago in (9, 5, 5, 2)]
    manual, last = made("manual", 0), made("automatic", 0)
    assert {each.file: each.kind for each in list_backups(local.paths)} == {
        **dict.fromkeys([*automatic[2:], last], "automatic"),
        **dict.fromkeys([old, manual], "manual"),
        of_0_2_1: "unknown",
    }


def test_an_ignore_marker_is_backed_up_without_the_usual_wait(local):
    local.remember("A memory.")
    local.back_up()
    time.sleep(0.02)  # A file's times come from a coarser clock.
    local.remember("Another.")
    local.core.backups.make_if_due()
    assert len(list_backups(local.paths)) == 1
    local.store.ledger.save_ignore(IgnoreSpan("/private", time.time(), None))
    local.core.backups.make_if_due()
    assert len(list_backups(local.paths)) == 2


def test_backups_from_a_clock_that_was_ahead_do_not_stop_new_ones(local):
    local.remember("A memory.")
    for days_ahead in (5, 6, 7):
        os.utime(local.back_up("automatic"), (then := time.time() + days_ahead * 86400, then))
    local.core.backups.make_if_due()
    assert min(each.made_at for each in list_backups(local.paths)) <= time.time()


def test_undoing_a_restore_reaches_the_server(local):
    local.store.replica.save_account(Account("server", "dev"))
    memory_id, backup = local.remember("A memory."), local.back_up()
    local.call("forget", memory_id=memory_id)
    (set_aside,) = local.restore(backup, exact=True).set_aside
    local.acknowledge_outbox()
    local.restore(set_aside)
    assert local.contents("forgotten") == ["A memory."]
    assert local.machine.rows("SELECT memory_id, part FROM outbox") == [(memory_id, "state")]
