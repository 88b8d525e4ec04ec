"""Reads whole tables in order, a few rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from zm.store.local.conversations import TOOL_CALLS, TURNS, WORK
from zm.store.local.database import Database
from zm.store.local.journal import LINKS
from zm.store.local.lessons import SAYINGS
from zm.store.local.memories import MEMORIES
from zm.store.local.rows import LISTED, Table, listed

_AT_ONCE = 100
_IN_HOMES = f"+project_id IN {LISTED}"
_TABLES: dict[str, tuple[str, Table[Any], str]] = {
    "memory": ("memories", MEMORIES, _IN_HOMES),
    "work": ("work", WORK, _IN_HOMES),
    "turn": ("turns", TURNS, _IN_HOMES),
    "fact": ("facts", TOOL_CALLS, _IN_HOMES),
    "saying": ("sayings", SAYINGS, f"EXISTS (SELECT 1 FROM memories WHERE id = memory_id AND {_IN_HOMES})"),
    "link": ("links", LINKS, _IN_HOMES),
}


class Bulk:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, kind: str, homes: Sequence[str], after: int) -> Iterator[tuple[int, Any]]:
        name, table, condition = _TABLES[kind]
        query = f"SELECT rowid, {table.columns} FROM {name} WHERE rowid > ? AND {condition} ORDER BY rowid LIMIT ?"
        while rows := self._database.rows(query, after, listed(homes), _AT_ONCE):
            yield from ((row[0], table.record(row[1:])) for row in rows)
            after = rows[-1][0]

    def origins_of(self, memory_id: str) -> list[str]:
        return self._database.column("SELECT project_id FROM origins WHERE memory_id = ?", memory_id)
