"""Earlier sessions that a prompt is told of, unasked."""

import time

import pytest

from support.transcripts import ClaudeTranscript

DAY = 86400
FINDING = (
    "The nightly invoice job ran twice because PgBouncer, in transaction mode, drops advisory locks between "
    "statements. I replaced the advisory lock with a row lock in claim_invoice_batch, so a second worker now waits."
)
QUESTION = "Why did the nightly invoice job run twice with PgBouncer?"


@pytest.fixture(params=[False, True], ids=["keywords", "model"])
def has_model(request):
    return request.param


@pytest.fixture
def shop(machine, has_model):
    (machine.with_model() if has_model else machine).install("claude").zm("capture", "on")
    ClaudeTranscript(machine, "invoices").say("Invoices go out twice.", FINDING, at=time.time() - 40 * DAY)
    for number, subject in enumerate(["stylesheet", "login form", "search index"]):
        answer = f"I have rewritten the {subject}, and added tests for it. " * 4
        ClaudeTranscript(machine).say(f"Tidy the {subject}.", answer, at=time.time() - (20 + number) * DAY)
    machine.zm("backfill")
    machine.zm("sync")
    return machine


def told(machine, prompt, session="asker"):
    text = machine.hook("claude", "UserPromptSubmit", session, prompt=prompt).for_model
    return [line for line in text.splitlines() if line.startswith("- Session ") and ", " in line]


def test_a_question_about_earlier_work_gets_one_line_once(shop):
    assert told(shop, "How do I centre a button in a flex column?") == []
    (line,) = told(shop, QUESTION)
    assert line.startswith("- Session invoices, Claude Code, 20") and "turn 2: Invoices go out twice." in line
    assert told(shop, QUESTION) == []
    assert [each["id"] for each in shop.json("brief", "--prompt", f"Last month: {QUESTION}")["sessions"]] == [
        "invoices"
    ]
    shop.configure(sessionPointers=False)
    assert told(shop, QUESTION, "another") == []


def test_in_mid_session_an_order_needs_a_rare_name(shop):
    told(shop, "Good morning, let us begin with the backlog.")
    assert told(shop, "Make the nightly invoice job stop running twice with PgBouncer.") == []
    assert len(told(shop, "Give claim_invoice_batch a row lock time-out.")) == 1


def test_a_session_that_knows_it_already_is_not_sent_elsewhere(shop):
    ClaudeTranscript(shop, "asker").say("Look at the invoices.", FINDING).say(QUESTION)
    shop.zm("sync")
    assert told(shop, QUESTION) == []


def test_an_erased_session_is_not_named(shop):
    assert told(shop, QUESTION)
    shop.zm("forget", "--erase", "--session", "invoices")
    assert told(shop, QUESTION, "another") == [] and b"go out twice" not in shop.stored_bytes()


def test_a_branchs_last_session_is_named_unless_the_hand_off_has_done_so(shop):
    shop.git("switch", "-c", "coupons")
    ClaudeTranscript(shop, "coupons", branch="coupons").say("Add coupons.", "Begun.")
    shop.hook("claude", "SessionStart", "briefed")
    assert told(shop, "Tighten the remaining edge cases.", "briefed") == []
    shop.configure(briefHandoffChars=0)
    assert "on this branch: Add coupons." in told(shop, "Tighten the remaining edge cases.")[0]
