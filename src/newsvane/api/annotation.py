"""Label a random sample by hand, blind to every other column."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.export import check_writable, write_table
from newsvane.core.headlines import read_pairs
from newsvane.core.reading import Reading
from newsvane.core.tables import Source, Table, read_table
from newsvane.core.universe import Universe, universe_for
from newsvane.labelers.label_columns import NOT_RELEVANT

ROW_COLUMN = "input_row"

_KEYS = {
    "positive": "+ p",
    "negative": "- n",
    "neutral": "0 z",
    NOT_RELEVANT: "x",
    "skip": "s",
    "undo": "u",
    "quit": "q",
}
_CHOICES = {spelling: choice for choice, keys in _KEYS.items() for spelling in (choice, *keys.split())}
_MENU = "  ".join(f"[{keys[0]}] {choice}" for choice, keys in _KEYS.items())


@dataclass(frozen=True)
class Annotation:
    out: Path
    labelled: int
    skipped: int
    left: int

    def __str__(self) -> str:
        rest = f" {self.left:,} to go: run the same command to continue." if self.left else ""
        return f"{self.labelled:,} labelled and {self.skipped:,} skipped in {self.out}.{rest}"


def annotate(
    source: Source,
    out: str | PathLike[str],
    *,
    sample: int = 200,
    into: str = "annotation",
    seed: int = 0,
    universe: Source | Universe | None = None,
    reading: Reading = Reading(),
    ask: Callable[[str], str] = input,
) -> Annotation:
    """Show one company and headline at a time, and save `out` after every answer.

    `out` holds the answered rows with all the input's columns, and the answer in the column `into`. If it exists,
    the work continues from it. The same seed gives the same sample, and a larger sample starts with the smaller.
    """
    out = Path(out)
    check_writable(out)
    if sample < 1:
        raise InputError(f"--sample must be 1 or more, not {sample}.")
    table = read_table(source, reading)
    if table.find(into):
        raise InputError(f"{table.origin} already has a column {into!r}. Name another with --into.")
    if out.resolve() == Path(table.origin).resolve():
        raise InputError(f"{out} is the input. Write the annotations to another file.")
    pairs = read_pairs(table)
    # A second reader's input already has the first one's row numbers.
    row_column = f"{into}.{ROW_COLUMN}" if ROW_COLUMN in table.frame.columns else ROW_COLUMN
    answers = _earlier_answers(out, row_column, into, pairs, reading)
    drawn = _draw(pairs, sample, seed, universe, reading)
    waiting = [row for row in reversed(drawn) if row not in answers]
    while waiting:
        choice = _choose(ask, f"\n[{len(drawn) - len(waiting) + 1}/{len(drawn)}] {drawn[waiting[-1]]}\n")
        if choice == "quit":
            break
        if choice != "undo":
            answers[waiting.pop()] = None if choice == "skip" else choice
        elif last := [row for row in answers if row in drawn][-1:]:
            waiting += last
            del answers[last[0]]
        _save(table, answers, row_column, into, out)
    skipped = sum(answer is None for answer in answers.values())
    return Annotation(out, len(answers) - skipped, skipped, len(waiting))


def _draw(
    pairs: pl.DataFrame, sample: int, seed: int, universe: Source | Universe | None, reading: Reading
) -> dict[int, str]:
    """What to show for each sampled row, in random order. No pair is shown twice."""
    distinct = pairs.drop_nulls(["ticker", "headline"]).unique(
        ["ticker", "headline"], keep="first", maintain_order=True
    )
    rows = distinct[np.random.default_rng(abs(seed)).permutation(distinct.height)[:sample]]
    names = {company.ticker: company.name for company in universe_for(rows, universe, reading).companies}
    return {
        row: f"{name or names.get(ticker, ticker)}\n{headline}"
        for row, ticker, name, headline in rows.select("row", "ticker", "name", "headline").iter_rows()
    }


def _choose(ask: Callable[[str], str], shown: str) -> str:
    try:
        while (key := ask(f"{shown}{_MENU} > ").strip().lower()) not in _CHOICES:
            shown = ""
    except EOFError, KeyboardInterrupt:
        return "quit"
    return _CHOICES[key]


def _earlier_answers(
    out: Path, row_column: str, into: str, pairs: pl.DataFrame, reading: Reading
) -> dict[int, str | None]:
    """The answers in `out`, which must be about these very rows: anything else would be overwritten."""
    if not out.exists():
        return {}
    saved = read_table(out, Reading(columns=reading.columns))
    if {row_column, into} <= set(saved.frame.columns):
        answers = saved.texts(into)
        rows = read_pairs(saved).with_columns(
            row=saved.numbers(row_column).cast(pl.UInt32, strict=False), answer=answers
        )
        if rows.join(pairs, on=["row", "ticker", "headline"], how="anti").is_empty():
            return dict(rows.select("row", "answer").iter_rows())
    raise InputError(
        f"{out} exists and is not an annotation of this file in the column {into!r}. Choose another --out."
    )


def _save(table: Table, answers: dict[int, str | None], row_column: str, into: str, out: Path) -> None:
    rows = pl.Series(row_column, list(answers), pl.UInt32)
    write_table(table.frame[rows].with_columns(rows, pl.Series(into, list(answers.values()), pl.String)), out)
