"""The history of consent."""

from collections.abc import Sequence

from zm.store.local.database import Database
from zm.store.local.rows import Table
from zm.store.records import ConsentSpan, IgnoreSpan

CONSENT = Table("consent_spans", ConsentSpan, policy=dict)
IGNORE = Table("ignore_spans", IgnoreSpan)


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def spans(self) -> tuple[list[ConsentSpan], list[IgnoreSpan]]:
        """Both lists are oldest first."""
        consent = self._database.records(CONSENT, "1 ORDER BY since")
        ignore = self._database.records(IGNORE, "1 ORDER BY since")
        (last_read,) = self._database.column("SELECT ifnull(max(read_at), 0) FROM cursors")
        # A daemon that was killed has not saved how long the open span held, but its other records show it.
        if consent:
            consent[-1].until = max(consent[-1].until, last_read, *(span.until or span.since for span in ignore))
        return consent, ignore

    def marked_folders(self) -> list[str]:
        """Returns the folders that have ever held the ignore marker."""
        return self._database.column("SELECT DISTINCT folder FROM ignore_spans")

    def save_consent(self, spans: Sequence[ConsentSpan]) -> None:
        with self._database.write() as connection:
            connection.executemany(f"REPLACE {CONSENT.into}", map(CONSENT.row, spans))

    def save_ignore(self, span: IgnoreSpan) -> None:
        self._database.run(f"REPLACE {IGNORE.into}", *IGNORE.row(span))

    def pauses(self) -> list[tuple[float, float]]:
        return self._database.rows("SELECT since, until FROM pauses")

    def save_pause(self, since: float, until: float) -> None:
        self._database.run("REPLACE INTO pauses VALUES (?, ?)", since, until, durable=True)

    def is_session_off(self, session_id: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM sessions_off WHERE id = ?", session_id))

    def save_session_off(self, session_id: str) -> None:
        self._database.run("REPLACE INTO sessions_off VALUES (?)", session_id, durable=True)

    def claims(self) -> dict[str, str]:
        """Returns, for each path that `zm capture` wrote, the project that it meant."""
        return dict(self._database.rows("SELECT root, project_id FROM consent_claims"))

    def save_claim(self, root: str, project_id: str) -> None:
        self._database.run("REPLACE INTO consent_claims VALUES (?, ?)", root, project_id, durable=True)
