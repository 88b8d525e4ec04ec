"""The days and months that a query names."""

import re
import time
from datetime import datetime, timedelta

from zm.base.times import DAY

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_WRITTEN = re.compile(
    rf"\b(?:(in|during|of|last|early|late|mid)[ -]|{_DAY} (?:of )?)?({'|'.join(_MONTHS)})\b"
    rf"(?: {_DAY})?(?:,? (\d{{4}})\b)?"
)
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_MOST_DATES = 4
_YEARS_BACK = 10  # For a date without a year.
_TOLD_WITHIN = 7 * DAY  # What happened on a day is often talked about in the days after.


def periods_in(text: str) -> tuple[tuple[float, float], ...]:
    """Dates are taken in local time, as people say them."""
    dates = [(int(year), int(month), int(day or 0)) for year, month, day in _ISO.findall(text)[:_MOST_DATES]]
    this_year = time.localtime().tm_year
    for lead, day_before, month, day_after, year in _WRITTEN.findall(text.lower())[:_MOST_DATES]:
        if lead or day_before or day_after or year:  # On its own, "may" is not a month.
            years = [int(year)] if year else range(this_year - _YEARS_BACK, this_year + 1)
            dates += [(each, _MONTHS.index(month) + 1, int(day_before or day_after or 0)) for each in years]
    return tuple(filter(None, (_period(*date) for date in dates)))


def _period(year: int, month: int, day: int) -> tuple[float, float] | None:
    try:
        start = datetime(year, month, day or 1)
        end = start + timedelta(days=1) if day else (start + timedelta(days=31)).replace(day=1)
        return start.timestamp(), end.timestamp() + _TOLD_WITHIN
    except (ValueError, OverflowError):
        return None
