"""Hands the rows that passed the gate to a labeler, and accounts for all the others."""

import polars as pl

from newsvane.core.errors import NewsvaneError
from newsvane.core.schemas import DIRECTIONS, LABELS, conform
from newsvane.labelers.protocol import Labeler

NOT_RELEVANT = "not about the company, says the labeler"
_PAIR = ("ticker", "name", "headline", "masked", "published")


def label_mentions(mentions: pl.DataFrame, labeler: Labeler) -> pl.DataFrame:
    """`schemas.LABELS` and the labeler's own columns, aligned with the gate's output."""
    reads = list(labeler.info.reads)
    pairs = mentions.select(*_PAIR, "passed").with_row_index("position").filter("passed")
    # The earliest copy speaks for all, whatever the order of the rows.
    distinct = pairs.sort("published", "position").unique(reads, keep="first", maintain_order=True).sort("position")
    answers = _checked(labeler, distinct.select(_PAIR))
    asked = distinct.select(reads).with_row_index("answer")
    answer = pairs.select("position", *reads).join(asked, on=reads, nulls_equal=True).select("position", "answer")
    everyone = pl.DataFrame({"position": pl.int_range(mentions.height, dtype=pl.UInt32, eager=True)})
    index = everyone.join(answer, on="position", how="left", maintain_order="left")["answer"]
    passed = mentions["passed"]
    return answers.select(pl.all().gather(index)).with_columns(
        status=pl.when(passed).then("status").otherwise(pl.lit("dropped")),
        relevant=pl.when(passed).then("relevant").otherwise(False),
        reason=pl.col("reason").fill_null(mentions["gate_reason"]),
    )


def _checked(labeler: Labeler, pairs: pl.DataFrame) -> pl.DataFrame:
    """The labeler's answers, held to the protocol: an answer that is no label is a failure, never neutral."""
    answers = labeler.label(pairs) if pairs.height else pl.DataFrame(schema=LABELS)
    if answers.height != pairs.height:
        raise NewsvaneError(f"{labeler.info.name} gave {answers.height} answers to {pairs.height} headlines.")
    dropped = ((pl.col("status") == "dropped") | ~pl.col("relevant")).fill_null(False)
    failed = (pl.col("status") == "failed").fill_null(False)
    labelled = ~dropped & ~failed & pl.col("label").is_in(DIRECTIONS).fill_null(False)
    status = pl.when(labelled).then(pl.lit("labelled")).when(dropped & ~failed).then(pl.lit("dropped"))
    fallback = pl.col("status").replace_strict({"dropped": NOT_RELEVANT, "failed": "no answer"}, default=None)
    return (
        conform(answers, LABELS)
        .with_columns(status=status.otherwise(pl.lit("failed")), label=pl.when(labelled).then("label"))
        .with_columns(
            relevant=pl.when(pl.col("status") != "failed").then(pl.col("status") == "labelled"),
            reason=pl.col("reason").fill_null(fallback),
        )
    )
