"""An erasure cleans the copies of the store, and keeps them."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from support.in_process import smash
from zm.base.errors import StoreError
from zm.store import copies, erasure_record
from zm.store.local.erasing.erasure import Erasing
from zm.store.records import Erasure, NewMemory

LEAVE = "Dana Xylopterix is on sick leave until March."
STAYS = "The wombat service owns billing."


@pytest.fixture
def memory_id(local):
    local.remember(STAYS)
    local.say(f"Noted: {LEAVE}", "assistant")
    return local.remember(LEAVE)


def contents_of(local, backup):
    local.restore(backup, meanwhile=local.paths.store_file.unlink)
    return local.contents(), local.turns()


@pytest.mark.parametrize("how", ["erasure", "withdrawal"])
def test_every_copy_is_cleaned_and_keeps_its_name_and_date(local, memory_id, how):
    files = [local.back_up(), local.back_up("automatic")]
    files.append(Path(shutil.copy(files[0], local.paths.backups / "monday.db")))
    files.append(Path(shutil.copy(files[0], local.paths.backups / "memory-20200101-000000-000-of-abc.db")))
    local.remember("Only in the log.")
    aside = local.paths.data / "memory.db.before-restore-20200101-000000-000"
    for suffix in ("", "-wal"):
        shutil.copy(f"{local.paths.store_file}{suffix}", f"{aside}{suffix}")
    for file in (*files, aside):
        os.utime(file, (1e9, 1e9))

    if how == "erasure":
        local.erase(memory_id)
    else:
        local.store.erasing.withdraw([local.store.memories.get(memory_id)])
        local.core.eraser.finish()
    assert not local.holds("xylopterix")
    assert {(file.stat().st_mtime, file.stat().st_mode & 0o777) for file in (*files, aside)} == {(1e9, 0o600)}
    assert contents_of(local, files[0]) == ([STAYS], ["Noted: [ERASED]."])
    assert contents_of(local, aside)[0] == ["Only in the log.", STAYS]


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parents[1].glob("compatibility/stores/*.zip")), ids=lambda file: file.stem
)
def test_a_backup_in_a_released_format_is_cleaned(local, archive):
    with zipfile.ZipFile(archive) as opened:
        released = opened.read(next(name for name in opened.namelist() if name.endswith("memory.db")))
    backup = local.back_up()
    backup.write_bytes(released)
    before, _ = contents_of(local, backup)
    memory = next(each for each in local.store.memories.touched() if each.state == "current" and not each.author)
    gone = local.erase(memory.id).memories
    assert memory.content.encode() in released and memory.content.encode() not in local.machine.stored_bytes()
    assert len(contents_of(local, backup)[0]) == len(before) - len(gone)


def test_a_memory_that_the_server_gives_again_is_not_withdrawn_again(local, memory_id):
    memory, older = local.store.memories.get(memory_id), shutil.copy(local.back_up(), local.machine.root)
    local.store.erasing.withdraw([memory])
    local.core.eraser.finish()
    local.core.store.memories.save([NewMemory(memory, "digest", None)])
    local.restore(Path(older))
    assert LEAVE in local.contents()


def test_a_damaged_copy_is_rebuilt_if_it_holds_the_memory_and_left_alone_if_not(local):
    local.remember(STAYS)
    local.say("brontaxial")
    earlier = local.back_up()
    memory_id = local.remember(LEAVE)
    damaged, ruined = local.back_up(), local.back_up()
    for file in (earlier, damaged):
        smash(file, "userbrontaxial")
    ruined.write_bytes(bytes(4096) + ruined.read_bytes()[4096:])
    before = earlier.read_bytes()

    finished = local.erase(memory_id).finished
    assert (finished.copies.rebuilt, finished.copies.unreadable) == ([damaged], [ruined])
    assert not local.holds("xylopterix") and earlier.read_bytes() == before
    assert contents_of(local, damaged) == ([STAYS], [])


class Crash(BaseException):
    pass


@pytest.mark.parametrize(
    "step", [(erasure_record, "add"), (Erasing, "cut_quotations"), (Erasing, "wipe"), (copies, "move")]
)
def test_an_erasure_is_finished_after_a_crash_at_any_step(local, memory_id, monkeypatch, step):
    def crash(*_):
        raise Crash

    backup = local.back_up()
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(*step, crash)
        local.erase(memory_id)
    halfway = local.back_up()
    local.close()
    local.open()
    local.core.housekeeping.step()
    assert not local.holds("xylopterix") and not local.store.erasing.is_unfinished()
    assert contents_of(local, backup) == contents_of(local, halfway) == ([STAYS], ["Noted: [ERASED]."])


def test_a_copy_that_cannot_be_cleaned_now_is_named_and_cleaned_later(local, memory_id, monkeypatch):
    backup = local.back_up()
    with monkeypatch.context() as patch, pytest.raises(StoreError, match=f"{backup} cannot be cleaned: its disk"):
        patch.setattr(copies, "lacks_room", lambda *_: True)
        local.erase(memory_id)
    local.core.eraser.finish()
    assert backup.exists() and not local.holds("xylopterix")


def test_a_clock_that_was_set_back_hides_no_erasure_from_a_copy(local):
    local.core.eraser.erase(Erasure("session_id", "s1", 1e9))
    local.say("About xylopterix.")
    local.back_up()
    local.core.eraser.erase(Erasure("session_id", "s1", 1e8))
    assert not local.holds("xylopterix")


def test_a_copy_that_an_erasure_of_version_0_2_1_left_is_cleaned_after_the_upgrade(local, memory_id):
    backup = local.back_up()
    local.close()
    local.paths.store_file.unlink()
    local.open()
    local.paths.erasures_file.write_text(json.dumps({"field": "id", "value": memory_id, "at": 1.5, "turn_keys": []}))
    local.core.eraser.finish()
    assert backup.exists() and not local.holds("xylopterix")


def test_a_copy_is_known_by_its_content_and_the_users_other_files_are_left_alone(local, memory_id):
    backups, backup = local.paths.backups, local.back_up()
    (backups / "keep").mkdir()
    names = [backups / "keep/monday", backups / "unfinished-work.sqlite", local.paths.data / "memory.db.broken"]
    renamed = [Path(shutil.copy(backup, name)) for name in names]
    (backups / "present.db").symlink_to(local.paths.store_file)
    export = backups / "memory-export.jsonl"
    export.write_text(f"{LEAVE}\n{STAYS}\n")

    assert set(local.erase(memory_id).finished.copies.files) == {backup, *renamed}
    assert export.read_text() == f"{LEAVE}\n{STAYS}\n" and local.store.is_in_place()
    export.unlink()
    assert not local.holds("xylopterix") and contents_of(local, renamed[1])[0] == [STAYS]
