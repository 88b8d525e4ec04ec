"""The geometry of the activity chart: sessions per day, stacked by client."""

from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

WIDTH, HEIGHT = 960, 220

_LEFT, _TOP, _BOTTOM = 34, 10, 26
_MOST_SERIES = 6  # As many as there are colours that can be told apart.


class Block(NamedTuple):
    series: int
    label: str
    x: float
    y: float
    width: float
    height: float


class Chart(NamedTuple):
    series: list[tuple[str, int]]  # With their totals.
    blocks: list[Block]
    levels: list[tuple[int, float]]  # A count, and its height.
    dates: list[tuple[str, float]]
    left: int = _LEFT
    width: int = WIDTH
    height: int = HEIGHT


def activity_chart(sessions: list[tuple[str, float]], day_count: int) -> Chart:
    days = [date.today() - timedelta(back) for back in reversed(range(day_count))]
    dated = [(client, day) for client, at in sessions if (day := date.fromtimestamp(at)) in days]
    ranked = [client for client, _ in Counter(client for client, _ in dated).most_common()]
    named = ranked if len(ranked) <= _MOST_SERIES else [*ranked[: _MOST_SERIES - 1], "Others"]
    counts = Counter((client if client in named else "Others", day) for client, day in dated)
    highest = max(Counter(day for _, day in dated).values(), default=1)
    step = _round_step(highest)
    steps = -(-highest // step)
    slot, floor = (WIDTH - _LEFT) / day_count, HEIGHT - _BOTTOM
    unit, blocks = (floor - _TOP) / (step * steps), []
    for place, day in enumerate(days):
        y: float = floor
        for series, client in enumerate(named):
            if count := counts[client, day]:
                y -= count * unit
                label = f"{client}, {_short(day)}: {count:,}"
                blocks.append(Block(series, label, _LEFT + slot * (place + 0.15), y, slot * 0.7, count * unit))
    return Chart(
        [(client, sum(counts[client, day] for day in days)) for client in named],
        blocks,
        [(step * level, floor - step * level * unit) for level in range(steps + 1)],
        [(_short(days[place]), _LEFT + slot * (place + 0.5)) for place in range(day_count - 2, -1, -7)],
    )


def _round_step(highest: int) -> int:
    """Returns the least round number of which five reach the top."""
    return next(step for power in range(12) for digit in (1, 2, 5) if (step := digit * int(10**power)) * 5 >= highest)


def _short(day: date) -> str:
    return f"{day.day} {day:%b}"
