"""The insider study's result, as a few lines of text and as files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Final

from newsvane.core.export import as_json, write_table, write_text
from newsvane.evidence.funnel import FAILED
from newsvane.evidence.intervals import Estimate
from newsvane.reports.pages import basis_points, p_value, signed
from newsvane.studies.insiders import LOOK_P, REACH, InsiderStudy

_RETURNS: Final = {
    "predicts": "insider flow leads returns",
    "coincides": "insider flow moves with the same day's return",
    "follows": "insider flow lags returns",
    "nothing": "no relation found",
}
_NEWS: Final = {
    "leads": "the tone of news shifts after insiders' forms appear",
    "lags": "the tone of news shifts before insiders' forms appear",
    "confirms": "insiders buy amid better news than they sell, with no clear order",
    "contradicts": "insiders buy amid worse news than they sell, with no clear order",
    "nothing": "no relation found",
}


@dataclass(frozen=True, repr=False)
class InsiderReport(InsiderStudy):
    """The study, with what became of the headlines behind its news signal."""

    headlines: dict[str, int]
    """Rows "used", and rows dropped by reason."""

    @property
    def failed(self) -> int:
        """Headlines that the labeler left unanswered."""
        return self.headlines.get(FAILED, 0)

    def write(self, out: str | PathLike[str]) -> None:
        """Save `insiders.json`, with returns as fractions and null for NaN, and the series as `insider_flow.csv`."""
        rows = {"read": self.read, "used": self.used, "dropped": self.dropped}
        found = {"rows": rows} | {name: getattr(self, name) for name in ("returns", "spreads", "news", "headlines")}
        write_text(as_json(found), Path(out) / "insiders.json")
        write_table(self.series, Path(out) / "insider_flow.csv")

    def __repr__(self) -> str:
        return _describe(self)


def _describe(study: InsiderReport) -> str:
    dropped = [f"  {count:>7,}  {reason}" for reason, count in study.dropped.items()]
    counted = f"{study.read:,} transactions read, {study.used:,} used on {study.series.height:,} ticker-days."
    parts = ([counted + " Dropped:" * bool(dropped), *dropped], _returns(study), _news(study))
    return "\n\n".join("\n".join(lines) for lines in parts)


def _returns(study: InsiderStudy) -> Iterator[str]:
    if (verdict := study.returns) is None:
        yield "Returns: not tested. It needs prices and at least one purchase or sale."
        return
    yield f"Returns: {verdict.verdict} ({verdict.reason or _RETURNS[verdict.verdict]})."
    yield f"  Buying days less selling days, {verdict.basis} return in basis points, with 95% intervals:"
    for spread in study.spreads:
        sample = f"{spread.positive:,} buying, {spread.negative:,} selling, {spread.coverage:.0%} priced"
        yield f"{_line(spread.horizon, spread, basis_points)}  {sample}"
    if verdict.verdict != "insufficient":
        yield f"  Smallest {verdict.horizon} effect that this sample would catch: {basis_points(verdict.detectable)}"


def _news(study: InsiderReport) -> Iterator[str]:
    if (news := study.news) is None:
        yield "News: not tested. It needs headlines."
        return
    yield f"News: {news.verdict} ({news.reason or _NEWS[news.verdict]})."
    yield f"  The news signal within {REACH} trading days of buying, less that of selling, with 95% intervals:"
    yield from (f"{_line(window, one, signed)}  p {p_value(one.p)}" for window, one in news.spreads.items())
    yield f"  The verdict takes three looks, so each needs p under {LOOK_P:.3f}."
    used, offered = study.headlines["used"], sum(study.headlines.values())
    yield f"  Of {offered:,} headlines, {used:,} were used and {study.failed:,} failed."


def _line(name: str, value: Estimate, show: Callable[[float], str]) -> str:
    return f"  {name:<18}{show(value.estimate):>8}  {f'[{show(value.low)}, {show(value.high)}]':>18}"
