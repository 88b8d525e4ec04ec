"""One member's turns in some projects, as a search reads them."""

from collections.abc import Iterator, Sequence

import numpy as np

from zm.store.index.scoring import Numbers, parse_numbers
from zm.store.index.turns import Period, Timeline, within
from zm.store.records import Turn, Vector
from zm.store.team.access import place_of
from zm.store.team.databases.sql import ALL_COMPARED_UP_TO, Sql, among
from zm.store.team.packing import unpacked

_NEAREST_COMPARED = 2000  # Where there are too many to compare them all. The rest are ranked by their words.


class MemberTurnIndex:
    def __init__(self, sql: Sql, holder: str, project_ids: Sequence[str]) -> None:
        self._sql = sql
        self._holder = holder
        self._in_view = among(holder=[holder], project_id=project_ids)
        self._in_index = among(place=[place_of(holder, project_id) for project_id in project_ids])

    def timeline(self) -> Timeline:
        numbers, positions = map(self._sql.joined, ("number", "position"))
        query = f"SELECT count(*), {numbers}, {positions}, min(client), session_id FROM turns WHERE {self._in_view.sql}"
        return Timeline(self._sql.rows(f"{query} GROUP BY project_id, session_id", *self._in_view.values))

    def holding(self, term: str) -> Numbers:
        return np.array(self._sql.holders("turn_index", self._in_index, [[term]], most=1 << 40)[0], np.int64)

    def similarities(self, vector: Vector, numbers: Numbers) -> Iterator[tuple[Numbers, Vector]]:
        exact = len(numbers) <= ALL_COMPARED_UP_TO
        limit = ALL_COMPARED_UP_TO if exact else _NEAREST_COMPARED
        nearest = self._sql.nearest("turn_index", self._in_index, vector, limit, exact=exact)
        compared, cosines = np.array(list(nearest), np.int64), np.array(list(nearest.values()), np.float32)
        is_wanted = np.isin(compared, numbers)  # Some may have been uploaded since the timeline was read.
        yield compared[is_wanted], cosines[is_wanted]

    def said_in(self, periods: Sequence[Period]) -> Numbers:
        in_periods, times = within("said_at", periods)
        query = f"SELECT {self._sql.joined('number')} FROM turns WHERE {self._in_view.sql} AND {in_periods}"
        return parse_numbers(self._sql.rows(query, *self._in_view.values, *times)[0][0])

    def quoting(self, text: str) -> Numbers:
        said = self._sql.words["text_in_record"]
        holds_it = f"replace({said}, ?, '') != {said}"
        query = f"SELECT {self._sql.joined('number')} FROM turns WHERE {self._in_view.sql} AND {holds_it}"
        return parse_numbers(self._sql.rows(query, *self._in_view.values, text)[0][0])

    def turns(self, numbers: Sequence[int]) -> dict[int, Turn]:
        where = among(number=numbers, holder=[self._holder])
        rows = self._sql.rows(f"SELECT number, record FROM turns WHERE {where.sql}", *where.values)
        return {number: unpacked(Turn, record) for number, record in rows}
