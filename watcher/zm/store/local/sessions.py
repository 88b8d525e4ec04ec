"""Sessions as hooks report them, and what each was told."""

import sqlite3
from dataclasses import replace

from zm.store.local.database import Database
from zm.store.local.rows import OF_SESSION, Table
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
        return self._database.record(SESSIONS, OF_SESSION, *key)

    def find(self, id_or_thread: str) -> Session | None:
        return self._database.record(SESSIONS, "session_id = ?1 OR thread = ?1 ORDER BY seen_at DESC", id_or_thread)

    def latest(self, project_id: str, limit: int) -> list[Session]:
        return self._database.records(SESSIONS, "project_id = ? ORDER BY seen_at DESC LIMIT ?", project_id, limit)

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
        self._database.run(f"UPDATE sessions SET receipt_shown = 1 WHERE {OF_SESSION}", *key)

    def shown_whole(self, session: Session) -> set[str]:
        """Returns the ids of the memories that the session's present window already holds."""
        query = f"SELECT value FROM deliveries, json_each(whole_ids) WHERE {OF_SESSION} AND window = ?"
        return set(self._database.column(query, *session.key, session.window))

    def ever_shown(self, session: Session) -> set[str]:
        """Returns those that it may still go by: after a compaction, a summary can hold any earlier one."""
        shown = "SELECT value FROM deliveries, json_each({}) WHERE client = ?1 AND session_id = ?2 AND window >= ?3"
        query = " UNION ".join(map(shown.format, ("whole_ids", "clipped_ids")))
        return set(self._database.column(query, *session.key, 0 if session.compacted else session.window))

    def retired_by(self, key: SessionKey, kind: str) -> set[str]:
        """Returns the ids that deliveries of this kind name among their reasons."""
        query = f"SELECT key FROM deliveries, json_each(reasons) WHERE {OF_SESSION} AND kind = ?"
        return set(self._database.column(query, *key, kind))

    def deliveries(self, key: SessionKey) -> list[Delivery]:
        return self._database.records(DELIVERIES, f"{OF_SESSION} ORDER BY at", *key)

    def has_had(self, key: SessionKey, kind: str) -> bool:
        return bool(
            self._database.rows(f"SELECT 1 FROM deliveries WHERE {OF_SESSION} AND kind = ? LIMIT 1", *key, kind)
        )

    def last_seen(self) -> dict[str, float]:
        """Returns the time of each client's last hook."""
        return dict(self._database.rows("SELECT client, max(seen_at) FROM sessions GROUP BY client"))


def _insert(connection: sqlite3.Connection, session: Session, delivery: Delivery) -> None:
    connection.execute(
        f"INSERT {DELIVERIES.into_with('client', 'session_id', 'window')}",
        [*DELIVERIES.row(delivery), *session.key, session.window],
    )
