"""Squares one memory from the team server with what the store has."""

import sqlite3
from dataclasses import replace

from zm.base import clock
from zm.store.local.journal import LINKS
from zm.store.local.memories import RULES, read_memory, write_memories
from zm.store.local.syncing import outbox
from zm.store.records import REVERSED, NewMemory
from zm.store.replication import FIELDS, Incoming, with_parts


def take(connection: sqlite3.Connection, arrival: Incoming) -> list[int]:
    """Returns the numbers of the rows that it wrote."""
    memory = arrival.memory
    known = read_memory(connection, memory.id)
    before = connection.execute("SELECT server_project_id FROM replicated WHERE memory_id = ?", [memory.id]).fetchone()
    if known and not before and known.state != "current" == memory.state:  # Retired while another server was in use.
        outbox.note(connection, memory.id, ["state"])
    waiting = outbox.stamps(connection, memory.id)
    if known is None and (before or "erase" in waiting):  # It was erased here.
        return []
    if known and before and before[0] == arrival.server_project_id and "place" not in waiting:
        # The project may have another remote here by now, and keeps its memories all the same.
        memory = replace(memory, project_id=known.project_id)
    connection.execute(
        "REPLACE INTO replicated SELECT ?, user, ?, 0 FROM account", (memory.id, arrival.server_project_id)
    )
    if "rule" not in waiting:
        connection.execute("DELETE FROM rules WHERE memory_id = ?", [memory.id])
        connection.executemany(f"INSERT OR IGNORE {RULES.into}", [RULES.row(arrival.rule)] if arrival.rule else [])
    connection.executemany(f"INSERT OR IGNORE {LINKS.into}", map(LINKS.row, arrival.links))
    if known is None:
        return write_memories(connection, [NewMemory(memory, arrival.digest, None)], [])
    merged = with_parts(replace(known, author=memory.author), memory, FIELDS.keys() - waiting.keys())
    is_reversed = known.state == "current" and merged.state in ("superseded", "forgotten")
    if is_reversed and merged.team and not merged.author:
        connection.execute("REPLACE INTO notes VALUES (?, ?)", (REVERSED + memory.id, clock.now()))
    return write_memories(connection, [], [merged])
