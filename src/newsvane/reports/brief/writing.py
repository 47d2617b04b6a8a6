"""A finished brief, and its three forms: a page, Markdown and JSON."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass
from datetime import date, datetime
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from markupsafe import Markup

from newsvane.core.export import write_text
from newsvane.reports.brief.markdown import brief_markdown
from newsvane.reports.pages import render_page

_WEB_LINK = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)
_SPARK_WIDTH, _SPARK_HEIGHT = 116, 26


@dataclass(frozen=True, repr=False)
class Brief:
    """One day's brief. Returns are fractions and times are UTC."""

    day: date
    cutoff: datetime
    since: datetime | None
    zone: str
    labeler: str
    benchmark: str | None
    prices_to: date | None
    top: int
    notes: list[str]
    health: pl.DataFrame
    problems: pl.DataFrame
    stories: pl.DataFrame
    """New and material, the most important first."""
    filings: pl.DataFrame
    insider_trades: pl.DataFrame
    large_moves: pl.DataFrame
    tickers: pl.DataFrame
    """Each ticker's `state`: "news", "no news", "not fetched" or "not labelled"."""
    routine: pl.DataFrame
    unlabelled: pl.DataFrame
    filtered: pl.DataFrame

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value.to_dicts() if isinstance(value, pl.DataFrame) else value for name, value in vars(self).items()
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), default=lambda moment: moment.isoformat(), ensure_ascii=False)

    def to_markdown(self) -> str:
        return brief_markdown(self.to_dict(), self._when, web_link)

    def to_html(self) -> str:
        script = files("newsvane.reports").joinpath("templates", "brief.js").read_text(encoding="utf-8")
        return render_page(
            "brief.html",
            **self.to_dict(),
            when=self._when,
            web_link=web_link,
            spark_path=spark_path,
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def __repr__(self) -> str:
        return f"<Brief for {self.day}: {self.stories.height} stories>"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _when(self, moment: datetime, precision: str = "exact") -> str:
        local = moment.astimezone(ZoneInfo(self.zone)) if precision == "exact" else moment
        day = f"{local.day} {local:%b}" + ("" if local.year == self.day.year else f" {local.year}")
        return f"{day} {local:%H:%M %Z}" if precision == "exact" else f"{day}, time unknown"


def write_brief(brief: Brief, *stems: str | PathLike[str]) -> Path:
    """Write STEM.html, STEM.md and STEM.json for each stem. Returns the last page's path."""
    forms = {".json": brief.to_json(), ".md": brief.to_markdown(), ".html": brief.to_html()}
    for stem in stems:
        for suffix, text in forms.items():
            write_text(text, f"{stem}{suffix}")
    return Path(f"{stems[-1]}.html")


def web_link(link: str | None) -> str | None:
    """The link if it leads to a web page. Anything else, such as `javascript:`, must never be clickable."""
    return link if link and _WEB_LINK.fullmatch(link) else None


def spark_path(values: list[float | None]) -> str:
    """An SVG path through the values, broken where one is missing."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return ""
    low, span, path, pen = min(known), max(known) - min(known) or 1.0, [], "M"
    for position, value in enumerate(values):
        if value is not None:
            x, y = position / (len(values) - 1) * _SPARK_WIDTH, (1 - (value - low) / span) * _SPARK_HEIGHT
            path.append(f"{pen}{x:.0f} {y:.1f}")
        pen = "M" if value is None else "L"
    return "".join(path)
