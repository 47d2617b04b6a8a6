"""Compare a column of labels with a reference column."""

import logging
import re
from dataclasses import dataclass, replace
from statistics import fmean

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.export import as_json
from newsvane.core.headlines import HEADLINE_COLUMNS
from newsvane.core.reading import Reading
from newsvane.core.schemas import DIRECTIONS, Rows, tally
from newsvane.core.tables import Source, Table, read_table
from newsvane.core.text import clean_text
from newsvane.core.tickers import NAME_COLUMNS, TICKER_COLUMNS
from newsvane.evidence import agreement as measures
from newsvane.evidence.independence import copied_labels, shared_reader, training_overlap
from newsvane.labelers.catalog import trace_labeler
from newsvane.labelers.label_columns import NOT_RELEVANT, read_labels, sibling
from newsvane.labelers.lineage import Lineage
from newsvane.labelers.protocol import Labeler
from newsvane.reports.pages import render_page


@dataclass(frozen=True, repr=False)
class Comparison:
    """Shares are fractions, and whatever is undefined is None."""

    labels: str
    reference: str
    rows: Rows
    circular: bool
    training_overlap: bool
    flags: tuple[str, ...]
    matrix: dict[str, dict[str, int]]
    """Counts by label, then by reference."""
    agreement: float
    kappa: float | None
    macro_f1: float
    f1: dict[str, float]
    positive_unconfirmed: float | None
    negative_unconfirmed: float | None
    swallowed: measures.Swallowed
    cascade_fidelity: float | None
    disagreements: tuple[measures.Disagreement, ...]
    confidence_bands: tuple[measures.Band, ...]

    def to_json(self) -> str:
        return as_json(self)

    def __repr__(self) -> str:
        return render_page("comparison.txt", result=self)


def compare(
    source: Source,
    *,
    labels: str,
    reference: str,
    labeler: str | Labeler | None = None,
    reference_labeler: str | Labeler | None = None,
    dataset: str | None = None,
    cascade: str | None = None,
    irrelevant_as_neutral: bool = False,
    examples: int = 3,
    reading: Reading = Reading(),
) -> Comparison:
    """Compare two columns on the rows where both have a label.

    `labeler` and `reference_labeler` say what made a column that is not named after its labeler, and `dataset` which
    public set the rows are from. They decide whether the result is flagged as circular or as scored on training data.
    """
    table = read_table(source, reading)
    labels, reference = _column(table, labels), _column(table, reference)
    answers = read_labels(table, {"label": labels, "reference": reference})
    if irrelevant_as_neutral:
        answers = answers.select(pl.all().replace(NOT_RELEVANT, "neutral"))
    rows = answers.with_columns(confidence=_confidence(table, labels), dropped=_why_dropped())
    pairs = rows.filter(pl.col("dropped").is_null())
    if pairs.is_empty():
        raise InputError(f"{table.origin} has no row with a label in both {labels!r} and {reference!r}.")
    matrix = measures.confusion(pairs)
    maker = _maker(labeler, labels)
    circular = shared_reader(maker, _maker(reference_labeler, reference)) or copied_labels(
        table, labels, reference, matrix
    )
    overlap = training_overlap(maker, table, dataset)
    f1 = measures.f1_scores(matrix)
    differs = rows["dropped"].is_null() & (rows["label"] != rows["reference"])
    differing = rows.filter(differs).with_columns(_examples(replace(table, frame=table.frame.filter(differs))))
    return Comparison(
        labels=labels,
        reference=reference,
        rows=Rows(rows.height, pairs.height, tally(rows["dropped"])),
        circular=bool(circular),
        training_overlap=bool(overlap),
        flags=tuple(filter(None, [circular, overlap])),
        matrix={name: dict(zip(DIRECTIONS, matrix[at].tolist(), strict=True)) for at, name in enumerate(DIRECTIONS)},
        agreement=measures.agreement(matrix),
        kappa=measures.kappa(matrix),
        macro_f1=fmean(f1.values()),
        f1=f1,
        positive_unconfirmed=measures.unconfirmed(matrix, measures.POSITIVE),
        negative_unconfirmed=measures.unconfirmed(matrix, measures.NEGATIVE),
        swallowed=measures.swallowed(matrix),
        cascade_fidelity=_fidelity(table, labels, reference, cascade),
        disagreements=measures.disagreements(differing, matrix, examples),
        confidence_bands=measures.confidence_bands(pairs),
    )


def _column(table: Table, name: str) -> str:
    """A column by its own name, or by its labeler's."""
    if column := table.find(name) or table.find(f"{name}.label"):
        return column
    raise InputError(f"{table.origin} has no column {name!r}. Its columns are: {', '.join(table.frame.columns[:40])}.")


def _why_dropped() -> pl.Expr:
    return pl.coalesce(
        pl.when(~pl.col(side).is_in(DIRECTIONS)).then(f"{name}: " + pl.col(side))
        for side, name in (("label", "labels"), ("reference", "reference"))
    )


def _confidence(table: Table, labels: str) -> pl.Series | pl.Expr:
    # A bare `confidence` belongs to the bare `label`, if there is one.
    shared = "confidence" in table.reading.columns or not table.find("label")
    own = None if "confidence" in table.reading.columns else sibling(table, labels, "confidence")
    column = own or (table.find("confidence") if shared else None)
    if column is None:
        return pl.lit(None, pl.Float64)
    try:
        values = table.numbers(column)
        table.refuse(~values.is_between(0, 1), column, "a confidence is from 0 to 1")
    except InputError as error:
        if "confidence" in table.reading.columns:
            raise
        # Nobody asked for this column, so it must not stop the comparison.
        logging.getLogger("newsvane").warning(f"Errors are not shown by confidence: {error}")
        return pl.lit(None, pl.Float64)
    return values


def _examples(table: Table) -> pl.Series:
    company = pl.coalesce(table.text(table.find(*role)) for role in (TICKER_COLUMNS, ("name", *NAME_COLUMNS)))
    headline = table.text(table.find("headline", *HEADLINE_COLUMNS))
    example = clean_text(pl.coalesce(company + ": " + headline, headline))
    return table.frame.with_columns(example=example)["example"]


def _maker(given: str | Labeler | None, column: str) -> Lineage | None:
    if given is not None:
        return trace_labeler(given)
    name = re.sub(r"[._ ]label$", "", column, flags=re.IGNORECASE)
    # Only newsvane writes `sentiment.label`; a plain `sentiment` column could be anyone's.
    if name.lower() in ("impact", "sentiment") and not column.endswith(".label"):
        return None
    try:
        return trace_labeler(name)
    except InputError, OSError:
        return None


def _fidelity(table: Table, labels: str, reference: str, cascade: str | None) -> float | None:
    """The reference is the judge. The labels are the cascade's own, or else those of its classifier."""
    if cascade is None and sibling(table, labels, "discarded"):
        classifier, cascade = sibling(table, labels, "classifier_label") or labels, labels
    elif cascade is not None:
        classifier, cascade = labels, _column(table, cascade)
    else:
        return None
    answers = read_labels(table, {"classifier": classifier, "judge": reference, "cascade": cascade})
    return measures.cascade_fidelity(*answers.select(pl.when(pl.all().is_in(DIRECTIONS)).then(pl.all())))
