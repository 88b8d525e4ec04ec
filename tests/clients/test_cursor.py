"""Cursor's installed hooks with the samples, which were written from its documentation and not recorded."""

import json
import os
import signal
import subprocess

import pytest

from support.machine import SAMPLES
from support.mcp_client import McpClient

DECISION = "Dependencies are installed with uv, never pip."
ONE, TWO = ((SAMPLES / f"cursor/transcript.after_turn{turn}.jsonl").read_text() for turn in (1, 2))
PROMPTS = ["How do we install dependencies here?", "Fix the README, and remember that we never use pip."]


class Cursor:
    def __init__(self, machine, conversation="c1"):
        self.machine, self.conversation = machine, conversation
        self.transcript = machine.home / f".cursor/projects/p/agent-transcripts/{conversation}/{conversation}.jsonl"

    def payload(self, sample, **fields):
        payload = json.loads((SAMPLES / f"cursor/{sample}.json").read_text())
        ids = dict.fromkeys(["conversation_id", "session_id"], self.conversation)
        place = {"workspace_roots": [str(self.machine.project)], "transcript_path": None}
        return json.dumps(payload | ids | place | fields).encode()

    def hook(self, sample, **fields):
        return json.loads(self.machine.raw_hook("cursor", sample.partition(".")[0], self.payload(sample, **fields)))

    def told(self, sample, **fields):
        return self.hook(sample, **fields).get("additional_context", "")

    def write(self, text):
        """As Cursor does: a new file over the old one."""
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        self.transcript.with_suffix(".new").write_text(text.replace("/home/dev/project", str(self.machine.project)))
        self.transcript.with_suffix(".new").replace(self.transcript)
        assert self.hook("stop") == {}
        return self.machine.captured()


@pytest.fixture
def cursor(machine):
    machine.install("cursor").remember(DECISION)
    return Cursor(machine)


def said(role, text):
    return json.dumps({"role": role, "message": {"content": text}}) + "\n"


def test_a_rewritten_transcript_is_captured_once_and_handed_off(machine, cursor):
    machine.zm("capture", "on")
    assert DECISION in cursor.told("sessionStart")
    assert cursor.write(ONE) == PROMPTS[:1]
    assert cursor.write(TWO) == PROMPTS
    assert machine.captured("assistant")[0] == "Checking memory first."
    briefing = machine.zm("brief")
    assert "HAND-OFF from Cursor, just now, on branch main" in briefing and "Files edited: README.md" in briefing

    restored = ONE.rpartition('{"type"')[0] + said("user", "yes") + said("assistant", "Sure?") + said("user", "yes")
    assert cursor.write(restored) == [PROMPTS[0], "yes", "yes"]
    machine.zm("daemon", "restart")
    assert cursor.write(restored + said("user", "yes")) == [PROMPTS[0], "yes", "yes", "yes"]
    assert machine.json("status")["counts"]["skipped_lines"] == 0


@pytest.mark.parametrize("hook_fired", [True, False])
def test_turns_from_before_consent_stay_out_even_when_the_file_is_rewritten(machine, cursor, hook_fired):
    cursor.transcript.parent.mkdir(parents=True)
    cursor.write(ONE) if hook_fired else cursor.transcript.write_text(ONE)
    machine.zm("capture", "on")
    assert cursor.write(TWO) == PROMPTS[1:]
    assert cursor.write(TWO.replace("9:05 AM", "10:05 AM")) == PROMPTS[1:]
    machine.zm("backfill")
    assert sorted(machine.captured()) == sorted(PROMPTS)


def test_a_conversation_that_no_hook_has_placed_waits_and_a_subagents_is_never_read(machine, cursor):
    machine.zm("capture", "on", "--all")
    (cursor.transcript.parent / "subagents").mkdir(parents=True)
    (cursor.transcript.parent / "subagents/s.jsonl").write_text(said("user", "Count the wombats."))
    cursor.transcript.write_text(ONE)
    assert machine.captured() == [] and machine.json("backfill")["turns"] == 0
    cursor.hook("sessionEnd")
    assert machine.captured() == PROMPTS[:1]


def test_an_ignore_marker_in_any_root_silences_the_workspace(machine, cursor):
    machine.zm("capture", "on", "--all")
    secret = machine.repository("secret")
    (secret / ".zero-memory-ignore").touch()
    assert cursor.hook("sessionStart", workspace_roots=[str(machine.project), str(secret)]) == {}


def test_a_duplicated_chat_brings_in_only_what_is_new(machine, cursor):
    machine.zm("capture", "off")
    cursor.hook("sessionStart")
    cursor.write(ONE)
    machine.zm("capture", "on")
    duplicate = Cursor(machine, "c2")
    duplicate.hook("sessionStart")
    assert duplicate.write(TWO) == PROMPTS[1:]
    cursor.transcript.unlink()
    assert duplicate.write(TWO + said("user", "Go on.")) == [*PROMPTS[1:], "Go on."]
    machine.zm("backfill")
    assert machine.captured() == [*PROMPTS[1:], "Go on."]


@pytest.mark.parametrize("refusal", ["capture off", "marker"])
def test_a_refusal_in_any_root_keeps_the_chat_out_for_good(machine, cursor, refusal):
    machine.zm("capture", "on", "--all")
    cursor.hook("sessionStart")
    assert cursor.write(ONE) == PROMPTS[:1]
    secret = machine.repository("secret")
    marker = secret / ".zero-memory-ignore"
    marker.touch() if refusal == "marker" else machine.zm("capture", "off", cwd=secret)
    cursor.hook("beforeSubmitPrompt", workspace_roots=[str(machine.project), str(secret)])
    assert cursor.write(TWO) == PROMPTS[:1]
    marker.unlink(missing_ok=True)
    machine.zm("capture", "on", cwd=secret)
    machine.zm("backfill")
    assert machine.captured() == PROMPTS[:1]


@pytest.mark.parametrize(("version", "first"), [("3.20.17", "prompt"), ("2026.09.15-d2fe57e", "tool")])
def test_after_a_compaction_it_is_briefed_once_where_that_is_heard(cursor, version, first):
    cursor.hook("sessionStart", cursor_version=version)
    assert cursor.hook("preCompact", cursor_version=version) == {}
    moments = {"prompt": "beforeSubmitPrompt", "tool": "postToolUse", "later": "postToolUse"}
    told = {name: cursor.told(sample, cursor_version=version) for name, sample in moments.items()}
    assert [name for name, text in told.items() if "session briefing" in text] == [first]


def test_a_start_that_comes_after_the_first_prompt_does_not_brief_again(cursor):
    reply = cursor.hook("beforeSubmitPrompt")
    assert reply["continue"] is True and DECISION in reply["additional_context"]
    assert cursor.hook("sessionStart") == {}


def test_claude_codes_hooks_speak_for_cursor_only_if_it_has_none(machine):
    machine.install("claude").remember(DECISION)
    start = Cursor(machine).payload("sessionStart")
    assert DECISION in json.loads(machine.raw_hook("claude", "SessionStart", start))["additional_context"]
    machine.install("cursor")
    cursor = Cursor(machine, "c2")
    assert machine.raw_hook("claude", "SessionStart", cursor.payload("sessionStart")) == "{}"
    assert cursor.told("sessionStart").count(DECISION) == 1
    assert machine.rows("SELECT DISTINCT client FROM sessions") == [("cursor",)]


def test_every_fault_still_gives_json(machine, cursor):
    assert (
        machine.raw_hook("cursor", "stop", b"")
        == machine.raw_hook("cursor", "stop", b'{"workspace_roots": []}')
        == "{}"
    )
    gone = machine.hook_command("cursor", "stop").replace("hook.py", "gone.py")
    assert subprocess.run(gone, shell=True, capture_output=True, check=True).stdout == b"{}\n"
    cursor.hook("sessionStart")
    pid = machine.json("status")["daemon"]["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        offline = Cursor(machine, "c2").told("sessionStart")
    finally:
        os.kill(pid, signal.SIGCONT)
    assert offline.startswith("OFFLINE") and DECISION in offline and "zm status" in offline
    assert b"@example" not in machine.stored_bytes()


def test_a_session_is_closed_by_its_tool(machine, cursor):
    machine.zm("capture", "on")
    cursor.hook("sessionStart")
    cursor.write(ONE)
    server = json.loads((machine.home / ".cursor/mcp.json").read_text())["mcpServers"]["zero-memory"]
    environment = {
        name: value.replace("${workspaceFolder}", str(machine.project)) for name, value in server["env"].items()
    }
    with McpClient(machine, cwd=machine.home, env=environment) as agent:
        agent.call("remember", content="The tests run with pytest.")
        receipt = agent.call("close_session")
    assert [receipt[name] for name in ("briefed", "saved", "turns_captured")] == [1, 1, 3]
    assert machine.rows("SELECT client, ended FROM sessions") == [("cursor", 1)]


def test_the_projects_rule_file_follows_the_briefing_and_stays_out_of_git(machine):
    memory_id = machine.remember(DECISION)
    exclusions = (machine.project / ".git/info/exclude").read_bytes()
    machine.zm("install", "cursor", "--project", ".", "--no-model")
    rule = machine.project / ".cursor/rules/zero-memory-briefing.mdc"
    assert "alwaysApply: true" in rule.read_text() and DECISION in rule.read_text()
    assert machine.git("status", "--porcelain") == b""

    written = rule.stat().st_ino
    machine.zm("status")
    assert machine.json("install", "cursor", "--project", ".", "--no-model")["changed"] == []
    assert rule.stat().st_ino == written
    machine.remember("Enormous " * 5000)
    machine.zm("forget", "--erase", memory_id)
    assert DECISION not in rule.read_text() and "Enormous" in rule.read_text() and rule.stat().st_size < 10_000
    (machine.project / ".zero-memory-ignore").touch()
    machine.zm("status")
    assert "Enormous" not in rule.read_text()

    machine.zm("uninstall", "cursor")
    assert not (machine.project / ".cursor").exists()
    assert (machine.project / ".git/info/exclude").read_bytes() == exclusions


def test_a_link_in_the_rule_files_place_is_not_written_through(machine):
    target, rule = machine.home / "notes", machine.project / ".cursor/rules/zero-memory-briefing.mdc"
    target.write_text("mine")
    machine.zm("install", "cursor", "--project", ".", "--no-model")
    rule.unlink()
    rule.symlink_to(target)
    machine.remember(DECISION)
    assert "is a link" in machine.zm("status") and target.read_text() == "mine"
    assert "is a link" in machine.refusal("install", "cursor", "--project", ".")
