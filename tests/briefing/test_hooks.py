"""The installed hook commands, with the clients' recorded payloads."""

import re

import pytest

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript

BRIEFING = "[zero-memory session briefing]"
HOLDS = "Seat holds live in Redis with an eight-minute expiry."
ABOUT_HOLDS = "Why do seat holds vanish during checkout?"
both_clients = pytest.mark.parametrize("client", ["claude", "codex"])


def is_only_the_project_line(text):
    return re.fullmatch(r"PROJECT: proj\.\w+\.shop \(shop\) · THREAD: thr_\w{16}\.\w{10}", text)


def test_the_sections_come_in_order(installed):
    installed.zm("capture", "on")
    installed.zm("rules", "promote", installed.remember("Never push to main."))
    installed.remember(HOLDS)
    installed.remember("Ask legal about refunds.", "--task")
    ClaudeTranscript(installed).say("Add a refund window.", "Added.")
    installed.zm("sync")
    text = installed.hook("codex", "SessionStart").for_model
    marks = [
        BRIEFING,
        "PROJECT: ",
        "Never push",
        "<zero-memory>",
        "refund window",
        "Ask legal",
        HOLDS,
        "</zero-memory>",
    ]
    assert [text.count(mark) for mark in marks] == [1] * len(marks)
    assert sorted(marks, key=text.index) == marks


@both_clients
@pytest.mark.parametrize("has_model", [True, False])
def test_a_prompt_gets_what_is_relevant_once_per_window(machine, client, has_model):
    (machine.with_model() if has_model else machine).install()
    machine.hook(client, "SessionStart")
    machine.remember(HOLDS)
    machine.remember("Invoices are numbered per organiser.")

    def prompt(text):
        return machine.hook(client, "UserPromptSubmit", prompt=text).for_model

    assert is_only_the_project_line(prompt("ok, continue"))
    assert is_only_the_project_line(prompt("Write a haiku about autumn leaves in the rain."))
    assert HOLDS in machine.json("brief", "--prompt", ABOUT_HOLDS)["text"]
    briefed = prompt(ABOUT_HOLDS)
    assert HOLDS in briefed and "Invoices" not in briefed
    assert is_only_the_project_line(prompt(ABOUT_HOLDS))
    assert HOLDS in machine.hook(client, "SessionStart", source="compact").for_model
    assert is_only_the_project_line(prompt(ABOUT_HOLDS))
    assert b"vanish" not in machine.stored_bytes()


@pytest.mark.parametrize(
    ("client", "events", "briefings"),
    [
        ("claude", "PreCompact compact", 1),
        ("claude", "PreCompact compact PreCompact compact", 2),
        ("claude", "PreCompact UserPromptSubmit", 0),
        ("claude", "resume UserPromptSubmit", 0),
        ("claude", "clear UserPromptSubmit", 1),
        ("codex", "PreCompact PostCompact compact UserPromptSubmit", 1),
        ("codex", "PreCompact PostCompact resume compact UserPromptSubmit", 1),
        ("codex", "PreCompact PostCompact UserPromptSubmit UserPromptSubmit", 1),
    ],
)
def test_each_new_window_is_briefed_once(installed, client, events, briefings):
    installed.hook(client, "SessionStart")
    installed.hook(client, "UserPromptSubmit")
    outputs = []
    for event in events.split():
        is_start = event.islower()
        outputs.append(installed.hook(client, "SessionStart" if is_start else event, source=event).text)
        installed.zm("daemon", "restart")
    assert sum(BRIEFING in output for output in outputs) == briefings


def test_a_session_whose_start_was_missed_is_briefed_at_its_first_prompt(installed):
    assert BRIEFING in installed.hook("claude", "UserPromptSubmit").for_model


def test_a_subagents_task_gets_nothing(installed):
    assert installed.hook("codex", "UserPromptSubmit", agent_id="child").text == ""


def test_only_claude_codes_summariser_gets_an_anchor(installed):
    installed.remember("Ask legal about refunds.", "--task")
    thread = installed.hook("claude", "UserPromptSubmit").for_model.splitlines()[1]
    anchor = installed.hook("claude", "PreCompact").text
    assert thread in anchor and "Ask legal" in anchor and len(anchor) <= 2000
    assert installed.hook("codex", "PreCompact").text == ""


@pytest.mark.parametrize(("client", "name"), [("claude", "claude-code"), ("codex", "codex-mcp-client")])
def test_the_receipt_shows_after_a_save_and_at_the_next_start(installed, client, name):
    installed.remember(HOLDS)
    installed.hook(client, "SessionStart")
    assert installed.hook(client, "Stop").text == ""
    with McpClient(installed, name) as agent:
        agent.call("remember", content="Refunds close after 30 days.")
    stop = installed.hook(client, "Stop")
    assert stop.fields == {"systemMessage"} and "saved 1 memory" in stop.for_person
    assert installed.hook(client, "Stop").text == installed.hook(client, "SessionEnd").text == ""

    receipt = installed.json("receipt")
    assert (receipt["briefed"], receipt["saved"], receipt["used"], receipt["turns_captured"]) == (1, 1, None, 0)
    assert receipt["tokens_injected"] > 50
    assert "1 memory briefed, 1 saved" in installed.hook(client, "SessionStart", session="s2").for_person
    assert installed.hook(client, "SessionStart", session="s2", source="resume").for_person == ""
    assert installed.json("receipt", "--session", "s1") == receipt
    assert "No session" in installed.refusal("receipt", "--session", "s9")


@both_clients
@pytest.mark.parametrize(
    "payload",
    [b"", b"{", b"[]", b"null", b"\xff\x00", b'{"cwd": 7, "session_id": []}', b'{"session_id": "s"}', b"[" * 99999],
)
def test_a_malformed_payload_gets_silence(installed, client, payload):
    for event in ("SessionStart", "UserPromptSubmit", "PreCompact", "Stop"):
        assert installed.raw_hook(client, event, payload) == ""
