"""The periods that people name, in their local time: "yesterday", "last week", "in March", "2026-02-03"."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from zm.base import clock
from zm.base.errors import InvalidInput
from zm.base.text import clip
from zm.base.times import DAY, from_local, local

Period = tuple[float, float]  # The end is not part of it.
Days = tuple[date, date]  # The first and the last.

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = {
    "a": 1,
    "one": 1,
    "two": 2,
    "three": 3,
    "four": 4,
    "five": 5,
    "six": 6,
    "a couple of": 2,
    "a few": 3,
    "few": 3,
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNT, _UNIT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}", "|".join(_UNIT_DAYS)
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_LEAD = r"\b(?:(since|before|until) )?"
_AGE = re.compile(r"(\d{1,5}) ?(h|d|w)")
_MOST_CHARACTERS = 1000
_YEARS_BACK = 10  # For a date without a year.


class Named(NamedTuple):
    periods: tuple[Period, ...]
    rest: str  # The text without the words that name them.
    dates: tuple[str, ...] = ()  # Those in digits, which may also be meant as text, like an API's version.


def periods_in(text: str) -> Named:
    today, periods = local(clock.now()).date(), list[Period]()
    head, tail = text[:_MOST_CHARACTERS], text[_MOST_CHARACTERS:]
    for pattern, days_in in _FORMS:

        def take(found: re.Match[str], days_in: Callable[..., Iterator[Days]] = days_in) -> str:
            lead, *parts = (each and each.lower() for each in found.groups())
            named = []
            with suppress(ValueError, OverflowError):
                named = [_period(*days) for days in days_in(today, *parts)]
            if named and lead:
                start, end = max(each for each in named if each[0] <= clock.now() or each is named[0])
                named = [(start, clock.now() + DAY) if lead == "since" else (0.0, start if lead == "before" else end)]
            periods.extend(named)
            return " " if named else found[0]

        head = pattern.sub(take, head)
    dates = re.findall(r"\b\d{4}-\d\d(?:-\d\d)?\b", text[:_MOST_CHARACTERS]) if periods else []
    return Named(tuple(periods), " ".join((head + tail).split()) if periods else text, tuple(dates))


def period_named(text: str, option: str) -> Period:
    """Reads the value of an option such as --since. A time of day, or an age such as 3d, begins and ends at once."""
    text = text.strip()
    if age := _AGE.fullmatch(text):
        moment = clock.now() - int(age[1]) * {"h": 3600, "d": DAY, "w": 7 * DAY}[age[2]]
        return moment, moment
    with suppress(ValueError, OverflowError):
        if ":" in text:
            moment = from_local(datetime.fromisoformat(text))
            return moment, moment
    for phrase in (text, f"in {text}", f"on {text}"):
        if (named := periods_in(phrase)).periods and not named.rest:
            return max([each for each in named.periods if each[0] <= clock.now()] or named.periods)
    raise InvalidInput(
        f"{option}: {clip(text, 60)!r} cannot be read as a date. Write one like 2026-02-03, 2026-02, yesterday or 7d."
    )


def _period(first: date, last: date) -> Period:
    return from_local(datetime.combine(first, time())), from_local(datetime.combine(last + timedelta(1), time()))


def _month(year: int, month: int) -> Days:
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])


def _in_digits(_today: date, year: str, month: str, day: str | None) -> Iterator[Days]:
    if int(year) >= 1970:
        yield (date(int(year), int(month), int(day)),) * 2 if day else _month(int(year), int(month))


def _written(today: date, lead: str, day_before: str, month: str, day_after: str, year: str) -> Iterator[Days]:
    if lead or day_before or day_after or year:  # On its own, "may" is not a month.
        for each in [int(year)] if year else range(today.year - _YEARS_BACK, today.year + 1):
            with suppress(ValueError):
                yield from _in_digits(today, str(each), str(_MONTHS.index(month) + 1), day_before or day_after)


def _one_day(today: date, name: str) -> Iterator[Days]:
    day = today - timedelta(2 if "before" in name else 1 if name in ("yesterday", "last night") else 0)
    yield day, today if name == "last night" else day


def _weekday(today: date, which: str, name: str) -> Iterator[Days]:
    back = (today.weekday() - _WEEKDAYS.index(name)) % 7
    yield (today - timedelta(back or (7 if which == "last" else 0)),) * 2


def _count(word: str | None) -> int:
    return int(word) if word and word.isdigit() else _COUNTS.get(word or "a", 1)


def _recent(today: date, count: str | None, unit: str) -> Iterator[Days]:
    yield today - timedelta(_count(count) * _UNIT_DAYS[unit]), today


def _ago(today: date, count: str, unit: str) -> Iterator[Days]:
    """People round: "two weeks ago" may well be ten days, or eighteen."""
    day = today - timedelta(_count(count) * _UNIT_DAYS[unit])
    leeway = timedelta(_UNIT_DAYS[unit] * 2 // 3 + (_UNIT_DAYS[unit] if "few" in count or "couple" in count else 0))
    yield day - leeway, day + leeway


def _calendar(today: date, which: str, unit: str) -> Iterator[Days]:
    def start(day: date) -> date:
        return {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}[unit]

    if which == "this":
        yield start(today), today
    else:  # Just after one has ended, people still mean the one before it.
        end = start(today) - timedelta(1)
        yield min(start(end), today - timedelta(_UNIT_DAYS[unit] * 3 // 2)), end


_FORMS: list[tuple[re.Pattern[str], Callable[..., Iterator[Days]]]] = [
    (re.compile(_LEAD + pattern, re.IGNORECASE), days_in)
    for pattern, days_in in (
        (r"(?<![\w/.-])(\d{4})-(\d\d)(?:-(\d\d))?(?![\w/-])", _in_digits),
        (
            rf"(?:(in|during|of|last|early|late|mid)[ -]|(?:on )?{_DAY} (?:of )?|on )?({'|'.join(_MONTHS)})\b"
            rf"(?: {_DAY})?(?:,? (\d{{4}})\b)?",
            _written,
        ),
        (r"((?:the )?day before yesterday|yesterday|today|last night|this (?:morning|afternoon))(?:'s)?\b", _one_day),
        (rf"(on|last) ({'|'.join(_WEEKDAYS)})\b", _weekday),
        (
            rf"(?:(?:in|over|during) the (?:last|past)|(?:the )?past|last(?= \S+ (?:{_UNIT})s))"
            rf" (?:({_COUNT}) )?({_UNIT})s?\b",
            _recent,
        ),
        (rf"({_COUNT}) ({_UNIT})s? ago\b", _ago),
        (r"(this|last) (week|month|year)(?:'s)?\b", _calendar),
    )
]
