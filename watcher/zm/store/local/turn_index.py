"""The turns of some projects, as a search reads them. Their vectors are scanned from disk, a chunk at a time."""

import sqlite3
from collections.abc import Iterator, Sequence

import numpy as np

from zm.store.index.scoring import Numbers, all_holders, numbers_from, unpack
from zm.store.index.turns import Period, Timeline, within
from zm.store.local.conversations import TURNS
from zm.store.local.rows import LISTED, listed, slots
from zm.store.records import Turn, Vector

_CHUNK = 1024


class LocalTurnIndex:
    def __init__(self, connection: sqlite3.Connection, project_ids: Sequence[str]) -> None:
        self._connection = connection
        self._project_ids = project_ids
        self._in_view = f"project_id IN ({slots(project_ids)})"

    def timeline(self) -> Timeline:
        query = (
            "SELECT count(*), group_concat(number), group_concat(position), client, session_id FROM turns "
            f"WHERE {self._in_view} GROUP BY project_id, session_id"
        )
        return Timeline(self._connection.execute(query, self._project_ids).fetchall())

    def holding(self, term: str) -> Numbers:
        return all_holders(self._connection, "turn_words", term)

    def similarities(self, vector: Vector, numbers: Numbers) -> Iterator[tuple[Numbers, Vector]]:
        first, last = int(numbers.min()), int(numbers.max())
        is_wanted = np.zeros(last + 1, np.bool_)
        is_wanted[numbers] = True
        query = "SELECT number, vector FROM turn_vectors WHERE number BETWEEN ? AND ?"
        rows = self._connection.execute(query, (first, last))
        while chunk := rows.fetchmany(_CHUNK):
            if wanted := {number: packed for number, packed in chunk if is_wanted[number]}:
                yield np.array(list(wanted)), unpack(list(wanted.values())) @ vector

    def said_in(self, periods: Sequence[Period]) -> Numbers:
        in_periods, times = within("at", periods)
        query = f"SELECT group_concat(number) FROM turns WHERE {self._in_view} AND {in_periods}"
        return numbers_from(self._connection, query, [*self._project_ids, *times])

    def quoting(self, text: str) -> Numbers:
        query = f"SELECT group_concat(number) FROM turns WHERE {self._in_view} AND instr(text, ?)"
        return numbers_from(self._connection, query, [*self._project_ids, text])

    def turns(self, numbers: Sequence[int]) -> dict[int, Turn]:
        query = f"SELECT number, {TURNS.columns} FROM turns WHERE number IN {LISTED}"
        return {row[0]: TURNS.record(row[1:]) for row in self._connection.execute(query, [listed(numbers)])}
