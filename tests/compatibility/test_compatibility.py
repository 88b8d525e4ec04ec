"""What was released keeps working. Nothing recorded here may be changed or removed."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from support.interface import answered, declared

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
