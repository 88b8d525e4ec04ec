import time

import pytest

from support.transcripts import ClaudeTranscript, CodexRollout

HOUR = 3600


@pytest.fixture
def shop(installed):
    installed.zm("capture", "on")
    return installed


def briefing(machine, *hook, **fields):
    machine.zm("backfill")
    return machine.hook(*hook or ("codex", "SessionStart"), **fields).for_model


def test_it_holds_what_was_asked_done_and_left(shop):
    transcript, then = ClaudeTranscript(shop), time.time() - 3.5 * HOUR
    todos = [{"content": "Write it", "status": "completed"}, {"content": "Test it", "status": "in_progress"}]
    transcript.say("Add a refund window to checkout.", "Shall I?", at=then).say("Yes please!", at=then).append(
        *transcript.tool("Edit", {"file_path": f"{shop.project}/refunds.py"}, at=then),
        *transcript.tool("Edit", {"file_path": f"{shop.project}/refused.py"}, failed=True, at=then),
        *transcript.tool("TodoWrite", {"todos": todos}, at=then),
        *transcript.tool("TaskCreate", {"subject": "Document it"}, "Task #1 created", at=then),
        *transcript.tool("TaskCreate", {"subject": "Name it"}, "Task #2 created", at=then),
        *transcript.tool("TaskUpdate", {"taskId": "2", "status": "completed"}, at=then),
        transcript.assistant("It is in place.", at=then - 60),  # Clocks step back.
    )
    assert (
        "HAND-OFF from Claude Code, 3 hours ago, on branch main\n"
        "- Last request: Add a refund window to checkout.\n"
        "- Last answer: It is in place.\n"
        "- Files edited: refunds.py\n"
        "- Open to-dos: Test it; Document it\n"
    ) in briefing(shop)


def test_a_request_that_hit_a_limit_is_not_shown_as_answered(shop):
    ClaudeTranscript(shop).say("Add a refund window to checkout.", "Added.").say("Now cover it with tests, please.")
    assert "- It got no answer. The answer before it: Added." in briefing(shop)


def test_a_terse_request_or_a_long_session_gets_its_context(shop):
    transcript = ClaudeTranscript(shop)
    for request in ("Find why refunds fail.", "Look at the logs too.", "Fix the rounding in the tax table.", "push"):
        transcript.say(request, "Done.")
    assert (
        "- It began with: Find why refunds fail.\n"
        "- Request before the last: Fix the rounding in the tax table.\n"
        "- Last request: push\n"
    ) in briefing(shop)


def test_the_same_branch_is_preferred_and_small_talk_is_passed_over(shop):
    ClaudeTranscript(shop).say("Work on the main branch.", at=time.time() - HOUR)
    ClaudeTranscript(shop, branch="other").say("Work on the other branch.")
    ClaudeTranscript(shop).say("hello", "Hello!")
    assert "Work on the main branch." in briefing(shop)
    shop.git("switch", "-c", "third")
    assert "Work on the other branch." in briefing(shop, session="s2")


def test_a_branch_that_codex_switched_to_is_noticed(shop):
    CodexRollout(shop, session="worker").say("Start a refunds branch.")
    shop.git("switch", "-c", "refunds")
    shop.hook("codex", "Stop", session="worker")
    assert "on branch refunds" in briefing(shop)


def test_it_expires(shop):
    ClaudeTranscript(shop).say("Add a refund window.", at=time.time() - 8 * 24 * HOUR)
    assert "HAND-OFF" not in briefing(shop)
    shop.configure(handoffTtlDays=9)
    assert "8 days ago" in briefing(shop, session="s2")


def test_after_a_compaction_it_is_the_sessions_own(shop):
    own = ClaudeTranscript(shop, session="own").say("Add a refund window.")
    ClaudeTranscript(shop).say("Something in a parallel session.")
    text = shop.hook("claude", "SessionStart", "own", source="compact", transcript_path=str(own.path)).for_model
    assert "refund window" in text and "parallel" not in text
    assert "HAND-OFF" not in briefing(shop, "claude", "SessionStart", "uncaptured", source="compact")


def test_a_session_that_was_only_told_to_continue_hands_off_its_own_work(shop):
    ClaudeTranscript(shop).say("Add a refund window.", "The tests are missing.", at=time.time() - HOUR)
    CodexRollout(shop).say("continue", "I have written the tests, and they all pass.")
    assert (
        "HAND-OFF from Codex, just now, on branch main\n"
        "- Last request, made in the session before it: Add a refund window.\n"
        "- Last answer: I have written the tests, and they all pass."
    ) in briefing(shop)


def test_a_slash_command_is_the_request_unless_it_acts_on_the_client(shop):
    transcript = ClaudeTranscript(shop)
    transcript.say("<command-message>fix-ci</command-message>\n<command-name>/fix-ci</command-name>", "Fixed.")
    transcript.say("<command-name>/model</command-name>\n<command-args>sonnet</command-args>")
    assert "- Last request: /fix-ci\n- Last answer: Fixed." in briefing(shop)


def test_a_step_into_a_vendored_repository_does_not_split_the_session(shop):
    vendored = str(shop.repository("shop/vendor/lib"))
    transcript = ClaudeTranscript(shop).say("Look at the vendored library.")
    transcript.append(transcript.assistant("It is out of date.", cwd=vendored))
    assert "- Last answer: It is out of date." in briefing(shop)
