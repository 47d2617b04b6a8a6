"""Labels the mentions that a labeler has not answered. A failure is not stored, so the next run asks again."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from newsvane.core import schemas
from newsvane.core.universe import Universe
from newsvane.labelers.pipeline import label_mentions
from newsvane.labelers.protocol import Labeler
from newsvane.project.mentions import gate_version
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
    pending = _pending(store, universe, labeler)
    stored, failed = 0, Counter[str]()
    for number, part in enumerate(pending.iter_slices(_MENTIONS_AT_ONCE), start=1):
        rows = _answered(store, part, labeler)
        is_failure = pl.col("status") == "failed"
        stored += store.append(LABELS, rows.filter(~is_failure)).height
        failed.update(rows.filter(is_failure)["reason"].to_list())
        if rows["status"].eq("failed").all():
            failed["not asked, since all before them failed"] += max(pending.height - number * _MENTIONS_AT_ONCE, 0)
            break
    return Labelled(stored, +failed)


def _pending(store: Store, universe: Universe, labeler: Labeler) -> pl.DataFrame:
    info = labeler.info
    done = store.scan(LABELS).filter(pl.col("labeler") == info.name, pl.col("fingerprint") == info.fingerprint)
    current = (pl.col("gate_version") == gate_version(universe)) | ~pl.col("ticker").is_in(universe.tickers)
    mentions = store.scan(MENTIONS).filter("passed")
    # Only ids are read across the whole history; text is read for the few rows that need it.
    waiting = mentions.filter(current).select("mention_id", "published").join(done, on="mention_id", how="anti")
    ids, times = waiting.collect().get_columns()
    if ids.is_empty():
        return mentions.head(0).collect()
    rows = mentions.filter(pl.col("published") >= times.min(), pl.col("mention_id").is_in(ids.implode()))
    return rows.sort("published", "mention_id", descending=True).collect()


def _answered(store: Store, mentions: pl.DataFrame, labeler: Labeler) -> pl.DataFrame:
    """A question that this fingerprint has met before gets the stored answer; only the others are asked."""
    info = labeler.info
    questions = row_digests(mentions, *info.reads)
    rows = mentions.with_columns(question_id=questions, labeler=pl.lit(info.name), fingerprint=pl.lit(info.fingerprint))
    same = pl.col("fingerprint") == info.fingerprint, pl.col("question_id").is_in(questions.implode())
    earlier = store.scan(LABELS).filter(*same).select("question_id", *_ANSWER).unique("question_id").collect()
    unasked = rows.join(earlier, on="question_id", how="anti", maintain_order="left")
    answers = label_mentions(unasked, labeler)
    own = answers.drop(*schemas.LABELS)
    answers = answers.with_columns(
        details=own.to_struct().struct.json_encode() if own.width else pl.lit(None, pl.String)
    )
    known = rows.join(earlier, on="question_id", maintain_order="left")
    return pl.concat([known, unasked.hstack(answers.select(_ANSWER))])
