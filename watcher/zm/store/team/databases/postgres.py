"""The team store on PostgreSQL, with pgvector and full-text search."""

import re
import select
import time
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from weakref import WeakKeyDictionary

import numpy as np
import orjson
import psycopg
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool

from zm.base.errors import StoreError
from zm.base.text import one_line
from zm.store.index.keywords import indexed_form
from zm.store.records import Vector
from zm.store.team.databases.sql import WAIT_FOR_WRITERS_SECONDS, Examined, Index, Labels, Row, Sql, Where

_SEARCH_TABLES = """
    CREATE TABLE {0} (
        number BIGINT PRIMARY KEY, place TEXT NOT NULL, kind TEXT NOT NULL, scope TEXT NOT NULL,
        words tsvector NOT NULL, vector halfvec(384)
    );
    CREATE INDEX {0}_by_place ON {0} (place, kind, scope);
    CREATE INDEX {0}_without_vector ON {0} (number) WHERE vector IS NULL;
    CREATE INDEX {0}_by_word ON {0} USING gin (words) WITH (fastupdate = off);
    CREATE INDEX {0}_by_meaning ON {0} USING hnsw (vector halfvec_ip_ops) WITH (m = 24, ef_construction = 128)
"""
_WRITERS_LOCK = 0x7A6D
_CONNECT_SECONDS = 5
_TRUSTED_SECONDS = 0.05  # A busy server would otherwise spend much of its time on checking connections.
_INDEXED_CHARACTERS = 200_000  # A tsvector holds a megabyte.
_SESSION_SETTINGS = {
    # Without it, a filter is applied to the nearest few only, and may leave none.
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.ef_search": "100",
    "hnsw.scan_mem_multiplier": "4",
    "lock_timeout": f"{WAIT_FOR_WRITERS_SECONDS}s",
    # A server that freezes in the middle of a write must not hold up the others.
    "idle_in_transaction_session_timeout": "10s",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}
_TABLES_WITH_TEXT: dict[Index, tuple[str, ...]] = {
    "memory_index": ("memories", "rules", "links", "projects"),
    "turn_index": ("turns", "projects"),
}
# Rewriting a search index builds its graph of vectors anew, and all searches wait for that.
_MOST_INDEX_ROWS_REWRITTEN = 2000
# A vacuum keeps a deleted row while any transaction that is older than the deletion could still see it.
_OLDER_TRANSACTIONS = """
    SELECT 1 FROM pg_stat_activity, (SELECT min(age(xmin)) AS newest FROM wipes WHERE is_rewritten = 0) AS deletion
    WHERE pid != pg_backend_pid()
    AND (age(backend_xid) >= newest OR (age(backend_xmin) >= newest AND datname = current_database()))
"""
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_TERM = "phraseto_tsquery('english', ?)"


class PostgresDatabase:
    def __init__(self, url: str, connections: int) -> None:
        self._returned_at = WeakKeyDictionary[psycopg.Connection[Row], float]()
        options = {"autocommit": True, "connect_timeout": _CONNECT_SECONDS}
        with _translating(), psycopg.connect(url, autocommit=True, connect_timeout=_CONNECT_SECONDS) as first:
            _require_pgvector(_Connection(first))
        self._pool = ConnectionPool(
            url,
            kwargs=options | {"client_encoding": "utf8"},
            min_size=1,
            max_size=connections,
            timeout=_CONNECT_SECONDS,
            reconnect_timeout=_CONNECT_SECONDS,
            configure=_configure,
            check=self._check,
            open=True,
        )

    @contextmanager
    def connect(self) -> Iterator[Sql]:
        with _translating(), self._pool.connection() as connection:
            yield _Connection(connection)
            self._returned_at[connection] = time.monotonic()

    def close(self) -> None:
        self._pool.close()

    def _check(self, connection: psycopg.Connection[Row]) -> None:
        """A firewall, a failover or a restart may have dropped it while it was idle."""
        if time.monotonic() - self._returned_at.get(connection, 0) < _TRUSTED_SECONDS and _is_silent(connection):
            return
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            self._pool.check()  # The others are probably dead too, and the pool would wait longer after each.
            raise


class _Connection:
    words = MappingProxyType(
        {
            "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
            "unlogged": "UNLOGGED",
            "heir_in_record": "record::json ->> 'superseded_by'",
            "text_in_record": "(record::json ->> 'text')",
            "order_in_record": "record::json ->> 'project_id', (record::json ->> 'position')::bigint, "
            "(record::json ->> 'at')::double precision",
            "search_tables": ";".join(map(_SEARCH_TABLES.format, ("memory_index", "turn_index"))),
        }
    )

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._connection = connection
        self._locked: set[str] | None = set()  # None while the transaction runs alone.

    def joined(self, column: str) -> str:
        return f"string_agg({column}::text, ',')"

    @property
    def in_transaction(self) -> bool:
        return self._connection.pgconn.transaction_status != TransactionStatus.IDLE

    def rows(self, query: str, *values: object, is_frequent: bool = False) -> list[Row]:
        return self._connection.execute(query.replace("?", "%s"), values, prepare=is_frequent).fetchall()

    def run(self, statement: str, *values: object) -> int:
        return self._connection.execute(statement.replace("?", "%s"), values, prepare=False).rowcount

    @contextmanager
    def transaction(self, holders: Collection[str] | None = None) -> Iterator[None]:
        is_outermost = not self.in_transaction
        if is_outermost:
            self._locked = None if holders is None else set()
        locked_before = self._locked
        try:
            with self._connection.transaction():
                if is_outermost:
                    self.run(f"SELECT pg_advisory_xact_lock{'' if holders is None else '_shared'}(?)", _WRITERS_LOCK)
                self.lock(holders or ())
                yield
        except BaseException:
            self._locked = locked_before  # To roll back releases the locks that were taken since.
            raise

    def lock(self, holders: Collection[str]) -> None:
        if self._locked is not None:
            for holder in sorted(set(holders) - self._locked):  # In one order, so that no two wait for each other.
                self.run("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", holder)
            self._locked = self._locked | set(holders)

    def add_to_index(self, index: Index, number: int, labels: Labels, text: str) -> None:
        words = _plain_words(text[:_INDEXED_CHARACTERS])
        self.run(f"INSERT INTO {index} VALUES (?, ?, ?, ?, to_tsvector('english', ?))", number, *labels, words)

    def remove_from_index(self, index: Index, where: Where) -> None:
        self.run(f"DELETE FROM {index} WHERE {where.sql}", *where.values)

    def set_vector(self, index: Index, number: int, vector: Vector) -> None:
        self.run(
            f"UPDATE {index} SET vector = ?::halfvec WHERE number = ? AND vector IS NULL", _literal(vector), number
        )

    def vectors(self, index: Index, numbers: Sequence[int]) -> dict[int, Vector]:
        query = (
            f"SELECT number, halfvec_send(vector) FROM {index} WHERE number = ANY(?::bigint[]) AND vector IS NOT NULL"
        )
        rows = self.rows(query, _array(numbers))
        return {number: np.frombuffer(sent, ">f2", offset=4).astype(np.float32) for number, sent in rows}

    def holders(self, index: Index, where: Where, groups: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        lists = [
            f"ARRAY(SELECT number FROM {index} WHERE words @@ ({' && '.join([_TERM] * len(terms))}) "
            f"AND {where.sql} LIMIT {most})"
            for terms in groups
        ]
        values = [value for terms in groups for value in (*map(_plain_words, terms), *where.values)]
        return list(self.rows(f"SELECT {', '.join(lists)}", *values)[0])

    def nearest(self, index: Index, where: Where, vector: Vector, limit: int, *, exact: bool) -> dict[int, float]:
        # The index can order by the bare distance only, so adding nothing to it makes the planner compare every row.
        order = "(vector <#> ?::halfvec) + 0" if exact else "vector <#> ?::halfvec"
        query = f"SELECT number, {order} FROM {index} WHERE {where.sql} AND vector IS NOT NULL ORDER BY 2 LIMIT {limit}"
        return {number: -distance for number, distance in self.rows(query, _literal(vector), *where.values)}

    def examine(self, numbers: Sequence[int], terms: Sequence[str], vector: "Vector | None") -> dict[int, Examined]:
        holds = "".join([f", words @@ {_TERM}"] * len(terms))
        rows = self.rows(
            f"SELECT number, -(vector <#> ?::halfvec){holds} FROM memory_index WHERE number = ANY(?::bigint[])",
            None if vector is None else _literal(vector),
            *map(_plain_words, terms),
            _array(numbers),
        )
        return {row[0]: (row[1], row[2:]) for row in rows}

    def rewrite(self, indexes: Collection[Index]) -> bool:
        if self.rows(_OLDER_TRANSACTIONS):
            return False
        self.run("SET lock_timeout = '1s'")  # Every other request queues behind this one while it waits.
        try:
            for index in indexes:
                is_large = self.rows(f"SELECT 1 FROM {index} OFFSET {_MOST_INDEX_ROWS_REWRITTEN} LIMIT 1")
                self.run(f"VACUUM (FULL, ANALYZE) {', '.join(_TABLES_WITH_TEXT[index])}")
                self.run(f"VACUUM ({'INDEX_CLEANUP' if is_large else 'FULL'}, ANALYZE) {index}")
        except psycopg.errors.LockNotAvailable:
            return False
        finally:
            self.run(f"SET lock_timeout = '{_SESSION_SETTINGS['lock_timeout']}'")
        return True

    def empty_log(self) -> bool:
        """The write-ahead log is out of a client's reach. PostgreSQL overwrites it as it goes on."""
        return True


def _is_silent(connection: psycopg.Connection[Row]) -> bool:
    """A database that ends an idle connection says so on its socket."""
    socket = select.poll()
    socket.register(connection.fileno(), select.POLLIN)
    return not socket.poll(0)


def _configure(connection: psycopg.Connection[Row]) -> None:
    # A higher level would give a writer the view from before it waited for its turn.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    for setting in _SESSION_SETTINGS.items():
        connection.execute("SELECT set_config(%s, %s, false)", setting)


def _require_pgvector(sql: Sql) -> None:
    with sql.transaction():
        try:
            sql.run("CREATE EXTENSION IF NOT EXISTS vector")
        except psycopg.Error as error:
            raise StoreError(
                f"pgvector cannot be enabled: {error.diag.message_primary}. Install it, and have a superuser run "
                "CREATE EXTENSION vector in this database."
            ) from None
        ((version,),) = sql.rows("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if tuple(map(int, version.split(".")[:2])) < (0, 8):
        raise StoreError(
            f"pgvector is {version}, and 0.8 is needed. Upgrade it, and run ALTER EXTENSION vector UPDATE."
        )


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # The first line only: the rest may quote a row. A URL that does not parse is quoted with its password.
        is_bad_url = isinstance(error, psycopg.ProgrammingError) and not error.sqlstate
        cause = "check its URL" if is_bad_url else one_line(str(error).partition("\n")[0])
        raise StoreError(f"PostgreSQL cannot be used: {cause}.") from None


def _plain_words(text: str) -> str:
    """Splits and folds the text as SQLite would. PostgreSQL's own parser takes a path or a host name for one word."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", indexed_form(text))))
    return " ".join(_WORD.findall(text.lower()))


def _array(numbers: Sequence[int]) -> str:
    return f"{{{','.join(map(str, numbers))}}}"


def _literal(vector: Vector) -> str:
    return orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY).decode()
