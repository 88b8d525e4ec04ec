"""One moment of the store, for a reader without a daemon. It creates, changes and upgrades nothing."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from zm.base.errors import StoreError
from zm.store.local.database import VERIFY_AT_ONCE_BYTES, Database
from zm.store.local.migrations import MIGRATIONS, migrate
from zm.store.migrating import refuse_if_newer


class Snapshot(Database):
    def __init__(self, path: Path) -> None:
        """Where there is no store yet, it is an empty one, with schema 0. Raises StoreError."""
        self._path, self._damage, self.schema = path, None, 0
        with self._translating():
            self._connection = self._open() if os.path.lexists(path) else sqlite3.connect("", isolation_level=None)
            if self.schema < len(MIGRATIONS):
                migrate(self._connection, path)
                self._connection.execute("PRAGMA query_only = ON")

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with self._translating():
            yield self._connection

    def close(self) -> None:
        self._connection.close()

    def _open(self) -> sqlite3.Connection:
        # Without a log there is no writer, and any other way of opening would leave a log behind.
        mode = "mode=ro" if os.path.exists(f"{os.path.realpath(self._path)}-wal") else "immutable=1"
        size = self._path.stat().st_size
        connection = sqlite3.connect(f"{self._path.as_uri()}?{mode}", uri=True, timeout=1, isolation_level=None)
        connection.execute("BEGIN")
        if not size or not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'migrations'").fetchone():
            raise self._damaged("it has no record of its format")
        applied = {name for (name,) in connection.execute("SELECT name FROM migrations")}
        refuse_if_newer(applied, MIGRATIONS, f"The store {self._path}")
        if size <= VERIFY_AT_ONCE_BYTES and connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise self._damaged("it fails SQLite's check")
        self.schema = len(applied)
        if self.schema == len(MIGRATIONS):
            return connection
        # The daemon will upgrade it. Until then, a private temporary copy is.
        with closing(connection):
            copy = sqlite3.connect("", isolation_level=None)
            connection.backup(copy)
        return copy

    def _unusable(self, symptom: str) -> StoreError:
        return StoreError(f"The store {self._path} cannot be read: {symptom}. `zm doctor` says more.")
