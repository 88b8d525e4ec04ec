"""Notes what a team server has yet to hear of, in the transaction that makes the change."""

import sqlite3
from collections.abc import Iterable, Sequence

from zm.store.records import EVERYWHERE, Erasure, Memory
from zm.store.replication import AGAIN, SAVING_IN, Part, changed_parts

STAMP = "lower(hex(randomblob(12)))"
IS_FOLDER = "origins.project_id GLOB '/*'"

# Guesses are drawn from conversations, which stay on the machine.
_GUESSES = ("candidate", "rejected")


def note(connection: sqlite3.Connection, memory_id: str, parts: Iterable[Part]) -> None:
    connection.executemany(
        f"INSERT INTO outbox VALUES (?, ?, {STAMP}) ON CONFLICT DO UPDATE SET stamp = excluded.stamp",
        [(memory_id, part) for part in parts],
    )


def note_again(connection: sqlite3.Connection, memory_id: str, parts: Iterable[Part]) -> None:
    connection.executemany(
        f"INSERT OR IGNORE INTO outbox VALUES (?, ?, ? || {STAMP})", [(memory_id, part, AGAIN) for part in parts]
    )


def stamps(connection: sqlite3.Connection, memory_id: str) -> dict[Part, str]:
    return dict(connection.execute("SELECT part, stamp FROM outbox WHERE memory_id = ?", [memory_id]))


def note_save(connection: sqlite3.Connection, before: Memory | None, after: Memory) -> None:
    origin = before.project_id if before else after.saved_in
    if origin and after.project_id == EVERYWHERE:
        note_origin(connection, after.id, origin)
    if before is None and (folder := SAVING_IN.get()):
        note_origin(connection, after.id, folder)
    if after.superseded_by:
        _inherit_origins(connection, after.id, after.superseded_by)
    if before and before.team != after.team:
        note(connection, after.id, ["audience"])
    if before and after.state in _GUESSES:  # Its acceptance may have been undone.
        connection.execute("DELETE FROM outbox WHERE memory_id = ?", [after.id])
    elif before is None or before.state in _GUESSES:
        note(connection, after.id, ["new"] if after.state == "current" else [])
    else:
        is_back = after.state == "current" != before.state  # It may have been retired before there was a server.
        note(connection, after.id, ["new", *changed_parts(before, after)] if is_back else changed_parts(before, after))


def note_origin(connection: sqlite3.Connection, memory_id: str, origin: str) -> None:
    """A memory stays on the machine while its origin is refused. That is a folder, or a personal memory's project."""
    connection.execute("INSERT OR IGNORE INTO origins VALUES (?, ?)", (memory_id, origin))


def drop_folders(connection: sqlite3.Connection, memory_id: str) -> None:
    """The folder in which a memory was saved matters only until the memory is sent or erased."""
    connection.execute(f"DELETE FROM origins WHERE memory_id = ? AND {IS_FOLDER}", [memory_id])


def note_new_identity(connection: sqlite3.Connection, project_id: str) -> None:
    """The project has gained a remote, by which the server knows it from now on."""
    own = "SELECT id, 'place' FROM memories WHERE project_id = ?1 AND author IS NULL"
    for memory_id, part in connection.execute(
        f"{own} UNION ALL SELECT memory_id, 'rule' FROM rules WHERE project_id = ?1", [project_id]
    ).fetchall():
        note(connection, memory_id, [part])


def note_merge(connection: sqlite3.Connection, absorbed_id: str, project_id: str) -> None:
    """One project has become part of another, and what was chosen or refused for it must follow."""
    ids = project_id, absorbed_id
    connection.execute("UPDATE OR REPLACE origins SET project_id = ? WHERE project_id = ?", ids)
    connection.execute("UPDATE merged_projects SET into_id = ? WHERE into_id = ?", ids)
    connection.execute("REPLACE INTO merged_projects (into_id, id) VALUES (?, ?)", ids)
    # Either may have turns that the other's cursor has passed. The server takes a turn only once.
    connection.execute("DELETE FROM turn_cursors WHERE project_id IN (?, ?)", ids)


def note_replacement(connection: sqlite3.Connection, old_id: str, new_id: str) -> None:
    """The erasure of the old id only makes way for the same memory, redacted, under the new one."""
    connection.execute("REPLACE INTO replacements VALUES (?, ?)", (old_id, new_id))
    _inherit_origins(connection, old_id, new_id)


def note_erasure(connection: sqlite3.Connection, erasure: Erasure, memories: Sequence[Memory]) -> None:
    """A teammate's memory is erased for the team only when it is named. Otherwise it just leaves this machine."""
    for memory in memories:
        drop_folders(connection, memory.id)
        # If the erasure makes way for a redacted copy, a change of audience that was not sent yet holds for the copy.
        connection.execute("DELETE FROM outbox WHERE memory_id = ? AND part != 'audience'", [memory.id])
        if memory.author is None or memory.id == erasure.value:
            note(connection, memory.id, ["erase"])
            connection.execute("UPDATE replicated SET is_erased = 1 WHERE memory_id = ?", [memory.id])


def _inherit_origins(connection: sqlite3.Connection, old_id: str, heir_id: str) -> None:
    """A memory that the server has already does not come to be held back by one that folds into it."""
    connection.execute(
        "INSERT OR IGNORE INTO origins SELECT ?2, project_id FROM origins WHERE memory_id = ?1 "
        "AND ?2 NOT IN (SELECT memory_id FROM replicated)",
        (old_id, heir_id),
    )
