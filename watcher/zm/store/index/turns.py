"""What a store tells the search about the turns of some projects. The ranking itself is in `search`."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from zm.store.index.scoring import Numbers, parse_numbers
from zm.store.records import Turn, Vector

Period = tuple[float, float]
_NEVER = 1e12  # Not every database takes infinity.


class Timeline:
    """Turns laid out session by session, in the order they were said, so that neighbours are adjacent in an array."""

    def __init__(self, sessions: Sequence[tuple[int, str, str, str, str]]) -> None:
        """For each session: its count of turns, their row numbers and positions joined by commas, its client and id."""
        self._sizes = np.array([row[0] for row in sessions], np.int64)
        self._session = np.repeat(np.arange(len(sessions), dtype=np.int32), self._sizes)
        numbers = parse_numbers(",".join(row[1] for row in sessions))
        positions = parse_numbers(",".join(row[2] for row in sessions))
        self.numbers: Numbers = numbers[np.lexsort((numbers, positions, self._session))]
        self.sessions = [(row[3], row[4]) for row in sessions]

    def beside(self, values: Vector, offset: int) -> Vector:
        """Gives each turn the value of the turn that many places later, or zero beyond the ends of its session."""
        result = np.zeros_like(values)
        earlier, later = slice(None, -abs(offset)), slice(abs(offset), None)
        here, there = (earlier, later) if offset > 0 else (later, earlier)
        result[here] = values[there] * (self._session[here] == self._session[there])
        return result

    def to_turns(self, by_session: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.repeat(by_session, self._sizes)


class TurnIndex(Protocol):
    """Turns are named by their row numbers. The search passes over any that is not in the timeline."""

    def timeline(self) -> Timeline: ...

    def holding(self, term: str) -> Numbers: ...

    def similarities(self, vector: Vector, numbers: Numbers) -> Iterable[tuple[Numbers, Vector]]:
        """Compares the vector with those of these turns. It gives row numbers and cosines, a chunk at a time."""

    def said_in(self, periods: Sequence[Period]) -> Numbers: ...

    def quoting(self, text: str) -> Numbers: ...

    def turns(self, numbers: Sequence[int]) -> dict[int, Turn]: ...


def within(column: str, periods: Sequence[Period]) -> tuple[str, list[float]]:
    """Returns the SQL condition that the column's time lies in one of the periods, and its values."""
    condition = " OR ".join([f"{column} >= ? AND {column} < ?"] * len(periods))
    return f"({condition})", [min(moment, _NEVER) for period in periods for moment in period]
