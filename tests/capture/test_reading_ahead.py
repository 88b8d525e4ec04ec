"""What makes a large backfill useful sooner: a second process that parses, and the order of embedding."""

from contextlib import closing

from support.transcripts import ClaudeTranscript
from zm.capture import reading_ahead
from zm.store.local.store import Store

TURNS = "SELECT session_id, position, role, text FROM turns ORDER BY 1, 2"
CALLS = "SELECT session_id, position, subject, failed, exit_code, detail, signature FROM facts ORDER BY 1, 2"


def test_it_stores_the_same_and_keeps_to_consent(machine, new_machine, monkeypatch):
    taken, take = [], reading_ahead.ReadAhead.take
    monkeypatch.setattr(reading_ahead.os, "cpu_count", lambda: 2)
    monkeypatch.setattr(reading_ahead, "_LEAST_BYTES", 0)
    monkeypatch.setattr(reading_ahead, "_HEAD_START_BYTES", 0)
    monkeypatch.setattr(reading_ahead.ReadAhead, "take", lambda *given: taken.append(take(*given)) or taken[-1])
    plain = new_machine()  # Its daemon is a process of its own, and so reads as usual.
    for each in (machine, plain):
        for number in range(3):
            transcript = ClaudeTranscript(each, f"s{number}").say(f"Mend part {number}.", "Mended.", at=1e9 + number)
            transcript.edit("cart.py", at=1.1e9).run("pytest", "KeyError: 'cart'", 1, at=1.1e9)
        ClaudeTranscript(each, "other", cwd=each.repository("diary")).say("Not for keeping.", at=1e9)
        each.zm("capture", "on")
        each.zm("backfill")
    assert any(taken) and len(machine.rows(TURNS)) == 6
    assert (machine.rows(TURNS), machine.rows(CALLS)) == (plain.rows(TURNS), plain.rows(CALLS))


def test_what_was_said_last_is_embedded_first(capturing):
    for day in (2, 9, 5):
        ClaudeTranscript(capturing).say(f"Day {day}.", at=1e9 + day * 86400)
    capturing.zm("backfill")
    capturing.zm("daemon", "stop")
    with closing(Store(capturing.paths.store_file)) as store:
        assert {text for _, (text,) in store.conversations.without_vector(2)} == {"Day 9.", "Day 5."}
