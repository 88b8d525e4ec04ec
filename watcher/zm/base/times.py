"""Times are seconds since the epoch inside, and ISO 8601 in UTC outside."""

from datetime import UTC, datetime

DAY = 86400.0
_YEAR_9000 = 221_845_392_000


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
