"""Takes what it can from a store that is about to be replaced, and may be damaged."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

# Without these, later turns could not be read again: they say when there was consent, and where each session was.
_CARRIED = ("consent_spans", "ignore_spans", "consent_claims", "projects", "checkouts", "sessions")


def carry_over(source: Path, target: Path) -> None:
    """Only between two states of one store. The source is not changed."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(target.as_uri(), uri=True)) as connection:
        connection.execute("ATTACH ? AS source", [f"{source.as_uri()}?mode=ro"])
        created = "SELECT min(applied_at) FROM {}.migrations"
        if connection.execute(f"SELECT ({created.format('main')}) = ({created.format('source')})").fetchone()[0]:
            with connection:
                for table in _CARRIED:
                    connection.execute(f"REPLACE INTO main.{table} SELECT * FROM source.{table} ORDER BY rowid")


def fold_log_into(database: Path) -> None:
    with suppress(sqlite3.Error), closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
