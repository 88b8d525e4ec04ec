"""Asks a store's file what it holds, so that salvage and restore cover tables and columns that are added later."""

import sqlite3

import orjson

from zm.store.index.keywords import indexed_form


def tables_in(connection: sqlite3.Connection) -> list[str]:
    """Leaves out SQLite's own tables, and the word indexes, which are built again from the rows."""
    rows = connection.execute("SELECT name, sql FROM main.sqlite_master WHERE type = 'table' ORDER BY rowid").fetchall()
    indexes = [name for name, sql in rows if sql.startswith("CREATE VIRTUAL")]
    prefixes = ("sqlite_", *(f"{name}_" for name in indexes))
    return [name for name, _ in rows if name not in indexes and not name.startswith(prefixes)]


def columns_of(connection: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?, 'main')", [table])]


def index_rows(connection: sqlite3.Connection, memories: str = "1", turns: str = "1") -> None:
    """Adds the memories and turns that meet these conditions to the word indexes, and queues those without a vector."""
    connection.create_function("indexed", 2, lambda text, cues: indexed_form("\n".join([text, *orjson.loads(cues)])))
    connection.execute(
        f"INSERT INTO memory_words (rowid, text) SELECT number, indexed(content, cues) FROM memories WHERE {memories}"
    )
    connection.execute(
        f"INSERT INTO turn_words (rowid, text) SELECT number, indexed(text, '[]') FROM turns WHERE {turns}"
    )
    connection.execute(
        f"REPLACE INTO turns_to_embed SELECT number FROM turns WHERE {turns} "
        "AND number NOT IN (SELECT number FROM turn_vectors)"
    )
