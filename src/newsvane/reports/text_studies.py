"""The results of the lexicon and topic studies as users get them: text, JSON, a page and files."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from newsvane.core.export import as_json, write_table, write_text
from newsvane.reports.pages import notebook_frame
from newsvane.reports.text_summaries import lexicon_summary, topics_summary
from newsvane.studies.text.study import STRONGEST, LexiconResults, TopicResults


class _Study(ABC):
    @abstractmethod
    def to_html(self) -> str: ...

    def to_dict(self) -> dict[str, Any]:
        """What the JSON file holds: everything but the row-level tables. An undefined figure is None."""
        return dict(json.loads(self._to_json()))

    def _figures(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "documents"}

    def _to_json(self) -> str:
        return as_json(self._figures()) + "\n"

    def _write(self, folder: str | PathLike[str], stem: str, table: pl.DataFrame) -> None:
        write_table(table, Path(folder, f"{stem}.csv"))
        write_text(self._to_json(), Path(folder, f"{stem}.json"))
        write_text(self.to_html(), Path(folder, f"{stem}.html"))

    def _repr_html_(self) -> str:
        return notebook_frame(self.to_html())


@dataclass(frozen=True, repr=False)
class LexiconStudy(LexiconResults, _Study):
    """The result of `newsvane.lexicon`."""

    def to_html(self) -> str:
        from newsvane.reports.text_pages import lexicon_page  # matplotlib takes a while to import

        return lexicon_page(self)

    def write(self, folder: str | PathLike[str]) -> None:
        """Save `lexicon.html`, `lexicon.json` and `lexicon.csv`, which can be given as a labeler."""
        self._write(folder, "lexicon", self.entries)

    def _figures(self) -> dict[str, Any]:
        strongest = self.entries.drop("masked").head(STRONGEST)
        return super()._figures() | {"entries": self.entries.height, "strongest": strongest}

    def __repr__(self) -> str:
        return lexicon_summary(self)


@dataclass(frozen=True, repr=False)
class TopicStudy(TopicResults, _Study):
    """The result of `newsvane.topics`."""

    def to_html(self) -> str:
        from newsvane.reports.text_pages import topics_page

        return topics_page(self)

    def write(self, folder: str | PathLike[str]) -> None:
        """Save `topics.html`, `topics.json` and `topics.csv`, which has each ticker-day's topic."""
        self._write(folder, "topics", self.documents.select("ticker", "day", "period", "headlines", "topic"))

    def __repr__(self) -> str:
        return topics_summary(self.topics)
