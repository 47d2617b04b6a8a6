"""Trading days, and where a moment of news falls among them."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.schemas import UTC_TIME

DEFAULT_EXCHANGE = "XNYS"
# News from just before the bell cannot be traded at the opening print.
GRACE = timedelta(minutes=15)
# A bare date has ended in every time zone by noon UTC on the day after.
DATE_IS_OVER = timedelta(hours=36)
SURELY_PUBLIC = pl.col("published") + pl.when(pl.col("precision") == "exact").then(GRACE).otherwise(DATE_IS_OVER)
_MARGIN = timedelta(days=60)


@dataclass(frozen=True)
class TradingCalendar:
    """An exchange's sessions: a frame of `day` with its `open` and `close` in UTC, in order."""

    exchange: str
    zone: str
    sessions: pl.DataFrame

    @staticmethod
    def covering(first: date, last: date, exchange: str = DEFAULT_EXCHANGE) -> TradingCalendar:
        """The calendar from at least 60 days before `first` to at least 60 days after `last`."""
        return _load(exchange, (first - _MARGIN).year, (last + _MARGIN).year)

    def place(self, news: pl.DataFrame) -> pl.DataFrame:
        """Add `day`, `tradable_day` and `bucket` to rows with `published` and `precision`; null when undated."""
        published, exact = pl.col("published"), pl.col("precision") == "exact"
        moments = news.select(published, date=published.dt.date(), public=SURELY_PUBLIC)
        by_close = self._first_session("close", moments["published"], inclusive=False)
        by_date = self._first_session("day", moments["date"], inclusive=True)
        by_open = self._first_session("open", moments["public"], inclusive=False)
        dated = published.is_not_null()
        return news.with_columns(
            day=pl.when(dated).then(pl.when(exact).then(by_close["day"]).otherwise(by_date["day"])),
            tradable_day=pl.when(dated).then(by_open["day"]),
            bucket=pl.when(~exact | ~dated)
            .then(pl.lit("unknown"))
            .when(published < by_close["open"])
            .then(pl.lit("overnight"))
            .otherwise(pl.lit("intraday")),
        )

    def _first_session(self, column: str, moments: pl.Series, *, inclusive: bool) -> pl.DataFrame:
        position = self.sessions[column].search_sorted(moments, side="left" if inclusive else "right")
        return self.sessions.select(pl.all().gather(position.set(position >= self.sessions.height, None)))


@lru_cache(maxsize=16)
def _load(exchange: str, first_year: int, last_year: int) -> TradingCalendar:
    import exchange_calendars

    try:
        calendar = exchange_calendars.get_calendar(exchange, start=f"{first_year}-01-01", end=f"{last_year}-12-31")
    except exchange_calendars.errors.InvalidCalendarName:
        raise InputError(f"Unknown exchange {exchange!r}. Give an ISO code such as XNYS, XLON or XETR.") from None
    except ValueError as error:
        raise InputError(f"The {exchange} calendar cannot cover {first_year} to {last_year}: {error}") from None
    schedule = calendar.schedule
    sessions = pl.DataFrame(
        {
            "day": schedule.index.to_numpy().astype("datetime64[D]"),
            "open": schedule["open"].to_numpy("datetime64[us]"),
            "close": schedule["close"].to_numpy("datetime64[us]"),
        }
    ).with_columns(pl.col("open", "close").cast(UTC_TIME))
    return TradingCalendar(exchange, str(calendar.tz), sessions)
