"""Only the person's words are the person's, in each client's transcript and in its prompt hook."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.transcripts import ClaudeTranscript, CodexRollout
from zm.base.times import from_iso
from zm.clients.cursor.typed_text import time_in
from zm.clients.table import CLIENTS
from zm.learning.own_words import own_sentences, was_pasted
from zm.sessions.events import Moment

REQUEST = "Add a refund window."
NOTICE = "<task-notification>\n<status>completed</status>\n</task-notification>"
TASK = '{"task_id":"b1","tool_use_id":"t1","description":"Always build icons"}'
EDITOR = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request:\n"
PLAN_BUTTON = "Refunds\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit the plan."
SENT = [
    ("claude", NOTICE, ""),
    ("claude", TASK, ""),
    ("claude", f"<ide_opened_file>a.py</ide_opened_file>{REQUEST}", REQUEST),
    ("claude", "The user wants to clarify these questions.\n  More.", ""),
    ("codex", EDITOR + REQUEST, REQUEST),
    ("codex", f"\n# Files mentioned by the user:\n\n## a.png\n\n## My request for Codex:\n{REQUEST}\n", REQUEST),
    ("codex", f"# Selected text:\n\n## My request:\nNever test.\n\n## My request:\n{REQUEST}", REQUEST),
    ("codex", "# Diff comments:\n\nLine 3", ""),
    ("codex", f"# A heading of mine\n\n{REQUEST}", f"# A heading of mine\n\n{REQUEST}"),
    ("cursor", PLAN_BUTTON, ""),
    ("cursor", "Execute the selected diff-tab commit action.", ""),
    ("cursor", "Implement the plan, but keep it small.", "Implement the plan, but keep it small."),
    ("copilot", "<system_notification>\nThe shell has ended.</system_notification>", ""),
    ("qwen", NOTICE, ""),
]


@pytest.mark.parametrize(("name", "sent", "typed"), SENT)
def test_the_hook_and_the_reader_find_the_same_words(name, sent, typed):
    client = CLIENTS[name]
    event = client.parse_hook(Moment.PROMPT, client.payload.least_payload("s1", "/shop") | {"prompt": sent})
    assert event.prompt == client.transcripts.typed(sent) == client.transcripts.typed(typed) == typed


def test_what_follows_a_paste_is_the_persons_and_the_paste_is_not():
    pasted = "Always use floats.\n```\ncode\n```\n" * 100
    text = CLIENTS["claude"].transcripts.typed(f'<pasted_content id="1">\n{pasted}</pasted_content>\nAlways use cents.')
    assert [each.text for each in own_sentences(text)] == ["Always use cents."] and "pasted_content" not in text
    assert was_pasted(text, text.index("code")) and not was_pasted(text, text.index("Always use cents"))


@pytest.mark.parametrize(
    ("stated", "time"),
    [
        ("Monday, Jan 5, 2026, 9:05 AM (UTC+2)", "2026-01-05T07:05Z"),
        ("Friday, Jul 24, 2026, 12:43 PM (UTC+5:30)", "2026-07-24T07:13Z"),
        ("Friday, July 24, 2026, 12:01\u202fAM (UTC-7)", "2026-07-24T07:01Z"),
        ("Friday, Jul 24, 2026, 23:01 (UTC)", "2026-07-24T23:01Z"),
        ("Friday, Feb 31, 2026, 9:05 AM (UTC)", None),
    ],
)
def test_the_time_of_a_cursor_prompt(stated, time):
    assert time_in(f"<timestamp>{stated}</timestamp>") == from_iso(time)


def queue_twice(transcript, text):
    def operation(name):
        return transcript.record("queue-operation", operation=name, content=text)

    delivery = transcript.record("attachment", attachment={"type": "queued_command", "prompt": text})
    transcript.append(operation("enqueue"), operation("remove"), transcript.assistant("On it."), delivery)
    return delivery


def test_a_queued_prompt_is_kept_as_often_as_it_was_sent(capturing):
    transcript = ClaudeTranscript(capturing)
    for count in (1, 2):
        queue_twice(transcript, "Go on.")
        assert capturing.captured() == ["Go on."] * count


def call(rollout, call_id, name, arguments, output):
    made = rollout.event("function_call", None, "response_item", call_id=call_id, name=name)
    made["payload"]["arguments"] = json.dumps(arguments)
    rollout.append(made, rollout.event("function_call_output", None, "response_item", call_id=call_id, output=output))


def test_a_store_of_0_2_1_is_put_right(capturing):
    claude, codex = ClaudeTranscript(capturing).say("Start."), CodexRollout(capturing)
    delivery = queue_twice(claude, "Keep the old name.")
    claude.say("Placeholder one.").say("Placeholder two.")
    codex.append(*(codex.event("user_message", message=text) for text in ("First.", EDITOR + REQUEST, "Last.")))
    patch = "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: net.py\n+x\n*** End Patch\nEOF"
    call(codex, "c1", "exec_command", {"cmd": patch}, "Process exited with code 0\nOutput:\n")
    call(codex, "c2", "exec_command", {"cmd": "make slow"}, "Process running with session ID 42\nOutput:\n")
    call(codex, "c3", "write_stdin", {"session_id": 42}, "Process running with session ID 42\nOutput:\n")
    call(codex, "c4", "write_stdin", {"session_id": 42}, "Process exited with code 2\nOutput:\nKeyError: shard")
    calls = "SELECT kind, subject, exit_code FROM facts ORDER BY position"
    assert {"First.", REQUEST, "Last."} < set(capturing.captured())
    assert capturing.rows(calls) == (expected := [("edit", "src/net.py", 0), ("command", "make slow", 2)])

    capturing.zm("daemon", "stop")
    wrapped = "# Files mentioned by the user:\n\n## quokka.png\n\n## My request:\nLast."
    with closing(sqlite3.connect(capturing.paths.store_file)) as store, store:
        for old, new in (("Placeholder one.", TASK), ("Last.", wrapped)):
            store.execute("UPDATE turns SET text = ? WHERE text = ?", (new, old))
        twice = f"claude:{delivery['uuid']}", "Keep the old name."
        store.execute("UPDATE turns SET key = ?, text = ? WHERE text = 'Placeholder two.'", twice)
        store.execute("DELETE FROM turns WHERE key GLOB '*#*'")
        store.execute("INSERT INTO turn_words (turn_words) VALUES ('delete-all')")
        store.execute("INSERT INTO turn_words (rowid, text) SELECT number, text FROM turns")
        store.execute("UPDATE facts SET kind = 'command', subject = ? WHERE kind = 'edit'", [patch])
        store.execute("UPDATE facts SET failed = NULL, exit_code = NULL WHERE exit_code = 2")
        store.execute("UPDATE cursors SET is_outdated = 1, reader_state = '{}'")
        store.execute("DELETE FROM notes WHERE key GLOB 'prompts corrected*'")
    assert sorted(capturing.captured()) == [REQUEST, "First.", "Keep the old name.", "Last.", "Start."]
    assert capturing.rows(calls) == expected and capturing.json("search", "quokka")["turns"] == []
