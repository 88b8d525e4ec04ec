"""Undoes the changes to the user's own memories since a backup, for `zm backup restore --exact`.

It works through the outbox like any other change, or the next sync would bring the later state back. What is shared
belongs to the team and stays as it is, and what was taken back from a team is not shared again.
"""

import sqlite3
from dataclasses import replace

from zm.base import clock
from zm.store.local.erasing.removal import delete_memories
from zm.store.local.memories import MEMORIES, RULES, write_memories
from zm.store.local.syncing import outbox
from zm.store.records import Memory
from zm.store.replication import FIELDS, with_parts


def go_back(connection: sqlite3.Connection) -> None:
    """The backup is attached under that name, and the main store has every memory of it."""
    earlier = {each.id: each for each in _memories(connection, "backup", "1")}
    sent = {memory_id for (memory_id,) in connection.execute("SELECT memory_id FROM main.replicated")}
    never_sent = []
    for now in _memories(connection, "main", "scope != 'team'"):
        if then := earlier.get(now.id):
            wanted = with_parts(now, then, FIELDS.keys() - ({"place"} if then.scope == "team" else set()))
        elif now.id not in sent:
            never_sent.append(now)
            continue
        elif now.state == "current":  # Only an erasure takes a memory off a server.
            wanted = replace(
                now, state="forgotten", state_changed_at=clock.now(), state_reason="A backup was restored."
            )
        else:
            continue
        if wanted != now:
            outbox.note_save(connection, now, wanted)
            write_memories(connection, [], [wanted])
    delete_memories(connection, never_sent)
    connection.executemany("DELETE FROM main.outbox WHERE memory_id = ?", [(each.id,) for each in never_sent])
    _put_back_rules(connection)
    link = "source, target, type, project_id"
    connection.execute(f"DELETE FROM main.links WHERE ({link}) NOT IN (SELECT {link} FROM backup.links)")
    # So that an import which was undone can be made again.
    connection.execute(
        "DELETE FROM main.notes WHERE key GLOB 'imported *' AND key NOT IN (SELECT key FROM backup.notes)"
    )


def _put_back_rules(connection: sqlite3.Connection) -> None:
    now, then = (set(connection.execute(f"SELECT {RULES.columns} FROM {side}.rules")) for side in ("main", "backup"))
    for memory_id in {RULES.record(row).memory_id for row in now ^ then}:
        connection.execute("DELETE FROM main.rules WHERE memory_id = ?", [memory_id])
        outbox.note(connection, memory_id, ["rule"])
    connection.executemany(f"INSERT {RULES.into}", then - now)


def _memories(connection: sqlite3.Connection, side: str, condition: str) -> list[Memory]:
    rows = connection.execute(f"SELECT {MEMORIES.columns} FROM {side}.memories WHERE {condition}")
    return [MEMORIES.record(row) for row in rows]
