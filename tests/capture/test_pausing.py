"""A pause and ZM_OFF stop briefings and capture, for good as to what was said, and leave consent as it was."""

import json
import time
from contextlib import closing

import pytest

from support.clocks import SettableClock
from support.in_process import InProcess
from support.transcripts import ClaudeTranscript
from zm.api.operations.pausing import seconds_in
from zm.base.errors import Forbidden, InvalidInput
from zm_shims import offline


@pytest.fixture
def local(machine):
    machine.write_consent({"allowlist": [str(machine.project)]})
    with closing(InProcess(machine, SettableClock())) as opened:
        opened.core.catch_up()
        opened.remember("Prices are integer cents.")
        yield opened


def say(local, transcript, text):
    transcript.say(text, at=local.clock.now() + 0.001)
    time.sleep(0.005)


def captured(local):
    local.command("backfill")
    local.command("sync")
    return local.turns()


@pytest.mark.parametrize(
    ("text", "seconds"), [("45m", 2700), ("1h30m", 5400), ("2 Days", 172800), ("1.5 hrs", 5400), ("9s", 9), ("OFF", 0)]
)
def test_lengths_are_read_as_people_write_them(text, seconds):
    assert seconds_in(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "0h", "-1h", "1 month", "5ms", "soon", "1h later", "400d"])
def test_an_unclear_length_is_refused(text):
    with pytest.raises(InvalidInput, match="30m, 1h or 2d"):
        seconds_in(text)


@pytest.mark.parametrize("ends_by", ["command", "time", "time while no daemon runs"])
def test_what_is_said_in_a_pause_stays_out(local, ends_by):
    transcript = ClaudeTranscript(local.machine)
    say(local, transcript, "Before the pause")
    assert local.command("pause", duration=None if ends_by == "command" else "1h")["paused"]
    say(local, transcript, "In the pause")
    assert local.command("brief")["text"] == "" and local.command("status")["project"]["capture"]
    if ends_by == "command":
        assert not local.command("pause", duration="off")["paused"]
    elif ends_by == "time":
        local.clock.step(3601)
    else:
        local.close()
        local.clock.step(3601)
        local.open()
    say(local, transcript, "After the pause")
    assert captured(local) == ["Before the pause", "After the pause"]
    assert "integer cents" in local.command("brief")["text"]


def test_a_pause_holds_through_a_restore_and_a_clock_that_is_set_back(local):
    backup, transcript = local.back_up(), ClaudeTranscript(local.machine)
    local.command("pause", duration="1h")
    local.restore(backup)
    local.clock.step(-7200)
    assert local.command("brief")["paused"]  # As the prompt's hook asks, before the client writes.
    say(local, transcript, "In the pause")
    assert captured(local) == []
    with pytest.raises(Forbidden, match="paused"):
        local.call("ingest_conversation", transcript_chunk="user: Hi", chunk_hash="1", client="x", conversation_id="1")


def test_a_backfill_in_a_pause_still_reads_the_history(local):
    ClaudeTranscript(local.machine).say("Long ago", at=time.time() - 9000)
    local.command("pause")
    assert captured(local) == ["Long ago"]


def test_hooks_and_boot_are_silent_in_a_pause_and_the_session_is_briefed_afterwards(capturing):
    capturing.install()
    capturing.remember("Prices are integer cents.")
    assert "until 2" in capturing.zm("pause", "2", "hours") and "Paused" in capturing.zm("status")
    assert not capturing.hook("claude", "SessionStart").for_model
    assert "cents" not in capturing.zm("boot")
    capturing.zm("pause", "off")
    assert "integer cents" in capturing.hook("claude", "UserPromptSubmit", prompt="ok").for_model


def test_a_session_with_the_variable_is_neither_briefed_nor_captured(capturing, monkeypatch):
    capturing.install()
    capturing.remember("Prices are integer cents.")
    off, other = ClaudeTranscript(capturing), ClaudeTranscript(capturing)
    with monkeypatch.context() as patch:
        patch.setitem(capturing.env, "ZM_OFF", "1")
        assert not capturing.hook("claude", "SessionStart", session=off.session).for_model
    assert "integer cents" in capturing.hook("claude", "SessionStart", session=other.session).for_model
    off.say("A private matter")
    other.say("Ordinary work")
    capturing.zm("backfill")
    assert capturing.captured() == ["Ordinary work"]


def test_a_fork_does_not_bring_in_a_session_that_had_the_variable(local):
    off, fork = ClaudeTranscript(local.machine), ClaudeTranscript(local.machine)
    local.core.consent.switch_session_off(off.session)
    say(local, off, "A private matter")
    assert captured(local) == []
    fork.append(off.path.read_bytes().replace(off.session.encode(), fork.session.encode()))
    say(local, fork, "Ordinary work")
    assert captured(local) == ["Ordinary work"]


def test_the_variable_and_a_pause_hold_when_no_daemon_answers(local, monkeypatch):
    monkeypatch.setattr(offline, "start_in_background", lambda _state: None)
    transcript = ClaudeTranscript(local.machine)

    def start(session):
        payload = json.dumps({"session_id": session, "cwd": str(local.folder)}).encode()
        return offline.answer_offline(bytes(local.paths.state), "claude", "session-start", payload)

    assert b"not answering" in start("first")
    with monkeypatch.context() as patch:
        patch.setenv("ZM_OFF", "true")
        assert b"zero-memory" not in start(transcript.session)
    say(local, transcript, "A private matter")
    assert captured(local) == []
    local.command("pause")
    assert b"zero-memory" not in start("second")
