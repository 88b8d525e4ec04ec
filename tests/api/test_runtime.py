"""The core in the test's own process: it reads the clock that it is given, and its workers step and stop."""

import threading
from contextlib import closing

import psutil
import pytest

from support.clocks import SettableClock
from support.in_process import InProcess
from support.machine import eventually
from support.transcripts import ClaudeTranscript
from zm.api.runtime import Runtime
from zm.base import clock
from zm.base.times import DAY
from zm.store.records import Delivery, Session

QUESTION = "Add a refund window to checkout."
TURNS = "SELECT text FROM turns ORDER BY position"


@pytest.fixture
def local(machine):
    machine.write_consent({"allowlist": [str(machine.project)]})
    with closing(InProcess(machine, SettableClock())) as opened:
        opened.core.catch_up()  # Consent counts from when it is first seen.
        yield opened


def test_a_memory_is_dated_by_the_runtimes_clock_which_stays_inside_it(local):
    local.clock.step(-400 * DAY)
    before = local.clock.now()
    local.remember("Prices are integer cents.")
    assert before <= local.memories()[0].created_at <= local.clock.now() < clock.now() - 399 * DAY


def test_a_hand_off_expires_after_a_week(local):
    ClaudeTranscript(local.machine).say(QUESTION, "It is in place.")
    assert QUESTION in local.command("brief")["text"]
    local.clock.step(6.9 * DAY)
    assert "6 days ago" in (text := local.command("brief")["text"]) and QUESTION in text
    local.clock.step(0.2 * DAY)
    assert QUESTION not in local.command("brief")["text"]


def test_a_snoozed_proposal_returns_after_two_weeks(local):
    def proposed():
        return [each["id"] for each in local.command("list_rules")["proposed"]]

    memory_id, now = local.remember("Background jobs run on Celery.", kind="convention"), local.clock.now()
    for name in ("s1", "s2", "s3"):
        session = Session("claude", name, local.project_id, str(local.folder), name, now, now)
        local.store.sessions.save(session, Delivery("start", now, 1, whole_ids=(memory_id,)))
        local.core.usage.credit(session.key, [memory_id])
    assert proposed() == [memory_id]
    local.command("change_rule", memory_id=memory_id, action="snooze")
    local.clock.step(13.9 * DAY)
    assert proposed() == []
    local.clock.step(0.2 * DAY)
    assert proposed() == [memory_id]


def test_workers_that_are_not_started_work_only_when_they_step(local):
    threads = threading.enumerate()
    ClaudeTranscript(local.machine).say("Remember that deploys go out on Fridays.")
    assert local.turns() == local.contents() == [] and not list(local.paths.backups.glob("*.db"))
    for worker in local.core.workers:
        worker.wake()
        worker.step()
    assert local.turns() == ["Remember that deploys go out on Fridays."]
    assert ["go out on Fridays" in each for each in local.contents()] == [True]
    assert len(list(local.paths.backups.glob("*.db"))) == 1
    assert threading.enumerate() == threads


def test_started_workers_capture_unasked_and_leave_no_thread_or_open_file(machine):
    machine.write_consent({"allowlist": [str(machine.project)]})
    transcript, threads = ClaudeTranscript(machine).append(), set(threading.enumerate())
    with closing(Runtime(machine.paths, start_workers=True)) as runtime:
        core = runtime.core()
        core.catch_up()
        assert all(worker.is_running for worker in core.workers)
        transcript.say(QUESTION)
        assert eventually(lambda: machine.rows(TURNS)) == [(QUESTION,)]
    eventually(lambda: set(threading.enumerate()) <= threads)
    assert [each.path for each in psutil.Process().open_files() if str(machine.root) in each.path] == []
