"""The guard holds when the daemon does not. The commands are only shown to the hook, and never run."""

import os
import signal
import sys

import pytest

from zm.base.settings import load_settings
from zm_shims import guarding
from zm_shims.daemon_socket import MAX_BODY_BYTES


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


@pytest.mark.parametrize("override", ["", "off", "1", "perhaps"])
def test_the_shim_and_the_daemon_agree_on_whether_the_guard_is_on(tmp_path, override):
    texts = [
        None, b"{}", b'{"guard": true}', b'{"guard": false}', b'{"guard": "Off"}', b'{"Guard": true}', b'{"gaurd": 1}',
        b'{"guard": "perhaps"}', b'{"guardPaths": ["a"]}', b'{/* "guard": true */}', b'{"a": 1, guard: true', b"\xff",
        b'{"reminderText": "the guard: always"}',
    ]  # fmt: skip
    for number, text in enumerate(texts):
        file = tmp_path / f"{number}.json"
        if text is not None:
            file.write_bytes(text)
        is_on = load_settings(file, {"ZM_GUARD": override}).settings.guard
        assert guarding._is_guard_on({"ZM_CONFIG": str(file), "ZM_GUARD": override}) == is_on, text
