"""Deletes rows for good, and keeps a second reading of the transcripts from bringing them back."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from zm.store.records import Batch, Erased, Erasure, Memory
from zm.store.sqlite import outbox
from zm.store.sqlite.database import Database
from zm.store.sqlite.keywords import indexed_form
from zm.store.sqlite.memories import MEMORIES, words_of
from zm.store.sqlite.rows import LISTED, listed

_UNFINISHED = "erasure unfinished since"
_LEAST_TELLING_CHARACTERS = 12
_QUOTED_CHARACTERS = 200  # A fact holds only the start of a long command.


class SqliteErasure:
    def __init__(self, database: Database, on_deleted: Callable[[], None]) -> None:
        self._database = database
        self._on_deleted = on_deleted

    def memories_in(self, erasure: Erasure) -> list[Memory]:
        condition = f"{erasure.field} = ?1"
        if erasure.field == "id":  # With the versions that differ only in their cues.
            same = "digest, project_id, scope = 'team', ifnull(team, ''), ifnull(author, '')"
            condition = f"({same}) IN (SELECT {same} FROM memories WHERE id = ?1)"
        with self._database.read() as connection:
            rows = connection.execute(f"{MEMORIES.select} WHERE {condition}", [erasure.value])
            return [MEMORIES.record(row) for row in rows]

    def delete(self, erasure: Erasure, memories: Sequence[Memory]) -> Erased:
        with self._database.write(durable=True) as connection:
            _delete_memories(connection, memories)
            outbox.note_erasure(connection, erasure, memories)
            names = [f"{erasure.field} {erasure.value}", *erasure.turn_keys]
            connection.executemany("REPLACE INTO erased VALUES (?, ?)", [(name, erasure.at) for name in names])
            turns = _delete_turns(connection, f"key IN {LISTED}", listed(erasure.turn_keys))
            if erasure.field != "id":
                turns += _delete_conversations(connection, erasure.field, erasure.value)
            elif memories and len(text := memories[0].content) >= _LEAST_TELLING_CHARACTERS:
                # Such as the command that saved it.
                _delete_facts(connection, "instr(subject, ?1) OR instr(detail, ?1)", text[:_QUOTED_CHARACTERS])
            connection.execute("REPLACE INTO notes VALUES (?, ?)", (_UNFINISHED, time.time()))
        self._on_deleted()
        return Erased(len(memories), turns)

    def withdraw(self, memories: Sequence[Memory]) -> None:
        with self._database.write(durable=True) as connection:
            _delete_memories(connection, memories)
            ids = listed([memory.id for memory in memories])
            for table in ("outbox", "replicated"):
                connection.execute(f"DELETE FROM {table} WHERE memory_id IN {LISTED}", [ids])
            connection.execute("REPLACE INTO notes VALUES (?, ?)", (_UNFINISHED, time.time()))
        self._on_deleted()

    def has_done(self, erasure: Erasure) -> bool:
        with self._database.read() as connection:
            query = "SELECT 1 FROM erased WHERE name = ? AND at >= ?"
            return connection.execute(query, (f"{erasure.field} {erasure.value}", erasure.at)).fetchone() is not None

    def sessions_quoting(self, text: str) -> list[str]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT DISTINCT session_id FROM turns WHERE instr(text, ?) LIMIT 20", [text])
            return [session_id for (session_id,) in rows]

    def superseded_by(self, memory_id: str) -> list[str]:
        with self._database.read() as connection:
            rows = connection.execute(
                "WITH RECURSIVE line (id) AS (SELECT ?1 UNION SELECT memories.id FROM line JOIN memories "
                "ON superseded_by = line.id) SELECT id FROM line WHERE id != ?1",
                [memory_id],
            )
            return [earlier for (earlier,) in rows]

    def is_unfinished(self) -> bool:
        with self._database.read() as connection:
            return connection.execute("SELECT 1 FROM notes WHERE key = ?", [_UNFINISHED]).fetchone() is not None

    def wipe(self) -> None:
        with self._database.write() as connection:
            # A briefing quotes memories and hand-offs, in part and without saying which.
            connection.execute("UPDATE deliveries SET text = NULL WHERE text IS NOT NULL")
            for index in ("memory_words", "turn_words"):
                # Deleting only notes the words as gone; merging the index drops them.
                connection.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
        self._database.rewrite()

    def finish(self) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM notes WHERE key = ?", [_UNFINISHED])


def without_erased(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """By key, which a fork's copy shares; and by time, for what had not been read when it was erased."""
    if not connection.execute("SELECT 1 FROM erased LIMIT 1").fetchone():
        return batch
    names = [turn.key for turn in batch.turns] + [fact.key for fact in batch.facts]
    names += [name for work in batch.work for name in _names_of(work.session_id, work.project_id)]
    erased_at = dict(connection.execute(f"SELECT name, at FROM erased WHERE name IN {LISTED}", [listed(names)]))

    def stays(session_id: str, project_id: str, at: float, key: str = "") -> bool:
        return key not in erased_at and all(at > erased_at.get(name, -1) for name in _names_of(session_id, project_id))

    return replace(
        batch,
        turns=[each for each in batch.turns if stays(each.session_id, each.project_id, each.at, each.key)],
        facts=[each for each in batch.facts if stays(each.session_id, each.project_id, each.at, each.key)],
        work=[each for each in batch.work if stays(each.session_id, each.project_id, each.last_at)],
    )


def _names_of(session_id: str, project_id: str) -> tuple[str, str]:
    return f"session_id {session_id}", f"project_id {project_id}"


def _delete_memories(connection: sqlite3.Connection, memories: Sequence[Memory]) -> None:
    connection.executemany(
        "INSERT INTO memory_words (memory_words, rowid, text) SELECT 'delete', number, ? FROM memories WHERE id = ?",
        [(words_of(memory), memory.id) for memory in memories],
    )
    ids = listed([memory.id for memory in memories])
    for place in ("memories WHERE id", "rules WHERE memory_id", "links WHERE source", "links WHERE target"):
        connection.execute(f"DELETE FROM {place} IN {LISTED}", [ids])


def _delete_turns(connection: sqlite3.Connection, condition: str, value: str) -> int:
    chosen = f"FROM turns WHERE {condition}"
    connection.executemany(
        "INSERT INTO turn_words (turn_words, rowid, text) VALUES ('delete', ?, ?)",
        ((number, indexed_form(text)) for number, text in connection.execute(f"SELECT number, text {chosen}", [value])),
    )
    for table in ("turn_vectors", "turns_to_embed"):
        connection.execute(f"DELETE FROM {table} WHERE number IN (SELECT number {chosen})", [value])
    connection.execute(f"REPLACE INTO erased SELECT key, ? {chosen}", [time.time(), value])
    were_offered = "EXISTS (SELECT 1 FROM account WHERE turns_sent IS NOT NULL)"
    connection.execute(f"REPLACE INTO turns_to_withdraw SELECT key {chosen} AND {were_offered}", [value])
    return connection.execute(f"DELETE {chosen}", [value]).rowcount


def _delete_facts(connection: sqlite3.Connection, condition: str, value: str) -> None:
    connection.execute(f"REPLACE INTO erased SELECT key, ?2 FROM facts WHERE {condition}", (value, time.time()))
    connection.execute(f"DELETE FROM facts WHERE {condition}", [value])


def _delete_conversations(connection: sqlite3.Connection, field: str, value: str) -> int:
    _delete_facts(connection, f"{field} = ?1", value)
    for table in ("deliveries", "usage"):
        sessions = f"SELECT session_id FROM sessions WHERE {field} = ?"
        connection.execute(f"DELETE FROM {table} WHERE session_id IN ({sessions})", [value])
    for table in ("work", "sessions", *(("rules", "links") if field == "project_id" else ())):
        connection.execute(f"DELETE FROM {table} WHERE {field} = ?", [value])
    return _delete_turns(connection, f"{field} = ?", value)
