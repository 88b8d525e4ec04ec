"""Keeps track of the turns that a team server has been sent, and of those that it must drop again."""

import sqlite3
from collections.abc import Collection, Mapping, Sequence

from zm.store.local.conversations import TURNS
from zm.store.local.database import Database
from zm.store.local.rows import LISTED, listed
from zm.store.records import Turn

# A project's turns have been sent up to its cursor. Those up to the account's number were an earlier user's.
_SENT_UP_TO = """max(
    ifnull((SELECT turns_sent FROM account), 0),
    ifnull((SELECT number FROM turn_cursors WHERE turn_cursors.project_id = {}), 0)
)"""
_RECEIVED = "turns received of "


class UploadedTurns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def unsent(self, project_ids: Collection[str], limit: int) -> tuple[list[tuple[int, Turn]], int] | None:
        """Returns numbered turns and the number up to which no other is owed, or None if all are sent."""
        projects = listed(project_ids)
        with self._database.read() as connection:
            start, end = connection.execute(
                f"SELECT min({_SENT_UP_TO.format('value')}), (SELECT max(number) FROM turns) FROM json_each(?)",
                [projects],
            ).fetchone()
            if start is None or end is None or start >= end:
                return None
            rows = connection.execute(
                f"SELECT number, {TURNS.columns} FROM turns WHERE number > ? AND number <= ? "
                f"AND +project_id IN {LISTED} AND number > {_SENT_UP_TO.format('turns.project_id')} "
                "ORDER BY number LIMIT ?",
                (start, end, projects, limit),
            )
            turns = [(row[0], TURNS.record(row[1:])) for row in rows]
        return turns, turns[-1][0] if len(turns) == limit else end

    def note_sent(self, project_ids: Collection[str], up_to: int) -> None:
        with self._database.write() as connection:
            connection.executemany(
                "INSERT INTO turn_cursors VALUES (?1, ?2) ON CONFLICT DO UPDATE SET number = max(number, ?2)",
                [(project_id, up_to) for project_id in project_ids],
            )

    def received(self) -> dict[str, int]:
        """Returns up to which of the server's numbers this machine has had each project's turns."""
        query = (
            f"SELECT substr(key, {len(_RECEIVED) + 1}), CAST(value AS INTEGER) FROM notes WHERE key GLOB '{_RECEIVED}*'"
        )
        return dict(self._database.rows(query))

    def note_received(self, numbers: Mapping[str, int]) -> None:
        with self._database.write() as connection:
            connection.executemany(f"REPLACE INTO notes VALUES ('{_RECEIVED}' || ?, ?)", numbers.items())

    def to_withdraw(self, limit: int) -> dict[str, Turn | None]:
        """Returns the keys of turns that the server must drop, each with the cleaned turn that replaces it, if any."""
        with self._database.read() as connection:
            keys = [key for (key,) in connection.execute("SELECT key FROM turns_to_withdraw LIMIT ?", [limit])]
            return _as_they_are(connection, keys)

    def note_withdrawn(self, withdrawn: dict[str, Turn | None]) -> None:
        """A turn that has changed again since it was read stays to be withdrawn."""
        with self._database.write() as connection:
            now = _as_they_are(connection, list(withdrawn))
            keys = listed([key for key, turn in withdrawn.items() if now[key] == turn])
            connection.execute(f"DELETE FROM turns_to_withdraw WHERE key IN {LISTED}", [keys])
            connection.execute("INSERT OR IGNORE INTO withdrawn_turns SELECT value FROM json_each(?)", [keys])


def start_over(connection: sqlite3.Connection) -> None:
    """The server may lack turns that were sent, and may hold some that were withdrawn."""
    connection.execute("DELETE FROM turn_cursors")
    connection.execute(f"DELETE FROM notes WHERE key GLOB '{_RECEIVED}*'")
    connection.execute("INSERT OR IGNORE INTO turns_to_withdraw (key) SELECT key FROM withdrawn_turns")


def _as_they_are(connection: sqlite3.Connection, keys: Sequence[str]) -> dict[str, Turn | None]:
    was_sent = f"number > (SELECT turns_sent FROM account) AND number <= {_SENT_UP_TO.format('turns.project_id')}"
    rows = connection.execute(f"{TURNS.select} WHERE key IN {LISTED} AND {was_sent}", [listed(keys)])
    turns = {turn.key: turn for turn in map(TURNS.record, rows)}
    return {key: turns.get(key) for key in keys}
