"""A SQLite server's vectors in RAM. A row's vector never changes, so this stays true whatever other servers write."""

import sqlite3
import threading

import numpy as np

from zm.store.index.scoring import Numbers
from zm.store.index.vector_table import VectorTable
from zm.store.local.rows import LISTED, listed
from zm.store.records import Vector
from zm.store.team.databases.sql import Index

_BLOCK = 4096
_COMPARED = 2000


class VectorCache:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._table = VectorTable()
        self._lock = threading.Lock()

    def nearest(self, connection: sqlite3.Connection, among: Numbers, vector: Vector, limit: int) -> dict[int, float]:
        with self._lock:
            self._load(connection, among)
            among = among[self._table.has[among]]
            if len(among) > max(_COMPARED, limit):
                among = self._table.roughly_nearest(vector, among, max(_COMPARED, limit))
            if not len(among):
                return {}
            cosines = self._table.similarities(among, vector)
        best = np.argsort(-cosines)[:limit]
        return dict(zip(among[best].tolist(), cosines[best].tolist(), strict=True))

    def _load(self, connection: sqlite3.Connection, numbers: Numbers) -> None:
        if (highest := int(numbers.max(initial=0))) >= len(self._table.has):
            self._table.make_room(highest + _BLOCK)
        if missing := numbers[~self._table.has[numbers]].tolist():
            query = f"SELECT number, vector FROM {self._index} WHERE number IN {LISTED} AND +vector IS NOT NULL"
            rows = connection.execute(query, [listed(missing)])
            while block := rows.fetchmany(_BLOCK):
                self._table.put([row[0] for row in block], [row[1] for row in block])
