"""One training run: the model, its ablations and its baseline, on the same rows and with the same seed."""

import math
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
import torch

from newsvane.core.arrays import Floats, Ints
from newsvane.core.calendar import TradingCalendar
from newsvane.core.errors import InputError
from newsvane.labelers.protocol import fingerprint
from newsvane.returns.history import Market
from newsvane.returns.reactions import HORIZONS
from newsvane.training.reaction import evaluation
from newsvane.training.reaction.encoders import Pretrained, load_pretrained
from newsvane.training.reaction.evaluation import BASELINE, COMBINED, STRUCTURED_ONLY, TEXT_ONLY
from newsvane.training.reaction.examples import SPLITS, Examples, split_in_time, task_targets
from newsvane.training.reaction.fitting import Trainer
from newsvane.training.reaction.hardware import Hardware
from newsvane.training.reaction.inputs import Inputs
from newsvane.training.reaction.model import Card, ReactionModel, as_columns, decode
from newsvane.training.reaction.network import ContextReader, ReactionNetwork, TextReader
from newsvane.training.reaction.passages import tokenize
from newsvane.training.reaction.report import MODEL_RECORDS, Fit, Period, ReactionReport
from newsvane.training.reaction.settings import ReactionSettings

_FEWEST_TARGETS: Final = 20
# Without an encoder an epoch is cheap. Too few would leave that ablation weak and flatter the text.
_STRUCTURED_EPOCHS: Final = 20
_STRUCTURED_UPDATES_PER_EPOCH: Final = 50


@dataclass(frozen=True)
class _Outcome:
    fit: Fit | None
    scaling: Floats
    forecasts: Floats


def run_experiment(
    examples: Examples, market: Market, settings: ReactionSettings, out: Path, labeler: str | None = None
) -> ReactionReport:
    """Train, evaluate and write to `out`. The same call after an interruption goes on from its last checkpoint."""
    run = _Run(split_in_time(examples, settings, market.exchange), settings, out)
    network, combined = run.fit(COMBINED)
    card = run.card(examples.kind, labeler, market, combined.scaling)
    outcomes = {COMBINED: combined}
    if run.hardware.rank == 0:
        for record in MODEL_RECORDS:  # they would describe the model that this one replaces
            (out / record).unlink(missing_ok=True)
        ReactionModel(network, card).save(out)
    del network  # one encoder in memory at a time
    if settings.ablations:
        outcomes |= {name: run.fit(name)[1] for name in (TEXT_ONLY, STRUCTURED_ONLY)}
    outcomes[BASELINE] = run.baseline()
    forecasts = {name: outcome.forecasts for name, outcome in outcomes.items()}
    report = ReactionReport(
        kind=examples.kind,
        funnel=examples.funnel,
        examples=_with_results(examples.frame, run.rows, as_columns(combined.forecasts, card.horizons)),
        settings=replace(settings, max_tokens=card.max_tokens, precision=run.hardware.precision),
        device=f"{run.hardware.processes} x {run.hardware.device.type}",
        periods={split: Period.of(run.rows.filter(split=split)) for split in (*SPLITS, "gap")},
        fits={name: outcome.fit for name, outcome in outcomes.items() if outcome.fit},
        horizons=evaluation.evaluate(run.rows, run.targets, forecasts, card.horizons),
    )
    run.hardware.accelerator.wait_for_everyone()
    if run.hardware.rank == 0:
        report.write(out)
        run.remove_checkpoints()
    return report


def _with_results(examples: pl.DataFrame, rows: pl.DataFrame, forecasts: pl.DataFrame) -> pl.DataFrame:
    """Every example with its split, if it has one, and the test rows with their forecasts."""
    key = ["position", "events"]
    for added in (rows.select(*key, "split"), rows.filter(split="test").select(key).hstack(forecasts)):
        examples = examples.join(added, on=key, how="left", maintain_order="left")
    return examples


class _Run:
    def __init__(self, rows: pl.DataFrame, settings: ReactionSettings, out: Path) -> None:
        self.rows, self._settings, self.targets = rows, settings, task_targets(rows, settings)
        self._train, self._validation, self._test = (self._rows_of(split) for split in SPLITS)
        self._horizons = self._learnable_horizons()
        self.targets[:, [horizon not in self._horizons for horizon in HORIZONS]] = np.nan
        self.hardware = Hardware(settings.precision)
        pretrained = load_pretrained(settings.encoder)
        self._unused: list[Pretrained] = [pretrained]
        self._tokenizer, self._description = pretrained.tokenizer_json, pretrained.description()
        self._max_tokens = min(settings.max_tokens, pretrained.most_tokens)
        self._assets, self._categories = (
            rows[column].gather(self._train).unique().sort().to_list() for column in ("ticker", "category")
        )
        texts = tokenize(rows, self._tokenizer, self._max_tokens, settings.passages)
        self._inputs = Inputs.of(rows, texts, self._assets, self._categories)
        self._checkpoints = out / "checkpoints" / self._fingerprint()

    def fit(self, name: str) -> tuple[ReactionNetwork, _Outcome]:
        settings, inputs, text, context = self._settings, self._inputs, None, None
        encoder = None if name == STRUCTURED_ONLY else self._fresh_encoder()
        torch.manual_seed(settings.seed)
        if encoder is None:
            size = max(settings.batch_size, math.ceil(len(self._train) / _STRUCTURED_UPDATES_PER_EPOCH))
            settings = replace(settings, epochs=_STRUCTURED_EPOCHS, batch_size=min(size, 65_536), accumulation=1)
            settings = replace(settings, validate_every=_STRUCTURED_EPOCHS * _STRUCTURED_UPDATES_PER_EPOCH)
            inputs = replace(inputs, texts=[[]] * len(inputs.texts))
        else:
            text = TextReader(encoder)
        if name != TEXT_ONLY:
            context = ContextReader(len(self._assets), len(self._categories))
        network = ReactionNetwork(text, context)
        trainer = Trainer(network, inputs, self.targets, settings, self.hardware)
        position = trainer.fit(self._train, self._validation, self._checkpoints / name)
        validation, test = (self.hardware.outputs(network, inputs, rows) for rows in (self._validation, self._test))
        return network, self._calibrated(Fit(position.best_update, position.validation), validation, test)

    def baseline(self) -> _Outcome:
        outputs = evaluation.baseline_outputs(self.rows, self.targets)
        return self._calibrated(None, outputs[self._validation], outputs[self._test])

    def card(self, kind: str, labeler: str | None, market: Market, scaling: Floats) -> Card:
        last = self.rows["day"][int(self._validation[-1])]
        sessions = TradingCalendar.covering(last, last, market.exchange).sessions["day"]
        return Card(
            kind=kind,
            labeler=labeler,
            exchange=market.exchange,
            benchmark=market.benchmark,
            minute_bars=self.rows["before_5m"].gather(self._train).count() > 0,
            max_tokens=self._max_tokens,
            passages=self._settings.passages,
            assets=self._assets,
            categories=self._categories,
            horizons=self._horizons,
            scaling=scaling.tolist(),
            seen_until=sessions[int(sessions.search_sorted(last)) + 2],
            encoder=self._description,
            tokenizer=self._tokenizer,
        )

    def remove_checkpoints(self) -> None:
        shutil.rmtree(self._checkpoints)
        with suppress(OSError):  # it stays if another unfinished run is there
            self._checkpoints.parent.rmdir()

    def _rows_of(self, split: str) -> Ints:
        return np.flatnonzero((self.rows["split"] == split).to_numpy())

    def _learnable_horizons(self) -> list[str]:
        counts = np.isfinite(self.targets[self._train, :, 0]).sum(axis=0)
        if counts.max() < _FEWEST_TARGETS:
            raise InputError(
                f"The training period has {counts.max()} targets at its best horizon, and needs {_FEWEST_TARGETS}."
                " Give more events, or see with --targets-only why the others are masked."
            )
        return [horizon for horizon, count in zip(HORIZONS, counts, strict=True) if count >= _FEWEST_TARGETS]

    def _fresh_encoder(self) -> object:
        return (self._unused.pop() if self._unused else load_pretrained(self._settings.encoder)).encoder

    def _calibrated(self, fit: Fit | None, validation: Floats, test: Floats) -> _Outcome:
        scaling = evaluation.fit_scaling(validation, self.targets[self._validation])
        return _Outcome(fit, scaling, decode(test, scaling))

    def _fingerprint(self) -> str:
        """Of all that a checkpoint depends on, so that one is never resumed with other data or settings."""
        inputs = self._inputs
        texts = np.array([hash(tuple(np.concatenate(passages).tolist())) for passages in inputs.texts])
        arrays = (self.targets, inputs.market, inputs.codes, texts, self._train, self._validation)
        settings = replace(self._settings, ablations=True, precision=self.hardware.precision)
        return fingerprint(repr((settings, self.hardware.processes)), *(array.tobytes() for array in arrays))
