"""Memories and the rules promoted from them."""

import sqlite3
import threading
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

import orjson

from zm.base import clock
from zm.store.index.keywords import indexed_form
from zm.store.local.database import Database
from zm.store.local.rows import LISTED, OF_SESSION, Table, listed, slots
from zm.store.local.syncing import outbox
from zm.store.matching import Evidence, Query
from zm.store.records import Mark, Memory, NewMemory, Rule, SessionKey, Vector, View

if TYPE_CHECKING:
    from zm.store.local.memory_index import MemoryIndex

MEMORIES = Table("memories", Memory, paths=tuple, cues=tuple, before=tuple, sketches=dict)
RULES = Table("rules", Rule)

# Each has an index of its own, so that finding the few does not read the many.
_MARKED = {
    "pinned": "INDEXED BY memories_pinned WHERE pinned AND state = 'current'",
    "with-paths": "INDEXED BY memories_with_paths WHERE paths != '[]' AND state = 'current'",
    "with-commands": "INDEXED BY memories_with_commands WHERE before != '[]' AND state = 'current'",
    "disputed": "INDEXED BY memories_disputed WHERE dispute_id IS NOT NULL AND state = 'current'",
    "candidate": "INDEXED BY memories_proposed WHERE state = 'candidate'",
}
# As in the index `memories_by_origin`, and in `origin_of`.
_ORIGIN = "iif(source IS NULL OR scope = 'team', 'saved', iif(source GLOB 'turn *', 'learned', 'imported'))"


class SqliteMemories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._index: MemoryIndex | None = None
        self._index_lock = threading.Lock()
        self._changing = threading.RLock()
        self.version = 0

    def changing(self) -> AbstractContextManager[object]:
        return self._changing

    def save(self, added: Sequence[NewMemory] = (), changed: Sequence[Memory] = (), *, sync: bool = True) -> None:
        with self._database.write(durable=True) as connection:
            for memory in [*(each.memory for each in added), *changed] if sync else ():
                outbox.note_save(connection, read_memory(connection, memory.id), memory)
            numbers = write_memories(connection, added, changed)
        self.note_changed(numbers)

    def get(self, memory_id: str) -> Memory | None:
        return self._database.record(MEMORIES, "id = ?", memory_id)

    def with_digest(self, digest: str, project_id: str) -> list[Memory]:
        return self._database.records(MEMORIES, "digest = ? AND +project_id = ?", digest, project_id)

    def alike(self, digest: str, gist: str, project_ids: Sequence[str]) -> list[Memory]:
        condition = f"(digest = ? OR gist = ?) AND +project_id IN ({slots(project_ids)})"
        return self._database.records(MEMORIES, condition, digest, gist, *project_ids)

    def newest(self, view: View, limit: int) -> list[Memory]:
        condition, values = _current_in(view)
        if view.origin:
            condition, values = f"{_ORIGIN} = ? AND {condition}", [view.origin, *values]
        index = "INDEXED BY memories_by_origin" if view.origin else ""
        newest = f"SELECT number FROM memories {index} WHERE {condition} ORDER BY +number DESC LIMIT ?"
        return self._database.records(MEMORIES, f"number IN ({newest}) ORDER BY number DESC", *values, limit)

    def marked(self, mark: Mark, project_ids: Sequence[str], limit: int) -> list[Memory]:
        query = (
            f"{MEMORIES.select} {_MARKED[mark]} AND project_id IN ({slots(project_ids)}) ORDER BY number DESC LIMIT ?"
        )
        return list(map(MEMORIES.record, self._database.rows(query, *project_ids, limit)))

    def not_landed(self) -> list[Memory]:
        query = f"{MEMORIES.select} INDEXED BY memories_not_landed WHERE branch_state IN ('open', 'deleted')"
        return list(map(MEMORIES.record, self._database.rows(f"{query} AND state = 'current' ORDER BY +number DESC")))

    def with_an_end(self) -> list[Memory]:
        query = f"{MEMORIES.select} INDEXED BY memories_by_end WHERE until IS NOT NULL AND state = 'current'"
        return list(map(MEMORIES.record, self._database.rows(query)))

    def holding_among(self, memory_ids: Collection[str]) -> set[str]:
        """Returns the ids of those that are current, and have not reached their end."""
        query = f"SELECT id FROM memories WHERE id IN {LISTED} AND +state = 'current' AND ifnull(until > ?, 1)"
        return set(self._database.column(query, listed(memory_ids), clock.now()))

    def awaited_commands(self) -> set[str]:
        """Returns the commands that current memories of any project come before."""
        rows = self._database.column(f"SELECT DISTINCT before FROM memories {_MARKED['with-commands']}")
        return {command for commands in rows for command in orjson.loads(commands)}

    def count(self, view: View) -> int:
        condition, values = _current_in(view)
        return self._database.count(f"SELECT count(*) FROM memories WHERE {condition}", *values)

    def match(self, query: Query, view: View, limit: int) -> list[tuple[Memory, Evidence]]:
        from zm.store.local.memory_index import MemoryIndex

        if not query.terms:
            condition, values = _current_in(view)
            condition += " AND instr(content, ?) LIMIT ?"
            holders = self._database.records(MEMORIES, condition, *values, query.text, limit)
            return [(memory, Evidence(None, 1.0, 1)) for memory in holders]
        with self._database.read() as connection:
            with self._index_lock:
                self._index = self._index or MemoryIndex(connection)
                best = self._index.match(connection, query, view, limit)
            rows = connection.execute(
                f"SELECT number, {MEMORIES.columns} FROM memories WHERE number IN ({slots(list(best))})", list(best)
            )
            return [(MEMORIES.record(row[1:]), best[row[0]]) for row in rows]

    def touched(self, *, session: SessionKey | None = None, since: float = 0) -> list[Memory]:
        if session:
            return self._database.records(MEMORIES, OF_SESSION, *session)
        return self._database.records(MEMORIES, "created_at >= ?1 OR state_changed_at >= ?1", since)

    def teams_in(self, project_id: str) -> set[str]:
        query = "SELECT DISTINCT team FROM memories WHERE team IS NOT NULL AND +project_id = ? AND state = 'current'"
        return set(self._database.column(query, project_id))

    def rules(self, view: View) -> list[Rule]:
        rows = self._database.rows(
            f"SELECT {RULES.columns}, {MEMORIES.columns} FROM rules CROSS JOIN memories ON memories.id = memory_id "
            "WHERE state = 'current' ORDER BY rules.pinned DESC, rules.created_at"
        )
        split = RULES.columns.count(",") + 1
        rules = [replace(RULES.record(row[:split]), memory=MEMORIES.record(row[split:])) for row in rows]
        return [rule for rule in rules if view.project_ids is None or rule.project_id in view.project_ids]

    def save_rule(self, rule: Rule) -> None:
        with self._database.write(durable=True) as connection:
            connection.execute(f"REPLACE {RULES.into}", RULES.row(rule))
            outbox.note(connection, rule.memory_id, ["rule"])
        self.note_changed([])

    def remove_rule(self, memory_id: str) -> bool:
        with self._database.write(durable=True) as connection:
            removed = connection.execute("DELETE FROM rules WHERE memory_id = ?", [memory_id]).rowcount
            outbox.note(connection, memory_id, ["rule"])
        self.note_changed([])
        return bool(removed)

    def without_vector(self, limit: int) -> list[tuple[int, Sequence[str]]]:
        query = "SELECT number, content, cues FROM memories WHERE vector IS NULL ORDER BY number DESC LIMIT ?"
        return [(number, [text, *orjson.loads(cues)]) for number, text, cues in self._database.rows(query, limit)]

    def count_without_vector(self) -> int:
        return self._database.count("SELECT count(*) FROM memories WHERE vector IS NULL")

    def set_vectors(self, vectors: Sequence[tuple[int, Vector]]) -> None:
        values = [(_packed(vector), number) for number, vector in vectors]
        with self._database.write() as connection:
            connection.executemany("UPDATE memories SET vector = ? WHERE number = ?", values)
        self._reindex([number for number, _ in vectors])

    def forget_index(self) -> None:
        """Must be called after memories were changed other than through this object."""
        with self._index_lock:
            self._index = None
            self.version += 1

    def note_changed(self, numbers: Sequence[int]) -> None:
        self._reindex(numbers)
        self.version += 1

    def _reindex(self, numbers: Sequence[int]) -> None:
        with self._index_lock, self._database.read() as connection:
            if self._index:
                for number in numbers:
                    self._index.refresh(connection, number)


def read_memory(connection: sqlite3.Connection, memory_id: str) -> Memory | None:
    row = connection.execute(f"{MEMORIES.select} WHERE id = ?", [memory_id]).fetchone()
    return MEMORIES.record(row) if row else None


def write_memories(connection: sqlite3.Connection, added: Sequence[NewMemory], changed: Sequence[Memory]) -> list[int]:
    """Returns their row numbers."""
    numbers = []
    for memory, digest, vector in added:
        values = [*MEMORIES.row(memory), digest, None if vector is None else _packed(vector)]
        number = connection.execute(f"INSERT {MEMORIES.into_with('digest', 'vector')}", values).lastrowid or 0
        connection.execute("INSERT INTO memory_words (rowid, text) VALUES (?, ?)", (number, words_of(memory)))
        numbers.append(number)
    for memory in changed:
        _follow_cues(connection, memory)
        updated = connection.execute(
            f"{MEMORIES.set_all} WHERE id = ? RETURNING number", [*MEMORIES.row(memory), memory.id]
        )
        numbers += [number for (number,) in updated]
        if memory.superseded_by and memory.source:  # An amendment keeps the source, and so the words that it came from.
            connection.execute(
                "INSERT OR IGNORE INTO sayings SELECT id, turn_key, sayings.session_id, at, start, end "
                "FROM sayings, memories WHERE memory_id = ? AND id = ? AND source = ?",
                (memory.id, memory.superseded_by, memory.source),
            )
    return numbers


def _follow_cues(connection: sqlite3.Connection, memory: Memory) -> None:
    """If the memory is about to get other cues, indexes them, and leaves its vector for the embedder to renew."""
    query = "SELECT number, cues FROM memories WHERE id = ? AND cues != ?"
    for number, old_cues in connection.execute(query, (memory.id, orjson.dumps(memory.cues).decode())).fetchall():
        connection.execute(
            "INSERT INTO memory_words (memory_words, rowid, text) VALUES ('delete', ?, ?)",
            (number, words_of(replace(memory, cues=tuple(orjson.loads(old_cues))))),
        )
        connection.execute("INSERT INTO memory_words (rowid, text) VALUES (?, ?)", (number, words_of(memory)))
        connection.execute("UPDATE memories SET vector = NULL WHERE number = ?", [number])


def words_of(memory: Memory) -> str:
    return indexed_form("\n".join([memory.content, *memory.cues]))


def _packed(vector: Vector) -> bytes:
    from zm.store.index.scoring import pack

    return b"".join(map(pack, vector.reshape(-1, vector.shape[-1])))


def _current_in(view: View) -> tuple[str, list[str]]:
    conditions, values = ["state = 'current'"], list[str]()
    for column, allowed in (("project_id", view.project_ids), ("kind", view.kinds), ("scope", view.scopes)):
        if allowed is not None:
            conditions.append(f"{column} IN ({slots(allowed)})")
            values += allowed
    return " AND ".join(conditions), values
