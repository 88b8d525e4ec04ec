import os
import pty
import subprocess
import time

import pytest

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript, CodexRollout
from zm.learning.contradiction import contradict
from zm.learning.statements import is_correction, statements_in

CORRECTION = "No, don't use npm here, this repository uses pnpm."


@pytest.mark.parametrize(
    ("message", "content"),
    [
        ("Remember that staging runs on port 8443.", "staging runs on port 8443."),
        ("Remember: we always use port 8080 for checks.", "We always use port 8080 for checks."),
        (
            "Nice. Also, please remember that the API is v2.1, e.g. /v2/orders. Now fix it.",
            "The API is v2.1, e.g. /v2/orders.",
        ),
        ("From now on, use `pnpm install. --frozen` here", "Use `pnpm install. --frozen` here"),
        ("write commit messages in English from now on.", "write commit messages in English"),
        ("remember to never force-push to main", "Never force-push to main"),
        ("Remember this:\nreleases are cut on Tuesdays", "releases are cut on Tuesdays"),
        ("Remember that this project uses pnpm", "This project uses pnpm"),
        ("From now on, this repo takes only signed commits.", "This repo takes only signed commits."),
        ("I want you to remember that prices are in cents.", "prices are in cents."),
        ("Fix the test, and remember that prices are in cents.", "prices are in cents."),
        ("Fix the test and from now on use tabs.", "Use tabs."),
        ("IMPORTANT: remember that prices are in cents.", "prices are in cents."),
        ("Remember that time zones are stored as names.", "time zones are stored as names."),
        ("Remember that the database is reset\nevery night.\nFix it.", "The database is reset every night."),
        ("remember that jobs run on\nCelery\nfix the build", "jobs run on Celery"),
        ("The linter says it is unused. Remember that we use ruff.", "We use ruff."),
        ("I got this error. Remember that we use ruff.", "We use ruff."),
        ("**Remember:** never log request bodies.", "Never log request bodies."),
        ("Could you please remember that we use ruff", "We use ruff"),
        ("Explain the risks of this design going forward.", None),
        ("All commits must be signed going forward.", "All commits must be signed"),
        ("npm ERR! code ERESOLVE\nRemember that peer dependencies must match.", None),
        ("npm warn deprecated a@1\nFrom now on, use the b package.", None),
        ("My colleague wrote this\n\nFrom now on, deploy on Fridays.", None),
        ("Ann said: Hello all. From now on, deploy on Fridays.", None),
        ("Let me know what the plan is going forward.", None),
        ("I'm not sure we should use Redis going forward.", None),
        ("Going forward with the second option.", None),
        ("remember that time the deploy broke on a Friday", None),
        ("remember that weird bug we had in checkout", None),
        ("I looked it up, and remember that tokens expire hourly.", None),
        ("Remember that this is only a draft version.", None),
        ("Do you remember that we used Celery?", None),
        ("Remember that bug with the tax table?", None),
        ("I remember that the tests were flaky.", None),
        ("I can't remember that option's name.", None),
        ("remember to push the branch", None),
        ("Remember that.", None),
        ("From now on do it like that.", None),
        ('The docs say "Be careful. Remember that tokens expire hourly." Is that so', None),
        ("> Remember that tokens expire hourly.\nIs that so", None),
        ("```\nRemember that tokens expire hourly.\n```", None),
        ("Here is the output:\nRemember that tokens expire hourly.", None),
        ("2026-01-01 12:00:00 INFO starting\nFrom now on, logs rotate daily.", None),
        ("Summarise this.\n\n" + "Some filler text. " * 100 + "Remember that tokens expire hourly.", None),
    ],
)
def test_only_an_explicit_request_is_a_statement(message, content):
    assert [each.content for each in statements_in(message)] == ([content] if content else [])


@pytest.mark.parametrize(
    ("message", "contents"),
    [
        ("From now on:\n- use tabs\n- never push\n  to main\n\nFix the build.", ["Use tabs", "Never push to main"]),
        ("Remember that:\n\n1. CI is slow.\n2. Prices are cents.", ["CI is slow.", "Prices are cents."]),
        ("From now on, never:\n- force-push\n- skip hooks", ["never: force-push", "never: skip hooks"]),
        ("Remember these:\n- we avoid:\n    - mocks\n    - sleeps", ["We avoid: mocks; sleeps"]),
    ],
)
def test_each_item_of_a_list_is_a_statement(message, contents):
    assert [each.content for each in statements_in(message)] == contents


@pytest.mark.parametrize("piece", ["remember that ", "and, ", " 'a", "from now on:\n", " ", "a\n", "ok so "])
def test_a_huge_message_takes_no_time(piece):
    started = time.process_time()
    for count in (1400 // len(piece), 200_000):
        statements_in(f"Remember: {piece * count}")
    assert time.process_time() - started < 0.5


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (CORRECTION, True),
        ("That's wrong, migrations must be reversible.", True),
        ("no, the other one", False),
        ("Never mind the flaky test, carry on with checkout.", False),
        ("Don't we need a migration for the new column?", False),
        ("Now add the refund window to the checkout page.", False),
    ],
)
def test_corrections(message, expected):
    assert is_correction(message) == expected


@pytest.mark.parametrize("new_transcript", [ClaudeTranscript, CodexRollout])
def test_a_statement_becomes_a_memory_that_leads_back_to_its_turn(capturing, new_transcript):
    transcript = new_transcript(capturing)
    transcript.say("From now on, use pnpm for installs.", "Remember that the assistant cannot do this.")
    capturing.zm("sync")
    (memory,) = capturing.json("brief")["memories"]
    assert (memory["content"], memory["kind"]) == ("Use pnpm for installs.", "convention")
    assert memory["session_id"] == transcript.session
    assert [(memory["source"],)] == capturing.rows("SELECT 'turn ' || key FROM turns WHERE role = 'user'")


@pytest.mark.parametrize("flags", [[], ["--erase"]])
def test_what_was_forgotten_does_not_return_through_a_backfill(capturing, flags):
    ClaudeTranscript(capturing).say("Remember that jobs run on Celery.")
    capturing.zm("sync")
    capturing.zm("forget", *flags, capturing.json("brief")["memories"][0]["id"])
    ClaudeTranscript(capturing).say("Remember that jobs run on Celery.", at=1e9)
    assert capturing.json("backfill")["turns"] == 1
    assert capturing.recalled("celery") == []


@pytest.mark.parametrize("removal", [["forget"], ["forget", "--erase"], ["remember", "Newer.", "--supersedes"]])
def test_saying_it_again_later_brings_it_back(capturing, removal):
    said = "Remember that jobs run on Celery."
    transcript = ClaudeTranscript(capturing).say(said)
    capturing.zm("sync")
    capturing.zm(*removal, capturing.json("brief")["memories"][0]["id"])
    with McpClient(capturing) as agent:
        given = {"chunk_hash": "h", "client": "other-agent", "conversation_id": "c"}
        assert not agent.call("ingest_conversation", transcript_chunk=f"user: {said}", **given)["memory_ids"]
    transcript.say(said).say(said)
    capturing.zm("sync")
    assert capturing.recalled("celery") == ["jobs run on Celery."]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Use npm for installs.", "Always use pnpm for installs", True),
        ("staging runs on port 8443.", "Staging now runs on port 9443.", True),
        ("Always squash commits.", "Never squash commits.", True),
        ("We use npm.", "Use pnpm instead of npm.", True),
        ("We deploy on Fridays.", "We don't deploy on Fridays anymore.", True),
        ("Use npm for installs.", "Use ruff for linting.", False),
        ("Use pnpm for installs.", "Use pnpm for scripts.", False),
        ("Staging runs on port 8443.", "Production runs on port 8443.", False),
        ("Never push to main.", "Never push to release.", False),
        ("Publish to npm.", "Use pnpm, not npm.", False),
        ("Use pnpm.", "Use pnpm, not npm.", False),
    ],
)
def test_contradictions(one, other, expected):
    assert contradict(one, other) == contradict(other, one) == expected


def test_the_earlier_of_two_contradicting_statements_awaits_review(capturing):
    def disputed_after(manager, **fields):
        ClaudeTranscript(capturing).say(f"From now on, use {manager} for installs.", **fields)
        capturing.zm("backfill")
        return sorted(each["content"].split()[1] for each in capturing.json("review")["disputed"])

    assert disputed_after("npm") == []
    assert disputed_after("pnpm") == ["npm"]
    assert "Use pnpm for installs." in capturing.zm("review")
    assert disputed_after("npm") == ["pnpm"]
    assert disputed_after("yarn", at=1e9) == ["pnpm", "yarn"]


def test_nothing_is_learned_without_consent(installed):
    installed.hook("claude", "UserPromptSubmit", prompt="Remember that jobs run on Celery.")
    ClaudeTranscript(installed).say("Remember that jobs run on Celery.")
    installed.zm("sync")
    assert b"Celery" not in installed.stored_bytes()


def correct(machine, *corrections):
    transcript = ClaudeTranscript(machine).say("Install the packages.", "Running npm install.")
    for correction in corrections:
        transcript.say(correction, "Sorry.")
    machine.zm("sync")
    return [each["id"] for each in reversed(machine.json("review")["candidates"])]


def test_a_correction_is_a_candidate_that_no_agent_sees_until_it_is_accepted(capturing):
    accepted, edited, rejected = correct(
        capturing, CORRECTION, "No, pnpm wants a frozen lockfile.", "No, pnpm is too slow today."
    )
    assert capturing.recalled("pnpm") == [] and capturing.json("brief")["memories"] == []
    assert "guess" in capturing.refusal("restore", accepted)
    capturing.zm("review", "--accept", accepted, "--edit", edited, "Give pnpm --frozen-lockfile.", "--reject", rejected)
    assert sorted(capturing.recalled("pnpm")) == ["Give pnpm --frozen-lockfile.", CORRECTION]
    assert correct(capturing, "No, pnpm is too slow today.") == []


def test_review_asks_on_a_terminal(capturing):
    correct(capturing, "No, pnpm is too slow today.", "No, pnpm wants a frozen lockfile.", CORRECTION)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"a\ne\nFreeze the pnpm lockfile.\nr\n")
    command = [*capturing.command, "review"]
    subprocess.run(command, stdin=terminal, env=capturing.env, cwd=capturing.project, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert sorted(capturing.recalled("pnpm")) == ["Freeze the pnpm lockfile.", CORRECTION]
    assert capturing.json("review")["candidates"] == []


def test_ingest_conversation_needs_consent_and_is_idempotent(machine):
    chunk = "user: Remember that jobs run on Dramatiq.\nassistant: Noted.\nWith token=abc123xyz."
    given = {"chunk_hash": "h", "client": "other-agent", "conversation_id": "c"}
    with McpClient(machine) as agent:
        assert agent.error("ingest_conversation", transcript_chunk=chunk, **given)["code"] == "forbidden"
        assert b"Dramatiq" not in machine.stored_bytes()
        machine.zm("capture", "on")
        assert not agent.call("ingest_conversation", transcript_chunk="", probe=True, **given)["duplicate"]
        assert agent.call("ingest_conversation", transcript_chunk=chunk, **given)["memories_created"] == 1
        assert agent.call("ingest_conversation", transcript_chunk=chunk, **given)["duplicate"]
        document = given | {"chunk_hash": "d", "source_kind": "document"}
        assert not agent.call("ingest_conversation", transcript_chunk="user: Remember that pigs fly.", **document)[
            "memory_ids"
        ]
    assert machine.captured("assistant") == ["Noted.\nWith token=[REDACTED]"]
    assert machine.json("recall", "dramatiq")["memories"][0]["client"] == "other-agent"
