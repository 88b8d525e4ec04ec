"""Keyword and vector evidence for many rows at once. Imported on first use, since numpy is slow to load."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zm.store.index.keywords import phrase
from zm.store.matching import CorpusStats, Evidence
from zm.store.records import Vector

Numbers = NDArray[np.int64]

KEYWORD_WEIGHT = 0.5
UNSEEN = 20  # Imagined rows that hold no word of the query: two out of two do not make a word common.
_NO_STATS = CorpusStats()


def pack(vector: Vector) -> bytes:
    """Uses one byte a dimension. Only the direction matters, so no scale is kept."""
    return np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes()


def unpack(packed: Sequence[bytes]) -> Vector:
    """Returns a matrix of unit vectors."""
    matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32)
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-9)[:, None]
    return matrix


def parse_numbers(joined: str | None) -> Numbers:
    """One string parsed by numpy is many times quicker than a Python tuple per row."""
    return np.fromstring(joined or "", np.int64, sep=",")


def numbers_from(connection: sqlite3.Connection, concatenating_query: str, values: Sequence[object]) -> Numbers:
    return parse_numbers(connection.execute(concatenating_query, values).fetchone()[0])


def all_holders(connection: sqlite3.Connection, index: str, term: str, after: int = 0) -> Numbers:
    """Returns the numbers of the rows that hold the term, in order."""
    query = f"SELECT group_concat(rowid) FROM {index} WHERE {index} MATCH ? AND rowid > ?"
    return numbers_from(connection, query, [phrase(term), after])


def visible_among(found: Numbers, visible: NDArray[np.bool_]) -> Numbers:
    """Leaves out other projects' rows, so that they do not sway a word's rarity."""
    found = found[found < len(visible)]
    return found[visible[found]]


def rarity(holding: int, population: int) -> float:
    """Returns BM25's idf. A word that nothing holds counts as the rarest that something could."""
    holding = max(holding, 1)
    return math.log(1 + (max(population, 1) - holding + 0.5) / (holding + 0.5))


def highest(values: Vector, among: Numbers, limit: int) -> Numbers:
    """Returns the places of the highest values, in order. The later place wins a tie."""
    if len(among) > limit:
        among = among[values[among] >= np.partition(values[among], -limit)[-limit]]
    among = among[::-1]
    return among[np.argsort(-values[among], kind="stable")[:limit]]


@dataclass
class Scores:
    """Arrays indexed by row number."""

    visible: NDArray[np.bool_]
    similarity: Vector
    matched_weight: Vector
    terms_matched: NDArray[np.int16]
    query_weight: float = 0.0

    @classmethod
    def over(cls, visible: NDArray[np.bool_]) -> "Scores":
        size = len(visible)
        return cls(visible, np.full(size, np.nan, np.float32), np.zeros(size, np.float32), np.zeros(size, np.int16))

    def add_term(self, found: Numbers, weight: float) -> None:
        self.matched_weight[found] += weight
        self.terms_matched[found] += 1
        self.query_weight += weight

    def best(self, limit: int, trust_in_words: "Vector | float" = 1.0) -> Numbers:
        combined = self.matched_weight * trust_in_words * np.float32(KEYWORD_WEIGHT / (self.query_weight or 1))
        np.add(combined, self.similarity, out=combined, where=~np.isnan(self.similarity))
        return highest(combined, np.flatnonzero(self.visible & (combined > 0)), limit)

    def evidence(self, number: int, corpus: CorpusStats = _NO_STATS) -> Evidence:
        similarity = float(self.similarity[number])
        return Evidence(
            None if math.isnan(similarity) else similarity,
            float(self.matched_weight[number]) / (self.query_weight or 1),
            int(self.terms_matched[number]),
            corpus,
        )
