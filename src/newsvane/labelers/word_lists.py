"""Reads users' word lists: Loughran and McDonald's, and tables of learned weights."""

from pathlib import Path

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import read_sheets
from newsvane.core.tables import Table, column_key, read_table
from newsvane.labelers.words import lemma

_SIDES = ("positive", "negative")
_YES_OR_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LAST_YEAR = 2200
_TERM = r"^[\p{L}\p{M}&']+(?: [\p{L}\p{M}&']+)?$"


def read_loughran_mcdonald(path: Path) -> tuple[list[str], list[str]]:
    """The positive and the negative words, in lower case and in order.

    The file is the master dictionary, the workbook with one sheet for each list, or a table of word and sentiment.
    """
    table = read_table(path)
    word, kind = table.find("word", "words", "term"), table.find("sentiment", "category", "list", "label")
    if word and all(map(table.find, _SIDES)):
        lists = [_texts(table, word).filter(_on_list(table, table.require(side))) for side in _SIDES]
    elif word and kind:
        lists = [_texts(table, word).filter(_texts(table, kind) == side) for side in _SIDES]
    else:
        lists = _sheets(path) if path.suffix.lower().startswith(".xls") else []
    if not lists:
        raise InputError(
            f"{path} is not a Loughran-McDonald file. It needs the columns Word, Negative and Positive, the columns"
            " word and sentiment, or sheets named Negative and Positive."
        )
    listed = pl.concat(words.alias("word") for words in lists).drop_nulls()
    if len(odd := listed.filter(~listed.str.contains(r"^\p{L}+$"))):
        raise InputError(f"{path}: {odd[0][:80]!r} is not a single word. Correct or remove it.")
    positive, negative = (words.drop_nulls().unique().sort().to_list() for words in lists)
    if not positive or not negative:
        raise InputError(f"{path} lists no {'negative' if positive else 'positive'} words. Is it the whole file?")
    return positive, negative


def read_lexicon(path: Path) -> tuple[pl.DataFrame, str]:
    """`term`, `weight` and `frequency` by term, and which text the lexicon reads: `headline` or `masked`."""
    table = read_table(path / "lexicon.csv" if path.is_dir() else path)  # the study's folder holds its JSON too
    term, weight = table.find("term", "word", "phrase", "token"), table.find("weight", "score")
    if not term or not weight:
        raise InputError(
            f"{path} is not a lexicon: it needs the columns term and weight, as `newsvane lexicon` writes them."
            f" Its columns are: {', '.join(table.frame.columns[:30])}."
        )
    if table.frame.is_empty():
        raise InputError(f"{path} has no entries.")
    terms = _texts(table, term).str.replace_all(r"[\s_]+", " ").str.replace_all("’", "'")
    weights = table.numbers(weight)
    table.refuse(_is_total(terms, weights), term, "this row is the sum of the others, not a word. Remove it")
    table.refuse(~terms.str.contains(_TERM).fill_null(False), term, "a term is one word or two, of letters only")
    if not table.find("frequency"):  # written by hand, so "losses" must find "loss"
        terms = pl.Series([_as_lemmas(written) for written in terms], dtype=pl.String)
        table.refuse(terms.is_null(), term, "stop words and single letters are never counted. Remove this row")
    table.refuse(
        ~terms.is_first_distinct(), term, "this term is listed twice, perhaps in another form. Keep one of its rows"
    )
    table.refuse(~weights.is_finite().fill_null(False), weight, "the weight is missing")
    frequency = table.numbers(column).fill_null(0) if (column := table.find("frequency")) else 0.0
    entries = pl.DataFrame({"term": terms, "weight": weights}).with_columns(frequency=frequency)
    return entries.sort("term"), _text_read(table)


def _on_list(table: Table, column: str) -> pl.Series:
    """A list's column holds the year in which the word joined it, made negative once it has left."""
    years = table.numbers(column)
    table.refuse(years.abs() > _LAST_YEAR, column, "this is not a year. Is the row a total?")
    return years > 0


def _is_total(terms: pl.Series, weights: pl.Series) -> pl.Series:
    """A spreadsheet's row of totals. Its name is a word too, so only its weight gives it away."""
    others = weights.sum() - weights
    adds_up = (others - weights).abs() <= 0.01 * weights.abs() + 1e-9
    return terms.is_in(["total", "totals", "grand total", "sum"]) & adds_up & (len(terms) > 2)


def _as_lemmas(term: str) -> str | None:
    lemmas = [lemma(word) for word in term.split()]
    return None if None in lemmas else " ".join(filter(None, lemmas))


def _text_read(table: Table) -> str:
    column = table.find("masked")
    answers = {_YES_OR_NO.get(answer) for answer in _texts(table, column).drop_nulls().unique()} if column else set()
    if None in answers or len(answers) > 1:
        raise InputError(f"{table.origin}: column {column!r} must say true in every row, or false in every row.")
    return "masked" if True in answers else "headline"


def _texts(table: Table, column: str) -> pl.Series:
    return table.texts(column).str.to_lowercase()


def _sheets(path: Path) -> list[pl.Series]:
    """The first column of the sheets named for the two lists. They have no header: "negative" is itself a word."""
    sheets = {column_key(name): sheet for name, sheet in read_sheets(path.read_bytes()).items()}
    if not all(side in sheets for side in _SIDES):
        return []
    return [sheets[side].to_series().str.strip_chars().str.to_lowercase() for side in _SIDES]
