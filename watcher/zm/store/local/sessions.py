"""Sessions as hooks report them, and what each was told."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace

import orjson

from zm.store.local.database import Database
from zm.store.local.rows import Table
from zm.store.records import Delivery, Session, SessionKey

SESSIONS = Table("sessions", Session, noted=list, other_folders=list)
DELIVERIES = Table("deliveries", Delivery, whole_ids=tuple, clipped_ids=tuple, reasons=dict)

_MOST_UNSAVED = 500


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database
        # While the disk is full. Forgetting them would bring the whole briefing again at every prompt.
        self._unsaved: dict[SessionKey, Session] = {}

    def get(self, key: SessionKey) -> Session | None:
        if unsaved := self._unsaved.get(key):
            return replace(unsaved)
        return next(iter(self._select("client = ? AND session_id = ?", key)), None)

    def find(self, id_or_thread: str) -> Session | None:
        found = self._select("session_id = ? OR thread = ? ORDER BY seen_at DESC", [id_or_thread] * 2)
        return next(iter(found), None)

    def latest(self, project_id: str, limit: int) -> list[Session]:
        return self._select("project_id = ? ORDER BY seen_at DESC LIMIT ?", (project_id, limit))

    def save(self, session: Session, delivery: Delivery | None = None) -> None:
        if len(self._unsaved) >= _MOST_UNSAVED:
            self._unsaved.clear()
        self._unsaved[session.key] = session
        with self._database.write() as connection:
            connection.execute(f"REPLACE {SESSIONS.into}", SESSIONS.row(session))
            if delivery:
                _insert(connection, session, delivery)
        self._unsaved.pop(session.key, None)

    def record(self, session: Session, delivery: Delivery) -> None:
        with self._database.write() as connection:
            _insert(connection, session, delivery)

    def mark_receipt_shown(self, key: SessionKey) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE sessions SET receipt_shown = 1 WHERE client = ? AND session_id = ?", key)

    def shown_whole(self, session: Session) -> set[str]:
        """Ids of the memories that the session's present window already holds."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT whole_ids FROM deliveries WHERE client = ? AND session_id = ? AND window = ? "
                "AND whole_ids != '[]'",
                (*session.key, session.window),
            )
            return {memory_id for (ids,) in rows for memory_id in orjson.loads(ids)}

    def deliveries(self, key: SessionKey) -> list[Delivery]:
        with self._database.read() as connection:
            rows = connection.execute(f"{DELIVERIES.select} WHERE client = ? AND session_id = ? ORDER BY at", key)
            return [DELIVERIES.record(row) for row in rows]

    def has_had(self, key: SessionKey, kind: str) -> bool:
        with self._database.read() as connection:
            query = "SELECT 1 FROM deliveries WHERE client = ? AND session_id = ? AND kind = ? LIMIT 1"
            return connection.execute(query, (*key, kind)).fetchone() is not None

    def last_seen(self) -> dict[str, float]:
        """By client."""
        with self._database.read() as connection:
            return dict(connection.execute("SELECT client, max(seen_at) FROM sessions GROUP BY client"))

    def _select(self, condition: str, values: Sequence[object]) -> list[Session]:
        with self._database.read() as connection:
            return [SESSIONS.record(row) for row in connection.execute(f"{SESSIONS.select} WHERE {condition}", values)]


def _insert(connection: sqlite3.Connection, session: Session, delivery: Delivery) -> None:
    connection.execute(
        f"INSERT {DELIVERIES.into_with('client', 'session_id', 'window')}",
        [*DELIVERIES.row(delivery), *session.key, session.window],
    )
