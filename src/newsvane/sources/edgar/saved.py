"""Read filings that a user has saved: submissions, header pages, JSON lists and tables."""

import gzip
import hashlib
import re
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Final

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import format_of, is_readable
from newsvane.core.progress import progress
from newsvane.core.reading import Reading
from newsvane.core.tables import Source, read_table, table_parts
from newsvane.core.universe import Universe
from newsvane.sources.edgar.index import parse_index, parse_older_page
from newsvane.sources.edgar.issuers import name_tickers
from newsvane.sources.edgar.records import FORMS, base_form, is_common_stock
from newsvane.sources.edgar.rows import Harvest, is_form4, is_wanted, merge_filings, with_filing
from newsvane.sources.edgar.submission import ACCESSION, MAX_FILING_BYTES, parse_submission
from newsvane.sources.edgar.tables import ACCESSION_COLUMNS, filings_from_table, trades_from_table

_OTHER_FORM: Final = "another form"
_EDGAR_MARK = re.compile(rb'ACCESSION[ -]NUMBER|"accessionNumber"|<ownershipDocument')
_ACCESSION_IN_NAME = re.compile(rf"(?<!\d)(?:{ACCESSION}|\d{{18}})(?!\d)")


@dataclass(frozen=True)
class SavedFilings:
    """`read` counts files, and the rows of lists and tables. Each is kept, skipped or failed."""

    filings: pl.DataFrame
    trades: pl.DataFrame
    read: int
    skipped: dict[str, int]
    failed: list[str]
    """A sentence for each file that could not be read."""


def read_filings(source: Source, reading: Reading = Reading(), universe: Universe | None = None) -> SavedFilings:
    """Read a file, a frame or every file under a folder. What several say about one filing is merged."""
    pile = _Pile(reading)
    if not isinstance(source, str | PathLike):
        pile.add_rows(filings_from_table(read_table(source, pile.reading)))
    elif not Path(source).exists():
        raise InputError(f"There is no file or folder {source}.")
    else:
        pile.add_path(Path(source))
    found = name_tickers(pl.concat([*pile.frames, pile.harvest.filings()]), universe)
    filings = merge_filings(found)
    if merged := pile.read - pile.skipped.total() - len(pile.failed) - filings["accession"].n_unique():
        pile.skipped["merged with another record of the same filing"] = merged
    return SavedFilings(filings, pile.harvest.trades(), pile.read, dict(+pile.skipped), pile.failed)


def read_trades(source: Source, reading: Reading = Reading(), universe: Universe | None = None) -> pl.DataFrame:
    """Rows of DATED_TRADES from a table of trades, or from saved Forms 4, all of which must be readable."""
    if not isinstance(source, str | PathLike) or _is_table(Path(source)):
        return trades_from_table(read_table(source, reading))
    saved = read_filings(source, reading, universe)
    if saved.failed:
        raise InputError(f"{saved.failed[0]} Move out the {len(saved.failed)} file(s) that cannot be read.")
    return with_filing(saved.trades, saved.filings)


def holds_filings(source: Source, reading: Reading = Reading()) -> bool:
    """Whether a source is filings and not headlines: a table with accession numbers, or files as EDGAR serves them."""
    if not isinstance(source, str | PathLike) or not Path(source).exists() or _is_table(Path(source)):
        return next(table_parts(source, reading)).find("accession", *ACCESSION_COLUMNS) is not None
    if Path(source).is_dir():
        return any(holds_filings(file, reading) for file in _files_under(Path(source)))
    try:
        return bool(_accession_in(Path(source)) or _EDGAR_MARK.search(_load(Path(source)), 0, 1 << 16))
    except InputError:
        return False


def _files_under(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file() and not file.name.startswith("."))


def _is_table(path: Path) -> bool:
    """EDGAR itself uses .txt and .json, so those are never taken for tables here."""
    return is_readable(path) and format_of(path) not in (".txt", ".json")


class _Pile:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.harvest = Harvest()
        self.frames: list[pl.DataFrame] = []
        self.read = 0
        self.skipped: Counter[str] = Counter()
        self.failed: list[str] = []

    def add_path(self, path: Path) -> None:
        """In a folder, one bad file is reported and the rest are read."""
        if not path.is_dir():
            self._add_file(path)
            return
        files = _files_under(path)
        with progress("Reading filings", len(files)) as advance:
            for file in files:
                try:
                    self._add_file(file)
                except (InputError, OSError) as error:
                    self.read += 1
                    self.failed.append(str(error))
                advance(1)

    def add_rows(self, rows: pl.DataFrame) -> None:
        self.read += rows.height
        listings = rows.select("ticker", "company").drop_nulls("ticker").unique().rows()
        others = [ticker for ticker, name in listings if not is_common_stock(ticker, name)]
        rows = self._skip(rows, ~is_wanted(), _OTHER_FORM)
        self.frames.append(self._skip(rows, pl.col("ticker").is_in(others), "preferred, warrant, right or unit"))

    def _skip(self, rows: pl.DataFrame, unwanted: pl.Expr, reason: str) -> pl.DataFrame:
        kept = rows.remove(unwanted)
        self.skipped[reason] += rows.height - kept.height
        return kept

    def _add_file(self, path: Path) -> None:
        if _is_table(path):
            self.add_rows(filings_from_table(read_table(path, self.reading)))
            return
        try:
            content = _load(path)
            is_json = content[:100].lstrip().startswith(b"{")
            reason = self._add_list(path, content) if is_json else self._add_submission(path, content)
        except InputError as error:
            raise InputError(f"Cannot read {path}: {error}.") from None
        if reason:
            self.read += 1
            self.skipped[reason] += 1

    def _add_list(self, path: Path, content: bytes) -> str | None:
        if b'"accessionNumber"' not in content:
            return "not a filing"
        if b'"recent"' in content:
            index = parse_index(content)
            rows = index.filings
            if not index.has_insiders:
                rows = self._skip(rows, is_form4, "Form 4 in an insider's list, which does not name the issuer")
            self.read += index.filings.height - rows.height
        elif named := re.search(r"CIK(\d{10})", path.name, re.I):
            rows = parse_older_page(content, int(named[1]))
        else:
            return "older page of a list, without its CIK########## in the file's name"
        self.add_rows(rows)
        return None

    def _add_submission(self, path: Path, content: bytes) -> str | None:
        submission = parse_submission(content)
        form = base_form(submission.form or "")
        if form not in FORMS:
            return "exhibit without its filing" if form.startswith("EX-") else _OTHER_FORM if form else "not a filing"
        accession = submission.accession or _accession_in(path)
        if accession is None and form != "4":
            return "document without a header or an accession number in its path"
        # A bare Form 4 says who traded what, though not when that became public.
        accession = accession or f"unknown-{hashlib.sha256(b''.join(content.split())).hexdigest()[:12]}"
        self.harvest.add(replace(submission, accession=accession))
        self.read += 1
        return None


def _load(path: Path) -> bytes:
    """At most one byte more than the limit, however much a file unpacks to."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_FILING_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"it is not a whole gzip file ({error})") from None
    return content.removeprefix(b"\xef\xbb\xbf")


def _accession_in(path: Path) -> str | None:
    found = _ACCESSION_IN_NAME.search(f"{path.name} {path.parent.name}")
    digits = found[0].replace("-", "") if found else None
    return f"{digits[:10]}-{digits[10:12]}-{digits[12:]}" if digits else None
