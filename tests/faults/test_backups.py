import os
import time

from support.machine import eventually
from support.transcripts import ClaudeTranscript

FACT = "The wombat service owns billing."


def backups(machine):
    return [each["path"] for each in machine.json("backup", "list")["backups"]]


def test_a_damaged_store_is_restored_and_later_turns_are_read_again(capturing):
    capturing.remember(FACT)
    transcript = ClaudeTranscript(capturing).say("before the backup")
    (backup,) = eventually(lambda: backups(capturing), seconds=90)  # Unasked.
    capturing.configure(backups=False)
    transcript.say("after the backup")
    assert len(capturing.captured()) == 2
    capturing.zm("daemon", "stop")
    capturing.paths.store_file.write_bytes(damaged := b"not a database" * 500)
    capturing.configure()

    assert "zm backup restore" in capturing.run("status").stdout
    restored = capturing.json("backup", "restore")
    assert restored["restored"] == backup
    with open(restored["set_aside"][0], "rb") as kept:
        assert kept.read() == damaged
    assert capturing.recalled("wombat") == [FACT]
    assert capturing.captured() == ["before the backup", "after the backup"]


def test_one_is_kept_for_each_of_three_days_and_a_new_store_does_not_oust_them_all(machine):
    machine.remember(FACT)
    for days_ago in (9, 5, 5, 2, 0, 0):
        made = machine.json("backup", "create")["backup"]
        os.utime(made, (then := time.time() - days_ago * 86400, then))
    assert len(backups(machine)) == 3 and backups(machine)[0] == made

    machine.zm("daemon", "stop")
    last_of_old_store = backups(machine)[0]
    machine.paths.store_file.unlink()
    assert os.path.basename(last_of_old_store) in machine.zm("status")
    machine.remember("Something else entirely.")
    for _ in range(2):
        made = machine.json("backup", "create")["backup"]
    assert backups(machine) == [made, last_of_old_store]
    machine.zm("backup", "restore", os.path.basename(last_of_old_store))
    assert machine.recalled("wombat") == [FACT]


def test_a_bad_backup_is_refused_or_passed_over(machine):
    assert "no sound backup" in machine.refusal("backup", "restore")
    machine.configure(backups=False)
    machine.remember(FACT)
    older = machine.json("backup", "create")["backup"]
    os.utime(older, (0, 0))
    newer = machine.json("backup", "create")["backup"]
    os.truncate(newer, 20_000)
    (empty := machine.root / "empty").touch()
    for bad in (newer, empty):
        assert "not a sound backup" in machine.refusal("backup", "restore", bad)
    assert machine.json("backup", "restore")["restored"] == older
    assert machine.recalled("wombat") == [FACT]


def test_a_purge_takes_the_backups_too(machine):
    machine.remember(FACT)
    machine.zm("backup", "create")
    machine.zm("backup", "restore")
    machine.zm("uninstall", "--all", "--purge", "--yes")
    assert b"wombat" not in machine.stored_bytes()


def test_a_restore_can_be_undone_and_keeps_the_record_of_consent(capturing):
    capturing.configure(backups=False)
    capturing.remember(FACT)
    capturing.zm("backup", "create")
    capturing.remember("The wombat came later.")
    ClaudeTranscript(capturing).say("after the backup")
    capturing.zm("capture", "on", cwd=capturing.repository("other"))

    set_aside = capturing.json("backup", "restore")["set_aside"]
    assert capturing.recalled("wombat") == [FACT] and capturing.captured() == ["after the backup"]
    capturing.zm("backup", "restore", set_aside[0])
    assert len(capturing.recalled("wombat")) == 2
