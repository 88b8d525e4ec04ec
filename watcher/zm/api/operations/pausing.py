"""Pauses briefings and capture on the whole machine."""

import math
import re

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.results import Json
from zm.base import clock
from zm.base.errors import InvalidInput
from zm.base.text import clip
from zm.base.times import DAY, to_iso
from zm_shims.offline import is_switched_off

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}
_AMOUNT = r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*([a-z]+)"
_MOST_DAYS = 366
_SCAN_WAIT_SECONDS = 5


class Pause(BaseModel):
    duration: str | None = None  # Such as 1h, or "off". Without one, it lasts until it is ended.


@operation(in_project=False)
def pause(context: Context, request: Pause) -> Json:
    core, was_paused = context.core, context.core.consent.is_paused()
    seconds = math.inf if request.duration is None else seconds_in(request.duration)
    # A record without a time of its own is dated by when it is read, so the transcripts are read on both sides.
    core.follower.request_scan()
    core.follower.catch_up(_SCAN_WAIT_SECONDS)
    core.consent.pause_for(seconds)
    core.follower.request_scan()
    core.follower.catch_up(_SCAN_WAIT_SECONDS)
    return describe_pause(context) | {"was_paused": was_paused}


def describe_pause(context: Context) -> Json:
    left = context.core.consent.pause_left()
    return {
        "paused": left > 0,
        "until": to_iso(clock.now() + left) if 0 < left < math.inf else None,
        "off_by_variable": is_switched_off(context.caller.variables),
    }


def seconds_in(duration: str) -> float:
    """Reads "45m", "1h30m" or "2 days". The word "off" is no time at all."""
    text = duration.strip().lower()
    if text == "off":
        return 0
    amounts = re.findall(_AMOUNT, text) if len(text) < 100 and re.fullmatch(f"(?:{_AMOUNT})+", text) else []
    sizes = [_size_of(unit) * float(count) for count, unit in amounts]
    if not sizes or not 0 < sum(sizes) <= _MOST_DAYS * DAY:
        raise InvalidInput(
            f"Nothing has changed, since {clip(duration, 40)!r} is not a length of time of up to a year. "
            "Write it like 30m, 1h or 2d, leave it out to pause until further notice, or write off."
        )
    return sum(sizes)


def _size_of(unit: str) -> float:
    word = {"hr": "hour", "wk": "week"}.get(stem := unit.removesuffix("s") or unit, stem)
    is_clear = unit != "ms"
    return next((size for name, size in _SECONDS.items() if is_clear and name.startswith(word)), math.nan)
