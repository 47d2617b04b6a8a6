"""Labelers made of other labelers. When a judge fails the row fails: no other part stands in for it."""

import logging
import zlib
from collections.abc import Sequence
from typing import Annotated

import polars as pl
from pydantic import Field

from newsvane.core.errors import InputError
from newsvane.core.schemas import DIRECTIONS, LABELS, conform
from newsvane.labelers.ambiguity import AMBIGUITY_VERSION, find_indicators
from newsvane.labelers.pipeline import label_mentions
from newsvane.labelers.protocol import Labeler, LabelerInfo, fingerprint

Share = Annotated[float, Field(ge=0, le=1)]

_FROM_JUDGE = pl.Schema([*LABELS.items(), ("is_financial", pl.Boolean())])
_ANSWER = pl.coalesce("label", pl.col("status").replace({"dropped": "not relevant"}))

log = logging.getLogger("newsvane")


class _Router:
    """A classifier reads everything, and a judge's label replaces it on the rows that are escalated.

    The judge also reads a share `check` of the others, which changes no label and shows what the routing loses.
    """

    def __init__(self, name: str, classifier: Labeler, judge: Labeler, check: float, *settings: object) -> None:
        self._classifier, self._judge, self._check = classifier, judge, check
        self.info = _combined(name, [classifier, judge], settings, ("headline", "masked"))

    def _answer(self, pairs: pl.DataFrame, first: pl.DataFrame, escalated: pl.Series) -> pl.DataFrame:
        # A hash, so that the same headlines are checked in every run and their answers are already stored.
        draws = pl.Series([zlib.crc32(headline.encode()) / 2**32 for headline in pairs["headline"]], dtype=pl.Float64)
        second = _ask(self._judge, pairs, escalated | (draws < self._check))
        answers = pl.select(
            *(pl.when(escalated).then(second[name]).otherwise(first[name]).alias(name) for name in _FROM_JUDGE),
            escalated=escalated,
            classifier_label=first["label"],
            judge_label=second["label"],
        )
        self._report(answers)
        return answers

    def _report(self, answers: pl.DataFrame) -> None:
        name, sent = self.info.name, answers.filter("escalated")
        share = sent.height / max(answers.height, 1)
        rescued = sent.filter(classifier_label="neutral")
        found = f", which found {_by_sign(rescued)} among {rescued.height:,} called neutral" if rescued.height else ""
        log.warning(
            f"{name} sent {sent.height:,} of {answers.height:,} ({share:.0%}) to {self._judge.info.name}{found}."
        )
        if unseen := answers.filter(~pl.col("escalated"), label="neutral").height:
            checked = answers.filter(~pl.col("escalated"), pl.col("judge_label").is_not_null(), label="neutral")
            lost = f"a check of {checked.height:,} found {_by_sign(checked)} lost" if checked.height else "none checked"
            log.warning(f"{name} discarded {unseen:,} as neutral without the judge's say; {lost} (option check=SHARE).")


class Hybrid(_Router):
    """Trusts the classifier only with a confident, directional label on a headline of simple structure."""

    def __init__(self, classifier: Labeler, judge: Labeler, threshold: Share = 0.8, check: Share = 0.0) -> None:
        super().__init__("hybrid", classifier, judge, check, threshold, AMBIGUITY_VERSION)
        self._threshold = threshold

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        first = _ask(self._classifier, pairs)
        fired = find_indicators(pairs["masked"]).with_columns(
            no_signal=(first["label"] == "neutral").fill_null(True),
            low_confidence=_doubtful(first, self._threshold),
        )
        names = pl.concat_str(
            (pl.when(name).then(pl.lit(name)) for name in fired.columns), separator=";", ignore_nulls=True
        )
        indicators = fired.select(names.replace("", None)).to_series()
        return self._answer(pairs, first, indicators.is_not_null()).with_columns(indicators=indicators)


class Cascade(_Router):
    """The retired design: whatever the classifier calls neutral is discarded, and the judge labels the rest."""

    def __init__(self, classifier: Labeler, judge: Labeler, check: Share = 0.1) -> None:
        super().__init__("cascade", classifier, judge, check)

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        first = _ask(self._classifier, pairs)
        discarded = (first["label"] == "neutral").fill_null(False)
        return self._answer(pairs, first, first["label"].is_not_null() & ~discarded).with_columns(discarded=discarded)


class Triage(_Router):
    """Sends the judge whatever the classifier doubts, be its label positive, negative, neutral or not relevant."""

    def __init__(self, classifier: Labeler, judge: Labeler, threshold: Share = 0.9, check: Share = 0.0) -> None:
        super().__init__("triage", classifier, judge, check, threshold)
        self._threshold = threshold

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        first = _ask(self._classifier, pairs)
        return self._answer(pairs, first, _doubtful(first, self._threshold))


class Panel:
    """The answer of more than half of the judges, and neutral when there is none."""

    def __init__(self, judges: list[Labeler]) -> None:
        if len(judges) < 2:
            raise InputError("A panel needs two or more judges, such as panel:impact+claude:standard.")
        self._judges = judges
        self.info = _combined("panel", judges)

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        ballots = pl.concat(_ask(judge, pairs).with_row_index() for judge in self._judges).with_columns(vote=_ANSWER)
        vote, failed = pl.col("vote"), pl.col("status") == "failed"
        # One ballot speaks for each row: the first failure, else the first of the commonest answer.
        ranked = ballots.with_columns(
            confidence=pl.len().over("index", "vote") / len(self._judges),
            votes=vote.str.join(";").over("index"),
            **{f"p_{direction}": (vote == direction).mean().over("index") for direction in DIRECTIONS},
        ).sort("index", ~failed, -pl.col("confidence"), maintain_order=True)
        chosen = ranked.unique("index", keep="first", maintain_order=True)
        split = ~failed & (pl.col("confidence") <= 0.5)
        tie = {"status": "labelled", "relevant": True, "label": "neutral", "reason": "the judges disagree"}
        tie |= {"category": None, "recap": None, "confidence": None}
        answers = chosen.with_columns(
            *(pl.when(split).then(pl.lit(value)).otherwise(name).alias(name) for name, value in tie.items()),
            disagreement=1 - pl.col("confidence"),
        ).with_columns(pl.when(~failed).then(pl.col(pl.Float64)).name.keep())
        undecided = chosen.filter(split)
        good, bad = ((undecided[f"p_{direction}"] > 0).sum() for direction in ("positive", "negative"))
        log.warning(
            f"panel found no majority on {undecided.height:,} of {pairs.height:,} headlines and labelled them neutral: "
            f"{good:,} had a positive vote and {bad:,} a negative one."
        )
        return answers.select(*LABELS, "disagreement", "votes")


def _ask(labeler: Labeler, pairs: pl.DataFrame, asked: pl.Series | bool = True) -> pl.DataFrame:
    mentions = pairs.with_columns(passed=asked, gate_reason=pl.lit(None, pl.String))
    return conform(label_mentions(mentions, labeler), _FROM_JUDGE).select(*_FROM_JUDGE)


def _doubtful(answers: pl.DataFrame, threshold: float) -> pl.Series:
    return (answers["confidence"] < threshold).fill_null(True) | (answers["status"] == "failed")


def _by_sign(answers: pl.DataFrame) -> str:
    found = answers["judge_label"]
    return f"{(found == 'positive').sum():,} positive and {(found == 'negative').sum():,} negative"


def _combined(
    name: str, parts: Sequence[Labeler], settings: Sequence[object] = (), reads: Sequence[str] = ()
) -> LabelerInfo:
    infos = [part.info for part in parts]
    cutoffs = [info.cutoff for info in infos if info.cutoff]
    return LabelerInfo(
        name,
        fingerprint(name, *(info.fingerprint for info in infos), *map(str, settings)),
        reads=tuple(sorted({*reads}.union(*(info.reads for info in infos)))),
        training_data=tuple(dict.fromkeys(source for info in infos for source in info.training_data)),
        cutoff=max(cutoffs) if len(cutoffs) == len(infos) else None,
        parts=tuple(dict.fromkeys(part for info in infos for part in (info.name, *info.parts))),
    )
