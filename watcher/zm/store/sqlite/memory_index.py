"""The current memories' vectors and labels in RAM, so that a prompt is matched without reading them from disk."""

import sqlite3
from collections import defaultdict
from dataclasses import replace

import numpy as np

from zm.store.matching import Backdrop, Evidence, Query
from zm.store.records import Vector, View
from zm.store.sqlite.scoring import Numbers, Scores, highest, holders, rarity, unpack

_ROWS = "SELECT number, state, project_id, kind, scope, vector FROM memories"
_BLOCK = 1024
_NOT_CURRENT = 0
# Imagined memories that hold none of the query's words: two memories out of two do not make a word common.
_UNSEEN = 20
# A memory's neighbours are sought only among this many nearest the query, which spares a second scan.
_VICINITY = 256
# Ranks 4 to 20: the first three may be a memory itself and its twins.
_NEIGHBOURS = slice(-20, -3)


class MemoryIndex:
    """Not thread-safe. Vectors are held in blocks by row number, so that growing never copies them."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._group_numbers: dict[tuple[str, str, str], int] = defaultdict(lambda: len(self._group_numbers) + 1)
        self._groups = np.zeros(0, np.int32)
        self._has_vector = np.zeros(0, np.bool_)
        self._blocks: dict[int, np.ndarray] = {}
        self._load(connection.execute(f"{_ROWS} WHERE state = 'current'"))

    def refresh(self, connection: sqlite3.Connection, number: int) -> None:
        if number < len(self._groups):
            self._groups[number] = _NOT_CURRENT
        self._load(connection.execute(f"{_ROWS} WHERE number = ? AND state = 'current'", [number]))

    def match(self, connection: sqlite3.Connection, query: Query, view: View, limit: int) -> dict[int, Evidence]:
        wanted = np.zeros(len(self._group_numbers) + 1, np.bool_)
        for labels, group in self._group_numbers.items():
            filters = zip(labels, (view.project_ids, view.kinds, view.scopes), strict=True)
            wanted[group] = all(allowed is None or label in allowed for label, allowed in filters)
        scores = Scores.over(wanted[self._groups])
        population = int(scores.visible.sum())
        for term in query.terms:
            found = holders(connection, "memory_words", term, scores.visible)
            weight = rarity(len(found), population + _UNSEEN) / rarity(1, population + _UNSEEN)
            scores.add_term(found, weight * query.term_weights.get(term, 1))
        if query.vector is not None:
            for start, block in self._blocks.items():
                if scores.visible[start : start + _BLOCK].any():
                    scores.similarity[start : start + _BLOCK] = block @ query.vector
            scores.similarity[~self._has_vector] = np.nan
        best = scores.best(limit)
        backdrops = self._backdrops(scores, best, Backdrop(population, scores.query_weight))
        return {
            number: replace(scores.evidence(number), backdrop=backdrop)
            for number, backdrop in zip(best.tolist(), backdrops, strict=True)
        }

    def _backdrops(self, scores: Scores, best: Numbers, plain: Backdrop) -> list[Backdrop]:
        compared = np.flatnonzero(scores.visible & ~np.isnan(scores.similarity))
        if not len(compared):
            return [plain] * len(best)
        vicinity = highest(scores.similarity, compared, _VICINITY)
        shared = replace(plain, near_query=_nearest_tenth(scores.similarity[compared]))
        vectors = np.array([self._vector(number) for number in vicinity.tolist()])
        return [
            replace(shared, near_memory=_neighbours(vectors @ self._vector(number)))
            if self._has_vector[number]
            else shared
            for number in best.tolist()
        ]

    def _vector(self, number: int) -> Vector:
        vector: Vector = self._blocks[number - number % _BLOCK][number % _BLOCK]
        return vector

    def _load(self, rows: sqlite3.Cursor) -> None:
        while chunk := rows.fetchmany(_BLOCK):
            self._make_room(max(row[0] for row in chunk))
            for number, _, project_id, kind, scope, _ in chunk:
                self._groups[number] = self._group_numbers[project_id, kind, scope]
            if packed := {row[0]: row[5] for row in chunk if row[5]}:
                for number, vector in zip(packed, unpack(list(packed.values())), strict=True):
                    start = number - number % _BLOCK
                    if start not in self._blocks:
                        self._blocks[start] = np.zeros((_BLOCK, len(vector)), np.float32)
                    self._blocks[start][number - start] = vector
                    self._has_vector[number] = True

    def _make_room(self, number: int) -> None:
        missing = (number // _BLOCK + 1) * _BLOCK - len(self._groups)
        if missing > 0:
            self._groups = np.pad(self._groups, (0, missing))
            self._has_vector = np.pad(self._has_vector, (0, missing))


def _nearest_tenth(similarities: Vector) -> float:
    """Without the nearest, so that a memory does not vouch for itself."""
    chosen = np.sort(similarities)[-1 - max(len(similarities) // 10, 1) : -1]
    return float(chosen.mean()) if len(chosen) else 0.0


def _neighbours(similarities: Vector) -> float:
    """Ranks that a small store lacks count as zero: a handful of memories on one subject is no crowd."""
    return float(np.sort(similarities)[_NEIGHBOURS].sum()) / (_NEIGHBOURS.stop - _NEIGHBOURS.start)
