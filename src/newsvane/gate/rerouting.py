"""Finds the company that a wrongly tagged headline is really about."""

from collections.abc import Sequence

import polars as pl

from newsvane.core.mentions import TARGET, is_bare_symbol, mask_companies
from newsvane.core.names import is_doubtful, name_key, short_names
from newsvane.core.universe import Company
from newsvane.gate.speakers import is_broker, only_speaks

# "Facebook" and "Nasdaq" are often only the venue, and a broker late in a headline is usually the source.
_AS_VENUE = rf"(?i)(?:^| )(?:on|via|says|per|according to) \{TARGET[:-1]}\]$"
# Any run of other characters but a lone space, which would only be replaced by itself.
_SEPARATORS = r"[^a-z0-9]{2,}|[^a-z0-9 ]"
_BUSINESS = (
    r"(?i)\b(?:stock|shares|earnings|profits?|revenues?|sales|eps|q[1-4]|quarter\w*|results|guidance|forecasts?|outlook"
    r"|dividend|buyback|ceo|cfo|recalls?|acquir\w+|to buy|merger|deal|contract|layoffs|(?:up|down)grade[ds]?)\b"
)


def find_subjects(rows: pl.DataFrame, companies: Sequence[Company], holders: pl.DataFrame) -> pl.DataFrame:
    """`position`, `company` and `masked` for each row that has one clear subject among the companies.

    `rows` has `position`, `headline`, `published` and its own `company`; `holders` is the companies as a frame.
    """
    candidates = _candidates(rows, companies).join(holders, on="company").filter(held_on_the_day())
    candidates = candidates.with_columns(
        masked=mask_companies(candidates["headline"], candidates["company"], companies)
    )
    traits = pl.DataFrame(
        [(is_broker(company), name_key(company.name)) for company in companies],
        schema={"broker": pl.Boolean, "issuer": pl.String},
        orient="row",
    ).with_row_index("company")
    masked = pl.col("masked")
    # "Travelers face delays" and "Powell says" open with a name too, so a doubtful one needs a company's business.
    leads = masked.str.starts_with(TARGET) & (~pl.col("weak") | masked.str.contains(_BUSINESS))
    named = (
        candidates.join(traits, on="company")
        .filter(masked.str.contains(TARGET, literal=True), ~only_speaks(masked, pl.col("broker")))
        .filter(leads | ~(pl.col("weak") | pl.col("broker") | masked.str.contains(_AS_VENUE)))
        # Two share classes are one issuer.
        .sort("position", "ticker")
        .unique(["position", "issuer"], keep="first", maintain_order=True)
    )
    subjects = named.filter(leads | (pl.len().over("position") == 1)).filter(pl.len().over("position") == 1)
    return subjects.select("position", "company", "masked")


def held_on_the_day() -> pl.Expr:
    """Whether a company held its symbol when the headline was published. Undated rows go to any holder."""
    day = pl.col("published").dt.date()
    return ((day >= pl.col("valid_from")).fill_null(True)) & ((day <= pl.col("valid_to")).fill_null(True))


def _candidates(rows: pl.DataFrame, companies: Sequence[Company]) -> pl.DataFrame:
    """One pass over all names at once, so that the exact patterns run only where they might match."""
    keys = pl.DataFrame(
        [(at, key, weak) for at, company in enumerate(companies) for key, weak in _keys(company)],
        schema={"company": pl.UInt32, "key": pl.String, "weak": pl.Boolean},
        orient="row",
    ).with_columns(key=_words(pl.col("key")))
    keys = keys.filter(pl.col("key").str.strip_chars() != "")
    found = _words(pl.col("headline")).str.extract_many(keys["key"].unique().implode(), overlapping=True)
    hits = rows.select("position", key=found).explode("key").join(keys, on="key")
    pairs = hits.group_by("position", "company").agg(pl.col("weak").all())
    own = rows.select("position", "headline", "published", own="company")
    return pairs.join(own, on="position").filter(pl.col("company").ne_missing(pl.col("own")))


def _keys(company: Company) -> list[tuple[str, bool]]:
    """The words that could name the company, and whether each may mean something else."""
    names = [(name, is_doubtful(name)) for name in short_names(company)]
    return [*names, (company.ticker, False)] if is_bare_symbol(company.ticker) else names


def _words(text: pl.Expr) -> pl.Expr:
    return " " + text.str.to_lowercase().str.replace_all(_SEPARATORS, " ").str.strip_chars() + " "
