"""Brings a database up to today's format. A machine's store and the team server's both use it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from zm.base import clock
from zm.base.errors import StoreError


def apply_missing(
    steps: Mapping[str, str], table: str, title: str, rows: Callable[[str], Sequence[Any]], run: Callable[..., object]
) -> None:
    """Applies the steps that the table does not list, and lists them. The caller holds one transaction around it."""
    run(f"CREATE TABLE IF NOT EXISTS {table} (name TEXT PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL)")
    applied = {name for (name,) in rows(f"SELECT name FROM {table}")}
    refuse_if_newer(applied, steps, title)
    for name, script in steps.items():
        if name not in applied:
            for statement in script.split(";"):  # One at a time, since sqlite3's executescript would commit.
                run(statement)
            run(f"INSERT INTO {table} VALUES (?, ?)", name, clock.now())


def refuse_if_newer(applied: set[str], known: Collection[str], title: str) -> None:
    if unknown := sorted(applied.difference(known)):
        raise StoreError(
            f"{title} was written by a newer zero-memory ({', '.join(unknown)}) and was left as it is. "
            "Upgrade to open it."
        )
