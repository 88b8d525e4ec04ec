"""Memories that wait for a command, and what a subagent is told at its tool calls."""

import json

import pytest

from zm.base.shell.naming import steps_that_run, telltale_words

LINT = "Run the linter first."
ROUNDING = "Rounding happens once, at the end."


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("git commit", "git add -A && git commit -m \"$(cat <<'EOF'\nTidy\nEOF\n)\" && git status"),
        ("git commit", "cd src; HUSKY=0 /usr/bin/git -C . -c user.name=dev commit --amend"),
        ("git push", "timeout 60 env -u X git push origin main 2>&1 | tail -3"),
        ("git push", "bash -lc 'if true; then (git push); fi'"),
        ("git push", 'sudo sh -ec "eval git push"'),
        ("git push", "echo $(git push)"),
        ("git push", "echo main | xargs git push origin"),
        ("git push -f", "git push -uf origin main"),
        ("git add && git commit", "git commit"),
        ("gh pr create", "gh -R acme/shop pr create --fill"),
        ("kubectl apply", "kubectl -n prod apply -f web.yaml"),
        ("make deploy", "make build deploy"),
        ("npx vercel", "vercel --prod"),
        ("./scripts/deploy.sh", "cd scripts && bash -x deploy.sh prod"),
        ("python manage.py migrate", "uv run ./manage.py migrate"),
        ("pytest", "uv run python -m pytest -q"),
        ("sudo", "sudo make install"),
        ("commit", "git -C . commit"),
        ("deploy", "npm run deploy"),
        ("deploy", "./deploy.sh"),
    ],
)
def test_a_command_is_recognised_however_it_is_chained_or_wrapped(name, command):
    assert steps_that_run(name, command)
    assert any(all(word in json.dumps(command) for word in words) for words in telltale_words(name))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("git commit", "echo 'git commit' && grep -r 'git commit' docs # git commit"),
        ("git commit", "cat >notes.md <<EOF\ngit commit\nEOF"),
        ("git commit", "git log --grep commit"),
        ("git commit", "git commit --help"),
        ("git push", "git stash push"),
        ("git push", "git push --dry-run"),
        ("git push", "git commit -m push"),
        ("git push --force", "git push"),
        ("gh pr create", "gh issue create --label pr"),
        ("pytest", "pip install pytest"),
        ("deploy", "mkdir deploy && cd deploy && ls deploy"),
        ("deploy.sh", "bash -n deploy.sh; cat deploy.sh"),
    ],
)
def test_a_mention_is_not_a_run(name, command):
    assert not steps_that_run(name, command)


def run(machine, command, event="PreToolUse", **more):
    return machine.hook("claude", event, tool_name="Bash", tool_input={"command": command}, **more).text


def test_the_command_is_held_back_once_in_each_window(installed):
    installed.remember(LINT, "--before", "git commit", "--before", "git push")
    assert LINT in installed.hook("claude", "SessionStart").for_model
    scratch = installed.repository("scratch")
    assert run(installed, f"cd {scratch} && git commit") == ""
    for _ in range(2):
        denial = json.loads(run(installed, "git add . && git commit"))["hookSpecificOutput"]
        assert denial["permissionDecision"] == "deny" and LINT in denial["permissionDecisionReason"]
        assert run(installed, "git commit && git push") == ""
        assert LINT not in run(installed, "git commit", "PostToolUse")
        installed.hook("claude", "SessionStart", source="compact")
    assert LINT in run(installed, "git push", "PostToolUse")  # As where no hook ran before the call.
    assert LINT in run(installed, "git push", agent_id="a1")


def test_many_long_memories_hold_a_command_back_only_once(installed):
    lines = [{"content": f"Check {number}. " + "More words. " * 300, "before": "git push"} for number in range(20)]
    installed.zm("import", "-", stdin="\n".join(map(json.dumps, lines)))
    assert run(installed, "git push").count("Check ") == 8
    assert run(installed, "git push") == ""


def test_python_starts_only_for_a_command_that_may_be_awaited(installed):
    gate = installed.hook_command("claude", "PreToolUse").partition("awaited-commands")
    hooks = {"hooks": {"PreToolUse": [{"command": f"{gate[0]}{gate[1]} echo started || true"}]}}
    (installed.home / ".claude/settings.json").write_text(json.dumps(hooks))
    assert run(installed, "git push") == ""
    memory_id = installed.remember(LINT, "--before", "quokka publish")
    assert [run(installed, each) for each in ("npm publish", "quokka -v publish")] == ["", "started\n"]
    assert run(installed, "ls", cursor_version="3.0") == "{}\n"
    installed.zm("forget", "--erase", memory_id)
    assert run(installed, "quokka publish") == "" and b"quokka" not in installed.stored_bytes()


def test_each_subagent_gets_a_files_memories_once_and_apart_from_its_parent(installed):
    def edit(**who):
        given = {"file_path": str(installed.project / "price.py")}
        return installed.hook("claude", "PostToolUse", tool_name="Edit", tool_input=given, **who).text

    installed.hook("claude", "SessionStart")
    installed.remember(ROUNDING, "--path", "price.py")
    assert ROUNDING in installed.hook("claude", "SubagentStart", agent_id="briefed").for_model
    told = [ROUNDING in edit(agent_id=agent) for agent in ("briefed", "a1", "a1", "a2")]
    assert told == [False, True, False, True]
    assert ROUNDING in edit()
