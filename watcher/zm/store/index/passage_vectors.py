"""The vectors of long memories' passages, in RAM."""

import numpy as np

from zm.store.index.scoring import Scores
from zm.store.index.vector_table import VectorTable
from zm.store.records import Vector

DIMENSIONS = 384

_BLOCK = 1024
_MOST_COMPARED = 600
_HANDICAP = 0.03  # So that a passage does not get before a short memory that says the same.


class PassageVectors:
    def __init__(self) -> None:
        self._vectors = VectorTable()
        self._owners = np.zeros(0, np.int64)  # By slot, a memory's row number. No memory has the number 0.
        self._slots: dict[int, range] = {}
        self._used = 0

    def put(self, number: int, packed: bytes) -> None:
        pieces = [packed[start : start + DIMENSIONS] for start in range(0, len(packed), DIMENSIONS)]
        if not pieces:
            return
        if len(self._slots.get(number, ())) != len(pieces):
            self._slots[number], self._used = range(self._used, self._used + len(pieces)), self._used + len(pieces)
        if self._used > len(self._owners):
            self._owners = np.pad(self._owners, (0, _BLOCK))
            self._vectors.make_room(len(self._owners))
        self._vectors.put(list(self._slots[number]), pieces)
        self._owners[self._slots[number]] = number

    def drop(self, number: int) -> None:
        self._owners[list(self._slots.get(number, ()))] = 0

    def lift(self, scores: Scores, vector: Vector) -> dict[int, int]:
        """Raises each memory's similarity to that of its nearest passage. Returns which that is, by the memory."""
        slots = np.flatnonzero(scores.visible[self._owners]) if self._used else self._owners
        if not len(slots):
            return {}
        if len(slots) > _MOST_COMPARED:
            slots = self._vectors.roughly_nearest(vector, slots, _MOST_COMPARED)
        similarities = self._vectors.similarities(slots, vector) - _HANDICAP
        np.fmax.at(scores.similarity, self._owners[slots], similarities)
        nearest_last = slots[np.argsort(similarities)]
        owners = self._owners[nearest_last].tolist()
        return {
            owner: slot - self._slots[owner].start for owner, slot in zip(owners, nearest_last.tolist(), strict=True)
        }
