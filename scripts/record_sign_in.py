"""Keeps a machine that an earlier release has signed in, with its server's database, for the test of the upgrade.

.venv/bin/python scripts/record_sign_in.py PATH/TO/THAT/RELEASE/zm tests/compatibility/sign-ins/VERSION.zip
"""

import json
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.machine import Machine
from support.mcp_client import McpClient
from support.team_server import Person, TeamServer
from support.transcripts import ClaudeTranscript


def work(machine):
    """Returns the user's name and token. Whatever is saved once the server has gone stays in the outbox."""
    user = {"name": "dev", "token": machine.json("admin", "add-user", "dev")["token"]}
    machine.configure(backups=False)
    machine.write_consent({"denylist": []})
    with TeamServer(machine) as server:
        Person(server.url, **user).sign_in_on(machine, flags=()).remember("Sent shop.")
        machine.zm("sync")
    machine.remember("Unsent shop.")
    machine.remember("Unsent personal.", "--scope", "personal")
    machine.remember("Unsent blog.", cwd=machine.repository("blog"))
    diary = machine.repository("diary")
    machine.remember("Unsent diary.", cwd=diary)
    ClaudeTranscript(machine, "s1", cwd=diary).say("Remember that the diary taught this.")
    machine.run("sync")
    (learned,) = machine.json("recall", "taught", "-k", "1", cwd=diary)["memories"]
    with McpClient(machine, cwd=diary) as agent:
        agent.call("move_memories", memory_ids=[learned["id"]], scope="personal")
    machine.zm("daemon", "stop")
    return user


with tempfile.TemporaryDirectory(dir="/tmp") as scratch, closing(Machine(scratch)) as machine:
    machine.command = [sys.argv[1]]
    user = work(machine)
    with zipfile.ZipFile(sys.argv[2], "x", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("user.json", json.dumps(user))
        for file in (machine.paths.store_file, machine.paths.server_file):
            with closing(sqlite3.connect(file)) as database:
                database.execute("PRAGMA journal_mode = DELETE")  # Which takes the log in.
            archive.write(file, file.relative_to(machine.home))
