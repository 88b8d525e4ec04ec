import contextvars
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zm.base import clock
from zm.base.errors import InvalidInput
from zm.base.times import local_date, use_zone
from zm.search.periods import period_named, periods_in
from zm.search.snippets import snippet

WEDNESDAY = datetime(2026, 3, 11, 23, 30, tzinfo=UTC).timestamp()


def on_wednesday(function, zone="UTC"):
    def run():
        clock.use(SimpleNamespace(now=lambda: WEDNESDAY))
        use_zone(zone)
        return function()

    return contextvars.copy_context().run(run)


def days(text, zone="UTC"):
    def read():
        named = periods_in(f"the cart {text} broke")
        assert named.rest == "the cart broke"
        return " ".join(local_date(each)[5:] for each in (named.periods[-1][0], named.periods[-1][1] - 1))

    return on_wednesday(read, zone)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("today", "03-11 03-11"),
        ("Yesterday's", "03-10 03-10"),
        ("on Monday", "03-09 03-09"),
        ("last Wednesday", "03-04 03-04"),
        ("this week", "03-09 03-11"),
        ("last week", "03-01 03-08"),
        ("last month", "01-25 02-28"),
        ("in the last 3 days", "03-08 03-11"),
        ("3 days ago", "03-08 03-08"),
        ("two weeks ago", "02-21 03-01"),
        ("in January", "01-01 01-31"),
        ("on 3 February", "02-03 02-03"),
        ("2026-02", "02-01 02-28"),
        ("since February 20", "02-20 03-12"),
    ],
)
def test_a_period_is_read_as_people_mean_it(text, expected):
    assert days(text) == expected


def test_today_is_the_local_day():
    assert days("today", "Asia/Tokyo") == "03-12 03-12"


@pytest.mark.parametrize("text", ["the last commit", "logs/2026-02-03.txt", "claude-2026-02-03", "a week's work"])
def test_other_words_name_no_period(text):
    assert periods_in(text).periods == ()


def test_an_option_takes_a_month_without_a_year_for_the_latest_one():
    assert on_wednesday(lambda: local_date(period_named("june", "since")[0])) == "2025-06-01"


PIECES = "since in last 999 0 31 9999 0001-01 9999-12-31 T25:00 years ago may february past a"


@given(st.lists(st.sampled_from(PIECES.split()), max_size=5).map(" ".join))
def test_any_words_give_a_period_or_a_clear_error(text):
    assert all(start <= end for start, end in periods_in(text).periods if "since" not in text)
    try:
        period_named(text, "since")
    except InvalidInput as error:
        assert "cannot be read" in str(error)


@given(st.integers(0, 300), st.integers(0, 300))
def test_a_snippet_is_short_and_shows_the_match(before, after):
    shown = snippet(f"{'lorem ' * before}the refunded\nledger {'ipsum ' * after}", ["refunds", "ledger"])
    assert "refunded ledger" in shown and len(shown) <= 242
