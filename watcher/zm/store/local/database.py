"""Connections to the store's file: one writer, a pool of readers, and SQLite's errors in plain words."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from zm.base.disk import obstacle_to_writing
from zm.base.errors import StoreError
from zm.base.files import signature
from zm.store.backups import SQLITE_MAGIC
from zm.store.local.migrations import migrate
from zm.store.local.rows import Record, Table

_GARBLED = "its schema is garbled"  # SQLite's own message then quotes bytes that are no text.
_IDLE_READERS = 4
# Up to this size the check is quick enough to finish before the first request is answered.
VERIFY_AT_ONCE_BYTES = 8 << 20


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._damage: str | None = None
        self._verified = False
        self.write_failure: str | None = None
        self._write_lock = threading.Lock()
        self._readers: list[sqlite3.Connection] = []
        require_recent_sqlite()
        with self._translating():
            if not os.path.lexists(path):
                self._create()
            # SQLite would take an emptied file for a new database.
            with path.open("rb") as file:
                if file.read(len(SQLITE_MAGIC)) != SQLITE_MAGIC:
                    raise self._damaged("it is not a SQLite database")
            # SQLite would open it for reading only, and stay so after the mode is put right.
            if not all(os.access(each, os.W_OK) for each in (path.parent, path)):
                raise self._unusable("it is read-only")
            if path.stat().st_size <= VERIFY_AT_ONCE_BYTES:
                self.verify()
            self._inode = path.stat().st_ino
            self._writer = self._connect(path)
            try:
                if not self._writer.execute("SELECT 1 FROM sqlite_master WHERE name = 'migrations'").fetchone():
                    raise self._damaged("it has no record of its format")
                migrate(self._writer, path)
            except BaseException:
                self._writer.close()
                raise

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with self._translating():
            try:
                connection = self._readers.pop()
            except IndexError:
                connection = self._connect(self._path)
            try:
                yield connection
            finally:
                if len(self._readers) < _IDLE_READERS:
                    self._readers.append(connection)
                else:
                    connection.close()

    @contextmanager
    def write(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Runs one transaction. A durable one survives a power cut, which matters for what no transcript holds."""
        try:
            with self._write_lock, self._translating():
                self._writer.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._writer.execute("BEGIN IMMEDIATE")
                changes = self._writer.total_changes
                with self._writer:
                    yield self._writer
                if self._writer.total_changes != changes:
                    self.write_failure = None
        except StoreError as error:
            self.write_failure = str(error)
            raise

    def rows(self, query: str, *values: object) -> list[Any]:
        with self.read() as connection:
            return connection.execute(query, values).fetchall()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def count(self, query: str, *values: object) -> int:
        """Runs a query whose answer is one number."""
        return int(self.rows(query, *values)[0][0])

    def records(self, table: Table[Record], condition: str, *values: object) -> list[Record]:
        """The condition may go on with an order and a limit."""
        return list(map(table.record, self.rows(f"{table.select} WHERE {condition}", *values)))

    def record(self, table: Table[Record], condition: str, *values: object) -> Record | None:
        return next(iter(self.records(table, f"{condition} LIMIT 1", *values)), None)

    def run(self, statement: str, *values: object, durable: bool = False) -> None:
        with self.write(durable=durable) as connection:
            connection.execute(statement, values)

    def is_in_place(self) -> bool:
        found = signature(self._path)
        return found is not None and found.inode == self._inode

    def rewrite(self) -> None:
        """Leaves no trace of deleted rows. Zeroing them is not enough: pages keep copies of rows that once moved."""
        with self._write_lock, self._translating():
            self._writer.execute("PRAGMA temp_store = FILE")  # Or the whole store would be copied into RAM.
            try:
                self._writer.execute("VACUUM")
            finally:
                self._writer.execute("PRAGMA temp_store = MEMORY")
        self._empty_log()

    def copy_to(self, file: Path) -> None:
        """Makes a checked copy of one moment, while writing goes on."""
        with self.read() as connection, closing(sqlite3.connect(file)) as copy:
            connection.backup(copy)
        if fault := fault_in(file):
            self._verified = False
            self.verify()
            raise StoreError(f"The copy of the store came out damaged ({fault}). Check its disk.")

    def _empty_log(self) -> None:
        """Empties the write-ahead log, which keeps old versions of pages."""
        with self._write_lock, self._translating():
            if self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(f"Another program is reading {self._path}. Close it, then run `zm daemon restart`.")

    def take_as_verified(self) -> None:
        self._verified = True

    def is_known_sound(self) -> bool:
        return self._verified and not self._damage

    def verify(self) -> None:
        if self._verified:
            return
        with self._translating():
            if fault := _check(f"{self._path.as_uri()}?mode=ro"):  # Closing it then cannot fold the log into it.
                raise self._damaged(fault)
        self._verified = True

    def close(self) -> None:
        if not self.is_in_place():  # SQLite would leave the log behind, for whatever file takes this one's place.
            self._empty_log()
        with self._write_lock:
            for connection in [*self._readers, self._writer]:
                connection.close()

    def _create(self) -> None:
        """Builds the store aside, so that a file at the real path is always a whole store."""
        draft = self._path.with_suffix(".new")
        for leftover in ("", "-journal", "-wal", "-shm"):
            Path(f"{draft}{leftover}").unlink(missing_ok=True)
        # A log left behind by a store that was moved away belongs to that store.
        if os.path.exists(log := f"{self._path}-wal"):
            os.replace(log, f"{log}.orphaned")
        draft.touch(0o600)
        with closing(self._connect(draft)) as connection:
            migrate(connection, draft)
            connection.execute("PRAGMA journal_mode = WAL")
        draft.replace(self._path)

    @staticmethod
    def _connect(path: Path) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", uri=True, timeout=5, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA secure_delete = FAST")
        connection.execute("PRAGMA fullfsync = ON")  # On macOS, a plain sync leaves the data in the drive's own cache.
        connection.execute("PRAGMA wal_autocheckpoint = 4000")  # Pages. Each checkpoint waits for the disk.
        connection.execute("PRAGMA journal_size_limit = 16777216")
        connection.execute("PRAGMA temp_store = MEMORY")
        return connection

    @contextmanager
    def _translating(self) -> Iterator[None]:
        if self._damage:
            raise StoreError(self._damage)
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(str(error)) from error
            raise self._unusable(str(error)) from error
        except OSError as error:
            raise self._unusable(str(error.strerror)) from error

    def _unusable(self, symptom: str) -> StoreError:
        remedy = "Close the program that has it open" if "locked" in symptom else "Check its disk and mode"
        cause = obstacle_to_writing(self._path.parent, self._path) or f"{symptom}. {remedy}"
        return StoreError(f"The store {self._path} cannot be used: {cause}, and zero-memory carries on by itself.")

    def _damaged(self, cause: str) -> StoreError:
        self._damage = (
            f"The store {self._path} is damaged ({cause}) and was left as it is. "
            "Run `zm backup restore`; or `zm daemon stop`, and move the file away to start an empty store."
        )
        return StoreError(self._damage)


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < (3, 37):
        raise StoreError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.37 is needed. Run the deploy script again with "
            "PYTHON= naming one that has it, such as a Python from uv."
        )


def fault_in(copy: Path) -> str | None:
    """Returns what is wrong with a store's file, if anything. Nobody may have the file open."""
    uri = f"{copy.as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("SELECT name, applied_at FROM migrations")
        return _check(uri)
    except sqlite3.Error as error:
        return str(error)
    except UnicodeDecodeError:
        return _GARBLED


def _check(uri: str) -> str | None:
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        try:
            verdict: str = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        except UnicodeDecodeError:
            return _GARBLED
    return None if verdict == "ok" else verdict.splitlines()[-1]
