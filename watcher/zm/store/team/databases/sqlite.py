"""The team store on SQLite."""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from types import MappingProxyType

from zm.base.errors import StoreError
from zm.store.index.keywords import indexed_form, phrase
from zm.store.index.scoring import numbers_from, pack, unpack
from zm.store.local.rows import LISTED, listed
from zm.store.records import Vector
from zm.store.team.databases.sql import WAIT_FOR_WRITERS_SECONDS, Examined, Index, Labels, Row, Sql, Where
from zm.store.team.databases.vector_cache import VectorCache

_SEARCH_TABLES = """
    CREATE TABLE {0} (
        number INTEGER PRIMARY KEY, place TEXT NOT NULL, kind TEXT NOT NULL, scope TEXT NOT NULL, vector BLOB
    );
    CREATE INDEX {0}_by_place ON {0} (place, kind, scope);
    CREATE INDEX {0}_without_vector ON {0} (number) WHERE vector IS NULL;
    CREATE VIRTUAL TABLE {0}_words USING fts5(text, columnsize=0, tokenize='porter unicode61 remove_diacritics 2')
"""
_INDEXES: tuple[Index, ...] = ("memory_index", "turn_index")
_WAIT_FOR_READERS_MILLISECONDS = 250


class SqliteDatabase:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        # Up to 3.51.2, SQLite can corrupt a database that one connection writes while another checkpoints it.
        self._writing = threading.RLock()
        self._vectors = {index: VectorCache(index) for index in _INDEXES}
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)
        except OSError as error:
            raise StoreError(f"The database {path} cannot be made: {error.strerror}.") from None

    @contextmanager
    def connect(self) -> Iterator[Sql]:
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._open()
            try:
                yield _Connection(connection, self._vectors, self._one_writer)
            finally:
                self._idle.append(connection)
        except sqlite3.Error as error:
            raise StoreError(f"The database {self._path} cannot be used: {error}.") from error

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _one_writer(self) -> Iterator[None]:
        if not self._writing.acquire(timeout=WAIT_FOR_WRITERS_SECONDS):
            raise sqlite3.OperationalError("database is locked")
        try:
            yield
        finally:
            self._writing.release()

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, timeout=WAIT_FOR_WRITERS_SECONDS, isolation_level=None, check_same_thread=False
        )
        deadline = time.monotonic() + WAIT_FOR_WRITERS_SECONDS
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # This one statement does not wait for a lock by itself.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = NORMAL", "fullfsync = ON"):
            connection.execute(f"PRAGMA {setting}")
        return connection


class _Connection:
    words = MappingProxyType(
        {
            "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
            "unlogged": "",
            "heir_in_record": "json_extract(record, '$.superseded_by')",
            "text_in_record": "json_extract(record, '$.text')",
            "order_in_record": ", ".join(
                f"json_extract(record, '$.{key}')" for key in ("project_id", "position", "at")
            ),
            "search_tables": ";".join(map(_SEARCH_TABLES.format, _INDEXES)),
        }
    )

    def __init__(
        self,
        connection: sqlite3.Connection,
        vectors: dict[Index, VectorCache],
        one_writer: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._connection = connection
        self._one_writer = one_writer
        self._vectors = vectors

    def joined(self, column: str) -> str:
        return f"group_concat({column})"

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def rows(self, query: str, *values: object, is_frequent: bool = False) -> list[Row]:
        with nullcontext() if query.lstrip().startswith("SELECT") else self._one_writer():
            return self._connection.execute(query, values).fetchall()

    def run(self, statement: str, *values: object) -> int:
        with self._one_writer():
            return self._connection.execute(statement, values).rowcount

    @contextmanager
    def transaction(self, holders: Collection[str] | None = None) -> Iterator[None]:
        with self._one_writer(), self._savepoint() if self._connection.in_transaction else self._durable_transaction():
            yield

    def lock(self, holders: Collection[str]) -> None:
        """SQLite has one writer at a time in any case."""

    def add_to_index(self, index: Index, number: int, labels: Labels, text: str) -> None:
        self.run(f"INSERT INTO {index} VALUES (?, ?, ?, ?, NULL)", number, *labels)
        self.run(f"INSERT INTO {index}_words (rowid, text) VALUES (?, ?)", number, indexed_form(text))

    def remove_from_index(self, index: Index, where: Where) -> None:
        self.run(
            f"DELETE FROM {index}_words WHERE rowid IN (SELECT number FROM {index} WHERE {where.sql})", *where.values
        )
        self.run(f"DELETE FROM {index} WHERE {where.sql}", *where.values)

    def set_vector(self, index: Index, number: int, vector: Vector) -> None:
        self.run(f"UPDATE {index} SET vector = ? WHERE number = ?", pack(vector), number)

    def vectors(self, index: Index, numbers: Sequence[int]) -> dict[int, Vector]:
        query = f"SELECT number, vector FROM {index} WHERE number IN {LISTED} AND +vector IS NOT NULL"
        return {number: unpack([packed])[0] for number, packed in self.rows(query, listed(numbers))}

    def holders(self, index: Index, where: Where, groups: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        query = (
            f"SELECT number FROM {index}_words AS words CROSS JOIN {index} ON number = words.rowid "
            f"WHERE {index}_words MATCH ? AND {where.sql} ORDER BY words.rowid DESC LIMIT ?"
        )
        return [
            [number for (number,) in self.rows(query, " AND ".join(map(phrase, terms)), *where.values, most)]
            for terms in groups
        ]

    def nearest(self, index: Index, where: Where, vector: Vector, limit: int, *, exact: bool) -> dict[int, float]:
        query = f"SELECT group_concat(number) FROM {index} WHERE {where.sql}"
        in_view = numbers_from(self._connection, query, where.values)
        return self._vectors[index].nearest(self._connection, in_view, vector, limit)

    def examine(self, numbers: Sequence[int], terms: Sequence[str], vector: "Vector | None") -> dict[int, Examined]:
        chosen = listed(numbers)
        holding = f"SELECT rowid FROM memory_index_words WHERE memory_index_words MATCH ? AND +rowid IN {LISTED}"
        held = [{number for (number,) in self.rows(holding, phrase(term), chosen)} for term in terms]
        return {
            number: (
                None if vector is None or packed is None else float(unpack([packed])[0] @ vector),
                [number in each for each in held],
            )
            for number, packed in self.rows(f"SELECT number, vector FROM memory_index WHERE number IN {LISTED}", chosen)
        }

    def rewrite(self, indexes: Collection[Index]) -> bool:
        for index in indexes:
            self.run(f"INSERT INTO {index}_words ({index}_words) VALUES ('optimize')")
        self.run("VACUUM")
        return True

    def empty_log(self) -> bool:
        # A checkpoint keeps every writer out while it waits, and reports a reader that outlasts it only in its result.
        self.rows(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS_MILLISECONDS}")
        try:
            ((is_busy, _, _),) = self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.rows(f"PRAGMA busy_timeout = {WAIT_FOR_WRITERS_SECONDS * 1000}")
        return not is_busy

    @contextmanager
    def _durable_transaction(self) -> Iterator[None]:
        self.run("PRAGMA synchronous = FULL")
        try:
            self.run("BEGIN IMMEDIATE")
            with self._connection:
                yield
        finally:
            self.run("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        self.run("SAVEPOINT nested")
        try:
            yield
        except BaseException:
            self.run("ROLLBACK TO nested")
            raise
        finally:
            self.run("RELEASE nested")
