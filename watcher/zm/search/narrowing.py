"""Which part of the history a search covers, by its filters and by a period that its query names."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from zm.base.times import DAY
from zm.search.periods import Period, periods_in
from zm.search.terms import STOP_WORDS, words

_TOLD_WITHIN = 7 * DAY  # What happened on a day is often talked about in the days after.
# With a period and nothing but these, a query asks for all that happened then.
_FILLER = frozenset(
    [
        "change",
        "changed",
        "discuss",
        "discussed",
        "done",
        "happen",
        "happened",
        "session",
        "sessions",
        "talk",
        "talked",
        "work",
        "worked",
        "working",
    ]
)


@dataclass(frozen=True)
class Filters:
    since: float = 0
    until: float = math.inf
    client: str | None = None
    session_ids: Collection[str] | None = None

    def admits(self, client: str, session_id: str) -> bool:
        return self.client in (None, client) and (self.session_ids is None or session_id in self.session_ids)


class Narrowed(NamedTuple):
    text: str  # What is left to search for. It is empty if the query only names a period.
    periods: list[Period] | None  # None for all time.
    dates: tuple[str, ...] = ()  # A turn that spells out one of these counts too, whenever it was said.
    note: str = ""


def narrow(text: str, filters: Filters, has_turns_in: Callable[[list[Period]], bool]) -> Narrowed:
    whole = [(filters.since, filters.until)] if filters.since or filters.until < math.inf else None
    named = periods_in(text)
    if not named.periods:
        return Narrowed(text, whole)

    def cut(longer_by: float) -> list[Period]:
        return [(max(start, filters.since), min(end + longer_by, filters.until)) for start, end in named.periods]

    dates = () if whole else named.dates
    if all(word in STOP_WORDS or word in _FILLER for word in words(named.rest)):
        return Narrowed("", cut(0), dates)
    if has_turns_in(cut(0)):
        return Narrowed(named.rest, cut(0), dates)
    if has_turns_in(cut(_TOLD_WITHIN)):
        return Narrowed(
            named.rest, cut(_TOLD_WITHIN), dates, "Nothing was captured then, so this is from the week after."
        )
    return Narrowed(text, whole, note="Nothing was captured in the period that the query names, so it was left aside.")
