"""The guard holds when the daemon does not. The commands are only shown to the hook, and never run."""

import os
import signal
import sys

import pytest

from zm_shims import guarding
from zm_shims.exchange import MAX_BODY_BYTES


def verdict(machine, command):
    return machine.hook("claude", "PreToolUse", tool_name="Bash", tool_input={"command": command}).text


@pytest.fixture
def guarded(machine):
    machine.configure(guard=True)
    return machine.install("claude")


def test_a_call_is_judged_while_the_daemon_is_frozen(guarded):
    pid = guarded.json("daemon", "start")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert "guard refused" in verdict(guarded, "git reset --hard")
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_call_is_judged_while_the_store_is_damaged(guarded):
    guarded.zm("daemon", "stop")
    guarded.paths.store_file.parent.mkdir(parents=True, exist_ok=True)
    guarded.paths.store_file.write_text("not a store")
    guarded.run("status")
    assert "git reset --hard" in verdict(guarded, "git reset --hard")
    assert verdict(guarded, "git status") == ""


def test_a_payload_past_the_shims_limit_is_refused_only_where_the_guard_is_on(guarded):
    command = "echo " + "x" * (MAX_BODY_BYTES + (2 << 20))
    assert "too long to judge" in verdict(guarded, command)
    (guarded.project / ".zero-memory-ignore").touch()
    assert verdict(guarded, command) == ""
    (guarded.project / ".zero-memory-ignore").unlink()
    guarded.paths.config_file.write_text('{\n// "guard": true\n}')
    assert verdict(guarded, command) == ""


def test_without_a_daemon_harmless_calls_pass_unless_judging_fails(guarded, monkeypatch):
    def refusal(command):
        payload = f'{{"session_id": "s1", "cwd": "{guarded.project}", "tool_name": "Bash", '
        payload += f'"tool_input": {{"command": "{command}"}}}}'
        return guarding.refusal_without_daemon(str(guarded.paths.state), "claude", payload.encode())

    monkeypatch.setattr(guarding, "_JUDGING_SECONDS", 60)
    assert refusal("git status") == ""
    assert "the home folder" in refusal("rm -rf ~")
    monkeypatch.setattr(sys, "executable", "/nonexistent/python")
    assert "could not be judged" in refusal("git status")
