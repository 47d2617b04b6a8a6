"""Runs every analysis on every signal."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from newsvane.core.arrays import one_blas_thread
from newsvane.core.progress import progress
from newsvane.core.schemas import Rows
from newsvane.evidence import claims, robustness, stability, trials, worth
from newsvane.evidence.cells import grid
from newsvane.evidence.funnel import Candidates, Funnel, Sifted, input_rows, sift
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.ledger import Ledger
from newsvane.evidence.measures import Measured, score
from newsvane.evidence.pairs import Pairing, pairings
from newsvane.evidence.placebos import Placebo, placebos
from newsvane.evidence.quality import Quality, assess
from newsvane.evidence.signal import Signal
from newsvane.evidence.slices import SliceGrid, grade_cells, with_yardsticks
from newsvane.evidence.splits import Calls, Split, calls, splits
from newsvane.evidence.verdict import Outcome, Verdict, judge
from newsvane.evidence.windows import Contrast, Window, WindowScores, default_windows, scoreboard, versions
from newsvane.returns.market import Market

_STEPS = 4


@dataclass(frozen=True)
class Plan:
    """The user's choices. None of them changes a verdict."""

    ledger: Ledger
    windows: Sequence[Window] = ()
    row_bootstrap: bool = False
    seed: int = 0

    def rng(self, analysis: int) -> np.random.Generator:
        """Each analysis has its own stream, so adding a signal or a window changes no other draw."""
        return np.random.default_rng([self.seed, analysis])


@dataclass(frozen=True, repr=False)
class SignalAudit:
    """Everything found about one signal. Returns are fractions, and NaN is undefined."""

    verdict: Outcome
    detectable: float
    test: Verdict
    cost: worth.Cost
    rows: Funnel
    labels: bool
    centred: bool
    fingerprint: str | None
    versions: tuple[str, ...]
    training_data: tuple[str, ...]
    cutoff: date | None
    spreads: tuple[Measured, ...]
    conviction: tuple[Measured, ...]
    conviction_from: float
    correlations: tuple[Measured, ...]
    placebos: tuple[Placebo, ...]
    windows: tuple[WindowScores, ...]
    contrasts: tuple[Contrast, ...]
    splits: tuple[Split, ...]
    calls: tuple[Calls, ...]
    instability: tuple[stability.Instability, ...]
    coverage_profile: stability.CoverageProfile
    slices: SliceGrid
    robustness: tuple[robustness.Variation, ...]
    event_study: tuple[worth.EventDay, ...]
    move_sizes: tuple[worth.MoveSize, ...]

    def spread(self, horizon: str, basis: str | None = None) -> Measured:
        """The sign spread at a horizon, by default on the basis of the verdict."""
        return {f"{m.horizon} {m.basis}": m for m in self.spreads}[f"{horizon} {basis or self.test.basis}"]

    def __repr__(self) -> str:
        return f"SignalAudit(verdict={self.verdict!r}, detectable={self.detectable:.5f}, ...)"


@dataclass(frozen=True, repr=False)
class Findings:
    """The whole battery's results."""

    rows: Rows
    signals: dict[str, SignalAudit]
    quality: Quality
    windows: tuple[Window, ...]
    pairs: tuple[Pairing, ...]
    calibration_tickers: tuple[str, ...]
    claims: tuple[claims.GradedClaim, ...]
    trials: tuple[trials.Standing, ...]
    tests_made: int
    """How many intervals and p values are in here. About one in twenty looks significant by chance."""
    seed: int


@one_blas_thread
def run_battery(offered: Sequence[Candidates], market: Market, plan: Plan) -> Findings:
    sifted = [sift(candidates, market) for candidates in offered]
    signals = {each.signal.name: each.signal for each in sifted}
    windows = tuple(plan.windows or default_windows(list(signals.values())))
    audits = {}
    with progress("Auditing", _STEPS * len(offered)) as advance:
        for candidates, each in zip(offered, sifted, strict=True):
            other = _second_opinion(signals, candidates.name)
            audits[candidates.name] = _audit(candidates, each, other, replace(plan, windows=windows), advance)
    spent = trials.spent_tickers(plan.ledger)
    findings = Findings(
        rows=input_rows(sifted),
        signals=audits,
        quality=assess(
            offered[0].rows.filter(~pl.col("added")).select("ticker", "published", "precision"), market.returns
        ),
        windows=windows,
        pairs=pairings(list(signals.values()), windows, spent),
        calibration_tickers=spent,
        claims=tuple(
            claims.grade(claim, signals.get(claim.signal), _second_opinion(signals, claim.signal), plan.rng(0))
            for claim in claims.registered(plan.ledger)
        ),
        trials=tuple(
            trials.follow(trial, signals.get(trial.champion), signals.get(trial.challenger), spent)
            for trial in trials.started(plan.ledger)
        ),
        tests_made=0,
        seed=plan.seed,
    )
    return replace(findings, tests_made=sum(_tests(findings)))


def _second_opinion(signals: dict[str, Signal], name: str) -> Signal | None:
    return next((signal for other, signal in signals.items() if other != name), None)


def _audit(
    candidates: Candidates, sifted: Sifted, other: Signal | None, plan: Plan, advance: Callable[[int], None]
) -> SignalAudit:
    signal = sifted.signal
    verdict = judge(signal)
    scores = score(signal, sifted.ticker_days, plan.rng(1) if plan.row_bootstrap else None)
    windows, contrasts = scoreboard(signal, plan.windows, plan.rng(2), plan.row_bootstrap)
    advance(1)
    scrambled = placebos(signal, plan.rng(3))
    advance(1)
    cells = grid(signal, signal.horizon, other)
    slices = with_yardsticks(grade_cells(signal, signal.horizon, cells, plan.rng(4)), signal, cells, plan.rng(5))
    advance(1)
    variations = robustness.variations(signal, _ungated(candidates, signal))
    advance(1)
    return SignalAudit(
        verdict=verdict.verdict,
        detectable=verdict.detectable,
        test=verdict,
        cost=worth.erasing_cost(verdict),
        rows=sifted.funnel,
        labels=signal.labels,
        centred=signal.centred,
        fingerprint=candidates.fingerprint,
        versions=versions(signal),
        training_data=candidates.training_data,
        cutoff=candidates.cutoff,
        spreads=scores.spreads,
        conviction=scores.conviction,
        conviction_from=round(signal.strong, 9),
        correlations=scores.correlations,
        placebos=scrambled,
        windows=windows,
        contrasts=contrasts,
        splits=splits(signal),
        calls=calls(signal),
        instability=stability.instability(signal, plan.windows),
        coverage_profile=stability.coverage_profile(signal, sifted.off_target, plan.rng(6)),
        slices=slices,
        robustness=(*variations, *robustness.around_cutoff(signal, candidates.cutoff)),
        event_study=worth.event_study(signal),
        move_sizes=worth.move_sizes(signal),
    )


def _ungated(candidates: Candidates, signal: Signal) -> robustness.Ungated | str:
    if isinstance(candidates.ungated, str):
        return candidates.ungated
    every = candidates.ungated.every
    ungated = Signal.of(signal.name, signal.market.locate(candidates.ungated.rows), signal.market)
    return robustness.Ungated(signal.where(robustness.in_sampled_weeks(every)), ungated, every)


def _tests(value: object) -> Iterator[int]:
    if isinstance(value, Estimate | Placebo | stability.Explained):
        yield int(not math.isnan(value.p))
    elif is_dataclass(value):
        yield from _tests(tuple(getattr(value, field.name) for field in fields(value)))
    elif isinstance(value, tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tests(item)
