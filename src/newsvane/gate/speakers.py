"""Tells a broker that is the news from a broker that is only the speaker."""

import re

import polars as pl

from newsvane.core.mentions import BRAND, TARGET
from newsvane.core.universe import Company

_BROKER = re.compile(
    r"(?i)bank|banc|securities|financial|morgan|sachs|fargo|\bciti(?:group)?\b|jefferies|stifel|barclays|\bubs\b|hsbc|suisse|nomura"
    r"|moody|s&p|raymond james|piper|evercore|keycorp|oppenheimer|mizuho"
)
_WHO = rf"{re.escape(TARGET)}(?: securities| research| capital)?(?: just)?"  # "Tesla analyst" covers Tesla
_RATING = r"buy|sell|hold|neutral|(?:over|under|equal)[ -]?weight|(?:out|under|market |sector )perform"
_RATES = r"upgrades|downgrades|maintains|reiterates|initiates|reinstates|resumes|assumes|starts|keeps|rates"
# Wording that only a broker uses, whoever the company is.
_RATES_ANOTHER = (
    rf"{_WHO} (?:(?:{_RATES}) (?:(?:{_RATING}|coverage)(?: rating)? (?:on|of|for) |[^,;:]+ (?:to|at|with|as) (?:an? )?"
    rf"(?:{_RATING})(?:$|[,;: ]))|(?:raises|lifts|boosts|hikes|ups|cuts|lowers|trims|slashes) (?:[^ ,;:]+ ){{0,4}}"
    r"(?:stock )?(?:price target|target price))"
)
_BROKER_SPEAKS = (
    rf"{_WHO} (?:double[ -])?(?:upgrades|downgrades|initiates) |(?:upgraded|downgraded|initiated)"
    rf"(?: [^ ,;:]+){{0,4}} (?:at|by) {_WHO}"
)
_OWN_AFFAIRS = r"(?:upgrades|downgrades|initiates) (?:its|(?:\S+ )?(?:app|guidance|dividend|buyback|share|layoffs|job))"


def is_broker(company: Company) -> bool:
    return bool(_BROKER.search(company.name))


def only_speaks(masked: pl.Expr, broker: pl.Expr) -> pl.Expr:
    """Whether the company's one mention is as the author of a rating on something else."""
    once = masked.str.count_matches(TARGET, literal=True) + masked.str.count_matches(BRAND, literal=True) == 1
    speaks = masked.str.contains(f"(?i){_BROKER_SPEAKS}") & ~masked.str.contains(f"(?i){_OWN_AFFAIRS}")
    return once & (masked.str.contains(f"(?i){_RATES_ANOTHER}") | (broker & speaks))
