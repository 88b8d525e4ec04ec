"""The other clients that CI drives, seen in their requests. Outside CI, OpenCode 2, Kilo and Cline too."""

import pytest

from support.guarded import GUARDED_STEPS, assert_guarded
from support.held_back import HELD_BACK_STEPS, LINT, assert_held_back_once
from support.other_clients import DRIVEN, drive_other
from support.real_clients import call
from zm.clients.table import clients_named
from zm.sessions.events import Moment

BRIEFING = "[zero-memory session briefing]"
CENTS = "Prices are integer cents."
HOLDS = "Seat holds live in Redis with an eight-minute expiry."
QUESTION = "Where do seat holds live, and what is their expiry in Redis?"
ROUNDING = "Rounding happens once, at the end."
FAILING = 'test -n "$PORT" || { echo "error: PORT is not set" >&2; exit 3; }\n'


def for_each(*, besides=()):
    return pytest.mark.parametrize("client", [client for client in DRIVEN if client not in besides])


def counts(run, text):
    return [request.count(text) for request in run.requests]


def name_of(client):
    return clients_named([client])[0].name


@pytest.fixture
def shop(machine, client):
    """Only what is pinned is in the session briefing, so the rest shows where it came from."""
    machine.configure(briefMemoriesChars=0, reminders="off")
    machine.install(client).zm("capture", "on")
    machine.remember(CENTS, "--kind", "task")
    return machine


@for_each()
def test_a_session_is_briefed_once_captured_and_handed_off(shop, client):
    shop.remember(HOLDS)
    shop.remember(ROUNDING, "--path", "price.py")
    (shop.project / "price.py").write_text("cents = True\n")
    (shop.project / "check.sh").write_text(FAILING)
    script = [
        {"text": "Looking.", "read": "price.py"},
        {"shell": "sh check.sh"},
        {"write": {"path": "holds.py", "content": "minutes = 8\n"}},
        call("remember", content="The wombat service owns billing."),
        {"text": "They live in Redis."},
    ]
    run = drive_other(shop, client, QUESTION, script)
    for once in (BRIEFING, CENTS, HOLDS, "# Memory first"):
        assert counts(run, once) == [1] * 5, once
    assert counts(run, ROUNDING) == [0, 1, 1, 1, 1]

    name = name_of(client)
    assert (shop.captured(), shop.captured("assistant")) == ([QUESTION], ["Looking.", "They live in Redis."])
    ((session,),) = shop.rows("SELECT session_id FROM sessions")
    (turn,) = [each for each in shop.json("search", "expiry")["turns"] if each["role"] == "user"]
    assert (turn["client"], turn["session_id"]) == (name, session)
    facts = shop.rows("SELECT kind, subject, failed, exit_code FROM facts ORDER BY position")
    assert facts == [("command", "sh check.sh", 1, 3), ("edit", "holds.py", 0, None)]
    assert shop.json("recall", "wombat")["memories"][0]["client"] == name
    assert shop.json("receipt")["saved"] == 1
    if client in ("gemini", "copilot", "qwen"):  # The others show lines only in their interfaces.
        assert "zero-memory saved 1 memory" in run.output

    handoff = shop.install("claude").hook("claude", "SessionStart").for_model
    assert f"HAND-OFF from {clients_named([client])[0].profile.title}, just now, on branch main" in handoff
    assert all(text in handoff for text in (QUESTION, "They live in Redis.", "Files edited: holds.py"))
    assert "FAIL" not in shop.zm("doctor")


@for_each(besides=["cline"])
def test_a_resumed_or_compacted_session_has_the_briefing_once(shop, client):
    drive_other(shop, client, "Start on the ledger.", [{"shell": "echo $((6 * 7))earlier"}])
    shop.remember("Write the refund test.", "--kind", "task")
    steps = [{"shell": f"seq {last}", "compact": last == 3001} for last in (3000, 3001, 3002, 5)]
    run = drive_other(shop, client, "Carry on with the ledger.", steps, resume=True)
    assert [run.first.count(text) for text in (BRIEFING, CENTS, "refund test", "42earlier")] == [1] * 4
    assert "Mock summary" in run.last and (run.last.count(BRIEFING), run.last.count(CENTS)) == (1, 1)
    assert max(counts(run, BRIEFING)) == 1 and "HAND-OFF from this session, before its compaction" in run.last
    if clients_named([client])[0].profile.can.summariser_hears_hooks:
        assert "[zero-memory anchor]" in run.summary_requests[-1]
    assert shop.captured() == ["Start on the ledger.", "Carry on with the ledger."]
    assert not any("Mock summary" in text for text in shop.captured("assistant"))


@for_each()
def test_in_a_project_a_call_can_be_refused(machine, client):
    machine.configure(pathRecall="deny", guard=True, briefMemoriesChars=0)
    machine.remember("New files need a licence header.", "--path", "new.py")
    machine.install(client, "--project", ".")
    assert machine.git("status", "--porcelain").decode().split() in ([], ["??", "AGENTS.md"], ["??", "GEMINI.md"])
    write = {"write": {"path": "new.py", "content": "x = 1\n"}}
    script = [write, {"shell": "ls new.py || echo $((6 * 7))absent"}, write, call("recall", query="licence")]
    run = drive_other(machine, client, "Go ahead.", [*GUARDED_STEPS, *script])
    assert_guarded(machine, run)
    del run.requests[: len(GUARDED_STEPS)]
    assert counts(run, BRIEFING) == counts(run, "# Memory first") == [1] * 5
    assert "licence header" in run.requests[1] and "42absent" in run.requests[2], run.output
    assert (machine.project / "new.py").exists() and run.last.count("licence header") > run.requests[-2].count(
        "licence header"
    )
    assert machine.captured() == []


@for_each()
def test_a_memory_comes_before_its_command(shop, client):
    shop.remember(LINT, "--before", "git commit")
    assert_held_back_once(shop, drive_other(shop, client, "Commit it.", HELD_BACK_STEPS))


@for_each(besides=["copilot", "opencode2"])  # They expand one only in their interfaces.
def test_a_slash_command(shop, client):
    if client in ("opencode", "kilo"):
        run = drive_other(shop, client, "wombats", flags=["--command", "zm-recall"])
    else:
        run = drive_other(shop, client, "/zm-recall wombats")
    assert "Call the zero-memory tool `recall`" in run.first and "wombats" in run.first
    assert shop.captured() == ["/zm-recall wombats"]


@pytest.mark.parametrize("has_own_hooks", [True, False])
def test_copilot_runs_the_hooks_of_others_and_is_briefed_once(machine, has_own_hooks):
    machine.configure(briefMemoriesChars=0)
    machine.install("claude", "--project", ".").install("vscode", *["copilot"] * has_own_hooks)
    machine.remember(HOLDS)
    run = drive_other(machine, "copilot", QUESTION)
    assert (run.first.count(BRIEFING), run.first.count(HOLDS)) == (1, 1)
    assert machine.rows("SELECT client FROM sessions") == [("copilot",)]


@for_each(besides=["pi", "cline"])
def test_a_subagents_prompt_is_not_taken_for_the_persons(shop, client):
    shop.remember(HOLDS)
    task = {"description": "Look", "prompt": "Count the wombats."}
    name, more = {
        "gemini": ("invoke_agent", {"agent_name": "generalist"}),
        "copilot": ("task", {"agent_type": "general-purpose", "name": "look", "mode": "sync"}),
        "qwen": ("agent", {"subagent_type": "general-purpose", "run_in_background": False}),
        "opencode2": ("subagent", {"agent": "general"}),
    }.get(client, ("task", {"subagent_type": "general"}))
    answer = {"tool": {"name": "complete_task", "input": {"result": {"response": "Seven."}}}}
    script = [{"tool": {"name": name, "input": task | more}}, answer if client == "gemini" else {"text": "Seven."}]
    run = drive_other(shop, client, "Research the burrows.", script)
    (inner,) = [each for each in run.requests if "Count the wombats." in each and "Research the burrows." not in each]
    is_briefed = Moment.SUBAGENT_START in clients_named([client])[0].moments
    assert inner.count(BRIEFING) == is_briefed and run.last.count(BRIEFING) == 1
    assert (shop.captured(), shop.captured("assistant")) == (["Research the burrows."], ["Done."])
    assert shop.rows("SELECT count(*) FROM sessions") == [(1,)]


def test_continues_command_line_gets_the_tools_and_the_rule(machine):
    config = machine.home / ".continue/config.yaml"
    machine.install("continue").remember(HOLDS)
    assert not config.exists()
    model = "{name: mock, provider: openai, model: gpt-4o, apiBase: MOCK_URL, apiKey: mock-key}"
    config.write_text(own := f"name: mine  # too\nversion: 1.0.0\nschema: v1\nmodels:\n  - {model}\n")
    assert "config.yaml" in machine.run("doctor").stdout.partition("FAIL")[2]
    machine.zm("doctor", "--fix")
    run = drive_other(machine, "continue", QUESTION, [call("recall", query="seat holds")])
    assert "# Memory first" in run.first and HOLDS not in run.first and HOLDS in run.last
    machine.zm("uninstall", "continue")
    assert config.read_text() == own
