"""The history of consent."""

from collections.abc import Sequence

from zm.store.records import ConsentSpan, IgnoreSpan
from zm.store.sqlite.database import Database
from zm.store.sqlite.rows import Table

CONSENT = Table("consent_spans", ConsentSpan, policy=dict)
IGNORE = Table("ignore_spans", IgnoreSpan)


class SqliteLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def spans(self) -> tuple[list[ConsentSpan], list[IgnoreSpan]]:
        with self._database.read() as connection:
            return (
                [CONSENT.record(row) for row in connection.execute(f"{CONSENT.select} ORDER BY since")],
                [IGNORE.record(row) for row in connection.execute(f"{IGNORE.select} ORDER BY since")],
            )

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
        with self._database.read() as connection:
            return dict(connection.execute("SELECT root, project_id FROM consent_claims"))

    def save_claim(self, root: str, project_id: str) -> None:
        with self._database.write(durable=True) as connection:
            connection.execute("REPLACE INTO consent_claims VALUES (?, ?)", (root, project_id))
