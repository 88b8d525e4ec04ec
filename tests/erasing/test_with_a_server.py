"""A scrub and a withdrawal, through a real team server."""

import sqlite3
from contextlib import closing
from pathlib import Path

from support.machine import eventually
from support.team_server import TeamServer
from support.transcripts import ClaudeTranscript
from zm.store.local.restoring.schema import index_rows

TOKEN = "ghp_" + "xylopterix7" + "Ab3dE6gH9jK2mN5pQ8sT1vW4y"
LEAVE = "Dana Quendalorn is on sick leave until March."


def make_it_a_secret(machine, word):
    """The server would redact a real one on arrival, so it keeps the word, which stands for one that it let through."""
    machine.zm("daemon", "stop")
    with closing(sqlite3.connect(machine.paths.store_file)) as store, store:
        store.execute("UPDATE memories SET content = replace(content, ?, ?)", (word, TOKEN))
        store.execute("UPDATE rules SET text = replace(text, ?, ?)", (word, TOKEN))
        store.execute("INSERT INTO memory_words (memory_words) VALUES ('delete-all')")
        index_rows(store, turns="0")


def test_a_secret_and_an_erased_memory_leave_the_server_and_a_teammates_machine(new_machine):
    with TeamServer(new_machine()) as server:
        ana, ben = (server.user(name, core="writer") for name in ("ana", "ben"))
        hers, his = ana.sign_in_on(new_machine()), ben.sign_in_on(new_machine())
        secret = hers.remember("Deploy with brontaxial today.", "--scope", "team", "--pin")
        leave = hers.json("amend", hers.remember(f"{LEAVE} Or so.", "--scope", "team"), LEAVE)["memory_id"]
        hers.zm("rules", "promote", secret)
        hers.zm("sync")
        his.zm("capture", "on")
        ClaudeTranscript(his).say("Who is away?", f"As I recall: {LEAVE}")
        his.zm("sync")
        backup = Path(his.json("backup", "create")["backup"])
        assert b"brontaxial" in backup.read_bytes()

        make_it_a_secret(hers, "brontaxial")
        assert hers.json("scrub")["changed"]
        hers.zm("forget", "--erase", leave)
        for machine in (hers, his):
            machine.zm("sync")
            assert [each["content"] for each in machine.json("recall", "deploy")["memories"]] == ben.contents()
        assert ben.contents() == ["Deploy with [REDACTED] today."]
        assert [rule["text"] for rule in hers.json("rules")["rules"]] == ben.contents()
        assert his.captured("assistant") == ["As I recall: [ERASED]."] and backup.exists()
        for word in (b"rontaxia", b"uendalor"):
            assert word not in his.stored_bytes()
            eventually(lambda word=word: word not in server.machine.stored_bytes())
