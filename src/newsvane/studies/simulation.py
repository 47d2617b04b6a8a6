"""A seeded market in which the truth about news and returns is known.

Returns have fat tails and share market and sector shocks. The tone of news has a mood for each day and a slow swing for
each company. Prices react only to the part of a story that this tone did not foretell, so nothing can be predicted
unless the scenario plants it.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from newsvane.core.arrays import Floats, Ints
from newsvane.core.calendar import TradingCalendar
from newsvane.core.export import write_table
from newsvane.returns.daily import MARKET_TICKER
from newsvane.studies.simulated_text import SECTORS, companies, tell

_BEFORE, _AFTER = 25, 7  # trading days of prices around the news
_HOUR = 3_600_000_000  # microseconds


@dataclass(frozen=True)
class Scenario:
    """What is planted. Effects are sign spreads, as fractions."""

    days: int = 120
    tickers: int = 40
    seed: int = 0
    same: float = 0.0
    """The reaction as news breaks: in the opening gap for overnight news, within the session for the rest."""
    previous: float = 0.0
    """A move on the day before the news."""
    tradable: float = 0.0
    """A move from open to close of the tradable day."""
    drift: float = 0.0
    """Standard deviation of the tickers' mean daily returns. Those that drift up also draw good news."""
    after_close: bool = False
    """Whether all news comes within three hours after a close."""
    stories_per_day: float = 1.2
    directional: float = 0.4
    start: date = date(2024, 1, 2)


@dataclass(frozen=True)
class Simulation:
    """The simulated stories and prices."""

    stories: pl.DataFrame
    """`ticker`, `published`, `precision` and the true `value` (+1, -1 or 0), placed on the calendar."""
    prices: pl.DataFrame
    universe: pl.DataFrame
    drift: dict[str, float]
    """Each ticker's expected open-to-close return beyond the market's, apart from planted effects."""

    def headlines(self) -> pl.DataFrame:
        """The stories as a feed would carry them."""
        return tell(self.stories, self.universe)

    def write(self, folder: Path) -> None:
        """Save `headlines.csv`, `prices.csv` and `universe.csv`."""
        stamps = pl.col("published_utc").dt.strftime("%Y-%m-%d %H:%M:%S")
        write_table(self.headlines().with_columns(stamps), folder / "headlines.csv")
        write_table(self.prices.with_columns(pl.col(pl.Float64).round(4)), folder / "prices.csv")
        write_table(self.universe, folder / "universe.csv")


def simulate(scenario: Scenario) -> Simulation:
    """Draw one market. The same scenario always gives the same market, and planting changes no other draw."""
    rng = np.random.default_rng(scenario.seed)
    calendar = TradingCalendar.covering(scenario.start, scenario.start + timedelta(days=int(scenario.days * 1.5)))
    first = int(calendar.sessions["day"].search_sorted(scenario.start)) - _BEFORE
    sessions = calendar.sessions.slice(first, _BEFORE + scenario.days + _AFTER)
    universe = companies(scenario.tickers)
    lean = rng.standard_normal(scenario.tickers)
    stories = _stories(scenario, sessions, lean if scenario.drift else 0 * lean, rng)
    stories = calendar.place(stories.with_columns(ticker=universe["ticker"].gather(stories["column"])))
    gap, session = (_shocks(sessions.height, scenario.tickers, scale, rng) for scale in (0.5, 0.85))
    session[:, :-1] += scenario.drift * lean
    _plant(scenario, stories, sessions, gap, session)
    prices = _prices([*universe["ticker"], MARKET_TICKER], sessions["day"], gap, session, rng)
    drift = dict(zip(universe["ticker"], (scenario.drift * lean).tolist(), strict=True))
    return Simulation(stories.drop("column", "surprise").sort("published", "ticker"), prices, universe, drift)


def _stories(scenario: Scenario, sessions: pl.DataFrame, lean: Floats, rng: np.random.Generator) -> pl.DataFrame:
    shape = (scenario.days, scenario.tickers)
    swing = rng.standard_normal(shape)
    for day in range(1, scenario.days):
        swing[day] = 0.9 * swing[day - 1] + np.sqrt(1 - 0.9**2) * swing[day]
    tone = 0.2 + 0.8 * lean + 0.8 * swing + 0.6 * rng.standard_normal((scenario.days, 1))
    attention = rng.lognormal(-0.125, 0.5, scenario.tickers) * rng.gamma(8, 1 / 8, (scenario.days, 1))
    counts = rng.poisson(scenario.stories_per_day * attention)
    days, column = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), scenario.tickers)
    chance_good = expit(tone[days, column])
    directional = rng.random(len(days)) < scenario.directional
    value = np.where(rng.random(len(days)) < chance_good, 1.0, -1.0) * directional
    return pl.DataFrame(
        {
            "column": column,
            "published": _times(scenario, sessions, days + _BEFORE, rng),
            "value": value,
            "surprise": value - (2 * chance_good - 1) * directional,
        }
    ).with_columns(pl.col("published").cast(sessions["open"].dtype), precision=pl.lit("exact"))


def _times(scenario: Scenario, sessions: pl.DataFrame, day: Ints, rng: np.random.Generator) -> Ints:
    """Whole seconds, in microseconds: after the last close, on a closed day, before the bell or in the session."""
    opens, closes = (sessions[edge].cast(pl.Int64).to_numpy() for edge in ("open", "close"))
    last_close, bell, close = closes[day - 1], opens[day], closes[day]
    slot = rng.choice(4, len(day), p=[1, 0, 0, 0] if scenario.after_close else [0.22, 0.08, 0.25, 0.45])
    earliest = np.choose(slot, [last_close, last_close, bell - 3.5 * _HOUR, bell])
    latest = np.choose(slot, [last_close + 3 * _HOUR, bell, bell, close])
    return np.ceil(rng.uniform(earliest, latest - 1e6) / 1e6).astype(np.int64) * 1_000_000


def _shocks(days: int, tickers: int, scale: float, rng: np.random.Generator) -> Floats:
    """Student's t shocks by day and ticker, with the market's own in the last column."""
    market = 0.007 * rng.standard_t(4, (days, 1))
    sector = 0.005 * rng.standard_t(4, (days, len(SECTORS)))[:, np.arange(tickers) % len(SECTORS)]
    own = 0.01 * rng.lognormal(0, 0.3, tickers) * rng.standard_t(4, (days, tickers))
    bounded: Floats = 0.5 * np.tanh(2 * scale * np.hstack([market + sector + own, market]))  # so prices stay positive
    return bounded


def _plant(scenario: Scenario, stories: pl.DataFrame, sessions: pl.DataFrame, gap: Floats, session: Floats) -> None:
    column, value, surprise = (stories[name].to_numpy() for name in ("column", "value", "surprise"))
    day, tradable_day = (sessions["day"].search_sorted(stories[name]).to_numpy() for name in ("day", "tradable_day"))
    overnight = (day == tradable_day) | (stories["bucket"] == "overnight").to_numpy()
    np.add.at(gap, (day[overnight], column[overnight]), scenario.same / 2 * surprise[overnight])
    np.add.at(session, (day[~overnight], column[~overnight]), scenario.same / 2 * surprise[~overnight])
    np.add.at(gap, (day - 1, column), scenario.previous / 2 * surprise)
    net = np.zeros_like(session)
    np.add.at(net, (tradable_day, column), value)
    session += scenario.tradable / 2 * np.sign(net)


def _prices(
    tickers: list[str], days: pl.Series, gap: Floats, session: Floats, rng: np.random.Generator
) -> pl.DataFrame:
    close = rng.uniform(20, 200, len(tickers)) * np.cumprod((1 + gap) * (1 + session), axis=0)
    volume = np.round(rng.lognormal(14, 1, len(tickers)) * rng.lognormal(0, 0.3, close.shape))
    column, day = np.divmod(np.arange(close.size), len(days))
    quotes = {"open": close / (1 + session), "close": close, "adj_close": close, "volume": volume}
    return pl.DataFrame(
        {"ticker": pl.Series(tickers).gather(column), "date": days.gather(day)}
        | {name: values.T.ravel() for name, values in quotes.items()}
    )
