"""Vectors in RAM by row number, a byte a dimension, with their signs apart for a quick first comparison."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from zm.store.index.scoring import Numbers
from zm.store.records import Vector

_CHUNK = 80


class VectorTable:
    def __init__(self) -> None:
        self.has = np.zeros(0, np.bool_)
        self._lengths = np.zeros(0, np.float32)
        self._bytes = np.zeros((0, 0), np.int8)
        self._signs = np.zeros((0, 0), np.uint64)  # A row for each 64 dimensions.

    def make_room(self, size: int) -> None:
        missing = size - len(self.has)
        self.has, self._lengths = np.pad(self.has, (0, missing)), np.pad(self._lengths, (0, missing))
        self._signs = np.pad(self._signs, ((0, 0), (0, missing)))
        self._bytes.resize((size, self._bytes.shape[1]), refcheck=False)  # In place, since a copy would double it.

    def put(self, numbers: Sequence[int], packed: Sequence[bytes]) -> None:
        rows = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1)
        signs = signs_of(rows)
        if not self._bytes.shape[1]:
            self._bytes = np.zeros((len(self.has), rows.shape[1]), np.int8)
            self._signs = np.zeros((signs.shape[1], len(self.has)), np.uint64)
        self._bytes[numbers], self._signs[:, numbers], self.has[numbers] = rows, signs.T, True
        self._lengths[numbers] = np.maximum(np.linalg.norm(rows.astype(np.float32), axis=1), 1e-9)

    def cosines(self, rows: Numbers, columns: Numbers) -> Vector:
        left, right = (self._bytes.take(numbers, 0).astype(np.float32) for numbers in (rows, columns))
        products: Vector = left @ right.T
        return products / np.outer(self._lengths[rows], self._lengths[columns])

    def similarities(self, numbers: Numbers, vector: Vector) -> Vector:
        # A few at a time, since the system takes longer to hand out fresh memory than the products take.
        chunks = (self._bytes.take(numbers[start : start + _CHUNK], 0) for start in range(0, len(numbers), _CHUNK))
        products: Vector = np.concatenate([chunk.astype(np.float32) @ vector for chunk in chunks])
        return products / self._lengths[numbers]

    def roughly_nearest(self, vector: Vector, among: Numbers, count: int) -> Numbers:
        """Returns the rows whose signs differ least from the vector's. Signs are a 32nd of the size of floats."""
        distances = differing_signs(self._signs, vector)[among]
        reach = np.searchsorted(np.cumsum(np.bincount(distances)), count)
        return np.concatenate([among[distances < reach], among[distances == reach][-count:]])


def differing_signs(signs: NDArray[np.uint64], vector: Vector) -> NDArray[np.uint16]:
    """`signs` has a row for each 64 dimensions, and a column for each vector."""
    differing = np.zeros(signs.shape[1], np.uint16)
    for theirs, own in zip(signs, signs_of(vector[None])[0], strict=True):
        differing += np.bitwise_count(theirs ^ own)
    return differing


def signs_of(rows: NDArray[np.int8 | np.float32]) -> NDArray[np.uint64]:
    bits = np.packbits(rows > 0, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)
