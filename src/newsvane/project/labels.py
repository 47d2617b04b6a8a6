"""Labels the mentions that a labeler has not answered. A failure is not stored, so the next run asks again."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from newsvane.core import schemas
from newsvane.core.universe import Universe
from newsvane.labelers.pipeline import label_mentions
from newsvane.labelers.protocol import Labeler, LabelerInfo
from newsvane.project.mentions import stands
from newsvane.project.store import Store
from newsvane.project.tables import LABELS, MENTIONS, row_digests

_MENTIONS_AT_ONCE = 50_000
_ANSWER = (*schemas.LABELS, "details")


@dataclass(frozen=True)
class Labelled:
    stored: int
    failed: Counter[str]
    """Mentions left without a label, by reason."""


def label_missing(store: Store, universe: Universe, labeler: Labeler) -> Labelled:
    """Newest first, so that tonight's news is done before a spending cap or an outage ends the work."""
    pending = _pending(store, universe, labeler.info)
    if pending.is_empty():
        return Labelled(0, Counter())
    pending = _as_questions(store, pending, labeler.info)
    recurring = pending.head(0).select("question_id", "last_part", *_ANSWER)
    stored, failed = 0, Counter[str]()
    is_failure = pl.col("status") == "failed"
    for number, part in enumerate(pending.iter_slices(_MENTIONS_AT_ONCE), start=1):
        rows = _answered(part.update(recurring, on="question_id"), labeler)
        answered = rows.filter(~is_failure)
        stored += store.append(LABELS, answered).height
        failed.update(rows.filter(is_failure)["reason"].to_list())
        if answered.is_empty():
            failed["not asked, since all before them failed"] += max(pending.height - number * _MENTIONS_AT_ONCE, 0)
            break
        recurring = pl.concat([recurring, answered.select(recurring.columns)])
        recurring = recurring.filter(pl.col("last_part") > number).unique("question_id")
    return Labelled(stored, +failed)


def _pending(store: Store, universe: Universe, info: LabelerInfo) -> pl.DataFrame:
    done = store.scan(LABELS).filter(pl.col("labeler") == info.name, pl.col("fingerprint") == info.fingerprint)
    mentions = store.scan(MENTIONS).filter("passed")
    # Only ids are read across the whole history; text is read for the few rows that need it.
    ids = mentions.filter(stands(universe)).select("mention_id", "published")
    waiting = ids.join(done, on="mention_id", how="anti").collect()
    recent = mentions.filter(pl.col("published") >= waiting["published"].min()) if waiting.height else mentions.clear()
    rows = recent.drop("gate_version", "rerouted_to", "stored_at").join(waiting.lazy(), on="mention_id", how="semi")
    return rows.collect().sort("published", "mention_id", descending=True)


def _as_questions(store: Store, mentions: pl.DataFrame, info: LabelerInfo) -> pl.DataFrame:
    """Add each row's question, the last part that asks it, and the answer that this fingerprint has stored, if any."""
    questions = row_digests(mentions, *info.reads)
    rows = mentions.with_columns(question_id=questions, labeler=pl.lit(info.name), fingerprint=pl.lit(info.fingerprint))
    part = pl.int_range(pl.len(), dtype=pl.UInt32) // _MENTIONS_AT_ONCE + 1
    rows = rows.with_columns(last_part=part).with_columns(pl.col("last_part").max().over("question_id"))
    stored = store.scan(LABELS).filter(pl.col("fingerprint") == info.fingerprint).select("question_id", *_ANSWER)
    earlier = stored.join(rows.lazy(), on="question_id", how="semi").unique("question_id").collect()
    return rows.join(earlier, on="question_id", how="left", maintain_order="left")


def _answered(rows: pl.DataFrame, labeler: Labeler) -> pl.DataFrame:
    """Ask only the questions that have no answer yet."""
    unasked = rows.filter(pl.col("status").is_null())
    answers = label_mentions(unasked, labeler)
    own = answers.drop(*schemas.LABELS)
    answers = answers.with_columns(
        details=own.to_struct().struct.json_encode() if own.width else pl.lit(None, pl.String)
    )
    return pl.concat([rows.drop_nulls("status"), unasked.with_columns(answers.select(_ANSWER))])
