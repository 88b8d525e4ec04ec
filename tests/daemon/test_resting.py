"""An idle daemon gives its memory back, and an outage costs a prompt no wait."""

import json
import subprocess
from pathlib import Path

from support.abandoned import daemon_of
from support.machine import eventually
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from zm_shims.launch import FAILED_START_FILE

CENTS = "Prices are stored as integer cents."


def has_model(daemon):
    return any("onnxruntime" in each.path for each in daemon.memory_maps())


def test_after_a_rest_everything_goes_on_in_the_same_process(machine):
    machine.with_model().install().zm("capture", "on")
    machine.remember(CENTS)
    daemon = daemon_of(machine)
    with McpClient(machine) as agent:
        agent.call("recall", query="prices")
        assert has_model(daemon)
        machine.configure(restAfterSeconds=0.5)
        eventually(lambda: "Resting" in machine.paths.log_file.read_text())
        machine.configure()
        assert not has_model(daemon)
        ClaudeTranscript(machine).say("Move the pelican exporter.")
        eventually(lambda: machine.rows("SELECT * FROM turn_vectors"))
        assert agent.call("recall", query="how is money represented")["memories"][0]["content"] == CENTS
    assert CENTS in machine.hook("claude", "UserPromptSubmit", prompt="How are prices stored?").for_model
    assert machine.json("status")["daemon"]["pid"] == daemon.pid
    machine.zm("daemon", "stop")
    assert not (machine.paths.state / "zm.sock").exists()


def test_after_a_failed_start_prompts_start_nothing_and_a_new_session_tries_again(installed):
    installed.remember(CENTS)
    installed.zm("daemon", "stop")
    installed.paths.lock_file.unlink()
    installed.paths.lock_file.mkdir()
    note = Path(installed.paths.state, FAILED_START_FILE.decode())
    assert "not answering" in installed.hook("claude", "UserPromptSubmit").for_person
    attempted_at = note.stat().st_mtime_ns
    command = installed.hook_command("claude", "UserPromptSubmit").replace(" -I ", " -X importtime -I ")
    payload = json.dumps({"session_id": "s1", "cwd": str(installed.project), "prompt": "Hello"})
    imports = subprocess.run(
        command, shell=True, input=payload, env=installed.env, capture_output=True, text=True
    ).stderr.split()
    assert "zm_shims.offline" in imports and not {"json", "re", "subprocess", "typing"} & set(imports)
    assert note.stat().st_mtime_ns == attempted_at
    installed.paths.lock_file.rmdir()
    eventually(lambda: installed.hook("claude", "SessionStart", "s2") and not note.exists())
    assert CENTS in installed.hook("claude", "SessionStart", "s3").for_model
