"""Keeps the memories that are being searched in a server's RAM, so that a recall asks the database next to nothing.

Every search first reads where the change feed stands, so it sees whatever any server has committed.
"""

import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zm.store.index.keywords import indexed_form, phrase
from zm.store.index.scoring import Numbers, parse_numbers
from zm.store.records import Memory, Vector, View
from zm.store.team.access import holder_of
from zm.store.team.databases.sql import Sql, Where, among
from zm.store.team.feed import Position, changed_since
from zm.store.team.packing import as_seen_by_others, unpacked_memory

# A place with more is searched in the database. A row takes about 4 kB.
_MOST_ROWS_OF_A_PLACE = 20_000
_MOST_ROWS = 40_000
_MOST_PLACES = 5000
_DIMENSIONS = 384


class Row(NamedTuple):
    number: int
    author: str
    memory: Memory  # As its author sees it.
    for_others: Memory


class Snapshot:
    """The current memories of one place. Hold `lock` to use it."""

    def __init__(self, place: str) -> None:
        self._place = place
        self.lock = threading.Lock()
        self._position: Position | None = None
        self._clear()

    def refresh(self, sql: Sql, position: Position, *, wants_vectors: bool) -> None:
        if position != self._position:
            known, self._position = self._position, None  # If this fails halfway, the next one starts afresh.
            changed = changed_since(sql, holder_of(self._place), known) if known and not self.is_too_large else None
            if changed is None or len(self.rows) > 2 * len(self._index_of) + 100:
                self._clear()
                self._load(sql, among(place=[self._place]))
            else:
                for index in (self._index_of.pop(each) for each in changed if each in self._index_of):
                    self.rows[index], self._is_current[index] = None, False
                self._load(sql, among(place=[self._place], id=changed))
            self._position = position
        if wants_vectors and self._without_vector:  # They follow in the background, and the feed does not tell.
            self._load_vectors(sql)

    def visible(self, view: View) -> NDArray[np.bool_]:
        if view.kinds is None and view.scopes is None:
            return self._is_current
        kinds, scopes = view.kinds, view.scopes
        wanted = [
            row is not None
            and (kinds is None or row.memory.kind in kinds)
            and (scopes is None or row.memory.scope in scopes)
            for row in self.rows
        ]
        return np.array(wanted, np.bool_)

    def similarities(self, vector: Vector) -> Vector:
        """It is NaN for a row that has no vector yet."""
        return self._vectors[: len(self.rows)] @ vector

    def holding(self, terms: Sequence[str]) -> list[Numbers]:
        """Returns, for each term, the indexes of the rows that hold it."""
        if not (terms and self._words):
            return [parse_numbers("")] * len(terms)
        lists = ", ".join(["(SELECT group_concat(rowid) FROM words WHERE words MATCH ?)"] * len(terms))
        return list(map(parse_numbers, self._words.execute(f"SELECT {lists}", list(map(phrase, terms))).fetchone()))

    def _clear(self) -> None:
        self.rows: list[Row | None] = []
        self.is_too_large = False
        self._index_of: dict[str, int] = {}
        self._without_vector: dict[int, int] = {}  # Indexes by row number.
        self._is_current = np.zeros(0, np.bool_)
        self._vectors = np.zeros((0, _DIMENSIONS), np.float32)
        self._words: sqlite3.Connection | None = None

    def _load(self, sql: Sql, where: Where) -> None:
        source = f"FROM memory_index JOIN memories USING (number) WHERE {where.sql}"
        beyond = f"SELECT 1 FROM memory_index WHERE place = ? LIMIT 1 OFFSET {_MOST_ROWS_OF_A_PLACE}"
        if sql.rows(beyond, self._place):
            self._clear()
            self.is_too_large = True
            return
        texts = []
        for number, author, record in sql.rows(f"SELECT number, author, record {source} ORDER BY 1", *where.values):
            memory = unpacked_memory(record)
            self._index_of[memory.id] = self._without_vector[number] = len(self.rows)
            texts.append((len(self.rows), indexed_form("\n".join([memory.content, *memory.cues]))))
            self.rows.append(Row(number, author, memory, as_seen_by_others(memory, author)))
        if not texts:
            return
        self._words = self._words or _new_word_index()
        self._words.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", texts)
        self._words.commit()
        self._is_current = np.pad(self._is_current, (0, len(texts)), constant_values=True)
        if (missing := len(self.rows) - len(self._vectors)) > 0:
            self._vectors = np.pad(self._vectors, ((0, missing + len(self.rows) // 16), (0, 0)), constant_values=np.nan)

    def _load_vectors(self, sql: Sql) -> None:
        self._without_vector = {number: index for number, index in self._without_vector.items() if self.rows[index]}
        for number, vector in sql.vectors("memory_index", list(self._without_vector)).items():
            self._vectors[self._without_vector.pop(number)] = vector


class Snapshots:
    """Those that were used least recently make room."""

    def __init__(self) -> None:
        self._by_place = OrderedDict[str, Snapshot]()
        self._lock = threading.Lock()

    def of(self, places: Sequence[str], positions: Mapping[str, Position]) -> list[tuple[Snapshot, Position]]:
        """A holder without a position has never had a memory."""
        found = []
        with self._lock:
            for place in (each for each in places if holder_of(each) in positions):
                if place not in self._by_place:
                    self._make_room()
                    self._by_place[place] = Snapshot(place)
                self._by_place.move_to_end(place)
                found.append((self._by_place[place], positions[holder_of(place)]))
        return found

    def _make_room(self) -> None:
        rows = sum(len(each.rows) for each in self._by_place.values())
        while rows > _MOST_ROWS or len(self._by_place) >= _MOST_PLACES:
            rows -= len(self._by_place.popitem(last=False)[1].rows)


def _new_word_index() -> sqlite3.Connection:
    words = sqlite3.connect(":memory:", check_same_thread=False)
    options = "content='', columnsize=0, tokenize='porter unicode61 remove_diacritics 2'"
    words.execute(f"CREATE VIRTUAL TABLE words USING fts5(text, {options})")
    return words
