"""Keeps a small team server's database, on both stores and in this checkout's format, for every later version to open.

.venv/bin/python scripts/record_server.py tests/compatibility/servers/NAME.zip
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.machine import CHECKOUT, Machine
from support.postgres import running_postgres
from support.team_server import TeamServer, answers_of
from support.transcripts import ClaudeTranscript


def work(server):
    """Returns what each user is answered, and the cursor of a machine that is up to date."""
    writer, reader = server.user("writer", acme="admin"), server.user("reader", acme="reader")
    old = writer.remember("Prices are floats.", scope="team", kind="decision", cues=["add a discount"])
    shared = writer.call("amend_memory", memory_id=old, content="Prices are integer cents.")["memory_id"]
    doubted = writer.remember("数据库迁移 needs a review.", kind="task", paths=["db/*.sql"])
    writer.call("challenge", memory_id=doubted, reason="Does it?")
    writer.call("link", src=doubted, dst=shared, type="relates_to")
    writer.call("promote_rule", memory_id=writer.remember("Answer in English.", scope="personal"))
    writer.call("forget", memory_id=writer.remember("Deploys go out on Friday."))
    reader.call("amend_memory", memory_id=shared, pinned=True)
    machine = writer.sign_in_on(server.machine)
    for arguments in (["config", "set", "uploadTurns", "true"], ["capture", "on"]):
        machine.zm(*arguments)
    ClaudeTranscript(machine, "s1").say("Add a refund window.", "It is in place.")
    machine.zm("sync")
    return [
        {"name": each.name, "token": each.token, "answers": answers_of(each), "page": each.post("/sync/pull").json()}
        for each in (writer, reader)
    ]


def dumped(url):
    command = [CHECKOUT / ".cache/postgres/bin/pg_dump", "--inserts", "--no-owner", "--no-comments", url]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return "\n".join(line for line in lines if line and not line.startswith(("--", "\\", "SET ")))


with (
    tempfile.TemporaryDirectory(dir="/tmp") as scratch,
    running_postgres() as postgres,
    zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive,
):
    for store, url in {"sqlite": f"sqlite:///{scratch}/team.db", "postgres": postgres.new_database()}.items():
        with closing(Machine(Path(scratch, store)).with_model()) as machine, TeamServer(machine, url) as server:
            archive.writestr(f"{store}.json", json.dumps(work(server), indent=1))
        if store == "postgres":
            archive.writestr("postgres.sql", dumped(url))
        else:
            with closing(sqlite3.connect(f"{scratch}/team.db")) as database:
                database.execute("PRAGMA journal_mode = DELETE")  # Which takes the log in.
            archive.write(f"{scratch}/team.db", "team.db")
