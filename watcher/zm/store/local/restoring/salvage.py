"""Builds a sound store from the rows that can still be read in a damaged one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from zm.store.local.migrations import MIGRATIONS, migrate
from zm.store.local.restoring.schema import columns_of, index_rows, tables_in

_HEADER_BYTES = 100
_PAGE_COUNTS = slice(28, 40)  # Of the file and of its free list. SQLite measures the file where they are zero.
# After damage, reading goes on from the next row number. After this many failures the steps double.
_SINGLE_STEPS = 5000
_LAST_ROWID = 1 << 40
_FAULTS = (sqlite3.Error, UnicodeError, MemoryError)  # A damaged length can ask for any amount of memory.


class Damage(NamedTuple):
    tables: frozenset[str] = frozenset()  # Those of which some rows could not be read.
    memory_ids: frozenset[str] = frozenset()  # Of the unreadable memories, as far as an index still names them.


def salvage(source: Path, target: Path) -> Damage | None:
    """Returns None if nothing can be read. The source must be a scratch copy, since its header is mended."""
    target.touch(0o600)
    with closing(sqlite3.connect(target, isolation_level=None)) as new:
        new.execute("CREATE TABLE migrations (name TEXT PRIMARY KEY, applied_at REAL NOT NULL)")
        _mend_header(source, target)
        with closing(sqlite3.connect(source)) as old:
            old.execute("PRAGMA writable_schema = ON")  # One garbled entry then does not hide all the other tables.
            is_readable = any(_columns(old, table) for table in ("memories", "turns"))
            damage = _copy(old, new, target) if is_readable else None
        new.execute("PRAGMA journal_mode = WAL")
    return damage


def fold_log_into(database: Path) -> None:
    with suppress(*_FAULTS), closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _mend_header(source: Path, model: Path) -> None:
    header = bytearray(model.read_bytes()[:_HEADER_BYTES])
    header[_PAGE_COUNTS] = bytes(len(header[_PAGE_COUNTS]))
    with source.open("r+b") as file:
        file.write(header)


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, target: Path) -> Damage:
    """The rows go into tables of their own format, so that later migrations treat them as they would have."""
    applied = [row for row in _rows(old, "migrations", ["name", "applied_at"]) if row and row[0] in MIGRATIONS]
    # A format is a beginning of the list. Without a record of it, today's is taken.
    count = max((list(MIGRATIONS).index(name) + 1 for name, _ in applied), default=len(MIGRATIONS))
    later = [(name,) for name in list(MIGRATIONS)[count:]]
    new.executemany("INSERT INTO migrations VALUES (?, 0)", later)
    migrate(new, target)
    incomplete = set() if applied else {"migrations"}
    new.execute("BEGIN")
    with new:
        new.executemany("DELETE FROM migrations WHERE name = ?", later)
        new.executemany("REPLACE INTO migrations VALUES (?, ?)", applied)
        tables = ["sqlite_sequence", *tables_in(new)]
        with suppress(*_FAULTS, AttributeError):
            tables += [each for each in tables_in(old) if each not in tables and each.isidentifier()]
        for table in tables:
            if table != "migrations" and not _copy_table(old, new, table):
                incomplete.add(table)
        lists = {"cues", "before", "paths", "sketches"}.intersection(columns_of(new, "memories"))
        if new.execute(
            f"DELETE FROM memories WHERE NOT ({' AND '.join(map('json_valid({})'.format, lists))})"
        ).rowcount:
            incomplete.add("memories")
        for table in ("turn_vectors", "turns_to_embed"):
            new.execute(f"DELETE FROM {table} WHERE number NOT IN (SELECT number FROM turns)")
        index_rows(new)
    migrate(new, target)
    named = {row[0] for row in _until_damage(old, "SELECT id FROM memories ORDER BY id") if row}
    return Damage(
        frozenset(incomplete), frozenset(named - {each for (each,) in new.execute("SELECT id FROM memories")})
    )


def _copy_table(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> bool:
    """Returns whether every row came across. A table that only a newer version knows does not."""
    known = columns_of(new, table)
    columns = [name for name in _columns(old, table) if name in known]
    insert = f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    is_whole = bool(columns)
    for row in _rows(old, table, columns) if columns else ():
        try:
            if row is None or not new.execute(insert, row).rowcount:
                is_whole = False
        except sqlite3.IntegrityError:  # Damage has changed the type of a value.
            is_whole = False
    return is_whole


def _columns(damaged: sqlite3.Connection, table: str) -> list[str]:
    return [row[1] for row in _until_damage(damaged, f"PRAGMA table_info({table})") if row]


def _rows(connection: sqlite3.Connection, table: str, columns: list[str]) -> Iterator[tuple[Any, ...] | None]:
    """Yields each readable row, and None where there is damage."""
    names = ", ".join(columns)
    if None in _until_damage(connection, f"SELECT rowid FROM {table} LIMIT 0"):
        # A table without row numbers can only be read from either end.
        forwards = list(_until_damage(connection, f"SELECT {names} FROM {table}"))
        yield from forwards
        if None in forwards:
            yield from _until_damage(connection, f"SELECT {names} FROM {table} ORDER BY 1 DESC")
        return
    select = f"SELECT rowid, {names} FROM {table} NOT INDEXED WHERE rowid >="
    start, failures = 0, 0
    while start < _LAST_ROWID:
        # Python reads ahead, and drops the row before a damaged one. So a failure is followed by single rows.
        rows = _until_damage(connection, f"{select} {start} ORDER BY rowid {'LIMIT 1' if failures else ''}")
        was_single, is_at_end = failures > 0, True
        for row in rows:
            is_at_end = row is not None and not was_single
            if row is None or row[0] < start:
                start += 2 ** max(failures - _SINGLE_STEPS, 0) if failures else 0
                failures, is_at_end = failures + 1, False
                yield None
                break
            start, failures = row[0] + 1, 0
            yield row[1:]
        if is_at_end:
            return


def _until_damage(connection: sqlite3.Connection, query: str) -> Iterator[tuple[Any, ...] | None]:
    try:
        yield from connection.execute(query)
    except _FAULTS:
        yield None
