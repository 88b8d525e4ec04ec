"""Cursor wraps a prompt in context, and its buttons send prompts of their own. This finds what a person typed."""

import re
from datetime import datetime

from zm.base.times import from_iso

_QUERY_OPENS, _QUERY_CLOSES = "<user_query>", "</user_query>"
_TIMESTAMP = re.compile(r"\A\s*<timestamp>[^<]*</timestamp>")
_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}),? (\d\d?):(\d\d)\s?([AP]M)? \(UTC(?:([+-]\d\d?)(?::(\d\d))?)?\)"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SENT_BY_A_BUTTON = re.compile(
    r"Execute the selected diff-tab [\w -]{1,60} action\."
    r"|Briefly inform the user about the task result"
    r"|Perform any necessary follow-up actions in response to the"
    r"|(?:.{0,300}\n\s*)?Implement the (?:plan as specified|following to-dos from the plan)[ ,(].{0,40}attached for"
)


def query_in(text: str) -> str:
    """Attached files and rules stand around the query. Old builds have no tags at all."""
    if _QUERY_OPENS in text:
        query = text.partition(_QUERY_OPENS)[2]
        return typed_text(query.rpartition(_QUERY_CLOSES)[0] if _QUERY_CLOSES in query else query)
    text = _TIMESTAMP.sub("", text).strip()
    return "" if re.match(r"<[a-z]+_[a-z_]+>", text) else typed_text(text)


def typed_text(query: str) -> str:
    return "" if _SENT_BY_A_BUTTON.match(query.strip()) else query.strip()


def time_in(text: str) -> float | None:
    """Returns the minute that newer builds put before a query, as in "Monday, Jan 5, 2026, 9:05 AM (UTC+2)"."""
    found = _TIME.search(text.partition(_QUERY_OPENS)[0])
    if found is None:
        return None
    month, day, year, hour, minute, half, zone_hours, zone_minutes = found.groups()
    try:
        hours = int(hour) % 12 + (12 if half == "PM" else 0) if half else int(hour)
        moment = datetime(int(year), _MONTHS.index(month) + 1, int(day), hours, int(minute))
    except ValueError:
        return None
    return from_iso(f"{moment.isoformat()}{int(zone_hours or 0):+03}:{zone_minutes or '00'}")
