"""The guard's refusals, for clients and cases that no real program shows here."""

import json

import pytest

from support.installed_hooks import hook_commands, run_hook, sample_events
from support.machine import SAMPLES

BEFORE_A_COMMAND = {
    "cursor": ("preToolUse", b'"permission":"deny"'),
    "vscode": ("PreToolUse", b'"permissionDecision":"deny"'),
    "goose": ("PreToolUse", b'"decision":"block"'),
    "windsurf": ("pre_run_command", None),
}


@pytest.mark.parametrize("client", BEFORE_A_COMMAND)
def test_only_the_guard_refuses_and_its_hook_fails_open(machine, client):
    event, denial = BEFORE_A_COMMAND[client]
    unguarded = hook_commands(machine.install(client), client).get(event)
    assert bool(unguarded) == (client == "vscode")  # There, a memory can wait for a command.
    machine.zm("config", "set", "guard", "on")
    command = hook_commands(machine.install(client), client)[event]
    if client == "cursor":
        payload = json.loads((SAMPLES / "cursor/preToolUse.json").read_text())
        payload |= {"workspace_roots": [str(machine.project)], "tool_input": {"command": "make test"}}
    else:
        payload = dict(sample_events(machine, client))[event]
    harmful = json.dumps(payload).replace("make test", "git reset --hard").encode()

    assert not unguarded or run_hook(machine, unguarded, harmful).stdout == b""
    refused = run_hook(machine, command, harmful)
    if denial:
        assert refused.returncode == 0 and denial in refused.stdout and b"guard refused" in refused.stdout
    else:
        assert refused.returncode == 2 and b"guard refused" in refused.stderr
    for done in (
        run_hook(machine, command, payload),
        run_hook(machine, command.replace("hook.py", "gone.py"), harmful),
    ):
        assert done.returncode == 0 and done.stdout in ((b"{}",) if client == "cursor" else (b"", b"{}"))


def test_it_holds_for_a_subagent_and_a_commands_own_folder_but_not_in_an_ignored_project(machine):
    machine.configure(guard=True)
    machine.install("claude", "gemini")
    reset = {"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}}
    assert "guard refused" in machine.hook("claude", "PreToolUse", agent_id="a1", **reset).text

    command, payload = (
        hook_commands(machine, "gemini")["BeforeTool"],
        dict(sample_events(machine, "gemini"))["BeforeTool"],
    )
    for folder, is_refused in (("build", False), (".git", True)):
        given = {"tool_input": {"command": "rm config", "dir_path": folder}}
        assert (b"guard refused" in run_hook(machine, command, payload | given).stdout) == is_refused

    (machine.project / ".zero-memory-ignore").touch()
    assert machine.hook("claude", "PreToolUse", **reset).text == ""
