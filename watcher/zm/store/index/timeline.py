"""Turns laid out session by session, in the order they were said, so that neighbours are adjacent in an array."""

import sqlite3
from collections.abc import Sequence

import numpy as np

from zm.store.index.scoring import Numbers
from zm.store.local.rows import slots
from zm.store.records import Vector


class Timeline:
    def __init__(self, connection: sqlite3.Connection, project_ids: Sequence[str]) -> None:
        sessions = connection.execute(
            "SELECT count(*), group_concat(number), group_concat(position) FROM turns "
            f"WHERE project_id IN ({slots(project_ids)}) GROUP BY project_id, session_id",
            project_ids,
        ).fetchall()
        self._sizes = np.array([row[0] for row in sessions], np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._session = np.repeat(np.arange(len(sessions), dtype=np.int32), self._sizes)
        numbers, positions = (np.fromstring(",".join(row[i] for row in sessions), np.int64, sep=",") for i in (1, 2))
        self.numbers: Numbers = numbers[np.lexsort((numbers, positions, self._session))]
        self.sessions = len(sessions)

    def beside(self, values: Vector, offset: int) -> Vector:
        """For each turn, the value of the turn that many places later. Zero beyond the ends of its session."""
        result = np.zeros_like(values)
        earlier, later = slice(None, -abs(offset)), slice(abs(offset), None)
        here, there = (earlier, later) if offset > 0 else (later, earlier)
        result[here] = values[there] * (self._session[here] == self._session[there])
        return result

    def best_by_session(self, values: Vector) -> Vector:
        return np.maximum.reduceat(values, self._starts)

    def to_turns(self, by_session: Vector) -> Vector:
        return np.repeat(by_session, self._sizes)
