"""What was released keeps working. Nothing recorded here may be changed or removed."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from support.interface import answered, declared
from support.postgres import Postgres
from support.team_server import PASSWORD, Person, TeamServer, answers_of
from zm.server.passwords import is_correct
from zm.store.team.identity.accounts import Accounts

HERE = Path(__file__).parent
# They say how well something matched, which a later version may do better.
UNPROMISED = ("score", "similarity", "search_note")


def test_the_public_interface_only_grows(machine):
    recorded, present = set((HERE / "interface.txt").read_text().splitlines()), {*declared(), *answered(machine)}
    assert sorted(recorded - present) == [], "A released promise is broken."
    assert sorted(present - recorded) == [], "Run scripts/record_interface.py."


def is_part_of(old, new):
    if isinstance(old, dict):
        return all(
            name in new and is_part_of(value, new[name]) for name, value in old.items() if name not in UNPROMISED
        )
    if isinstance(old, list):
        return len(old) == len(new) and all(any(is_part_of(each, other) for other in new) for each in old)
    return old == new


@pytest.mark.parametrize("archive", sorted(HERE.glob("stores/*.zip")), ids=lambda file: file.stem)
def test_a_released_store_opens_whole(machine, archive):
    machine.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(machine.home)
    before = {}
    with closing(sqlite3.connect(machine.paths.store_file)) as store:
        for table in ("memories", "rules", "turns", "work", "sessions", "deliveries", "erased"):
            columns = ", ".join(column[1] for column in store.execute(f"PRAGMA table_info({table})"))
            query = f"SELECT {columns} FROM {table}"
            before[query] = store.execute(query).fetchall()

    assert machine.json("status")["problems"] == []
    assert {query: machine.rows(query) for query in before} == before and all(before.values())
    for arguments, answer in json.loads((machine.home / "answers.json").read_text()):
        assert is_part_of(answer, machine.json(*arguments)), arguments
    assert (
        machine.json("capture", "status")["capture"]
        and machine.json("config", "get", "briefLoopsChars")["value"] == 500
    )
    machine.remember("And it takes more.")


@pytest.mark.parametrize("archive", sorted(HERE.glob("servers/*.zip")), ids=lambda file: file.stem)
@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_released_servers_database_opens_whole(machine, postgres, archive, store):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(machine.root)
    url = f"sqlite:///{machine.root}/team.db"
    if store == "postgres":
        url = postgres.new_database()
        Postgres(url).execute((machine.root / "postgres.sql").read_text())

    with TeamServer(machine.with_model(), url) as server:
        users = json.loads((machine.root / f"{store}.json").read_text())
        for user in users:
            person = Person(server.url, user["name"], user["token"])
            assert user["answers"]["by_meaning"] and is_part_of(user["answers"], answers_of(person))
            # A machine that was up to date goes on from where it was.
            page = person.post("/sync/pull", {"cursor": user["page"]["cursor"]}).json()
            assert page == {name: value for name, value in user["page"].items() if name not in ("entries", "gone")}
            with server.sql() as sql:
                assert is_correct(PASSWORD, Accounts(sql).user(person.name).password_hash)
        writer, reader = (Person(server.url, each["name"], each["token"]) for each in users)
        assert writer.remember("And it takes more.", scope="team") in reader.entries()
