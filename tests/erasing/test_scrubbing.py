"""What older rules let through is redacted afterwards, wherever it was stored."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support.in_process import InProcess, smash
from support.machine import eventually
from support.transcripts import ClaudeTranscript
from zm.base.ids import new_id
from zm.base.redaction import RULES_VERSION
from zm.memory.drafts import digest_of
from zm.projects.places import locate
from zm.store.local.erasing.erasure import Erasing
from zm.store.records import COPIES_SCRUBBED, SCRUBBED, Link, Memory, NewMemory, Rule, View
from zm.store.replication import Account

TOKEN = "ghp_" + "xylopterix7" + "Ab3dE6gH9jK2mN5pQ8sT1vW4y"
SAID, SCRUBBED_TEXT = f"Deploy with {TOKEN} today.", "Deploy with [REDACTED] today."


def unredacted(local, content=SAID, **fields):
    memory = Memory(new_id("mem"), content, "fact", "project", local.project_id, "test", None, 1.0, **fields)
    local.store.memories.save([NewMemory(memory, digest_of(content), None)])
    return memory


def as_before_the_upgrade(local):
    for note in (SCRUBBED, COPIES_SCRUBBED):
        local.store.journal.set_note(note, RULES_VERSION - 1)


def test_every_kind_of_text_and_every_copy_is_scrubbed(local):
    untouched = local.back_up()
    memory = unredacted(local, cues=(SAID,), paths=(TOKEN,), sketches={TOKEN: [1]}, source=SAID)
    unredacted(local, "Retired.", state="forgotten", state_reason=SAID, dispute_reason=SAID)
    local.store.memories.save_rule(Rule(memory.id, local.project_id, SAID, False, 1.0, SAID))
    local.store.journal.add_link(Link("deploys", SAID, "need", local.project_id))
    local.say(SAID)
    local.act("command", SAID, SAID)
    clipped = f"- [fact, 2026-01-01] {SAID[:27]} … ({memory.id}; cut short)"
    local.deliver(f"{clipped}\nHAND-OFF from Codex\n- Last request: {SAID[:27]} …\n- Last answer: Done.")
    local.core.cache.save(locate(str(local.machine.project)), SAID, 1, 1)
    backup, bytes_before = local.back_up(), untouched.read_bytes()

    preview = local.core.scrubber.preview()
    assert local.turns() == [SAID] and TOKEN.encode() in backup.read_bytes()
    assert local.core.scrubber.scrub() == preview and preview.copies.files == [backup]
    assert not local.holds("xylopterix") and untouched.read_bytes() == bytes_before
    assert local.turns() == [SCRUBBED_TEXT] and local.remember(SCRUBBED_TEXT) == memory.id
    assert local.core.memories.recall("deploy", View(None), 1)[0].memory.id == memory.id
    assert local.machine.rows("SELECT text FROM deliveries")[0][0].endswith("[REDACTED]\n- Last answer: Done.")
    again = local.core.scrubber.scrub()
    assert not (again.rows or again.files or again.copies.files)


def test_a_memory_that_was_sent_is_erased_on_the_server_and_sent_anew(local):
    local.store.replica.save_account(Account("server", "dev", turns_sent=9))
    own, theirs = unredacted(local, pinned=True), unredacted(local, f"Theirs: {SAID}", author="ben", team="core")
    earlier = unredacted(local, "Deploy with care today.", state="superseded", superseded_by=own.id)
    local.store.memories.save_rule(Rule(own.id, local.project_id, "Deploy.", False, 1.0))
    local.say(SAID)
    local.acknowledge_outbox()
    outside = Path(shutil.copy(local.back_up(), local.machine.root))

    local.core.scrubber.scrub()
    (rule,) = local.store.memories.rules(View(None))
    assert rule.memory.pinned and rule.memory.content == SCRUBBED_TEXT
    assert set(local.machine.rows("SELECT memory_id, part FROM outbox")) == {(own.id, "erase"), (rule.memory_id, "new")}
    assert local.machine.rows("SELECT key FROM turns_to_withdraw") and local.store.memories.get(theirs.id)
    # The server still links the earlier wording to the old id, and the backup still has that id.
    local.store.memories.save(changed=[replace(earlier, superseded_by=own.id)])
    local.erase(rule.memory_id)
    local.restore(outside, meanwhile=local.paths.store_file.unlink)
    assert [each.id for each in local.store.memories.touched()] == [theirs.id]


def test_it_runs_once_after_an_upgrade_and_again_after_an_older_backup_is_restored(local):
    assert not local.core.scrubber.is_due()
    local.say(SAID)
    as_before_the_upgrade(local)
    outside = Path(shutil.copy(local.back_up(), local.machine.root))
    local.core.housekeeping.step()
    assert not local.holds("xylopterix") and not local.core.scrubber.is_due()

    local.restore(outside, meanwhile=local.paths.store_file.unlink)
    local.core.housekeeping.step()
    assert local.turns() == [SCRUBBED_TEXT] and not local.holds("xylopterix")


def test_a_scrub_that_was_cut_short_is_finished(local, monkeypatch):
    local.say(SAID)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Erasing, "wipe", lambda _: 1 / 0)
        local.core.scrubber.scrub()
    local.core.scrubber.scrub_if_due()
    assert not local.holds("xylopterix")


def test_a_damaged_copy_is_rebuilt_but_an_unreadable_one_is_only_named(local):
    local.say(SAID)
    local.remember("Brontaxial.")
    damaged, ruined = local.back_up(), local.back_up()
    smash(damaged, "Brontaxial.")
    ruined.write_bytes(bytes(4096) + ruined.read_bytes()[4096:])
    copies = local.core.scrubber.scrub().copies
    assert (copies.rebuilt, copies.unreadable) == ([damaged], [ruined])
    assert ruined.exists() and TOKEN.encode() not in damaged.read_bytes()


def test_the_daemon_scrubs_unasked_and_the_command_names_transcripts(machine):
    local = InProcess(machine)
    unredacted(local)
    as_before_the_upgrade(local)
    local.close()
    mirror = machine.paths.state / "hermes-transcripts/old.jsonl"
    mirror.parent.mkdir(parents=True)
    origin = {"session_id": "old", "folder": str(machine.project), "at": 1.0, "branch": None}
    said = {"mirror": "hermes", "type": "message", "key": "k", "role": "user", "text": SAID}
    mirror.write_text(json.dumps(origin | said) + "\n")
    ignored, denied = machine.repository("ignored"), machine.repository("denied")
    (ignored / ".zero-memory-ignore").touch()
    machine.write_consent({"denylist": [str(denied)]})
    machine.zm("daemon", "start")
    eventually(lambda: b"xylopterix" not in machine.stored_bytes())

    named = ClaudeTranscript(machine)
    named.append(*named.tool("Bash", {"command": "env"}, SAID))
    ClaudeTranscript(machine).say("Nothing secret.")
    for folder in (ignored, denied):
        ClaudeTranscript(machine).say(SAID).say("Moved on.", cwd=str(folder))
    before, result = named.path.read_bytes(), machine.json("scrub")
    assert (result["changed"], result["transcripts"]) == (0, [str(named.path)]) and named.path.read_bytes() == before
    printed = machine.zm("scrub", "--dry-run")
    assert str(named.path) in printed and "xylopterix" not in printed
