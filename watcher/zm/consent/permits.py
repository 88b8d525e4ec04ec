"""What the user had decided about one folder at each moment, and so whether a record from there may be kept."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

from zm.consent.ledger import Version
from zm.consent.policy import CAPTURING_REASONS, Policy
from zm.consent.reach import Reach

Period = tuple[float, float]
ANY_TIME: Period = (-math.inf, math.inf)


class Standing(IntEnum):
    REFUSED = 0  # Nothing reads it.
    UNASKED = 1  # Only a backfill reads it.
    ALLOWED = 2


class Era(NamedTuple):
    since: float
    until: float
    clock_offset: float
    standing: Standing


class AllowMarker(NamedTuple):
    """Each time is infinite if there is none."""

    first_placed_at: float
    present_since: float


@dataclass(frozen=True)
class Permit:
    eras: Sequence[Era]  # They cover all of the ledger's time, in order.
    needed: Standing | None  # None where nothing at all may be read at present.
    is_session_off: bool = False  # No time then tells its records from others, so a fork's copies must be barred.

    def admits(self, at: float | None, written: Period) -> bool:
        return self.needed is not None and self.standing(at, written) >= self.needed

    def standing(self, at: float | None, written: Period) -> Standing:
        """Judges a record that claims the wall-clock time `at`, and is known to have been written in that period.

        A claim that fits the period is believed. Any other comes from a copy or from a wrong clock, so the record
        needs consent both at the time that it claims and throughout the period.
        """
        claimed = (
            []
            if at is None
            else [(era, time) for era in self.eras if era.since <= (time := at + era.clock_offset) < era.until]
        )
        fitting = [era for era, time in claimed if written[0] <= time <= written[1]]
        return min(era.standing for era in fitting or [*self._during(written), *(era for era, _ in claimed)])

    def is_steady(self, period: Period) -> bool:
        return len(self._during(period)) == 1

    def _during(self, period: Period) -> Sequence[Era]:
        first, last = (bisect_right(self.eras, time, key=lambda era: era.since) for time in period)
        return self.eras[first - 1 : max(first, last)]


def eras_of(reach: Reach, versions: Sequence[Version], marker: AllowMarker, refused: Sequence[Period]) -> list[Era]:
    """`refused` are further periods of refusal, such as an ignore marker's."""
    return with_refusals(list(_by_policy(reach, versions, marker)), refused)


def with_refusals(eras: list[Era], refused: Sequence[Period]) -> list[Era]:
    for since, until in refused:
        eras = [part for era in eras for part in _with_refusal(era, since, until)]
    joined = eras[:1]
    for era in eras[1:]:
        if era[2:] == joined[-1][2:]:
            joined[-1] = joined[-1]._replace(until=era.until)
        else:
            joined.append(era)
    return joined


def _by_policy(reach: Reach, versions: Sequence[Version], marker: AllowMarker) -> Iterator[Era]:
    @cache
    def standing_under(policy: Policy, *, allow_marker: bool) -> Standing:
        if policy.reason(reach, allow_marker=allow_marker) in CAPTURING_REASONS:
            return Standing.ALLOWED
        return Standing.REFUSED if policy.refusals(reach) else Standing.UNASKED

    known: list[tuple[Version, Standing | None]] = []
    has_been_on = False
    for whole in versions:
        cuts = {whole.since, whole.until, *(time for time in marker if whole.since < time < whole.until)}
        for since, until in pairwise(sorted(cuts)):
            standing = None
            if whole.policy:
                standing = standing_under(whole.policy, allow_marker=since >= marker.present_since)
                was_marked = since >= marker.first_placed_at
                has_been_on |= standing_under(whole.policy, allow_marker=was_marked) == Standing.ALLOWED
            # Capture that was on and is now off has been switched off, in whichever way that was done.
            if has_been_on and standing == Standing.UNASKED:
                standing = Standing.REFUSED
            known.append((whole._replace(since=since, until=until), standing))
    before = Standing.UNASKED
    for index, (version, standing) in enumerate(known):
        if standing is None:  # A refusal on either side of an unknown time may have held during it.
            after = next((each for _, each in islice(known, index, None) if each is not None), Standing.UNASKED)
            standing = min(before, after, Standing.UNASKED)
        before = standing
        yield Era(version.since, version.until, version.clock_offset, standing)


def _with_refusal(era: Era, since: float, until: float) -> list[Era]:
    start, end = (min(max(time, era.since), era.until) for time in (since, until))
    parts = [era._replace(until=start), Era(start, end, era.clock_offset, Standing.REFUSED), era._replace(since=end)]
    return [part for part in parts if part.since < part.until]
