"""Ends, old tasks, folders, and corrections to open sessions."""

import json
import time
from contextlib import closing

import pytest

from support.clocks import SettableClock
from support.in_process import InProcess
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript

DAY = 86400
DOWN = "The staging cluster is down."
DEPLOY = "Deploy by pushing to the prod branch."


@pytest.fixture
def clock():
    return SettableClock()


@pytest.fixture
def core(machine, clock):
    with closing(InProcess(machine, clock)) as opened:
        yield opened


@pytest.mark.parametrize("scope", ["project", "team"])
def test_a_memory_ends_by_itself(machine, core, clock, scope):
    if scope == "team":
        (machine.project / ".zero-memory/memories").mkdir(parents=True)
    memory_id = core.remember(DOWN, until="2d", scope=scope, pinned=True)
    core.call("promote_rule", memory_id=memory_id)
    assert "until " in core.command("brief")["text"]
    clock.step(3 * DAY)
    told = [core.command("brief"), core.command("brief", prompt=DOWN), core.call("recall", query="staging")]
    assert DOWN not in json.dumps([*told, core.command("list_memories"), core.command("export")])
    core.call("restore_memory", memory_id=memory_id)
    assert DOWN in core.command("brief")["text"]


def test_an_end_and_a_scope_can_be_amended(machine):
    memory_id = machine.remember(DOWN, "--until", "2099-03-31")
    assert "until 2099-03-31" in machine.zm("brief")
    memory_id = machine.json("amend", memory_id, "Staging is down.")["memory_id"]
    assert "until 2099-03-31" in machine.zm("list")
    machine.zm("amend", memory_id, "--until", "never", "--scope", "personal")
    assert [(each["scope"], each.get("until")) for each in machine.json("list")["memories"]] == [("personal", None)]
    for date, said in (("2020-01-01", "has passed"), ("soon", "not a date"), ("2099-02-30", "not a date")):
        assert said in machine.refusal("remember", "Other.", "--until", date)


def test_an_old_task_leaves_the_briefing_until_someone_vouches_for_it(core, clock):
    task = core.remember("Fix the flaky login test.", kind="task")
    clock.step(80 * DAY)
    assert "flaky" in core.command("brief")["text"]
    clock.step(20 * DAY)
    assert "flaky" not in core.command("brief")["text"] + core.command("brief", prompt="the flaky login test")["text"]
    assert [each["id"] for each in core.command("list_for_review")["dormant"]] == [task]
    core.command("decide", memory_id=task, action="accept")
    assert "flaky" in core.command("brief")["text"]


def test_a_path_is_found_from_the_top_too_and_one_that_names_nothing_is_warned_of(machine):
    (web := machine.project / "packages/web").mkdir(parents=True)
    assert "Warning" not in machine.zm("remember", "Name exports.", "--path", "packages/web", cwd=web)
    assert "in packages/web," in machine.zm("brief")
    assert "no file or folder matches src/*.py" in machine.zm("remember", "Round once.", "--path", "src/*.py")


def test_a_session_above_the_repository_gets_its_memories_as_it_reaches_in(installed):
    (installed.project / "web").mkdir()
    installed.remember("Name exports.", "--path", "web")
    installed.remember("Prices are cents.")

    def read(name):
        given = {"tool_name": "Read", "tool_input": {"file_path": str(installed.project / name)}}
        return installed.hook("claude", "PostToolUse", cwd=installed.root, **given).for_model

    installed.hook("claude", "SessionStart", cwd=installed.root)
    first = read("web/a.ts")
    assert first.count("Name exports.") == first.count("Prices are cents.") == 1 and read("web/b.ts") == ""


@pytest.mark.parametrize("change", ["rewrite", "delete"])
def test_a_teammates_memory_file_goes_stale(machine, change):
    (folder := machine.project / ".zero-memory/memories").mkdir(parents=True)
    (folder / "a.md").write_text("---\npaths: [billing.py]\n---\nRounding is in billing.py.\n")
    (file := machine.project / "billing.py").write_text("".join(f"price = {number}\n" for number in range(40)))
    for _ in range(2):
        machine.git("add", "-A")
        machine.git("commit", "-qm", "A step")
        file.write_text("something = else\n") if change == "rewrite" else file.unlink(missing_ok=True)
    (stale,) = machine.json("review")["stale"]
    assert "STALE" in machine.zm("brief")
    machine.zm("review", "--accept", stale["id"])
    assert "STALE" not in machine.zm("brief") and machine.git("status", "--short") == b""


def prompt(machine, session="s1"):
    return machine.hook("claude", "UserPromptSubmit", session, prompt="Tidy the imports, please.").for_model


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (["forget"], [f"[forgotten] {DEPLOY}"]),
        (["remember", "Deploy from a tag.", "--supersedes"], [f"[replaced] {DEPLOY}", "Deploy from a tag."]),
        (["forget", "--erase"], ["was erased"]),
    ],
)
def test_a_session_hears_once_of_a_correction(installed, change, told):
    memory_id = installed.remember(DEPLOY)
    installed.hook("claude", "SessionStart")
    assert "CORRECTIONS" not in prompt(installed)
    installed.zm(*change, memory_id)
    said = prompt(installed)
    assert all(each in said for each in told) and ("prod" in said) == ("--erase" not in change)
    assert "CORRECTIONS" not in prompt(installed) + prompt(installed, "another")


def test_it_is_not_told_of_its_own_change_or_of_new_cues(installed):
    own, cued = installed.remember(DEPLOY), installed.remember(DOWN)
    installed.hook("claude", "SessionStart")
    with McpClient(installed, "claude-code") as agent:
        agent.call("forget", memory_id=own)
    installed.zm("amend", cued, "--cue", "smoke tests")
    assert "CORRECTIONS" not in prompt(installed)


def old_and_new(machine):
    ClaudeTranscript(machine).say("Remember that jobs run on Celery. And mind the zanzibar.", at=time.time() - 50 * DAY)
    ClaudeTranscript(machine).say("An early start.", at=time.time() - 50 * DAY).say("Still at work.")
    machine.zm("backfill")


def test_old_sessions_are_erased_after_a_preview_and_their_memories_stay(capturing):
    old_and_new(capturing)
    other = capturing.repository("other")
    capturing.zm("capture", "on", cwd=other)
    ClaudeTranscript(capturing, cwd=other).say("Another project's.", at=1e9)
    capturing.zm("backfill")
    capturing.zm("backup", "create")
    assert "Would erase 1 session" in capturing.zm("forget", "--erase", "--before", "30d", "--dry-run")
    assert b"zanzibar" in capturing.stored_bytes()
    assert capturing.json("forget", "--erase", "--before", "30d")["sessions"] == 1
    capturing.zm("backfill")
    assert b"anzib" not in capturing.stored_bytes() and len(capturing.captured()) == 3
    assert capturing.recalled("celery") == ["jobs run on Celery."]
    assert "date" in capturing.refusal("forget", "--erase", "--before", "whenever")


def test_a_setting_erases_them_too(capturing):
    old_and_new(capturing)
    capturing.zm("config", "set", "keepSessionsDays", 30)
    assert capturing.captured() == ["An early start.", "Still at work."]


def test_the_receipt_counts_the_tool_list_and_the_tools_results(installed):
    installed.remember(DEPLOY)
    briefing = installed.hook("claude", "SessionStart").for_model
    with McpClient(installed, "claude-code") as agent:
        listed = json.dumps(agent.request("tools/list", {})["result"]["tools"], separators=",:")
        agent.call("recall", query="deploy")
    receipt = installed.json("receipt")
    assert len(listed) / 6 < receipt["tokens_of_tool_list"] and receipt["tokens_of_tool_results"] > 50
    by_hooks = receipt["tokens_injected"] - receipt["tokens_of_tool_list"] - receipt["tokens_of_tool_results"]
    assert by_hooks == pytest.approx(len(briefing.encode()) / 4, abs=1)
