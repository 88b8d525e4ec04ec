"""Transcripts through the real daemon."""

import json
import shutil
import time

import pytest

from support.machine import SAMPLES, eventually
from support.transcripts import ClaudeTranscript, CodexRollout, line

both_formats = pytest.mark.parametrize("new_transcript", [ClaudeTranscript, CodexRollout])
LAST_WEEK = time.time() - 7 * 86400


def turn_count(machine):
    return machine.json("status")["counts"]["turns"]


@both_formats
def test_file_events_capture_without_any_hook(machine, new_transcript):
    machine.configure(scanIntervalSeconds=3600)
    transcript = new_transcript(machine).append(b"")
    machine.zm("capture", "on")
    machine.zm("sync")
    transcript.say("Where is the tax table?", "In tax.py.")
    eventually(lambda: turn_count(machine) == 2)


def test_the_scan_finds_a_client_folder_that_did_not_exist_at_first(machine):
    machine.configure(scanIntervalSeconds=0.2)
    machine.zm("capture", "on")
    ClaudeTranscript(machine).say("Where is the tax table?")
    eventually(lambda: turn_count(machine) == 1)


def test_a_hook_names_a_transcript_outside_every_known_folder(installed):
    installed.zm("capture", "on")
    transcript = ClaudeTranscript(installed)
    transcript.path = installed.root / "elsewhere/session.jsonl"
    transcript.say("first")
    installed.hook("claude", "Stop", transcript_path=str(transcript.path))
    assert installed.captured() == ["first"]
    transcript.say("written after the stop")
    assert installed.captured() == ["first", "written after the stop"]


@both_formats
def test_turns_written_while_the_daemon_is_down_arrive_once(capturing, new_transcript):
    transcript = new_transcript(capturing).say("one")
    assert capturing.captured() == ["one"]
    capturing.zm("daemon", "stop")
    second = line(transcript.user("two"))
    transcript.say("one").append(second[:40])
    assert capturing.captured() == ["one", "one"]
    transcript.append(second[40:].rstrip())
    assert capturing.captured() == ["one", "one", "two"]
    assert capturing.json("status")["counts"]["skipped_lines"] == 0


def test_a_fork_and_an_archived_rollout_add_nothing(capturing):
    original, rollout = ClaudeTranscript(capturing).say("shared"), CodexRollout(capturing).say("archived")
    capturing.zm("sync")
    fork = ClaudeTranscript(capturing)
    fork.append(original.path.read_bytes().replace(original.session.encode(), fork.session.encode())).say("forked")
    (capturing.home / ".codex/archived_sessions").mkdir()
    rollout.path.rename(capturing.home / ".codex/archived_sessions" / rollout.path.name)
    assert capturing.captured() == ["shared", "archived", "forked"]


def test_broken_and_unknown_lines_are_counted_and_the_rest_is_read(capturing):
    transcript = ClaudeTranscript(capturing)
    transcript.append(
        b"\xef\xbb\xbf" + line(transcript.user("after a BOM")).replace(b"\n", b"\r\n"),
        b"\n{not json\n",
        {"type": "from-the-future"},
        {"type": "user", "message": 7},
        b"[" * 100_000 + b"\n",
        line(transcript.user("glued")).rstrip() + line(transcript.user("together")),
        line(transcript.user("half LONE emoji")).replace(b"LONE", b"\\ud83d"),
    )
    assert capturing.captured() == ["after a BOM", "glued", "together", "half \ufffd emoji"]
    assert capturing.json("status")["counts"]["skipped_lines"] == 4


def test_a_line_past_the_limit_is_skipped_and_a_long_one_is_not(capturing):
    transcript = ClaudeTranscript(capturing)
    transcript.append(transcript.user("x" * (33 << 20)), transcript.user("long", padding="x" * (2 << 20)))
    assert capturing.captured() == ["long"]
    assert capturing.json("status")["counts"]["skipped_lines"] == 1


def test_tool_calls_become_small_facts(capturing):
    transcript, memory_id = ClaudeTranscript(capturing), capturing.remember("Checks need PORT.")
    transcript.append(
        *transcript.tool("Bash", {"command": "make"}, "Exit code 2\nfirst\n" + "noise\n" * 9000 + "last", failed=True),
        *transcript.tool("Bash", {"command": "make all"}, "bulky output"),
        *transcript.tool("Read", {"file_path": "/etc/hosts"}, "bulky output"),
        *transcript.tool("Write", {"file_path": f"{capturing.project}/src/a.py", "content": "bulky output"}),
        *transcript.tool("mcp__zero-memory__recall", {"query": "port"}, f'{{"id": "{memory_id}"}} bulky output'),
    )
    assert capturing.captured() == []
    failed, *others = capturing.rows("SELECT kind, subject, exit_code, detail FROM facts ORDER BY position")
    assert failed[:3] == ("command", "make", 2)
    assert failed[3].startswith("first") and failed[3].endswith("last") and len(failed[3]) < 700
    assert others == [
        ("command", "make all", 0, ""),
        ("edit", "src/a.py", None, ""),
        ("recall", "recall", None, memory_id),
    ]
    assert b"bulky" not in capturing.stored_bytes()


def test_a_briefing_that_is_pasted_or_echoed_is_not_captured(capturing):
    capturing.remember("The wombat service owns billing.")
    briefing = capturing.zm("brief")
    ClaudeTranscript(capturing).say(f"Why this?\n{briefing}", briefing)
    assert (capturing.captured(), capturing.captured("assistant")) == (["Why this?"], [])


@both_formats
def test_backfill_reaches_back_and_a_second_run_adds_nothing(machine, new_transcript):
    new_transcript(machine).say("old question", "old answer", at=LAST_WEEK).append(b"{broken\n")
    new_transcript(machine, cwd=machine.repository("other")).say("not consented", at=LAST_WEEK)
    assert machine.json("backfill")["turns"] == 0
    assert "would find 1 earlier session," in machine.zm("capture", "on")
    assert machine.captured() == []

    first, second = machine.json("backfill"), machine.json("backfill")
    assert [(run["sessions"], run["turns"], run["skipped_lines"]) for run in (first, second)] == [(1, 2, 1), (0, 0, 0)]
    assert [turn["text"] for turn in machine.json("search", "question")["turns"]] == ["old question"]
    assert machine.json("capture", "on")["earlier_sessions"] == 0
    assert b"consented" not in machine.stored_bytes()


def test_backfill_takes_paths_and_folders_that_no_longer_exist(machine):
    history = machine.root / "history"
    history.mkdir()
    for client in ("claude", "codex"):
        shutil.copy(SAMPLES / client / "transcript.jsonl", history / f"{client}.jsonl")
    (history / "notes.jsonl").write_text('{"not": "a transcript"}\n')
    machine.zm("capture", "on", "--all")

    result = machine.json("backfill", history)
    assert (result["sessions"], result["turns"], result["skipped_lines"]) == (2, 14, 0)
    assert machine.json("search", "check script")["turns"] == []
    found = machine.json("search", "Add a check script and make it pass.", "--all-projects", "-k", 2)["turns"]
    assert {(turn["client"], turn["role"]) for turn in found} == {("claude", "user"), ("codex", "user")}
    assert "not a transcript" in machine.refusal("backfill", history / "notes.jsonl")
    assert "does not exist" in machine.refusal("backfill", history / "missing")


def test_backfill_looks_where_a_client_was_moved(capturing):
    transcript = CodexRollout(capturing).say("moved", at=LAST_WEEK)
    moved = shutil.move(capturing.home / ".codex", capturing.root / "codex-home")
    assert not transcript.path.exists()
    assert capturing.json("backfill", env={"CODEX_HOME": str(moved)})["turns"] == 1


def test_outside_a_repository_a_session_keeps_its_project_in_a_subfolder(machine):
    notes = machine.root / "notes"
    (notes / "drafts").mkdir(parents=True)
    machine.zm("capture", "on", cwd=notes)
    ClaudeTranscript(machine, cwd=notes).say("first draft").say("second draft", cwd=str(notes / "drafts"))
    machine.zm("sync")
    assert len(machine.json("search", "draft", cwd=notes)["turns"]) == 2


def test_a_record_that_follows_a_progress_report_on_its_line_is_still_read(capturing):
    transcript = ClaudeTranscript(capturing)
    progress = json.dumps(transcript.record("progress", data={"type": "x"}), separators=(",", ":")).encode()
    nesting = transcript.user("quoting", toolUseResult={"type": "progress"})
    transcript.append(progress + b"\n", progress, transcript.user("joined"), progress[:-9] + b"\n")
    transcript.append(json.dumps(nesting, separators=(",", ":")).encode() + b"\n")
    assert capturing.captured() == ["joined", "quoting"] and capturing.json("status")["counts"]["skipped_lines"] == 1
