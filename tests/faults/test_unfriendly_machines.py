"""Macs, sandboxes, containers and the like. zero-memory works there, or says in one line what is wrong."""

import json
import os
import platform
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack

import pytest

from support.mcp_client import McpClient
from support.transcripts import CodexRollout
from zm.base.errors import StoreError
from zm.capture import watching
from zm.clients.client import Commands
from zm.sessions.events import Moment
from zm.store.local.database import Database
from zm_shims.daemon_socket import request, socket_path

# As the agents' sandboxes on Linux do, this has the kernel refuse `connect`, and then runs zm.
SANDBOX = """
import ctypes, os, platform, struct, sys
connect = {"x86_64": 42, "aarch64": 203}[platform.machine()]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, connect), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
assert prctl(38, ctypes.c_ulong(1), zero, zero, zero) == 0
assert prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(steps), ctypes.addressof(code)), zero, zero) == 0
os.execv(sys.executable, [sys.executable, "-m", "zm", *sys.argv[1:]])
"""


def test_the_hand_off_does_not_wait_for_file_events(machine, monkeypatch):
    monkeypatch.setattr(watching._Handler, "on_any_event", lambda *_: None)
    machine.configure(scanIntervalSeconds=600)
    rollout = CodexRollout(machine)
    machine.install().zm("capture", "on")
    machine.hook("codex", "UserPromptSubmit", rollout.session, transcript_path=str(rollout.path))
    machine.zm("brief")
    rollout.say("Move the pelican exporter.", "Half done.")
    assert "pelican" in machine.hook("claude", "SessionStart").for_model


@pytest.mark.slow
def test_a_hundred_mcp_clients_fit_into_256_descriptors(machine):
    limited = ["/bin/sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *machine.command, "daemon", "start"]
    subprocess.run(limited, env=machine.env, check=True, capture_output=True)
    with ExitStack() as stack:
        for _ in range(100):
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(20)
            connection.connect(socket_path(bytes(machine.paths.state)))
            connection.sendall(
                request(b"mcp", [bytes(machine.project)]) + b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n'
            )
            replies = stack.enter_context(connection.makefile("rb"))
            assert replies.readline() and json.loads(replies.readline())["id"] == 1
        with McpClient(machine) as client:
            client.call("remember", content="Prices are cents.")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"), reason="uses seccomp")
def test_in_a_sandbox_a_running_daemon_is_not_called_stopped(machine):
    pid = machine.json("daemon", "start")["pid"]
    machine.command = [sys.executable, "-c", SANDBOX]
    for command in ("status", "doctor", "list"):
        done = machine.run(command)
        assert done.returncode == 1 and "sandbox" in done.stdout + done.stderr and "not running" not in done.stdout
    assert json.loads(machine.run("status", "--json").stdout)["daemon"]["pid"] == pid


@pytest.mark.slow
@pytest.mark.skipif(os.getuid() != 0, reason="gives a repository to another user")
def test_a_repository_that_git_refuses_is_named(machine):
    machine.write_consent({"allowlist": []})
    (machine.project / ".zero-memory-allow").touch()
    os.chown(machine.project, 12345, 12345)
    assert "safe.directory" in machine.run("doctor").stdout.partition("FAIL")[2]
    machine.git("config", "--global", "--add", "safe.directory", machine.project, cwd=machine.home)
    assert machine.json("status")["project"]["capture"] and "safe.directory" not in machine.run("doctor").stdout


def test_a_terminal_that_lacks_a_character(machine):
    machine.remember("Prices → cents, 円 too.")
    assert "Prices \\u2192 cents" in machine.zm("list", env={"PYTHONIOENCODING": "cp1252"})


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(StoreError, match=r"3\.37 is needed"):
        Database(tmp_path / "memory.db")


def test_a_hook_says_that_python_was_removed_but_not_that_we_were(tmp_path):
    python = tmp_path / "it's python"
    command = Commands([str(python)], "state", [], [], {}, False).hook_that_warns(Moment.SESSION_START)

    def printed():
        return subprocess.run(command, shell=True, capture_output=True, check=True).stdout

    assert printed() == b""
    python.symlink_to(tmp_path / "gone")
    assert "Python has been removed" in json.loads(printed())["systemMessage"]


def test_an_uninstall_cleans_every_client_that_it_can(installed):
    broken = installed.home / ".codex/hooks.json"
    broken.write_text((sound := broken.read_text())[:-20])
    assert f"stays in Codex: {broken}" in installed.refusal("uninstall", "--all")
    assert not (installed.home / ".claude").exists()
    broken.write_text(sound)
    installed.zm("uninstall", "--all")
    assert not (installed.home / ".codex").exists()


def test_windsurf_brings_its_successor_and_a_rule_that_it_would_not_read_is_named(machine):
    rules = machine.home / ".codeium/windsurf/memories/global_rules.md"
    for folder in (rules.parent, machine.home / ".config/devin"):
        folder.mkdir(parents=True)
    rules.write_text("Use tabs.\n" * 590)
    assert "6,000" in machine.zm("install", "windsurf", "--no-model")
    assert [
        each["name"] for each in json.loads(machine.run("doctor", "--json").stdout)["checks"] if not each["ok"]
    ] == ["windsurf rule"]
    machine.remember("Prices are cents.")
    machine.zm("capture", "on")
    hooks = json.loads((machine.home / ".config/devin/config.json").read_text())["hooks"]

    def fire(event, **fields):
        command, payload = hooks[event][0]["hooks"][0]["command"], json.dumps({"session_id": "d1", **fields})
        environment = machine.env | {"DEVIN_PROJECT_DIR": str(machine.project)}
        return subprocess.run(
            command, shell=True, input=payload, env=environment, capture_output=True, text=True
        ).stdout

    assert "Prices are cents." in json.loads(fire("SessionStart"))["hookSpecificOutput"]["additionalContext"]
    fire("UserPromptSubmit", prompt="Run the tests.")
    failure = {"success": True, "output": "No rule\n\nExit code: 2"}
    fire("PostToolUse", tool_name="exec", tool_input={"command": "make"}, tool_response=failure)
    assert machine.captured() == ["Run the tests."] and machine.rows("SELECT client, exit_code FROM facts") == [
        ("devin", 2)
    ]
