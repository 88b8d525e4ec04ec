"""Mutated records and frames: each is read or counted, and what follows it still arrives."""

import json
import os
import random
import socket
from contextlib import suppress

import pytest

from support.machine import SAMPLES
from support.transcripts import ClaudeTranscript, CodexRollout
from zm.sessions.events import Moment
from zm_shims import daemon_socket as shim

# FUZZ_SEED and FUZZ_ROUNDS make a longer run of it.
SEED, ROUNDS = int(os.environ.get("FUZZ_SEED", "1")), int(os.environ.get("FUZZ_ROUNDS", "1"))
ODD = [None, True, -1, 2**70, 1e308, "", "\0", "\ud800", "/", "/\0", "x" * 5000, [], [None], [[]], {}, {"type": {}}]
ODD += ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59Z", "/" + "a/" * 2000, "/" + "é" * 300, {"text": 1}, [{}]]


def mutated(value, chance):
    """With one value somewhere in it dropped or replaced."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice(ODD)
    copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del copy[key]
    else:
        copy[key] = mutated(copy[key], chance)
    return copy


def mangled(raw, chance):
    start = chance.randrange(len(raw))
    noise = chance.choice([b"", chance.randbytes(3), b"[" * 100_000, b'{"a":' * 2000, b"9" * 5000, raw[:start]])
    return raw[:start] + noise + raw[start + chance.choice([0, 1, 10**9]) :]


def assert_no_fault(machine):
    status = machine.json("status")
    assert (status["problems"], status["last_error"]) == ([], None), machine.zm("logs")


@pytest.mark.parametrize("client", ["claude", "codex", "cursor"])
def test_transcripts(machine, client):
    chance = random.Random(SEED)
    machine.install("claude", "cursor").zm("capture", "on", "--all")
    transcript = (CodexRollout if client == "codex" else ClaudeTranscript)(machine)
    last = transcript.user("The last word.")
    if client == "cursor":
        start = {"conversation_id": "c1", "cursor_version": "1", "workspace_roots": [str(machine.project)]}
        machine.raw_hook("cursor", "sessionStart", json.dumps(start).encode())
        transcript.path = machine.home / ".cursor/projects/shop/agent-transcripts/c1/c1.jsonl"
        last = {
            "role": "user",
            "message": {"content": [{"type": "text", "text": "<user_query>The last word.</user_query>"}]},
        }
    lines = [line for file in sorted((SAMPLES / client).glob("*.jsonl")) for line in file.read_bytes().splitlines()]
    assert lines
    for line in lines * (ROUNDS * 3000 // len(lines)):
        is_mangled = chance.random() < 0.02
        line = mangled(line, chance) if is_mangled else json.dumps(mutated(json.loads(line), chance)).encode()
        transcript.append(line + b"\n")
    if client == "codex":  # A mutated header may have given the file to a subagent.
        transcript.append(transcript.path.read_bytes().partition(b"\n")[0] + b"\n")
    transcript.append(last)
    machine.zm("backfill")
    assert "The last word." in machine.captured() and machine.json("status")["counts"]["skipped_lines"] > 0
    machine.zm("brief")
    assert_no_fault(machine)


def send(machine, message):
    with socket.socket(socket.AF_UNIX) as connection, suppress(ConnectionError):
        connection.settimeout(20)
        connection.connect(shim.socket_path(os.fsencode(machine.paths.state)))
        connection.sendall(message)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()
    return b""


def test_hook_payloads_and_socket_frames(capturing):
    chance, pid = random.Random(SEED), capturing.json("status")["daemon"]["pid"]
    capturing.remember("The wombat service owns billing.", "--path", "a.py")
    samples = [(file.parent.name, json.loads(file.read_text())) for file in sorted(SAMPLES.glob("*/*.json"))]
    for _ in range(ROUNDS * 1500):
        client, payload = chance.choice(samples)
        payload = payload | {"cwd": str(capturing.project)} if isinstance(payload, dict) else payload
        fields = [client.encode(), chance.choice(list(Moment)).encode()]
        reply = send(capturing, shim.request(b"hook", fields, json.dumps(mutated(payload, chance)).encode()))
        assert reply.startswith(b"ok "), capturing.zm("logs")
    command = {"command": "hello", "folder": "/", "cached_model": None, "given": {}}
    frames = [
        shim.request(b"hook", [b"claude", b"stop"], b"{}"),
        shim.request(b"command", [], json.dumps(command).encode()),
        shim.request(b"mcp", [b"/"]) + b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n',
    ]
    for _ in range(ROUNDS * 300):
        # Past the version, since a higher one rightly retires the daemon.
        send(capturing, b"ZM 1 " + mangled(chance.choice(frames)[5:], chance))
    assert capturing.json("status")["daemon"]["pid"] == pid
    assert_no_fault(capturing)


def test_a_line_with_too_many_values_is_skipped_and_a_pasted_table_is_not(capturing):
    transcript, table = ClaudeTranscript(capturing), '1,"2",[3]\\\n' * 200_000
    transcript.append(transcript.user("dense", toolUseResult=[[]] * 600_000), b"1 " * 1000 + b"\n")
    transcript.append(transcript.user("A table.", toolUseResult=table))
    assert capturing.captured() == ["A table."] and capturing.json("status")["counts"]["skipped_lines"] == 2
