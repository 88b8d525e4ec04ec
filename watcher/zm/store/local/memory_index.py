"""The current memories' vectors and labels in RAM, so that a prompt is matched without reading them from disk."""

import sqlite3
from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from zm.store.index.passage_vectors import DIMENSIONS, PassageVectors
from zm.store.index.scoring import UNSEEN, Numbers, Scores, all_holders, highest, rarity, visible_among
from zm.store.index.vector_table import VectorTable
from zm.store.matching import LONG_CHARACTERS, CorpusStats, Evidence, Query
from zm.store.records import Vector, View

_ROWS = "SELECT number, state, project_id, kind, scope, vector, length(content) FROM memories"
_BLOCK = 1024
_NOT_CURRENT = 0
_ALL_COMPARED_UP_TO = 2000
_BY_SIGNS, _BY_WORDS, _SAMPLE = 800, 200, 500
_COMMON_FROM = 200
_TRUST_IN_LONG_TEXTS = 0.5
_MOST_COMMON_WORDS = 1000
# A memory's neighbours are sought only among this many nearest the query, which spares a second scan.
_VICINITY = 256
# Ranks 4 to 20: the first three may be a memory itself and its twins.
_NEIGHBOURS = slice(-20, -3)


class MemoryIndex:
    """It is not thread-safe."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._group_numbers: dict[tuple[str, str, str], int] = defaultdict(lambda: len(self._group_numbers) + 1)
        self._groups = np.zeros(0, np.int32)
        self._vectors = VectorTable()
        self._trust_in_words = np.zeros(0, np.float32)  # Less in a long text, where they may lie far apart.
        self._passages = PassageVectors()
        self._common_words: dict[str, NDArray[np.int32]] = {}
        self._load(connection.execute(f"{_ROWS} WHERE state = 'current'"))

    def refresh(self, connection: sqlite3.Connection, number: int) -> None:
        if number < len(self._groups):
            self._groups[number] = _NOT_CURRENT
        self._passages.drop(number)
        if connection.execute("SELECT 1 FROM memories WHERE number = ? AND vector IS NULL", [number]).fetchone():
            self._common_words.clear()  # It may have new cues.
        self._load(connection.execute(f"{_ROWS} WHERE number = ? AND state = 'current'", [number]))

    def match(self, connection: sqlite3.Connection, query: Query, view: View, limit: int) -> dict[int, Evidence]:
        wanted = np.zeros(len(self._group_numbers) + 1, np.bool_)
        for labels, group in self._group_numbers.items():
            filters = zip(labels, (view.project_ids, view.kinds, view.scopes), strict=True)
            wanted[group] = all(allowed is None or label in allowed for label, allowed in filters)
        scores = Scores.over(wanted[self._groups])
        population = int(scores.visible.sum())
        weights = []
        for term in query.terms:
            found = visible_among(self._holders(connection, term), scores.visible)
            weight = rarity(len(found), population + UNSEEN) / rarity(1, population + UNSEEN)
            weights.append(weight * query.term_weights.get(term, 1))
            scores.add_term(found, weights[-1])
        near_query = 0.0 if query.vector is None else self._compare(scores, query.vector, limit)
        passages = {} if query.vector is None else self._passages.lift(scores, query.vector)
        best = scores.best(limit, self._trust_in_words)
        crowding, corpus = self._crowding(scores, best), CorpusStats(population, scores.query_weight, near_query)
        return {
            number: replace(
                scores.evidence(number),
                corpus=replace(corpus, near_memory=crowding.get(number, 0), term_weights=tuple(weights)),
                passage=passages.get(number),
            )
            for number in best.tolist()
        }

    def _holders(self, connection: sqlite3.Connection, term: str) -> Numbers:
        """A memory's words seldom change, so of a common word only the newer holders need be read."""
        known = self._common_words.pop(term, np.zeros(0, np.int32))
        found = np.concatenate(
            [known, all_holders(connection, "memory_words", term, int(known[-1]) if len(known) else 0)]
        )
        if len(found) >= _COMMON_FROM:
            self._common_words[term] = found.astype(np.int32)
            if len(self._common_words) > _MOST_COMMON_WORDS:
                del self._common_words[next(iter(self._common_words))]
        return found

    def _compare(self, scores: Scores, vector: Vector, limit: int) -> float:
        """Returns the mean similarity of the nearest tenth. In a large store, only the likely ones are compared."""
        compared = sample = np.flatnonzero(scores.visible & self._vectors.has)
        if not len(compared):
            return 0.0
        if len(compared) > max(_ALL_COMPARED_UP_TO, 4 * limit):
            sample = compared[:: len(compared) // _SAMPLE]
            by_signs = self._vectors.roughly_nearest(vector, compared, max(_BY_SIGNS, 2 * limit))
            worded = np.flatnonzero((scores.terms_matched > 0) & self._vectors.has)
            by_words = highest(scores.matched_weight, worded, max(_BY_WORDS, limit))
            compared = np.concatenate([sample, by_signs, by_words])
        scores.similarity[compared] = self._vectors.similarities(compared, vector)
        return _nearest_tenth(scores.similarity[sample])

    def _crowding(self, scores: Scores, best: Numbers) -> dict[int, float]:
        embedded = best[~np.isnan(scores.similarity[best])]
        if not len(embedded):
            return {}
        vicinity = highest(scores.similarity, np.flatnonzero(~np.isnan(scores.similarity)), _VICINITY)
        near = _neighbours(self._vectors.cosines(embedded, vicinity))
        return dict(zip(embedded.tolist(), near.tolist(), strict=True))

    def _load(self, rows: sqlite3.Cursor) -> None:
        while chunk := rows.fetchmany(_BLOCK):
            self._make_room(max(row[0] for row in chunk))
            for number, _, project_id, kind, scope, vectors, length in chunk:
                self._groups[number] = self._group_numbers[project_id, kind, scope]
                self._trust_in_words[number] = 1 if length <= LONG_CHARACTERS else _TRUST_IN_LONG_TEXTS
                if length > LONG_CHARACTERS and vectors:
                    self._passages.put(number, vectors[DIMENSIONS:])
            if packed := {row[0]: row[5][:DIMENSIONS] for row in chunk if row[5]}:
                self._vectors.put(list(packed), list(packed.values()))

    def _make_room(self, number: int) -> None:
        missing = (number // _BLOCK + 1) * _BLOCK - len(self._groups)
        if missing > 0:
            self._groups = np.pad(self._groups, (0, missing))
            self._trust_in_words = np.pad(self._trust_in_words, (0, missing))
            self._vectors.make_room(len(self._groups))


def _nearest_tenth(similarities: Vector) -> float:
    """Leaves out the nearest, so that a memory does not vouch for itself."""
    chosen = np.sort(similarities)[-1 - max(len(similarities) // 10, 1) : -1]
    return float(chosen.mean()) if len(chosen) else 0.0


def _neighbours(similarities: Vector) -> Vector:
    """Ranks that a small store lacks count as zero: a handful of memories on one subject is no crowd."""
    means: Vector = np.sort(similarities)[:, _NEIGHBOURS].sum(axis=1) / (_NEIGHBOURS.stop - _NEIGHBOURS.start)
    return means
