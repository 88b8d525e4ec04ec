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
        """Oldest first."""
        with self._database.read() as connection:
            consent = [CONSENT.record(row) for row in connection.execute(f"{CONSENT.select} ORDER BY since")]
            ignore = [IGNORE.record(row) for row in connection.execute(f"{IGNORE.select} ORDER BY since")]
            (last_read,) = connection.execute("SELECT ifnull(max(read_at), 0) FROM cursors").fetchone()
        if (
            consent
        ):  # A daemon that was killed has not saved how long the open span held, but its other records show it.
            consent[-1].until = max(consent[-1].until, last_read, *(span.until or span.since for span in ignore))
        return consent, ignore

    def marked_folders(self) -> list[str]:
        """Those that have ever held the ignore marker."""
        with self._database.read() as connection:
            return [folder for (folder,) in connection.execute("SELECT DISTINCT folder FROM ignore_spans")]

    def save_consent(self, spans: Sequence[ConsentSpan]) -> None:
        with self._database.write() as connection:
            connection.executemany(f"REPLACE {CONSENT.into}", map(CONSENT.row, spans))

    def save_ignore(self, span: IgnoreSpan) -> None:
        with self._database.write() as connection:
            connection.execute(f"REPLACE {IGNORE.into}", IGNORE.row(span))

    def claims(self) -> dict[str, str]:
        """For each path that `zm capture` wrote, the project that it meant."""
        with self._database.read() as connection:
            return dict(connection.execute("SELECT root, project_id FROM consent_claims"))

    def save_claim(self, root: str, project_id: str) -> None:
        with self._database.write(durable=True) as connection:
            connection.execute("REPLACE INTO consent_claims VALUES (?, ?)", (root, project_id))
