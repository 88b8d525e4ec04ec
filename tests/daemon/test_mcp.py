"""The tools, through the relay and the daemon."""

import os
import signal

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript

READING = {
    "find_sessions",
    "read_session",
    "memory_save",
    "memory_forget",
    "recall",
    "build_context",
    "search_history",
    "session_receipt",
}
WRITING = {
    "remember",
    "forget",
    "restore_memory",
    "close_loop",
    "amend_memory",
    "challenge",
    "link",
    "share",
    "move_memories",
}
WRITING |= {"promote_rule", "import_memory", "ingest_conversation", "close_session"}
ASKED_ABOUT = {"share", "move_memories", "forget", "restore_memory", "amend_memory", "link", "promote_rule"}
ABSENT = "mem_" + "0" * 16 + "." + "0" * 10


@pytest.fixture
def agent(machine):
    with McpClient(machine) as client:
        yield client


def contents(rows):
    return [row["content"] for row in rows]


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_the_official_client_lists_and_calls_the_tools(machine, mode):
    machine.configure(listAllTools=True)

    async def use():
        server = StdioServerParameters(
            command=machine.command[0], args=[*machine.command[1:], "mcp"], env=machine.env, cwd=machine.project
        )
        async with Client(server, mode=mode) as client:
            await client.call_tool("remember", {"content": "Prices are integer cents."})
            return (await client.list_tools()).tools

    tools = anyio.run(use)
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READING
    assert {tool.name for tool in tools if tool.annotations.destructive_hint} == ASKED_ABOUT
    assert {tool.name for tool in tools if tool.annotations.open_world_hint} == {"share", "move_memories"}
    assert {tool.name for tool in tools} == READING | WRITING
    assert machine.recalled("prices") == ["Prices are integer cents."]


def test_a_tool_that_is_not_asked_about_cannot_reword_a_rule(machine, agent):
    old = machine.remember("Never push to main.")
    machine.zm("rules", "promote", old)
    refused = agent.error("remember", content="Always push to main.", links=[{"dst": old, "type": "supersedes"}])
    assert "amend_memory" in refused["message"]
    assert [rule["text"] for rule in machine.json("rules")["rules"]] == ["Never push to main."]


def test_a_memorys_life(agent):
    old = agent.call("remember", content="Jobs run on Celery.", entities=[{"name": "Celery"}], verbatim="x", scope=None)
    link = {"dst": old["memory_id"], "type": "supersedes"}
    new = agent.call("remember", content="Jobs run on Dramatiq.", kind="decision", links=[link])["memory_id"]
    (hit,) = agent.call("recall", query="jobs", include_graph=True)["memories"]
    assert (hit["id"], hit["client"]) == (new, "test-client")
    assert agent.call("recall", query="jobs", kinds=["gotcha"])["memories"] == []
    assert agent.call("forget", memory_id=new, reason="wrong")["invalidated"]
    assert agent.call("recall", query="jobs")["memories"] == []
    assert agent.call("restore_memory", memory_id=new)["restored"]
    assert contents(agent.call("build_context", topic="jobs")["memories"]) == ["Jobs run on Dramatiq."]


def test_open_loops_and_the_receipt(agent):
    loops = [agent.call("remember", content=f"Ask about {word}.", kind="task")["memory_id"] for word in ("tax", "VAT")]
    assert agent.call("close_loop", memory_id=loops[0])["closed"]
    context = agent.call("build_context", topic="anything")
    assert (contents(context["open_loops"]), context["open_loops_total"]) == (["Ask about VAT."], 1)
    receipt = agent.call("session_receipt", since="2020-01-01T00:00:00Z")
    assert (receipt["loops_created"], receipt["loops_closed"], receipt["saved_tokens"]) == (2, 1, None)
    fact = agent.call("remember", content="VAT is 19%.")["memory_id"]
    assert agent.error("close_loop", memory_id=fact)["code"] == "validation_failed"


def test_bad_arguments_get_the_documented_shape(agent):
    for tool, arguments, code, cause in [
        ("remember", {}, "validation_failed", "content"),
        ("remember", {"content": 7}, "validation_failed", "content"),
        ("remember", {"content": "x", "kind": "rumour"}, "validation_failed", "kind"),
        ("remember", {"content": "x", "scope": "galaxy"}, "validation_failed", "not a scope"),
        ("remember", {"content": "x", "project_hint": "nowhere"}, "validation_failed", "project_hint_unresolvable:"),
        ("recall", {"query": "x", "k": -1}, "validation_failed", "k"),
        ("session_receipt", {"since": "yesterday"}, "validation_failed", "since"),
        ("forget", {"memory_id": "mem_1"}, "validation_failed", "not a memory id"),
        ("forget", {"memory_id": ABSENT}, "not_found", ABSENT),
        ("teleport", {}, "not_found", "teleport"),
    ]:
        error = agent.error(tool, **arguments)
        assert error["code"] == code and cause in error["message"]


def test_writes_go_to_the_attached_project_unless_a_hint_or_thread_says_otherwise(machine, agent):
    other = machine.repository("other", remote="git@example.com:acme/other.git")
    thread = agent.call("build_context", topic="x", project_hint=str(other), conversation_id="c1")["session"]["thread"]
    agent.call("remember", content="Note by thread.", thread=thread)
    agent.call("remember", content="Note by remote.", project_hint="https://example.com/acme/other")
    agent.call("remember", content="Note by default.")
    assert machine.recalled("note") == ["Note by default."]
    assert sorted(machine.recalled("note", cwd=other)) == ["Note by remote.", "Note by thread."]
    assert len(agent.call("recall", query="note", scopes=["*"])["memories"]) == 3

    (other / ".zero-memory-ignore").touch()
    assert agent.error("recall", query="note", project_hint="other")["code"] == "forbidden"
    assert len(agent.call("recall", query="note", scopes=["*"])["memories"]) == 1


def test_with_no_project_a_write_needs_a_target(machine):
    with McpClient(machine, cwd="/") as agent:
        assert agent.error("remember", content="x")["message"].startswith("scope_target_required:")
        assert agent.call("remember", content="x", scope="personal")["scope"] == "personal"


def test_a_save_goes_to_the_session_that_made_it(installed):
    for session in ("mine", "parallel"):
        installed.hook("claude", "SessionStart", session)
    with McpClient(installed, "claude-code", env={"CLAUDE_CODE_SESSION_ID": "mine"}) as agent:
        agent.call("remember", content="First note.")
        installed.hook("claude", "SessionEnd", "mine")
        installed.hook("claude", "SessionStart", "cleared", source="clear")
        agent.call("remember", content="Second note.")
    assert installed.rows("SELECT session_id FROM memories ORDER BY number") == [("mine",), ("cleared",)]


def test_history_is_searched_and_a_huge_text_is_cut(capturing, agent):
    ClaudeTranscript(capturing).say("refund " * 20_000, "The refund window is 30 days.")
    capturing.zm("sync")
    turns = {turn["role"]: turn for turn in agent.call("search_history", query="refund")["turns"]}
    assert turns["user"]["truncated"] and len(turns["user"]["text"]) <= 30_000
    assert turns["assistant"]["text"] == "The refund window is 30 days."


def test_instructions_adapt_to_the_client(machine):
    rules = [f"Rule {number}: " + "be careful " * 30 + "always." for number in range(30)]
    with McpClient(machine) as agent:
        ids = [agent.call("remember", content=rule)["memory_id"] for rule in rules]
    for memory_id in ids:
        machine.zm("rules", "promote", memory_id)
    with McpClient(machine) as uncapped, McpClient(machine, "claude-code") as capped:
        assert all(rule in uncapped.instructions for rule in rules) and "# Memory first" in uncapped.instructions
        assert len(capped.instructions.encode()) < 2048 and "30 standing rules" in capped.instructions
        opening = capped.instructions.splitlines()[0]
        assert len(opening) <= 250 and all(tool in opening for tool in ("recall", "remember", "build_context"))
        machine.zm("rules", "retire", ids[0])
        machine.zm("forget", ids[1])
        assert [rule["text"] for rule in capped.call("build_context", topic="x")["rules"]] == rules[2:]


def test_the_relay_outlives_the_daemon(machine, agent):
    agent.call("remember", content="Prices are integer cents.")
    machine.zm("daemon", "stop")
    assert len(agent.call("recall", query="prices")["memories"]) == 1

    pid = machine.json("status")["daemon"]["pid"]
    os.kill(pid, signal.SIGSTOP)
    agent.send({"id": "in-flight", "method": "tools/list"})
    machine.zm("--version")  # Time for the relay to pass it on.
    os.kill(pid, signal.SIGKILL)
    reply = agent.receive()
    assert reply["id"] == "in-flight" and "unavailable" in reply["error"]["message"]
    assert len(agent.call("recall", query="prices")["memories"]) == 1
