"""A backfill that has a second process parse for it."""

from support.transcripts import ClaudeTranscript
from zm.capture import reading_ahead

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
