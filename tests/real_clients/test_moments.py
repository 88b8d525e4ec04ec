"""What is said beside a tool's result, seen in the real clients' requests."""

import pytest

from support.held_back import HELD_BACK_STEPS, LINT, assert_held_back_once
from support.real_clients import call, drive

ROUNDING = "Rounding happens once, at the end."
both_clients = pytest.mark.parametrize("client", ["claude", "codex"])


@pytest.fixture
def shop(machine):
    (machine.project / "price.py").write_text("cents = True\n")
    machine.remember(ROUNDING, "--path", "price.py")
    machine.configure(briefMemoriesChars=0)
    return machine


@both_clients
def test_path_recall(shop, client):
    run = drive(shop.install(), client, "Look around.", [{"read": "price.py"}, {"shell": "cat price.py"}])
    assert [request.count(ROUNDING) for request in run.requests] == [0, 1, 1]


@both_clients
def test_path_recall_by_denying_the_first_call(shop, client):
    shop.zm("config", "set", "pathRecall", "deny")
    write = {"write": {"path": "new.py", "content": "x = 1\n"}}
    shop.remember("New files need a licence header.", "--path", "new.py")
    run = drive(shop.install(), client, "Go ahead.", [write, {"shell": "ls new.py || echo $((6 * 7))absent"}, write])
    assert "licence header" in run.requests[1] and "42absent" in run.requests[2], run.output
    assert (shop.project / "new.py").exists()


@both_clients
def test_a_memory_comes_before_its_command(shop, client):
    shop.remember(LINT, "--before", "git commit")
    run = drive(shop.install(), client, "Commit it.", HELD_BACK_STEPS)
    assert_held_back_once(shop, run)


def test_a_claude_code_subagent_gets_path_recall(shop):
    task = {"description": "Look", "prompt": "Count the wombats.", "subagent_type": "general-purpose"}
    task["run_in_background"] = False  # Or the parent would take steps of the script meanwhile.
    script = [{"tool": {"name": "Agent", "input": task}}, {"read": "price.py"}, {"read": "price.py"}]
    run = drive(shop.install(), "claude", "Research the burrows.", script)
    inner = [each for each in run.requests if "wombats" in each and "Research the burrows." not in each]
    assert [request.count(ROUNDING) for request in inner] == [0, 1, 1]


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_a_known_fix_crosses_clients(installed, first, second):
    installed.zm("capture", "on")
    script = 'test -n "$PORT" || { echo "error: PORT is not set in $PWD/$$.env" >&2; exit 1; }\n'
    (installed.project / "check.sh").write_text(script)
    drive(installed, first, "Run the check.", [{"shell": "sh check.sh"}, {"shell": "PORT=8080 sh check.sh"}])
    run = drive(installed, second, "Run the check again.", [{"shell": "exit 1"}, {"shell": "sh check.sh"}])
    assert ["Then passed: PORT=8080 sh check.sh" in request for request in run.requests] == [False, False, True]


@both_clients
def test_the_landing_check(installed, client):
    commit = "git -c user.name=dev -c user.email=dev@example.com commit --allow-empty -m Tidy"
    run = drive(installed, client, "Commit it.", [{"shell": commit}, {"shell": "git push"}])
    assert [request.count("this session has saved nothing") for request in run.requests] == [0, 1, 1]


def test_a_claude_code_subagent_is_briefed(installed):
    installed.remember(ROUNDING)
    task = {"description": "Look", "prompt": "Count the wombats.", "subagent_type": "general-purpose"}
    run = drive(installed, "claude", "Research the burrows.", [{"tool": {"name": "Agent", "input": task}}])
    (request,) = [each for each in run.requests if "wombats" in each and "Research the burrows." not in each]
    assert ROUNDING in request


def test_codex_saves_unasked_but_does_not_share_forget_or_make_a_rule(installed):
    memory_id = installed.remember(ROUNDING)
    script = [call(tool, memory_id=memory_id) for tool in ("share", "promote_rule", "forget")]
    script += [call("move_memories", memory_ids=[memory_id], scope="team"), call("remember", content="Use tabs.")]
    run = drive(installed, "codex", "Go.", script, flags=[])
    assert (installed.json("rules")["rules"], installed.recalled("tabs")) == ([], ["Use tabs."]), run.output
    assert installed.rows(f"SELECT state, scope FROM memories WHERE id = '{memory_id}'") == [("current", "project")]


def test_claude_code_is_given_no_approval_by_the_installation(installed):
    assert "mcp__" not in (installed.home / ".claude/settings.json").read_text()
