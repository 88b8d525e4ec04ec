"""The forms in which the clients, old and new, keep their sessions, and where."""

import json
import re
import shutil

import pytest

from support.machine import eventually
from support.transcripts import ClaudeTranscript, CodexRollout, line, stamp
from zm.base.files import as_seen_from_wsl

LONG_AGO = 1_700_000_000
REMOTE = "https://example.com/acme/shop.git"


def write(file, *records):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"".join(map(line, records)))


def backfilled(machine):
    machine.zm("backfill")
    return machine.captured()


def test_a_command_in_the_background_gets_its_exit_code_from_the_notice(capturing):
    transcript = ClaudeTranscript(capturing).say("Build it.")
    call, result = transcript.tool("Bash", {"command": "make"}, "Command running in background with ID: b1.")
    transcript.append(call, result, *transcript.tool("Write", {"file_path": "/h/.claude/projects/-shop/memory/a.md"}))
    capturing.zm("sync")
    assert capturing.rows("SELECT subject, failed FROM facts") == [("make", None)]
    transcript.say(
        f"<task-notification>\n<tool-use-id>{call['message']['content'][0]['id']}</tool-use-id>\n"
        '<summary>Background command "make" failed with exit code 2</summary>\n</task-notification>'
    )
    assert capturing.captured() == ["Build it."] and capturing.rows("SELECT exit_code FROM facts") == [(2,)]


def test_an_earlier_cursor_chat_is_backfilled_with_its_date_edits_and_to_dos(capturing):
    def chat(project, name, prompt):
        query = f"<timestamp>Monday, Jan 5, 2026, 9:05 AM (UTC+2)</timestamp>\n<user_query>\n{prompt}\n</user_query>"
        todos = [{"id": "1", "content": "Write it", "status": "pending"}, {"id": "2", "content": "Test it"}]
        calls = [
            ("TodoWrite", {"merge": False, "todos": todos}),
            ("ApplyPatch", f"*** Begin Patch\n*** Add File: {capturing.project}/wishes.py\n*** End Patch"),
            ("TodoWrite", {"merge": True, "todos": [{"id": "1", "status": "completed"}]}),
        ]
        blocks = [{"type": "tool_use", "name": tool, "input": given} for tool, given in calls]
        folder = re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-")
        write(
            capturing.home / f".cursor/projects/{folder}/agent-transcripts/{name}/{name}.jsonl",
            {"role": "user", "message": {"content": query}},
            {"role": "assistant", "message": {"content": blocks}},
        )

    for alike in ("shop/a-b", "shop/a/b"):
        (capturing.root / alike).mkdir(parents=True)
    chat(capturing.project, "c1", "Add a wish list.")
    chat(capturing.project / "a/b", "c2", "Either folder.")
    assert "1 chat of Cursor" in capturing.zm("backfill") and capturing.captured() == ["Add a wish list."]
    assert capturing.json("sessions")["sessions"][0]["started_at"].startswith("2026-01-05")
    calls = capturing.rows("SELECT subject FROM facts ORDER BY position")
    assert calls == [("Write it\nTest it",), ("wishes.py",), ("Test it",)]


def test_a_whole_file_chat_of_gemini_is_read_again_as_it_grows(capturing):
    folder, messages = capturing.home / ".gemini/tmp/shop", []
    (folder / "chats").mkdir(parents=True)
    (folder / ".project_root").write_text(str(capturing.project))
    for number, text in enumerate(["One.", "Two."]):
        for role in ("user", "gemini"):
            messages.append({"id": f"{role}{number}", "timestamp": stamp(None), "type": role, "content": text})
        chat = {"sessionId": "g1", "projectHash": "0", "messages": messages}
        (folder / "chats/session-g1.json").write_text(json.dumps(chat, indent=2))
        assert capturing.captured() == capturing.captured("assistant") == ["One.", "Two."][: number + 1]


def test_a_session_in_pis_first_format_is_not_doubled_when_pi_adds_ids(capturing):
    file = capturing.home / ".pi/agent/sessions/shop/a.jsonl"
    header = {"type": "session", "id": "p1", "cwd": str(capturing.project)}
    message = {"type": "message", "timestamp": stamp(None), "message": {"role": "user", "content": "Hello."}}
    for records in ([header, message], [header | {"version": 3}, message | {"id": "a1", "parentId": None}]):
        write(file, *records)
        assert capturing.captured() == ["Hello."]


def test_qwen_codes_rewinds_plans_answers_and_limits(capturing):
    records = []

    def add(kind, *parts, parent=None, **fields):
        common = {"sessionId": "q1", "cwd": str(capturing.project), "timestamp": stamp(LONG_AGO + len(records))}
        own = {"uuid": f"u{len(records)}", "parentUuid": parent, "type": kind, "message": {"parts": parts}}
        records.append(common | own | fields)

    add("user", {"text": "Plan refunds."})
    add("assistant", {"functionCall": {"id": "c1", "name": "exit_plan_mode", "args": {"plan": "# Refunds"}}})
    add("tool_result", {"functionResponse": {"id": "c1", "response": {"output": "User approved."}}})
    add("user", {"text": "Taken back."})
    add("system", subtype="rewind", parent="u2")
    add("user", {"text": "A timer fired."}, subtype="cron")
    add("tool_result", toolCallResult={"resultDisplay": {"answers": [{"question": "Days?", "answer": "Thirty."}]}})
    error = {"event.name": "qwen-code.api_error", "status_code": 429, "error_message": "Slow down"}
    add("system", subtype="ui_telemetry", systemPayload={"uiEvent": error})
    write(file := capturing.root / "elsewhere/q1.jsonl", *records)
    capturing.zm("backfill", file)
    assert capturing.captured() == ["Plan refunds.", "Thirty."]
    calls = capturing.rows("SELECT client, subject, failed FROM facts WHERE kind != 'rewind' ORDER BY position")
    assert calls == [("qwen", "Refunds", 0), ("qwen", "limit: Slow down", None)]


@pytest.mark.parametrize(
    ("recorded", "path"),
    [
        ("C:\\work\\shop", "/mnt/c/work/shop"),
        ("\\\\?\\d:\\shop\\a.py", "/mnt/d/shop/a.py"),
        ("\\\\wsl.localhost\\Ubuntu\\home\\me", "/home/me"),
        ("src\\odd name", "src\\odd name"),
    ],
)
def test_a_path_from_windows(recorded, path):
    assert as_seen_from_wsl(recorded) == path


def test_linked_folders_are_read_once_and_a_loop_ends(capturing):
    transcript, moved = ClaudeTranscript(capturing).say("Hello.", at=LONG_AGO), capturing.root / "synced"
    transcript.path.parent.rename(moved)
    for link, target in ((transcript.path.parent, moved), (moved / "loop", moved), (moved / "up", capturing.home)):
        link.symlink_to(target)
    assert backfilled(capturing) == ["Hello."]
    transcript.say("Again.")
    assert capturing.captured() == ["Hello.", "Again."] and len(capturing.rows("SELECT * FROM cursors")) == 1


def test_a_rollout_that_claude_codes_hook_announces_is_codexs(installed):
    installed.zm("uninstall", "codex")
    installed.zm("capture", "on")
    rollout = CodexRollout(installed).say("Expire each voucher.")
    moved = shutil.move(rollout.path, installed.root / "rollout-1.jsonl")
    installed.hook("claude", "Stop", rollout.session, transcript_path=str(moved))
    eventually(installed.captured)
    assert installed.rows("SELECT client FROM turns UNION SELECT client FROM sessions") == [("codex",)]


def test_the_sessions_of_removed_worktrees_join_their_project(machine):
    machine.git("remote", "add", "origin", REMOTE)
    other = machine.repository("other")
    machine.zm("capture", "on", cwd=other)
    for name, remote in (("own", "git@example.com:acme/shop"), ("foreign", "git@example.com:acme/secret")):
        rollout = CodexRollout(machine, cwd=machine.home / f".codex/worktrees/{name}", git={"repository_url": remote})
        rollout.say(f"In the {name} one.", at=LONG_AGO)
    inside = ClaudeTranscript(machine, cwd=machine.project / ".claude/worktrees/refunds")
    inside.say("Inside.", at=LONG_AGO + 1).edit("a.py", at=LONG_AGO + 2)
    assert backfilled(machine) == []
    machine.zm("capture", "on")
    assert backfilled(machine) == ["In the own one.", "Inside."]
    assert [each["files"] for each in machine.json("sessions")["sessions"]] == [["a.py"], []]
