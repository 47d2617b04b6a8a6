"""The ledger, the grading of claims, and trials."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import integrate, stats

from newsvane.core.errors import InputError
from newsvane.evidence import claims, trials
from newsvane.evidence import ledger as ledgers
from newsvane.evidence.cells import grid
from tests.support.markets import planted, simulated_signal

NOW = datetime(2024, 1, 31, 12, tzinfo=UTC)
CLAIM = claims.Claim("up", "simulated", "spread", "tradable", None, "positive", date(2024, 2, 1), date(2024, 6, 14))
TRIAL = trials.Trial("champion", "challenger", None, NOW)


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setattr(ledgers, "now", lambda: NOW)
    return ledgers.Ledger(tmp_path / "ledger.jsonl")


@pytest.fixture(scope="module")
def signal():
    return simulated_signal(tickers=48)


def grade(signal, **changes):
    return claims.grade(replace(CLAIM, **changes), signal, None, np.random.default_rng(0))


def test_a_claim_is_dated_and_cannot_be_replaced(ledger):
    assert claims.register(ledger, CLAIM) == replace(CLAIM, registered=NOW)
    with pytest.raises(InputError, match="cannot be changed"):
        claims.register(ledger, replace(CLAIM, direction="negative"))
    assert claims.registered(ledger) == [replace(CLAIM, registered=NOW)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": date(2024, 1, 31)}, "must start after today"),
        ({"end": date(2024, 1, 1)}, "before it starts"),
        ({"cell": "momentum=huge"}, "no level"),
        ({"cell": "mood=good"}, "dimensions are"),
        ({"statistic": "sharpe"}, "must be one of"),
    ],
)
def test_a_bad_claim_is_refused_before_it_is_written(ledger, change, message):
    with pytest.raises(InputError, match=message):
        claims.register(ledger, replace(CLAIM, **change))
    assert not ledger.path.exists()


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: [lines[0].replace("positive", "negative"), lines[1]],
        lambda lines: [lines[0], lines[1].replace("2024-01-31", "2023-01-31")],
        lambda lines: lines[1:],
        lambda lines: [*lines, "[1, 2"],
    ],
)
def test_an_edited_ledger_is_refused(ledger, edit):
    for name in ("one", "two"):
        claims.register(ledger, replace(CLAIM, name=name))
    ledger.path.write_text("\n".join(edit(ledger.path.read_text().splitlines())))
    with pytest.raises(InputError, match="was edited"):
        claims.registered(ledger)


def test_grades(signal):
    real = planted(signal, 0.008)
    assert grade(real).grade == grade(real, statistic="signal-only-correlation").grade == "confirmed"
    assert grade(signal).grade == grade(real, direction="negative").grade == "not reproduced"
    for early in (
        grade(real, end=date(2024, 7, 31)),
        grade(real.between(date(2024, 1, 1), date(2024, 6, 1))),
        grade(None),
    ):
        assert (early.grade, early.result) == ("too early", None)


def test_only_the_window_counts(signal):
    before = signal.market.days.gather(signal.panel("tradable").day).to_numpy() < np.datetime64("2024-02-01")
    assert grade(planted(signal, 0.2, before)).grade == "not reproduced"


def test_drift_does_not_confirm_a_claim():
    graded = grade(simulated_signal(drift=0.006))
    assert graded.result.side == 1 and "ticker drift" in graded.reason


def test_a_claim_about_a_cell_must_pass_the_grid(signal):
    energy = next(cell for cell in grid(signal, "tradable") if cell.name == "sector=Energy").if_positive
    real = planted(signal, 0.03, energy)
    assert grade(real, cell="sector=energy").grade == "confirmed"
    assert "grid" in grade(real, cell="sector=Materials").reason


def test_the_margin_is_where_the_mixture_likelihood_ratio_reaches_twenty():
    values = np.random.default_rng(0).standard_normal(30)
    means, margins = trials.confidence_sequence(values)
    t = margins[-1] / stats.sem(values)
    ratio = integrate.quad(lambda size: stats.nct.pdf(t, 29, size * 30**0.5) * stats.norm.pdf(size, 0, 0.25), -1.5, 2)[
        0
    ]
    assert ratio / stats.t.pdf(t, 29) == approx(20, rel=1e-4)
    assert means[-1] == approx(values.mean())


def test_looking_every_night_keeps_the_error_rate():
    nights = np.random.default_rng(0).standard_t(3, (600, 500))
    ever_wrong = [(np.abs(means) > margins).any() for means, margins in map(trials.confidence_sequence, nights)]
    assert np.mean(ever_wrong) < 0.05


def test_a_better_challenger_wins_on_a_date_that_later_news_does_not_move(signal):
    real = planted(signal, 0.02)
    guesses = np.random.default_rng(0).choice([1, -1], signal.rows.height, p=[0.7, 0.3])
    champion = replace(real, rows=real.rows.with_columns(pl.col("value") * guesses))
    standing = trials.follow(TRIAL, champion, real, ())
    assert (standing.winner, standing.days_needed) == ("challenger", 0)

    def as_of(day):
        return trials.follow(TRIAL, champion.where(pl.col("tradable_day") <= day), real, ())

    assert as_of(standing.decided_on).decided_on == standing.decided_on
    assert as_of(date(2024, 1, 16)).winner is None and as_of(date(2024, 1, 16)).days_needed > 0


def test_calibration_tickers_cannot_decide_a_trial(signal):
    spent = tuple(signal.market.securities["ticker"][:8])
    real = planted(signal, 0.1, signal.panel("tradable").column < 8)
    champion = replace(
        real, rows=real.rows.with_columns(value=pl.when(pl.col("column") >= 8).then("value").otherwise(0.0))
    )
    assert trials.follow(TRIAL, champion, real, ()).winner == "challenger"
    standing = trials.follow(TRIAL, champion, real, spent)
    assert (standing.winner, standing.difference, standing.days_needed) == (None, 0, None)
