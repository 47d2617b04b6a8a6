"""The relevance gate: cheap, the same for every labeler, and inclined to keep."""

import polars as pl

from newsvane.core.mentions import BRAND, TARGET, mask_companies, names_target
from newsvane.core.universe import Universe
from newsvane.gate.noise import noise_kind
from newsvane.gate.rerouting import find_subjects, held_on_the_day
from newsvane.gate.speakers import is_broker, only_speaks

GATE_VERSION = "2"
_SLICE_ROWS = 1_000_000  # bounds the memory of the steps between

NAMED = "names the company"
BRAND_NAMED = "names a brand, product or executive"
REROUTED_HERE = "re-routed from another ticker"
NO_HEADLINE = "no headline"
NO_COMPANY = "no ticker or name"
NOT_IN_UNIVERSE = "ticker not in the universe"
NOT_NAMED = "not about the company"
ONLY_SPEAKER = "not about the company: only the speaker"
REROUTED_AWAY = "not about the company: re-routed to another"


def run_gate(headlines: pl.DataFrame, universe: Universe) -> pl.DataFrame:
    """Decide, with a reason, whether each headline is about its company.

    Returns the rows in order, then one `added` row for each that was re-routed, under its new ticker.
    New columns: `masked`, `passed`, `gate_reason`, `rerouted_to` and `added`; `name` is the company's.
    """
    starts = range(0, max(1, headlines.height), _SLICE_ROWS)
    slices = [_decide(headlines.slice(start, _SLICE_ROWS), universe) for start in starts]
    return pl.concat([decided for decided, _ in slices] + [added for _, added in slices])


def _decide(headlines: pl.DataFrame, universe: Universe) -> tuple[pl.DataFrame, pl.DataFrame]:
    holders = universe.frame().select("ticker", "name", "valid_from", "valid_to").with_row_index("company")
    rows = headlines.select("ticker", "name", "headline", "published").with_row_index("position")
    rows = _with_companies(universe.with_tickers(rows), holders)
    rows = rows.with_columns(masked=mask_companies(rows["headline"], rows["company"], universe.companies))
    brokers = [at for at, company in enumerate(universe.companies) if is_broker(company)]
    rows = rows.with_columns(gate_reason=_reason(pl.col("company").is_in(brokers)))

    strays = rows.filter(pl.col("gate_reason").is_in([NOT_NAMED, ONLY_SPEAKER]))
    subjects = find_subjects(strays, universe.companies, holders).join(holders, on="company").sort("position")
    rerouted_to = pl.Series([None], dtype=pl.String).new_from_index(0, rows.height)
    rerouted_to = rerouted_to.scatter(subjects["position"], subjects["ticker"])
    decided = headlines.with_columns(*rows.select("ticker", "name", "masked", "gate_reason"), rerouted_to=rerouted_to)
    reason = pl.col("gate_reason")
    decided = decided.with_columns(
        passed=reason.is_in([NAMED, BRAND_NAMED]),
        gate_reason=pl.when(pl.col("rerouted_to").is_not_null() & (reason == NOT_NAMED))
        .then(pl.lit(REROUTED_AWAY))
        .otherwise(reason),
        added=pl.lit(False),
    )
    added = decided[subjects["position"]].with_columns(
        *subjects.select("ticker", "name", "masked"),
        passed=pl.lit(True),
        gate_reason=pl.lit(REROUTED_HERE),
        rerouted_to=pl.lit(None, pl.String),
        added=pl.lit(True),
    )
    return decided, added


def _reason(broker: pl.Expr) -> pl.Expr:
    masked, noise = pl.col("masked"), noise_kind(pl.col("headline"))
    return pl.coalesce(
        pl.when(pl.col("headline").is_null()).then(pl.lit(NO_HEADLINE)),
        pl.when(pl.col("ticker").is_null()).then(pl.lit(NO_COMPANY)),
        pl.when(pl.col("company").is_null()).then(pl.lit(NOT_IN_UNIVERSE)),
        noise,
        pl.when(~names_target(masked)).then(pl.lit(NOT_NAMED)),
        pl.when(only_speaks(masked, broker)).then(pl.lit(ONLY_SPEAKER)),
        pl.when(masked.str.contains(TARGET, literal=True)).then(pl.lit(NAMED)),
        pl.when(masked.str.contains(BRAND, literal=True)).then(pl.lit(BRAND_NAMED)),
    )


def _with_companies(rows: pl.DataFrame, holders: pl.DataFrame) -> pl.DataFrame:
    """Give each row the company that held its symbol that day: the one of the row's own name, else the latest."""
    matches = rows.drop("headline").join(holders, on="ticker", suffix="_held").filter(held_on_the_day())
    if holders["ticker"].is_duplicated().any():
        preferred = (pl.col("name") == pl.col("name_held")).fill_null(False)
        matches = matches.sort(preferred, "valid_from", "name_held").unique("position", keep="last")
    chosen = matches.select("position", "company", "name_held")
    joined = rows.join(chosen, on="position", how="left", maintain_order="left")
    return joined.with_columns(name=pl.coalesce("name_held", "name")).drop("name_held")
