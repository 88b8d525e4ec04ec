"""What the daemon holds and writes does not grow with time."""

import json
import os
import subprocess
import sys
import time

from support.abandoned import abandon_sessions, footprint
from support.machine import CHECKOUT
from support.transcripts import ClaudeTranscript
from zm_shims.offline import MAX_SPOOLED_EVENTS

# The pool of idle connections to the store fills by chance, with two descriptors each.
POOL = 8


def test_abandoned_sessions_leave_nothing_behind(installed):
    installed.zm("capture", "on")
    abandon_sessions(installed, range(3))
    before = footprint(installed)
    abandon_sessions(installed, range(3, 60))
    after = footprint(installed)
    assert after.descriptors <= before.descriptors + POOL and after.threads <= before.threads and after.children == 0
    assert len(installed.captured()) == 60


def test_the_spool_is_bounded(installed):
    installed.zm("daemon", "stop")
    installed.paths.lock_file.unlink()
    installed.paths.lock_file.mkdir()
    (spool := installed.paths.state / "spool").mkdir()
    for number in range(MAX_SPOOLED_EVENTS - 1):
        (spool / f"{number}.json").write_text("{}")
    for _ in range(2):
        installed.hook("claude", "Stop")
    assert len(os.listdir(spool)) == MAX_SPOOLED_EVENTS
    installed.paths.lock_file.rmdir()
    assert installed.json("status")["backlog"]["spooled_events"] == MAX_SPOOLED_EVENTS
    installed.zm("sync")
    assert os.listdir(spool) == []


def test_the_cache_is_bounded(installed):
    (cache := installed.paths.state / "briefings").mkdir()
    for number in range(300):
        (cache / f"{number}.json").write_text("{}")
    installed.hook("claude", "SessionStart")
    installed.zm("status")
    assert len(os.listdir(cache)) == 200


def test_the_log_is_bounded_and_shown_across_its_rotation(machine):
    machine.paths.state.mkdir(parents=True)
    machine.paths.log_file.write_text("An old line.\n" * 50_000)
    machine.zm("status")
    assert machine.paths.log_file.stat().st_size < 1000
    old, new = machine.json("logs", "-n", "2")["lines"]
    assert old == "An old line." and "Started" in new


def test_the_write_ahead_log_is_bounded(capturing):
    transcript = ClaudeTranscript(capturing)
    transcript.append(*(transcript.user("wombat " * 100_000) for _ in range(90)))
    capturing.zm("sync")
    assert capturing.paths.store_file.stat().st_size > 30 << 20
    assert os.path.getsize(f"{capturing.paths.store_file}-wal") < 32 << 20


def mirror(machine, session, text):
    said = {"key": session, "session_id": session, "cwd": str(machine.project), "at": time.time()}
    payload = {"session_id": session, "cwd": str(machine.project), "unsent": [said | {"user_message": text}]}
    shim = [sys.executable, CHECKOUT / "shims/zm_shims/hook.py", "hermes", "stop", machine.paths.state]
    subprocess.run(shim, input=json.dumps(payload).encode(), env=machine.env, capture_output=True, check=True)
    return machine.paths.state / f"hermes-transcripts/{session}.jsonl"


def test_mirror_files_go_once_they_are_read_and_old_or_erased(capturing):
    old, recent = mirror(capturing, "old", "Long ago."), mirror(capturing, "recent", "About xylopterix.")
    os.utime(old, (0, 0))
    assert len(capturing.captured()) == 2 and not old.exists() and recent.exists()
    capturing.zm("forget", "--erase", "--session", "recent")
    assert b"xylopterix" not in capturing.stored_bytes()
    mirror(capturing, "later", "It goes on.")
    assert capturing.captured() == ["Long ago.", "It goes on."]
