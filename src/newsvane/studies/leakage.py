"""Whether the tone of other clauses leaks into the target's label, and whether dropping sentences cures it."""

from dataclasses import dataclass

import polars as pl

from newsvane.core.mentions import mask_targets
from newsvane.core.schemas import UTC_TIME
from newsvane.labelers.pipeline import label_mentions
from newsvane.labelers.protocol import Labeler

CONFIDENT = 0.8
_EXAMPLES = 3


@dataclass(frozen=True)
class HeadlineKind:
    """Shares of one kind's pairs. Confidence is None for a labeler that gives none."""

    kind: str
    rows: int
    right_alone: float
    right: float
    flipped: float
    """The label changed when the other clause was added."""
    followed: float | None
    """The label changed to that clause's tone."""
    confidence_flipped: float | None
    confidence_steady: float | None
    confident_flips: float | None
    """The share of the flips that a confidence threshold of CONFIDENT would let through."""


@dataclass(frozen=True)
class PassageKind:
    kind: str
    rows: int
    right_whole: float
    right_filtered: float
    changed: float
    lost_to_neutral: float | None
    """Of the passages that are good or bad for the target, the share labelled neutral once filtered."""


@dataclass(frozen=True)
class LabelerLeakage:
    headlines: tuple[HeadlineKind, ...]
    passages: tuple[PassageKind, ...]
    examples: tuple[str, ...]
    failed: int
    """Pairs left out because either text got no answer."""


def read_both(texts: pl.DataFrame, labeler: Labeler) -> pl.DataFrame:
    """Add `label_alone`, `label` and `confidence` to generated texts. The gate is skipped: each names its target."""
    pairs = pl.concat(texts.select("name", ticker="name", headline=column) for column in ("alone", "text"))
    mentions = pairs.with_columns(
        masked=mask_targets(pairs), published=pl.lit(None, UTC_TIME), passed=True, gate_reason=pl.lit(None, pl.String)
    )
    answers = label_mentions(mentions, labeler).with_columns(
        pl.coalesce("label", pl.when(status="dropped").then(pl.lit("not relevant")))
    )
    alone, whole = answers.head(texts.height), answers.tail(texts.height)
    return texts.with_columns(label_alone=alone["label"], label=whole["label"], confidence=whole["confidence"])


def summarise(headlines: pl.DataFrame, passages: pl.DataFrame) -> LabelerLeakage:
    """The figures of one labeler, from `read_both` of each set of texts."""
    label, alone, truth, confidence = (pl.col(name) for name in ("label", "label_alone", "truth", "confidence"))
    changed = label != alone
    answered, read = (texts.filter(changed.is_not_null()) for texts in (headlines, passages))
    by_headline = answered.group_by("kind", maintain_order=True).agg(
        rows=pl.len(),
        right_alone=(alone == truth).mean(),
        right=(label == truth).mean(),
        flipped=changed.mean(),
        followed=pl.when(pl.col("pull").is_not_null()).then(changed & (label == pl.col("pull"))).mean(),
        confidence_flipped=confidence.filter(changed).mean(),
        confidence_steady=confidence.filter(~changed).mean(),
        confident_flips=(confidence.filter(changed) >= CONFIDENT).mean(),
    )
    by_passage = read.group_by("kind", maintain_order=True).agg(
        rows=pl.len(),
        right_whole=(label == truth).mean(),
        right_filtered=(alone == truth).mean(),
        changed=changed.mean(),
        lost_to_neutral=(alone == "neutral").filter(truth != "neutral").mean(),
    )
    flips = answered.filter(changed, alone == truth).sort("confidence", descending=True, maintain_order=True)
    examples = flips.unique("kind", keep="first", maintain_order=True).head(_EXAMPLES)
    return LabelerLeakage(
        tuple(HeadlineKind(**row) for row in by_headline.iter_rows(named=True)),
        tuple(PassageKind(**row) for row in by_passage.iter_rows(named=True)),
        tuple(examples.select(pl.format("{} ({}: {} became {})", "text", "name", alone, label)).to_series()),
        headlines.height + passages.height - answered.height - read.height,
    )
