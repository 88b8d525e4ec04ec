"""Earlier sessions, on the real Claude Code and Codex."""

import json
import os
import shlex
import time
from contextlib import closing

import pytest

from support import real_clients
from support.mock_model import MockModel
from support.real_clients import PROGRAMS, TYPED, CodexApp, Run, call, drive, serving
from support.transcripts import ClaudeTranscript

FINDING = (
    "The nightly invoice job ran twice because PgBouncer, in transaction mode, drops advisory locks between "
    "statements. I replaced the advisory lock with a row lock, so a second worker now waits. " + "It holds. " * 30
)
LAST_WORDS = "The narwhal report confirms it."
both_clients = pytest.mark.parametrize("client", ["claude", "codex"])


def earlier_session(machine):
    machine.zm("capture", "on")
    transcript = ClaudeTranscript(machine).say(
        "Invoices go out twice.", FINDING + LAST_WORDS, at=time.time() - 35 * 86400
    )
    machine.zm("backfill")
    machine.zm("sync")
    return transcript


@both_clients
def test_a_question_about_last_month_gets_a_pointer_that_can_be_followed(machine, client):
    short_id = earlier_session(machine.with_model().install()).session[:8]
    steps = [call("read_session", session=short_id, around=2)]
    run = drive(machine, client, "Why did the nightly invoice job run twice last month?", steps)
    assert f"- Session {short_id}, Claude Code" in run.first and "turn 2" in run.first
    assert LAST_WORDS not in run.first and LAST_WORDS in run.last


@both_clients
def test_resume_carries_over_a_session_whose_transcript_is_gone(machine, client):
    transcript = earlier_session(machine)
    transcript.path.unlink()
    (folder := machine.root / "bin").mkdir()
    with serving(MockModel([], machine.project)) as model:
        arguments, environment = real_clients.ARGUMENTS[client](model.url, "", False, ())
        # The real program, with the flags that let it run without a terminal.
        (folder / client).write_text(f'#!/bin/sh\nexec {shlex.join([str(PROGRAMS / client), *arguments[:-2]])} "$@"\n')
        (folder / client).chmod(0o755)
        environment["PATH"] = os.pathsep.join([str(folder), real_clients.search_path()["PATH"]])
        machine.zm("resume", transcript.session[:8], "--in", client, env=environment)
    request = Run(client, model.requests, "").first
    assert "Last request: Invoices go out twice." in request and LAST_WORDS in request
    assert f"from session {transcript.session[:8]}" in request


def test_codexs_questions_plan_commit_revert_and_limit(capturing):
    options = [{"label": name, "description": name} for name in ("SQLite", "Postgres")]
    question = {"id": "db", "header": "Store", "question": "Which database?", "options": options}
    steps = [
        {"tool": {"name": "request_user_input", "input": {"questions": [question]}}},
        {"text": "<proposed_plan>\n# Refunds\n1. Add the zebrafish table\n</proposed_plan>"},
        {"write": {"path": "table.sql", "content": "--\n"}},
        {"shell": "git add . && git -c user.name=dev -c user.email=dev@example.com commit -m 'Add the table'"},
        {"text": "It is in."},
        {"text": "I have dropped the quokka table."},
        {"refuse": {"type": "usage_limit_reached"}, "status": 429},
    ]
    with closing(CodexApp(capturing, steps, {"db": {"answers": ["SQLite"]}})) as app:
        app.say("Plan partial refunds.", "plan")
        app.say("Implement the plan.")
        mistake = app.say("From now on, always drop the quokka table.")
        assert "quokka" in capturing.zm("brief")
        app.request("thread/revert", threadId=app.thread, beforeTurnId=mistake)
        app.say("Move the old refunds.")
    briefing = capturing.zm("brief")
    for line in ("Approved plan: # Refunds", "Which database? … SQLite", " Add the table\n", "at a usage limit"):
        assert line in briefing
    assert "quokka" not in briefing + capturing.zm("show", app.thread, "--full")
    assert capturing.json("status")["counts"]["skipped_lines"] == 0


def test_claude_codes_rewind_and_limit(capturing):
    drive(capturing, "claude", "Plan partial refunds.", [{"text": "Planned."}], variables=TYPED)
    (file,) = capturing.home.glob(".claude/projects/*/*.jsonl")
    (answer,) = [each for each in map(json.loads, file.read_text().splitlines()) if each["type"] == "assistant"]
    drive(capturing, "claude", "Drop the quokka table.", flags=["--resume", file.stem], variables=TYPED)
    assert "quokka" in capturing.zm("brief")
    flags, steps = (
        ["--resume", file.stem, "--resume-session-at", answer["uuid"]],
        [{"refuse": {"type": "rate_limit_error"}, "status": 429}],
    )
    drive(capturing, "claude", "Move the old refunds.", steps, flags=flags, variables=TYPED, status=1)
    briefing = capturing.zm("brief")
    assert "It began with: Plan partial refunds." in briefing and "usage limit" in briefing and "quokka" not in briefing
