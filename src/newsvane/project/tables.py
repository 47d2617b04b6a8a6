"""The tables of a project's store. A change to any of them needs a new `store.FORMAT_VERSION`."""

from hashlib import blake2b
from typing import Any

import polars as pl

from newsvane.core import schemas
from newsvane.core.schemas import UTC_TIME
from newsvane.project.store import TableSpec

_DIGESTED_AT_ONCE = 100_000


def _text(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.String)


ARTICLES = TableSpec(
    "articles",
    pl.Schema(
        {**_text("article_id", "headline", "publisher", "link", "summary"), "published": UTC_TIME}
        | _text("precision", "source")
    ),
    key=("article_id",),
    stamp="first_seen",
    dated_by="published",
)
# Which company an article was collected or imported for, before the gate has had its say.
MATCHES = TableSpec(
    "matches",
    pl.Schema({**_text("article_id", "ticker", "source"), "published": UTC_TIME}),
    key=("article_id", "ticker"),
    dated_by="published",
)
MENTIONS = TableSpec(
    "mentions",
    pl.Schema(
        {**_text("mention_id", "article_id", "ticker", "name", "headline"), "published": UTC_TIME}
        | {**_text("precision", "gate_version", "masked"), "passed": pl.Boolean}
        | {**_text("gate_reason", "rerouted_to"), "added": pl.Boolean}
    ),
    key=("mention_id",),
    dated_by="published",
)
LABELS = TableSpec(
    "labels",
    pl.Schema(
        {**_text("mention_id", "article_id", "ticker", "headline"), "published": UTC_TIME}
        | {**_text("labeler", "fingerprint", "question_id"), **schemas.LABELS, "details": pl.String}
    ),
    key=("mention_id", "labeler", "fingerprint"),
    dated_by="published",
)
PRICES = TableSpec(
    "prices",
    pl.Schema({**schemas.PRICES, "split": pl.Float64(), **_text("source", "fetch_id")}),
    key=("fetch_id", "ticker", "date"),
    dated_by="date",
    stamp="fetched_at",
)
COMPANIES = TableSpec(
    "companies",
    pl.Schema(
        {**_text("universe_id", "ticker", "name"), "synonyms": pl.List(pl.String), "sector": pl.String}
        | {"cik": pl.Int64, "valid_from": pl.Date, "valid_to": pl.Date}
    ),
    key=("universe_id", "ticker", "valid_from"),
)
FETCH_COUNTS = ("received", "new", "known", "out_of_window", "undated", "unusable")
FETCHES = TableSpec(
    "fetches",
    pl.Schema(
        {**_text("run_id", "command", "kind", "source", "ticker"), "start": UTC_TIME, "end": UTC_TIME}
        | {**_text("status", "reason"), **dict.fromkeys(FETCH_COUNTS, pl.Int64)}
    ),
    key=("run_id", "kind", "source", "ticker", "start"),
    dated_by="start",
    stamp="fetched_at",
)
RUNS = TableSpec(
    "runs",
    pl.Schema(
        {**_text("run_id", "command"), "day": pl.Date, "started": UTC_TIME, "cutoff": UTC_TIME}
        | _text("version", "universe_id", "settings", "labelers", "counts", "failures")
    ),
    key=("run_id",),
    stamp="finished",
)


def digest(text: str) -> str:
    """An id that is the same on every machine and in every version, which Polars' own hashes are not."""
    return blake2b(text.encode(), digest_size=10).hexdigest()


def row_digests(rows: pl.DataFrame, *parts: pl.Expr | str) -> pl.Series:
    columns = [(pl.col(part) if isinstance(part, str) else part).cast(pl.String).fill_null("") for part in parts]
    digests = pl.Series(dtype=pl.String)
    for part in rows.iter_slices(_DIGESTED_AT_ONCE):
        texts = part.select(pl.concat_str(columns, separator="\x1f")).to_series()
        digests.append(pl.Series(map(digest, texts.to_list()), dtype=pl.String))
    return digests.rechunk()
