"""Orders a brief's stories or filings by the project's reaction model."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, cast

import polars as pl

from newsvane.core.errors import NewsvaneError
from newsvane.core.schemas import UTC_TIME
from newsvane.project.filings import FILINGS_TABLE
from newsvane.project.minute_bars import MINUTE_BARS_TABLE
from newsvane.project.runs import Run, recorded_universe
from newsvane.project.store import Store
from newsvane.reports.brief import Brief, Edition, build_brief
from newsvane.sources.edgar.records import FILINGS
from newsvane.sources.edgar.rows import merge_filings

_LONG_WEEKEND = timedelta(days=5)


def ranked_brief(
    folder: Path, store: Store, run: Run, mentions: pl.DataFrame, prices: pl.DataFrame, edition: Edition
) -> tuple[Brief, list[str]]:
    """The brief, ranked by the settings' reaction model when there is one and it works."""
    build = partial(build_brief, mentions, prices, recorded_universe(store, run.universe_id))
    if run.settings.brief.reaction_model is None:
        return build(edition), []
    from newsvane.training.reaction.scoring import score_filings, score_impact

    model = folder / run.settings.brief.reaction_model
    # Counted from the oldest item, which in an archive lies far behind the run.
    times = pl.concat([mentions.filter("new")["published"], edition.filings["time"]])
    first, last = (cast(datetime | None, bound) or run.cutoff for bound in (times.min(), times.max()))
    recent = pl.col("start").is_between(first - _LONG_WEEKEND, last)
    bars = store.scan(MINUTE_BARS_TABLE, run.cutoff).filter(recent).sort("ticker", "start").collect()
    market: dict[str, Any] = {"prices": prices, "exchange": edition.exchange, "bars": bars if bars.height else None}
    try:
        filings = _by_impact(store, run, edition.filings, partial(score_filings, model, **market))
        return build(replace(edition, filings=filings), partial(score_impact, model, **market)), []
    except (NewsvaneError, OSError) as error:
        problem = f"Not ranked by the reaction model: {error}"
        return build(replace(edition, notes=(*edition.notes, problem))), [problem]


def _by_impact(
    store: Store, run: Run, notices: pl.DataFrame, score: Callable[[pl.DataFrame], pl.Series]
) -> pl.DataFrame:
    if notices.is_empty():
        return notices
    # A filing from a user's table may have no address, and is then known by its ticker and time.
    key = pl.coalesce("url", pl.format("{} {}", "ticker", "time"))
    stored = store.scan(FILINGS_TABLE, run.cutoff).with_columns(
        time=pl.coalesce("accepted", pl.col("filed").cast(UTC_TIME))
    )
    listed = stored.filter(key.is_in(notices.select(key).to_series().implode())).select("accession", key=key)
    keys = listed.unique().collect()
    rows = stored.filter(pl.col("accession").is_in(keys["accession"].implode()))
    filings = merge_filings(rows.select(*FILINGS).collect())
    impact = filings.select("accession", p_impact=score(filings)).join(keys, on="accession")
    impact = impact.group_by("key").agg(pl.col("p_impact").max())
    scored = notices.with_columns(key=key).join(impact, on="key", how="left", maintain_order="left").drop("key")
    return scored.sort("p_impact", descending=True, nulls_last=True, maintain_order=True)
