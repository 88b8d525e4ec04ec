"""Keyword and vector evidence for many rows at once. Imported on first use, since numpy is slow to load."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zm.store.matching import Evidence
from zm.store.records import Vector
from zm.store.sqlite.keywords import phrase

Numbers = NDArray[np.int64]

_KEYWORD_WEIGHT = 0.5


def pack(vector: Vector) -> bytes:
    """One byte a dimension. Only the direction matters, so no scale is kept."""
    return np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes()


def unpack(packed: Sequence[bytes]) -> Vector:
    """A matrix of unit vectors."""
    matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32)
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-9)[:, None]
    return matrix


def numbers_from(connection: sqlite3.Connection, concatenating_query: str, values: Sequence[object]) -> Numbers:
    """One string parsed by numpy is many times quicker than a Python tuple per row."""
    (listed,) = connection.execute(concatenating_query, values).fetchone()
    return np.fromstring(listed or "", np.int64, sep=",")


@dataclass
class Scores:
    """Arrays indexed by row number."""

    visible: NDArray[np.bool_]
    similarity: Vector
    coverage: Vector
    terms_matched: NDArray[np.int16]

    @classmethod
    def over(cls, visible: NDArray[np.bool_]) -> "Scores":
        size = len(visible)
        return cls(visible, np.full(size, np.nan, np.float32), np.zeros(size, np.float32), np.zeros(size, np.int16))

    def add_keywords(self, connection: sqlite3.Connection, index: str, terms: Sequence[str]) -> None:
        """Rarity is judged among the visible rows, so that other projects do not sway the result."""
        population, mass = int(self.visible.sum()), 0.0
        for term in terms:
            found = numbers_from(
                connection, f"SELECT group_concat(rowid) FROM {index} WHERE {index} MATCH ?", [phrase(term)]
            )
            found = found[found < len(self.visible)]
            found = found[self.visible[found]]
            holders = max(len(found), 1)
            rarity = math.log(1 + (max(population, 1) - holders + 0.5) / (holders + 0.5))
            self.coverage[found] += rarity
            self.terms_matched[found] += 1
            mass += rarity
        if mass:
            self.coverage /= mass

    def best(self, limit: int) -> dict[int, Evidence]:
        combined = np.nan_to_num(self.similarity) + _KEYWORD_WEIGHT * self.coverage
        candidates = np.flatnonzero(self.visible & (combined > 0))[::-1]  # The newer wins a tie.
        chosen = candidates[np.argsort(-combined[candidates], kind="stable")[:limit]]
        return {int(number): self._evidence(number) for number in chosen}

    def _evidence(self, number: int) -> Evidence:
        similarity = float(self.similarity[number])
        return Evidence(
            None if math.isnan(similarity) else similarity,
            float(self.coverage[number]),
            int(self.terms_matched[number]),
        )
