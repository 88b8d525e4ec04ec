"""Clients that are not run in CI, on payloads that a model wrote from their documentation."""

import json
import subprocess

import pytest
import yaml

from support.installed_hooks import hook_commands, replay, run_hook, sample_events
from support.mcp_client import McpClient
from support.real_clients import PROGRAMS

CENTS = "Prices are integer cents."


@pytest.mark.parametrize("client", ["windsurf", "goose"])
def test_turns_are_mirrored_with_consent_and_no_briefing_is_counted(machine, client):
    machine.install(client).remember(CENTS)
    assert set(replay(machine, client).values()) == {""} and b"seat holds" not in machine.stored_bytes()
    machine.zm("capture", "on")
    replay(machine, client)
    assert machine.captured() == ["Make seat holds last longer."]
    assert machine.captured("assistant") == ["They last eight minutes now."]
    assert "Files edited: holds.py" in machine.zm("brief") and machine.json("receipt")["briefed"] == 0


def test_vs_code_is_briefed_in_both_forms_and_once(machine):
    machine.install("copilot").remember(CENTS)
    (_, start), *_ = sample_events(machine, "vscode")
    borrowed = hook_commands(machine, "copilot")["sessionStart"]
    assert CENTS in json.loads(run_hook(machine, borrowed, start).stdout)["hookSpecificOutput"]["additionalContext"]
    machine.install("vscode")
    assert run_hook(machine, borrowed, start).stdout == b"{}"
    outputs = replay(machine, "vscode")
    reply = json.loads(outputs["SessionStart"])
    assert CENTS in reply["additionalContext"] == reply["hookSpecificOutput"]["additionalContext"]
    assert CENTS not in outputs["PostToolUse"] and CENTS in replay(machine, "vscode")["SessionStart"]
    assert machine.rows("SELECT client FROM sessions") == [("vscode",)]


_OPENCLAW = """
const hooks = {};
(await import(process.argv[1])).default.register({ on: (name, handler) => (hooks[name] = handler) });
const about = { sessionId: "s1", workspaceDir: process.cwd() };
const told = await hooks.before_prompt_build({ prompt: "Make seat holds last longer.", messages: [] }, about);
await hooks.after_tool_call({ toolName: "write", params: { path: "holds.py" } }, { sessionId: "s1" });
const answer = (text, timestamp) => ({ role: "assistant", content: [{ type: "text", text }], timestamp });
await hooks.agent_end({ messages: [answer("Long ago.", 1), answer("Eight minutes now.", Date.now())] }, about);
console.log(JSON.stringify(told));
"""


def run_openclaw_plugin(machine):
    plugin = machine.home / ".openclaw/extensions/zero-memory/index.js"
    command = [PROGRAMS / "node", "--input-type=module", "-e", _OPENCLAW, plugin]
    return json.loads(subprocess.check_output(command, cwd=machine.project, env=machine.env, timeout=60))


def test_openclaws_plugin(capturing):
    capturing.install("openclaw").remember(CENTS)
    assert CENTS in run_openclaw_plugin(capturing)["appendSystemContext"]
    assert capturing.captured() + capturing.captured("assistant") == [
        "Make seat holds last longer.",
        "Eight minutes now.",
    ]
    assert "Files edited: holds.py" in capturing.zm("brief")


@pytest.mark.parametrize("shim", [["/nowhere/python"], ["/bin/sh", "-c", "exec sleep 600"], ["/bin/echo", "{"]])
def test_a_plugin_outlives_a_shim_that_is_gone_hangs_or_babbles(machine, shim):
    machine.zm("install", "openclaw", "--no-model")
    plugin = machine.home / ".openclaw/extensions/zero-memory/index.js"
    plugin.write_text(f"{plugin.read_text()}\nSETUP.shim = {json.dumps(shim)};\n")
    assert run_openclaw_plugin(machine) == {}


def test_a_client_without_hooks_gets_the_rules_from_the_server_and_its_name_on_what_it_saves(machine):
    machine.install("zed").zm("rules", "promote", machine.remember(CENTS))
    server = json.loads((machine.home / ".config/zed/settings.json").read_text())["context_servers"]["zero-memory"]
    machine.env |= server["env"]
    with McpClient(machine) as zed:
        assert CENTS in zed.instructions and "build_context" in zed.instructions
        zed.call("remember", content="The wombat service owns billing.")
    assert machine.json("recall", "wombat")["memories"][0]["client"] == "zed"


def test_aiders_config_reads_a_briefing_that_stays_fresh_and_out_of_git(machine):
    general, own = machine.home / ".aider.conf.yml", machine.project / ".aider.conf.yml"
    general.write_text("read: STYLE.md\n")
    assert "would hide" in machine.refusal("install", "aider")
    own.write_text("read: STYLE.md\n")
    machine.install("aider").remember(CENTS)
    theirs, ours = yaml.safe_load(own.read_text())["read"]
    assert theirs == "STYLE.md" and CENTS in (machine.project / ours).read_text()
    assert machine.git("status", "--porcelain") == b"?? .aider.conf.yml\n"
