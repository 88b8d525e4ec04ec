"""Maps records to tables whose columns have the same names."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any, Generic, TypeVar

import orjson

Record = TypeVar("Record")

LISTED = "(SELECT value FROM json_each(?))"  # One parameter, from `listed`, for any number of values.
OF_SESSION = "client = ? AND session_id = ?"  # It takes the two parts of a SessionKey.


class Table(Generic[Record]):
    def __init__(self, name: str, record: type[Record], **json_columns: Callable[[Any], Any]) -> None:
        """`json_columns` are stored as JSON text, and rebuilt with the given type."""
        self._record = record
        every_field = fields(record)  # type: ignore[arg-type]
        stored = [field for field in every_field if field.metadata.get("stored", True)]
        self._names = [field.name for field in stored]
        self._values = attrgetter(*self._names)
        self._json = [(self._names.index(column), rebuild) for column, rebuild in json_columns.items()]
        # SQLite gives them back as 0 and 1.
        self._flags = [self._names.index(field.name) for field in stored if field.type in (bool, bool | None)]
        self.columns = ", ".join(f"{name}.{column}" for column in self._names)
        self.select = f"SELECT {self.columns} FROM {name}"
        self._name = name
        self.into = self.into_with()
        self.set_all = f"UPDATE {name} SET ({', '.join(self._names)}) = ({slots(self._names)})"

    def into_with(self, *extra: str) -> str:
        names = [*self._names, *extra]
        return f"INTO {self._name} ({', '.join(names)}) VALUES ({slots(names)})"

    def row(self, record: Record) -> Sequence[Any]:
        values: Sequence[Any] = self._values(record)
        if self._json:
            values = list(values)
            for index, _ in self._json:
                values[index] = orjson.dumps(values[index]).decode()
        return values

    def record(self, row: Sequence[Any]) -> Record:
        values = list(row)
        for index, rebuild in self._json:
            values[index] = rebuild(orjson.loads(values[index]))
        for index in self._flags:
            values[index] = None if values[index] is None else bool(values[index])
        return self._record(*values)


def slots(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def listed(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


def column_of(connection: sqlite3.Connection, query: str, *values: object) -> Iterator[Any]:
    """Yields the first value of each row. The query runs only when the first is asked for."""
    yield from (row[0] for row in connection.execute(query, values))
