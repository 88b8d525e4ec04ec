"""When the entries of a transcript were written, going by their position in it and not by any clock's word.

What follows the cursor is younger than the last read that reached the end. Entries that are left out keep that period
in their cursor, so that a backfill can still tell whether they were said under a refusal.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass

from zm.consent.permits import ANY_TIME, Period, Permit
from zm.store.records import Cursor


@dataclass(frozen=True)
class Dating:
    """Dates the entries of one read. Each method is about the entry that `cursor.entries` has counted last."""

    cursor: Cursor
    scanned_at: float  # All transcripts had been read to their ends by then.
    changed_at: float  # When the file last changed.
    now: float
    wall_clock: float  # What it shows now. All the other times are the ledger's.
    reaches_back: bool

    def period(self, at: float | None) -> Period:
        """Returns the period in which the entry was written, for the purpose of this read."""
        if self.reaches_back or at is None or self._remembered():
            return self._period_for_backfill(at)
        return self._since_last_read()

    def withhold(self, at: float | None, permit: Permit | None) -> Period:
        """Notes that the entry was left out. Returns the period by which a backfill will judge it."""
        cursor, period = self.cursor, self._period_for_backfill(at)
        if period != ANY_TIME and not self._remembered():
            self._remember(max(period[0], 0.0), period[1], permit)
        if at is None:
            cursor.withheld_up_to = max(cursor.withheld_up_to, cursor.entries)
        return period

    def _period_for_backfill(self, at: float | None) -> Period:
        cursor = self.cursor
        if remembered := self._remembered():
            return remembered
        if at is None:
            is_new = cursor.entries > cursor.withheld_up_to
            return min(cursor.read_at if is_new else 0.0, self.changed_at), self.changed_at
        # A file that is met for the first time may be an old one that was moved here, so its records must date it.
        # One from the future cannot be old.
        return self._since_last_read() if cursor.read_at or at > self.wall_clock else ANY_TIME

    def _since_last_read(self) -> Period:
        return min(max(self.cursor.read_at, self.scanned_at), self.now), self.now

    def _remembered(self) -> Period | None:
        stretches, number = self.cursor.withheld_stretches, self.cursor.entries
        index = bisect_right(stretches, [number, math.inf]) - 1
        return (stretches[index][2], stretches[index][3]) if index >= 0 and number <= stretches[index][1] else None

    def _remember(self, since: float, until: float, permit: Permit | None) -> None:
        stretches, number = self.cursor.withheld_stretches, self.cursor.entries
        index = bisect_right(stretches, [number, math.inf])
        if index and (before := stretches[index - 1])[1] == number - 1:
            joined = min(since, before[2]), max(until, before[3])
            if before[2:] == [since, until] or (permit and permit.is_steady(joined)):
                before[1:] = [number, *joined]
                return
        stretches.insert(index, [number, number, since, until])
