"""Takes out of a session what the person took back in the client.

A rewind is kept as a row, so that it holds however often, and in whatever order, the session's files are read.
"""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace

from zm.base.times import from_iso
from zm.store.local.erasing.removal import unindex_turns
from zm.store.local.rows import LISTED, OF_SESSION, listed
from zm.store.records import FROM_TURN, TAKEN_BACK, Batch, SessionKey, ToolCall, Turn

_REWIND = "rewind"
# A commit is still there after the conversation has been rewound.
_OUTLASTS = f"kind = '{_REWIND}' OR (kind = 'command' AND NOT failed AND detail != '')"


def apply_rewinds(connection: sqlite3.Connection, batch: Batch) -> tuple[Batch, int]:
    """Returns the batch without the rows that were taken back, and how many stored turns it has deleted."""
    new = [
        (SessionKey(each.client, each.session_id), each.subject, each.position)
        for each in batch.facts
        if each.kind == _REWIND
    ]
    deleted = sum(
        _delete(connection, session, "at >= ? AND position < ?", from_iso(since), until)
        for session, since, until in new
    )
    if batch.survivors:
        deleted += _keep_only(connection, *batch.survivors)
    query = (
        f"SELECT client, session_id, subject, position FROM facts WHERE kind = '{_REWIND}' AND session_id IN {LISTED}"
    )
    known = connection.execute(query, [listed(work.session_id for work in batch.work)])
    rewinds = [(SessionKey(*row[:2]), row[2], row[3]) for row in known] + new
    if not rewinds:
        return batch, deleted
    stretches = [(session, from_iso(since) or 0, until) for session, since, until in rewinds]

    def stands(row: Turn | ToolCall) -> bool:
        own = row.client, row.session_id
        return not any(
            own == session and since <= row.at and row.position < until for session, since, until in stretches
        )

    def outlasts(call: ToolCall) -> bool:
        return call.kind == _REWIND or (call.kind == "command" and call.failed is False and bool(call.detail))

    facts = [each for each in batch.facts if stands(each) or outlasts(each)]
    return replace(batch, turns=list(filter(stands, batch.turns)), facts=facts), deleted


def _keep_only(connection: sqlite3.Connection, session: SessionKey, keys: Sequence[str]) -> int:
    """A file that has lost even its first turn was replaced, or is being written anew, and proves nothing."""
    first = connection.execute(f"SELECT key FROM turns WHERE {OF_SESSION} ORDER BY position", session).fetchone()
    return _delete(connection, session, f"key NOT IN {LISTED}", listed(keys)) if first and first[0] in keys else 0


def _delete(connection: sqlite3.Connection, session: SessionKey, condition: str, *given: object) -> int:
    condition, values = f"{OF_SESSION} AND {condition}", [*session, *given]
    connection.execute(f"DELETE FROM facts WHERE {condition} AND NOT ifnull({_OUTLASTS}, 0)", values)
    return delete_turns(
        connection, [key for (key,) in connection.execute(f"SELECT key FROM turns WHERE {condition}", values)]
    )


def delete_turns(connection: sqlite3.Connection, keys: Sequence[str]) -> int:
    """What was learned from them is retired afterwards."""
    if keys:
        connection.execute(
            f"REPLACE INTO notes SELECT '{TAKEN_BACK}' || id, created_at FROM memories WHERE source IN {LISTED}",
            [listed(FROM_TURN + key for key in keys)],
        )
        unindex_turns(connection, f"key IN {LISTED}", listed(keys))
        connection.execute(f"DELETE FROM turns WHERE key IN {LISTED}", [listed(keys)])
    return len(keys)
