"""Memories that end by themselves, and tasks that nobody has touched for months."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from zm.base import clock
from zm.base.errors import InvalidInput
from zm.base.text import clip
from zm.base.times import DAY, from_local, local, local_date
from zm.memory.kinds import LOOP_KINDS
from zm.store.records import Memory

ENDED = "It has reached its end."
NO_END = ("", "never")
DORMANT_DAYS = 90

_LENGTH = re.compile(r"\+?(\d{1,4}) ?(h|d|w)(?:our|ay|eek)?s?")
_SECONDS = {"h": 3600, "d": DAY, "w": 7 * DAY}
_LATEST = 9e10  # In the 49th century.
_DAYS_AHEAD = {"today": 0, "tomorrow": 1}


def end_named(text: str) -> float:
    """A date holds to the end of that day, in local time."""
    word = text.strip().lower()
    if length := _LENGTH.fullmatch(word):
        return clock.now() // 1 + int(length[1]) * _SECONDS[length[2]]
    if word in _DAYS_AHEAD:
        return _end_of(local(clock.now()).date() + timedelta(_DAYS_AHEAD[word]))
    if (end := written_end(text)) is None:
        raise InvalidInput(f"until: {clip(text, 40)!r} is not a date. Give one such as 2027-03-31, tomorrow or 2w.")
    if end <= clock.now():
        raise InvalidInput(f"until: {clip(text, 40)} has passed. Give a later date, or forget the memory.")
    return end


def written_end(text: str) -> float | None:
    """Reads an ISO 8601 date or time."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.strip())
        end = _end_of(moment.date()) if len(text.strip()) <= len("2027-03-31") else from_local(moment)
        return end if 0 < end < _LATEST else None
    return None


def last_day(memory: Memory) -> str | None:
    return local_date(memory.until - 1) if memory.until else None


def has_ended(memory: Memory) -> bool:
    return memory.until is not None and memory.until <= clock.now()


def dormant_from(memory: Memory) -> float | None:
    """Returns when a task leaves the briefing for review. To pin it, or to give it an end, is to vouch for it."""
    if memory.kind not in LOOP_KINDS or memory.pinned or memory.until:
        return None
    return max(memory.created_at, memory.state_changed_at or 0) + DORMANT_DAYS * DAY


def is_dormant(memory: Memory) -> bool:
    return (since := dormant_from(memory)) is not None and since <= clock.now()


def _end_of(day: date) -> float:
    return from_local(datetime.combine(day + timedelta(1), time()))
