"""Label headlines: a frame or one headline in memory, or a file of any size in parts."""

from collections.abc import Sequence
from itertools import chain, islice, takewhile
from os import PathLike
from pathlib import Path

import polars as pl

from newsvane.api.label_job import LabelJob, LabelSummary
from newsvane.api.label_spool import even_parts, spool
from newsvane.core.errors import InputError
from newsvane.core.export import check_writable, write_table
from newsvane.core.formats import PART_ROWS
from newsvane.core.headers import given_name, renamed
from newsvane.core.headlines import read_headlines
from newsvane.core.reading import Reading
from newsvane.core.schemas import LABELS
from newsvane.core.tables import Source, Table, read_table, table_parts
from newsvane.core.universe import Universe, universe_for
from newsvane.gate.repeats import find_repeats
from newsvane.labelers.protocol import Labelers, listed


def label(
    source: Source | Sequence[str],
    *,
    ticker: str | None = None,
    name: str | None = None,
    universe: Source | Universe | None = None,
    labeler: Labelers = "impact",
    reading: Reading = Reading(),
) -> pl.DataFrame:
    """Label a file or frame of headlines or, given `ticker` or `name`, one headline or a list of them.

    Returns one row for each input row, in order: the input's columns, then the gate's and the labelers'.
    """
    if ticker is not None or name is not None:
        source = _pairs_about(source, ticker, name)
    elif isinstance(source, list | tuple):
        raise InputError("Say which company these headlines are judged for, with ticker= or name=.")
    rows, _ = _label_table(read_table(source, reading), universe, labeler, reading)
    return renamed(rows, given_name)


def label_file(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    universe: Source | Universe | None = None,
    labeler: Labelers = "impact",
    reading: Reading = Reading(),
    ray: str | None = None,
) -> LabelSummary:
    """Write what `label` returns to `out`, in bounded memory. A killed run resumes where it stopped.

    With `ray`, the parts are labelled on that cluster, whose nodes must all reach the folder of `out`.
    """
    check_writable(out)
    if Path(source).expanduser().resolve() in (Path(out).resolve(), Path(out).resolve().parent):
        raise InputError(f"{out} is the input, or would become part of it. Write the labels elsewhere.")
    parts = even_parts(table_parts(source, reading), PART_ROWS // 4 if ray else PART_ROWS)
    first = list(islice(parts, 2))
    if len(first) == 1 and not ray:
        rows, summary = _label_table(first[0], universe, labeler, reading)
        write_table(rows, out)
        return summary
    from newsvane.api import label_parts  # a small file need not wait for the lock's library

    with label_parts.working_folder(out) as folder:
        spooled = spool(chain(first, parts), folder / label_parts.INPUT_FOLDER)
        return label_parts.label_spooled(_job(spooled.targets, universe, labeler, reading), spooled, folder, out, ray)


def _job(targets: pl.DataFrame, universe: Source | Universe | None, labeler: Labelers, reading: Reading) -> LabelJob:
    return LabelJob(universe_for(targets, universe, reading), listed(labeler or "impact"))


def _label_table(
    table: Table, universe: Source | Universe | None, labeler: Labelers, reading: Reading
) -> tuple[pl.DataFrame, LabelSummary]:
    headlines = read_headlines(table)
    job = _job(headlines, universe, labeler, reading)
    judged = job.judge(headlines)
    repeats = find_repeats(judged.lazy())
    summary = LabelSummary(judged.height, repeats.height, job.outcomes([judged.lazy()]))
    return job.output_rows(table.frame, judged, repeats), summary


def _pairs_about(headlines: object, ticker: str | None, name: str | None) -> pl.DataFrame:
    given = [headlines] if isinstance(headlines, str) else headlines
    if not isinstance(given, list | tuple) or not all(isinstance(text, str | None) for text in given):
        raise InputError("ticker= and name= go with a string or a list of them. A file or frame gives them in columns.")
    texts = pl.Series("headline", given, dtype=pl.String)
    target = {key: pl.lit(value) for key, value in (("ticker", ticker), ("name", name)) if value is not None}
    return texts.to_frame().with_columns(**target).select(*target, "headline")


def describe(rows: pl.DataFrame) -> str:
    """The first row's filled columns, one to a line."""
    filled = {column: value for column, value in rows.row(0, named=True).items() if value is not None}
    width = max(map(len, filled))
    return "".join(
        f"{column:<{width}}  {f'{value:.3f}' if isinstance(value, float) else value}\n"
        for column, value in filled.items()
    )


def has_failures(rows: pl.DataFrame) -> bool:
    """Whether any labeler left a row of `label`'s result unanswered."""
    # The input may have status columns of its own. Ours open each block of labels before our `rerouted_to`.
    end = max(at for at, column in enumerate(rows.columns) if column.endswith("rerouted_to"))
    blocks = (rows.columns[at] for at in range(end - len(LABELS), -1, -len(LABELS)))
    ours = takewhile(lambda column: column.endswith("status"), blocks)
    return any((rows[column].cast(pl.String) == "failed").any() for column in ours)
