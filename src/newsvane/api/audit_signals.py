"""Turns labelled mentions into the rows that an audit judges."""

import math
from dataclasses import replace

import polars as pl

from newsvane.core.schemas import SIGNS
from newsvane.evidence.funnel import FAILED, REPEAT, Candidates, UngatedRows
from newsvane.evidence.robustness import WEEK, in_sampled_weeks
from newsvane.labelers.catalog import trace_labeler
from newsvane.labelers.pipeline import NOT_RELEVANT, label_mentions
from newsvane.labelers.protocol import Labeler

VALUE = pl.col("label").replace_strict(SIGNS, default=None, return_dtype=pl.Float64)
PLACE = ("row", "ticker", "published", "precision")
_UNGATED_SHARE, _UNGATED_ROWS, _MOST_UNGATED_ROWS = 0.1, 2_000, 20_000
_UNGATED_WEEKS = 13


def label_for_audit(mentions: pl.DataFrame, labeler: Labeler, all_ungated: bool | None) -> Candidates:
    """Label the gate's output. Repeats are skipped, since only first copies count.

    With `all_ungated` None, no row is labelled for the verdict without the gate.
    """
    first_copies = mentions.with_columns(pl.col("passed") & pl.col("repeat_of").is_null())
    labels = label_mentions(first_copies, labeler).select("status", "label", "category", "recap")
    return from_labelled(mentions.with_columns(labels), labeler, all_ungated)


def from_labelled(labelled: pl.DataFrame, labeler: Labeler, all_ungated: bool | None) -> Candidates:
    """From mentions that the labeler has already answered."""
    info, rows = labeler.info, candidate_rows(labelled)
    ungated = "not asked for" if all_ungated is None else _without_gate(labelled, labeler, all_ungated)
    return Candidates(info.name, rows, True, False, info.fingerprint, info.cutoff, info.training_data, ungated)


def candidate_rows(labelled: pl.DataFrame) -> pl.DataFrame:
    """`Candidates.rows` from mentions with their labels, and `gate_version` and `fingerprint` if those vary."""
    dropped = (
        pl.when(~pl.col("passed"))
        .then("gate_reason")
        .when(pl.col("repeat_of").is_not_null())
        .then(pl.lit(REPEAT))
        .otherwise(pl.col("status").replace_strict({"failed": FAILED, "dropped": NOT_RELEVANT}, default=None))
    )
    version = version_of(pl.col("gate_version"), pl.col("fingerprint")) if "fingerprint" in labelled.columns else None
    return labelled.select(*PLACE, "added", "category", "recap", value=VALUE, dropped=dropped, version=version)


def version_of(gate: pl.Expr, fingerprint: pl.Expr) -> pl.Expr:
    # A project's gate version ends in a digest of the row's company, which is no change of gate.
    parts = "gate " + gate.str.replace(r"-[0-9a-f]{6}$", ""), "labeler " + fingerprint
    return pl.concat_str(parts, separator=", ", ignore_nulls=True).replace("", None)


def _without_gate(labelled: pl.DataFrame, labeler: Labeler, whole: bool) -> UngatedRows | str:
    """Every row under the ticker that the feed gave it, with noise and repeats, in as many weeks as are cheap."""
    readable = pl.all_horizontal(pl.col("name", "headline", "published").is_not_null()) & ~pl.col("added")
    unread = ~pl.col("passed") | pl.col("repeat_of").is_not_null()
    extra = labelled.select((readable & unread).sum()).item()
    if extra and not whole and not trace_labeler(labeler).free:
        return f"not run: it needs {extra:,} more labels from this labeler; add --ungated to make them"
    every = 1 if whole else _one_week_in(extra, labelled)
    rows = labelled.filter(readable & in_sampled_weeks(every))
    opened = rows.with_columns(passed=unread, masked=pl.coalesce("masked", "headline"))
    rows = rows.with_columns(label=pl.when(unread).then(label_mentions(opened, labeler)["label"]).otherwise("label"))
    return UngatedRows(rows.select(*PLACE, value=VALUE).drop_nulls("value"), every)


def _one_week_in(extra: int, labelled: pl.DataFrame) -> int:
    """The check may cost a tenth of the main labelling, or a few seconds, or more if that leaves it under 13 weeks."""
    share = _UNGATED_SHARE * int(labelled["passed"].sum())
    cheap, bearable = (math.ceil(extra / max(share, rows)) for rows in (_UNGATED_ROWS, _MOST_UNGATED_ROWS))
    weeks: int = labelled.select(WEEK.drop_nulls().n_unique()).item()
    return max(min(cheap, weeks // _UNGATED_WEEKS), bearable, 1)


def share_categories(offered: list[Candidates]) -> list[Candidates]:
    """A signal without categories takes those that the first signal with some gave the same rows."""
    tagged = [each for each in offered if each.rows["category"].is_not_null().any()]
    if not tagged:
        return offered
    tags = tagged[0].rows.select("row", "ticker", "category", "recap")

    def with_tags(each: Candidates) -> Candidates:
        rows = each.rows.drop("category", "recap").join(tags, on=["row", "ticker"], how="left", maintain_order="left")
        return replace(each, rows=rows)

    return [each if any(each is other for other in tagged) else with_tags(each) for each in offered]
