"""Deletes rows together with their index entries, and notes what a team server must hear of it."""

import sqlite3
from collections.abc import Collection, Sequence

from zm.base import clock
from zm.store.index.keywords import indexed_form
from zm.store.local.erasing.briefing_texts import remove_excerpts, remove_memories, remove_sessions
from zm.store.local.memories import words_of
from zm.store.local.rows import LISTED, column_of, listed
from zm.store.records import Memory

_RENAMED = "renamed "
_PLACES_OF_A_MEMORY = (
    *("memories WHERE id", "rules WHERE memory_id", "sayings WHERE memory_id"),
    *("links WHERE source", "links WHERE target"),
)


def delete_memories(connection: sqlite3.Connection, memories: Sequence[Memory]) -> None:
    connection.executemany(
        "INSERT INTO memory_words (memory_words, rowid, text) SELECT 'delete', number, ? FROM memories WHERE id = ?",
        [(words_of(memory), memory.id) for memory in memories],
    )
    ids = {memory.id for memory in memories}
    for place in _PLACES_OF_A_MEMORY:
        connection.execute(f"DELETE FROM {place} IN {LISTED}", [listed(ids)])
    remove_memories(connection, ids)


def delete_turns(connection: sqlite3.Connection, keys: Collection[str]) -> int:
    condition, value = f"key IN {LISTED}", listed(keys)
    if keys:
        remove_excerpts(connection, column_of(connection, f"SELECT text FROM turns WHERE {condition}", value), None)
    return _delete_turns(connection, condition, value)


def delete_tool_calls(connection: sqlite3.Connection, condition: str, value: str) -> None:
    connection.execute(f"REPLACE INTO erased SELECT key, ? FROM facts WHERE {condition}", (clock.now(), value))
    connection.execute(f"DELETE FROM facts WHERE {condition}", [value])


def delete_conversations(connection: sqlite3.Connection, field: str, values: Collection[str]) -> int:
    """Deletes all rows of these sessions or projects but the memories. Returns the number of turns."""
    if not values:
        return 0
    condition, value = f"{field} IN {LISTED}", listed(values)
    for table in ("deliveries", "usage"):
        sessions = LISTED if field == "session_id" else f"(SELECT session_id FROM sessions WHERE {condition})"
        connection.execute(f"DELETE FROM {table} WHERE session_id IN {sessions}", [value])
    sources = {"turns": "text", "facts": "subject", "work": "branch", "sessions": "branch"}
    texts = (
        text
        for table, column in sources.items()
        for text in column_of(connection, f"SELECT {column} FROM {table} WHERE {condition} AND {column} != ''", value)
    )
    # What does not name its session was shown only to those that worked in the same project.
    workers = set(column_of(connection, f"SELECT session_id FROM work WHERE {condition}", value))
    remove_excerpts(connection, texts, workers if field == "project_id" else None)
    remove_sessions(connection, workers)
    delete_tool_calls(connection, condition, value)
    for table in ("work", "sessions", *(("rules", "links") if field == "project_id" else ())):
        connection.execute(f"DELETE FROM {table} WHERE {condition}", [value])
    return _delete_turns(connection, condition, value)


def withdraw_turns(connection: sqlite3.Connection, condition: str, value: str | int) -> None:
    """The server is told to drop its copies of these turns, if it was ever offered any."""
    were_offered = "EXISTS (SELECT 1 FROM account WHERE turns_sent IS NOT NULL)"
    connection.execute(
        f"REPLACE INTO turns_to_withdraw (key) SELECT key FROM turns WHERE {condition} AND {were_offered}", [value]
    )


def note_renamed(connection: sqlite3.Connection, old_id: str, new_id: str) -> None:
    """A server and older copies of the store go on using the old id, so an erasure has to know it."""
    connection.execute("REPLACE INTO notes VALUES (?, ?)", (f"{_RENAMED}{old_id} {new_id}", clock.now()))


def new_ids(connection: sqlite3.Connection) -> dict[str, str]:
    """Returns the present id of each memory that a scrub has renamed, by its former one."""
    renamed = dict(
        key.split()[1:] for key in column_of(connection, "SELECT key FROM notes WHERE key GLOB ?", f"{_RENAMED}*")
    )
    for old_id in renamed:
        while renamed[old_id] in renamed:
            renamed[old_id] = renamed[renamed[old_id]]
    return renamed


def _delete_turns(connection: sqlite3.Connection, condition: str, value: str) -> int:
    unindex_turns(connection, condition, value)
    connection.execute(f"REPLACE INTO erased SELECT key, ? FROM turns WHERE {condition}", [clock.now(), value])
    return connection.execute(f"DELETE FROM turns WHERE {condition}", [value]).rowcount


def unindex_turns(connection: sqlite3.Connection, condition: str, value: str) -> None:
    """Does all that must be done before these turns are deleted."""
    chosen = f"FROM turns WHERE {condition}"
    connection.executemany(
        "INSERT INTO turn_words (turn_words, rowid, text) VALUES ('delete', ?, ?)",
        ((number, indexed_form(text)) for number, text in connection.execute(f"SELECT number, text {chosen}", [value])),
    )
    for table in ("turn_vectors", "turns_to_embed"):
        connection.execute(f"DELETE FROM {table} WHERE number IN (SELECT number {chosen})", [value])
    connection.execute(f"DELETE FROM sayings WHERE turn_key IN (SELECT key {chosen})", [value])
    withdraw_turns(connection, condition, value)
