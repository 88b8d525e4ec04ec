"""Times are seconds since the epoch inside, and ISO 8601 outside. People are shown their local time."""

import re
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

DAY = 86400.0
_YEAR_9000 = 221_845_392_000
_POSIX_ZONE = re.compile(r"(?:[A-Za-z]{3,}|<[^>]+>)([+-]?)(1?\d)(?::([0-5]\d))?")
_zone = ContextVar[tzinfo | None]("zone", default=None)


def to_iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_iso(text: object) -> float | None:
    if not isinstance(text, str):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return seconds if 0 <= seconds < _YEAR_9000 else None


def use_zone(variable: str | None) -> None:
    """From here on, local times in this thread or task are those of a caller's TZ, or else of the system."""
    _zone.set(_zone_named(variable) if variable else None)


@lru_cache(maxsize=8)
def _zone_named(variable: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    with suppress(LookupError, OSError, ValueError):
        return ZoneInfo(variable.lstrip(":").rpartition("zoneinfo/")[2])
    rule = _POSIX_ZONE.match(variable)  # It counts westwards.
    return rule and timezone(timedelta(hours=int(rule[2]), minutes=int(rule[3] or 0)) * (1 if rule[1] == "-" else -1))


def local(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).astimezone(_zone.get())


def from_local(moment: datetime) -> float:
    """Takes a time without a zone for a local one."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=_zone.get())).timestamp()


def to_local_iso(seconds: float) -> str:
    return local(seconds).isoformat(timespec="seconds")


def local_date(seconds: float) -> str:
    return local(seconds).date().isoformat()
