from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import exchange_calendars
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane import InputError
from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import UTC_TIME

NEW_YORK = ZoneInfo("America/New_York")


def place(moment, precision="exact"):
    calendar = TradingCalendar.covering(date(2022, 3, 1), date(2025, 7, 1))
    news = pl.DataFrame({"published": [moment.astimezone(UTC)], "precision": [precision]})
    return calendar.place(news.cast({"published": UTC_TIME})).select("day", "tradable_day", "bucket").row(0)


@pytest.mark.parametrize(
    ("moment", "day", "bucket"),
    [
        (datetime(2025, 1, 8, 17, tzinfo=NEW_YORK), date(2025, 1, 10), "overnight"),
        (datetime(2022, 11, 25, 13, 30, tzinfo=NEW_YORK), date(2022, 11, 28), "overnight"),
        (datetime(2022, 3, 11, 20, 30, tzinfo=UTC), date(2022, 3, 11), "intraday"),
        (datetime(2022, 3, 14, 20, 30, tzinfo=UTC), date(2022, 3, 15), "overnight"),
        (datetime(2024, 3, 5, 16, tzinfo=NEW_YORK), date(2024, 3, 6), "overnight"),
    ],
)
def test_closures_half_days_and_clock_changes(moment, day, bucket):
    assert place(moment)[::2] == (day, bucket)


def test_news_just_before_the_bell_waits_for_the_next_open():
    assert place(datetime(2024, 3, 5, 9, 14, tzinfo=NEW_YORK))[1] == date(2024, 3, 5)
    assert place(datetime(2024, 3, 5, 9, 16, tzinfo=NEW_YORK))[1] == date(2024, 3, 6)


def test_a_bare_date_is_tradable_only_the_day_after():
    assert place(datetime(2025, 6, 10, tzinfo=UTC), "date") == (date(2025, 6, 10), date(2025, 6, 11), "unknown")
    assert place(datetime(2025, 6, 14, tzinfo=UTC), "date") == (date(2025, 6, 16), date(2025, 6, 16), "unknown")


@given(st.datetimes(datetime(2022, 3, 1), datetime(2025, 6, 1), timezones=st.just(UTC)))
def test_agrees_with_the_exchange_calendar(moment):
    moment = moment.replace(second=0, microsecond=0)
    reference = exchange_calendars.get_calendar("XNYS", start="2021-01-01", end="2025-12-31")
    day, tradable_day, _ = place(moment)
    assert day == reference.next_close(moment).date()
    assert tradable_day == reference.next_open(moment + timedelta(minutes=15)).date()


def test_an_unknown_exchange_is_named():
    with pytest.raises(InputError, match="MOON"):
        TradingCalendar.covering(date(2024, 1, 1), date(2024, 2, 1), "MOON")
