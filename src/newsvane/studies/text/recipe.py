"""The choices that shape a text study, and how its days are split into periods."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from newsvane.core.errors import InputError

TARGETS = ("median", "direction")
PERIODS = ("train", "test", "forward")
MIN_DAYS = 20
_MIN_TRAIN_DAYS = 8
_PERIOD_SHARE = 0.2


@dataclass(frozen=True)
class Recipe:
    """The defaults guard against overfitting; `as_published` drops every guard that the original study lacked."""

    as_published: bool = False
    target: str = "median"
    """Whether a stock must beat the day's median stock, or (`direction`) just rise."""
    min_tickers: int = 20
    """Days on which fewer tickers have news and a return have no median."""
    gate: bool = True
    """Whether to drop headlines that do not name their company. The published recipe never does."""
    forward_from: date | None = None
    test_days: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise InputError(f"--target must be median or direction, not {self.target!r}.")
        if self.min_tickers < 2:
            raise InputError(f"--min-tickers must be 2 or more, not {self.min_tickers}: one stock is its own median.")
        if self.test_days is not None and self.test_days < 1:
            raise InputError(f"--test-days must be 1 or more, not {self.test_days}.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}, not {self.seed}.")

    @property
    def min_words(self) -> int:
        # With its name masked, a whole headline may be two words: "beats estimates".
        return 3 if self.as_published else 1


@dataclass(frozen=True)
class Period:
    """A run of whole trading days, and the documents that it holds."""

    name: str
    first: date
    last: date
    days: int
    start: int
    stop: int

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def size(self) -> int:
        return self.stop - self.start


def split_periods(day: pl.Series, recipe: Recipe) -> dict[str, Period]:
    """Split documents, given their sorted days. Forward is last; test comes just before it, or first as published."""
    days = day.unique(maintain_order=True)
    usual = round(_PERIOD_SHARE * len(days))
    forward = len(days) - usual if recipe.forward_from is None else int((days < recipe.forward_from).sum())
    test_days = recipe.test_days or max(round(forward / 4), 1)
    if forward == len(days):
        raise InputError(f"--forward-from {recipe.forward_from} leaves no forward days: the last is {days[-1]}.")
    if forward - test_days < _MIN_TRAIN_DAYS:
        raise InputError(
            f"Only {max(forward - test_days, 0)} days are left to train on, and {_MIN_TRAIN_DAYS} are needed."
            f" The news runs from {days[0]} to {days[-1]}: give a later --forward-from or fewer --test-days."
        )
    if recipe.as_published:
        spans = {"train": (test_days, forward), "test": (0, test_days)}
    else:
        spans = {"train": (0, forward - test_days), "test": (forward - test_days, forward)}
    spans["forward"] = (forward, len(days))
    return {name: _period(name, day, days[start:stop]) for name, (start, stop) in spans.items()}


def hold_out(day: pl.Series, train: Period) -> tuple[Period, Period]:
    """The train period cut in two: days to fit on, and the last quarter to choose settings on."""
    days = day[train.rows].unique(maintain_order=True)
    cut = len(days) - len(days) // 4
    return _period("fitted", day, days[:cut]), _period("held out", day, days[cut:])


def _period(name: str, day: pl.Series, days: pl.Series) -> Period:
    return Period(name, days[0], days[-1], len(days), int((day < days[0]).sum()), int((day <= days[-1]).sum()))
