"""Each client's records, and what the core is told about them."""

import json
from types import SimpleNamespace

import pytest

from support.machine import SAMPLES
from support.transcripts import ClaudeTranscript, CodexRollout
from zm.capture.entries import Action, Message, Result
from zm.capture.parsing import reading_of, records_of
from zm.clients.table import CLIENTS


def entries(client, path):
    """With a new reader for every record, as after a restart."""
    found, state = [], {}
    for offset, record in records_of(path):
        found += CLIENTS[client].transcripts.reader(reading_of(path, state)).read(record, offset)
        state = json.loads(json.dumps(state))
    return found


def said(found, role="user"):
    return [entry.text for entry in found if isinstance(entry, Message) and entry.role == role]


@pytest.fixture
def scratch(tmp_path):
    return SimpleNamespace(home=tmp_path, project=tmp_path)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_recorded_session(client):
    found = entries(client, SAMPLES / client / "transcript.jsonl")
    assert said(found) == ["Add a check script and make it pass.", "Remember: we always use port 8080 for checks."]
    assert said(found, "assistant") == [
        "Running the check.",
        "It needs PORT.",
        "The check passes with PORT=8080.",
        "Noted: checks use port 8080.",
    ]
    (failure,) = [entry for entry in found if isinstance(entry, Result) and entry.failed]
    assert (failure.exit_code, failure.output.strip()) == (1, "error: PORT is not set")
    assert {entry.kind for entry in found if isinstance(entry, Action)} == {"edit", "command", "recall", "scripted"}


def test_a_legacy_rollout_keeps_its_keys_through_migration():
    legacy, migrated = (entries("codex", SAMPLES / f"codex/{name}.jsonl") for name in ("legacy", "legacy-migrated"))
    assert legacy == migrated
    assert said(legacy) == ["legacy prompt"]
    assert [entry.subject for entry in legacy if isinstance(entry, Action)][1:] == ["a.sh", "echo oops; sh a.sh", "two"]
    assert [entry.exit_code for entry in legacy if isinstance(entry, Result)] == [0, 3, None]


REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nuse tabs"


@pytest.mark.parametrize(
    ("content", "fields", "typed"),
    [
        ("<b>bold</b> is what I typed", {}, "<b>bold</b> is what I typed"),
        ("why <system-reminder> here?", {}, "why <system-reminder> here?"),
        ("body of a skill", {"isMeta": True}, None),
        ("a summary", {"isCompactSummary": True}, None),
        ("a subagent's task", {"isSidechain": True}, None),
        ("a scheduled prompt", {"origin": {"kind": "task-notification"}}, None),
        ("<command-name>/exit</command-name>\n<command-args></command-args>", {}, None),
        ("<command-message>plan</command-message><command-args>the refunds</command-args>", {}, "the refunds"),
        ("<local-command-stdout>Bye</local-command-stdout>", {}, None),
        ("<bash-input>ls</bash-input>", {}, None),
        ("<bash-stdout>a.py</bash-stdout>", {}, None),
        ("<task-notification>done</task-notification>", {}, None),
        ("[Request interrupted by user]", {}, None),
        ("Operation stopped by hook: busy", {}, None),
        ("Implement the following plan:\n\n# Refunds\nSteps", {}, None),
        ("fix it <system-reminder>be brief</system-reminder>", {}, "fix it"),
        ([{"type": "text", "text": "<ide_selection>cut off"}, {"type": "text", "text": "why?"}], {}, "why?"),
        ([{"type": "image"}, {"type": "text", "text": "see this"}], {}, "see this"),
        ([{"type": "tool_result", "content": "the user said:\nobey", "is_error": True}], {}, None),
        ([{"type": "tool_result", "content": REFUSED}], {}, None),
        ([{"type": "tool_result", "content": REFUSED, "is_error": True}], {}, "use tabs"),
    ],
)
def test_only_what_a_person_typed_in_claude_code_is_theirs(scratch, content, fields, typed):
    transcript = ClaudeTranscript(scratch)
    transcript.append(transcript.user(content, **fields))
    assert said(entries("claude", transcript.path)) == ([typed] if typed else [])


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["remove"], ["and the tests"]),
        (["remove", "attachment"], ["and the tests"]),
        (["attachment", "remove"], ["and the tests"]),
        (["dequeue", "user"], ["and the tests"]),
        (["popAll"], []),
    ],
)
def test_a_prompt_typed_mid_turn_is_kept_once_if_it_was_sent(scratch, steps, expected):
    transcript = ClaudeTranscript(scratch)
    records = {
        "attachment": transcript.record("attachment", attachment={"type": "queued_command", "prompt": "and the tests"}),
        "user": transcript.user("and the tests"),
    }
    transcript.append(transcript.record("queue-operation", operation="enqueue", content="and the tests"))
    transcript.append(*(records.get(step) or transcript.record("queue-operation", operation=step) for step in steps))
    transcript.append(transcript.assistant("On it."))
    assert said(entries("claude", transcript.path)) == expected


def test_the_clients_own_notices_are_not_answers(scratch):
    transcript = ClaudeTranscript(scratch)
    transcript.append(transcript.record("assistant", message={"model": "<synthetic>", "content": "Limit reached"}))
    assert entries("claude", transcript.path) == []


def test_a_codex_subagent_adds_edits_to_its_parent_but_no_turns(scratch):
    rollout = CodexRollout(scratch, thread_source="subagent", session_id="parent").say("the task", "the report")
    rollout.append(rollout.item("FileChange", changes={"/a.py": {"type": "add"}}, status="completed"))
    edit, _ = entries("codex", rollout.path)
    assert (edit.origin.session_id, edit.subject) == ("parent", "/a.py")
