"""Kills the daemon at random moments of ingest and saving, and compares the end state with an undisturbed run's."""

import os
import random
import signal
import sqlite3
import threading
import time
from contextlib import closing, suppress

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript, CodexRollout
from zm.daemon import singleton

_STATE = {
    "turns": "SELECT key, client, session_id, role, text FROM turns ORDER BY key",
    "facts": "SELECT key, session_id, kind, subject, detail, failed, exit_code, signature FROM facts ORDER BY key",
    "memories": "SELECT content, kind, state FROM memories ORDER BY content",
    "indexed turns": "SELECT key FROM turns WHERE number IN (SELECT rowid FROM turn_words('wombat')) ORDER BY key",
    "indexed memories": "SELECT count(*) FROM memory_words('wombat')",
    "skipped": "SELECT total(skipped_lines) FROM cursors",
}


def state_of(machine):
    machine.zm("sync")
    with closing(sqlite3.connect(machine.paths.store_file)) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for index in ("turn_words", "memory_words"):
            store.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")
        return {name: store.execute(query).fetchall() for name, query in _STATE.items()}


def _write_some(transcripts, chance, number):
    claude, codex = transcripts
    for step in range(chance.randint(100, 400)):
        chance.choice(transcripts).say(f"wombat {number}.{step} " * chance.randint(1, 50), "The wombat agrees.")
        if step % 9 == 0:
            claude.append(*claude.tool("Bash", {"command": f"make {step}"}, "Exit code 2\nerror: no rule", True))
    claude.say(f"Remember that wombat burrow {number} is dry.")
    codex.append(b"{broken\n")


def _kill(machine):
    with suppress(TypeError, ProcessLookupError):
        os.kill(singleton.running_pid(machine.paths), signal.SIGKILL)


def soak(disturbed, undisturbed, kills, seed):
    """Returns the end state. Each round has one kill."""
    chance, acknowledged, in_flight = random.Random(seed), {}, []
    disturbed.zm("capture", "on")
    transcripts = [ClaudeTranscript(disturbed), CodexRollout(disturbed)]
    with McpClient(disturbed) as agent:
        for number in range(kills):
            agent.call("session_receipt")
            killer = threading.Timer(chance.uniform(0, 0.5), _kill, [disturbed])
            writer = threading.Thread(target=_write_some, args=[transcripts, random.Random(chance.random()), number])
            writer.start()
            killer.start()
            while killer.is_alive():
                content = f"Wombat number {len(acknowledged) + len(in_flight)} is fed."
                reply = agent.request("tools/call", {"name": "remember", "arguments": {"content": content}})
                if "result" in reply:
                    acknowledged[reply["result"]["structuredContent"]["memory_id"]] = content
                else:
                    in_flight.append(content)
            writer.join()
            time.sleep(0.05)  # For the relay to notice.
        assert acknowledged.items() <= dict(disturbed.rows("SELECT id, content FROM memories")).items()
        for content in in_flight:  # As an agent would, whether or not the first try was stored.
            agent.call("remember", content=content)
    assert disturbed.paths.log_file.read_text().count("Started") >= kills

    undisturbed.zm("capture", "on", "--all")
    undisturbed.zm("backfill", *(transcript.path for transcript in transcripts))
    with McpClient(undisturbed, cwd=disturbed.project) as agent:
        for content in [*acknowledged.values(), *in_flight]:
            agent.call("remember", content=content)
    state = state_of(disturbed)
    assert state == state_of(undisturbed)
    return state
