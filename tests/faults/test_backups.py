import os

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
    assert restored["restored"] == backup and "cannot be read" in restored["not_carried_over"][0]
    with open(restored["set_aside"][0], "rb") as kept:
        assert kept.read() == damaged
    assert capturing.recalled("wombat") == [FACT]
    assert capturing.captured() == ["before the backup", "after the backup"]


def test_a_new_store_does_not_oust_the_last_backup_of_the_old_one(machine):
    machine.remember(FACT)
    machine.zm("daemon", "stop")
    (last_of_old_store,) = backups(machine)
    machine.paths.store_file.unlink()
    assert os.path.basename(last_of_old_store) in machine.zm("status")
    machine.remember("Something else entirely.")
    made = [machine.json("backup", "create")["backup"] for _ in range(2)]
    assert backups(machine) == [*reversed(made), last_of_old_store]
    assert machine.zm("backup", "list").count("made by hand") == 2
    machine.zm("backup", "restore", os.path.basename(last_of_old_store))
    assert machine.recalled("wombat") == [FACT] and machine.recalled("entirely")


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


def test_going_back_exactly_needs_a_yes_and_can_be_undone(capturing):
    capturing.configure(backups=False)
    capturing.remember(FACT)
    backup = capturing.json("backup", "create")["backup"]
    capturing.remember("The wombat came later.")
    ClaudeTranscript(capturing).say("after the backup")
    capturing.zm("capture", "on", cwd=capturing.repository("other"))

    assert "--yes" in capturing.refusal("backup", "restore", "--exact", backup)
    assert "Name the backup" in capturing.refusal("backup", "restore", "--exact", "--yes")
    set_aside = capturing.json("backup", "restore", "--exact", backup, "--yes")["set_aside"]
    assert capturing.recalled("wombat") == [FACT] and capturing.captured() == ["after the backup"]
    capturing.zm("backup", "restore", set_aside[0])
    assert len(capturing.recalled("wombat")) == 2


def test_a_memory_that_only_a_copy_has_can_be_erased(machine):
    backup = machine.json("backup", "create")["backup"]
    mistake = machine.remember(FACT)
    machine.zm("backup", "restore", "--exact", backup, "--yes")
    machine.zm("forget", "--erase", mistake)
    assert b"wombat" not in machine.stored_bytes()
