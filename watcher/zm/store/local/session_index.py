"""A little about every turn, kept in RAM so that each prompt can be compared with all earlier sessions.

It is about 70 bytes a turn: of a vector only the signs are kept, and the few that matter are then read whole.
"""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from zm.store.index.scoring import Numbers, all_holders, unpack
from zm.store.index.vector_table import differing_signs, signs_of
from zm.store.local.database import Database
from zm.store.local.rows import LISTED, listed
from zm.store.records import Vector

_CHUNK = 1024
_FEW_TURNS = 500
_MOST_HOLDERS_KEPT = 500_000


class Part(NamedTuple):
    """What one session did in one project."""

    client: str
    session_id: str
    project_id: str


class SessionIndex:
    """Its arrays are indexed by the turns' row numbers, and may be used only inside `reading`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._holders: dict[str, tuple[int, Numbers]] = {}  # By term: up to which row, and which hold it.
        self._holders_kept = 0
        self._start_over(generation=-1)

    @contextmanager
    def reading(self, generation: int) -> Iterator["SessionIndex"]:
        with self._lock, self._database.read() as connection:
            self._connection = connection
            if generation != self._generation:
                self._start_over(generation)
            self._load_new(connection)
            yield self

    def is_nearly_current(self, generation: int, appended_turns: int) -> bool:
        is_loaded = self.appended_turns is not None and generation == self._generation
        return is_loaded and appended_turns - (self.appended_turns or 0) < _FEW_TURNS

    def put_vectors(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        with self._lock:
            self._put_signs([each for each in vectors if each[0] < len(self.part)])

    def holding(self, term: str) -> Numbers:
        up_to, known = self._holders.pop(term, (0, np.zeros(0, np.int64)))
        if up_to < (last := len(self.part) - 1):
            new = all_holders(self._connection, "turn_words", term, up_to)
            known, self._holders_kept = np.concatenate([known, new[new <= last]]), self._holders_kept + len(new) + 20
        if self._holders_kept > _MOST_HOLDERS_KEPT:
            self._holders, self._holders_kept = {}, 0
        self._holders[term] = last, known
        return known

    def rough_cosines(self, vector: Vector) -> Vector:
        """They are right to about 0.07, and NaN for a turn that has no vector yet."""
        if not len(self._signs):
            return np.full(len(self.part), np.nan, np.float32)
        by_count = np.cos(np.linspace(0, np.pi, len(vector) + 1, dtype=np.float32))
        return np.where(self._has_vector, by_count[differing_signs(self._signs, vector)], np.float32(np.nan))

    def cosines(self, vector: Vector, numbers: Numbers) -> tuple[list[int], Vector]:
        """Returns the turns among these that have a vector, and their cosines."""
        query = f"SELECT number, vector FROM turn_vectors WHERE number IN {LISTED}"
        found = dict(self._connection.execute(query, [listed(numbers.tolist())]))
        return list(found), unpack(list(found.values())) @ vector if found else np.zeros(0, np.float32)

    def _start_over(self, generation: int) -> None:
        self.appended_turns: int | None = None  # How many the store had taken when this was last loaded in full.
        self._generation = generation
        self.parts: list[Part] = []
        self._places: dict[Part, int] = {}
        self.part = np.full(1, -1, np.int32)  # A turn's place in `parts`, or -1 where there is no turn.
        self.length = np.zeros(1, np.float32)
        self.at = np.zeros(1, np.float64)
        self.is_prompt = np.zeros(1, np.bool_)
        self._has_vector = np.zeros(1, np.bool_)
        self._signs = np.zeros((0, 1), np.uint64)
        self._holders, self._holders_kept = {}, 0

    def _load_new(self, connection: sqlite3.Connection) -> None:
        first = len(self.part)
        last = connection.execute("SELECT ifnull(max(number), 0) FROM turns").fetchone()[0]
        if last < first:
            return
        more = (0, last + 1 - first)
        self.part, self._signs = np.pad(self.part, more, constant_values=-1), np.pad(self._signs, ((0, 0), more))
        self.length, self.at = np.pad(self.length, more), np.pad(self.at, more)
        self.is_prompt, self._has_vector = np.pad(self.is_prompt, more), np.pad(self._has_vector, more)
        rows = connection.execute(
            "SELECT number, length(text), at, role = 'user', vector, client, session_id, project_id "
            "FROM turns LEFT JOIN turn_vectors USING (number) WHERE number BETWEEN ? AND ?",
            (first, last),
        )
        while chunk := rows.fetchmany(_CHUNK):
            numbers, lengths, times, are_prompts, vectors = map(list, zip(*(row[:5] for row in chunk), strict=True))
            self.length[numbers], self.at[numbers], self.is_prompt[numbers] = lengths, times, are_prompts
            self.part[numbers] = [self._places.setdefault(Part(*row[5:]), len(self._places)) for row in chunk]
            self._put_signs([each for each in zip(numbers, vectors, strict=True) if each[1]])
        self.parts = list(self._places)

    def _put_signs(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        if not vectors:
            return
        numbers = [number for number, _ in vectors]
        signs = signs_of(np.frombuffer(b"".join(packed for _, packed in vectors), np.int8).reshape(len(vectors), -1))
        if not len(self._signs):
            self._signs = np.zeros((signs.shape[1], len(self.part)), np.uint64)
        self._signs[:, numbers], self._has_vector[numbers] = signs.T, True
