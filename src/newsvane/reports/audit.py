"""An audit's result, and its forms as JSON, as a page and in a notebook."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from newsvane import __version__
from newsvane.core.export import as_json, write_text
from newsvane.evidence.battery import Findings
from newsvane.evidence.funnel import FAILED
from newsvane.reports import audit_conclusions, audit_words
from newsvane.reports.pages import notebook_frame, render_page


@dataclass(frozen=True)
class Input:
    role: str
    path: str | None
    """None for a frame or a project's table."""
    rows: int
    sha256: str


@dataclass(frozen=True, repr=False)
class Audit(Findings):
    """Everything that an audit found. `audit.json` holds the same fields, with null for NaN."""

    cautions: tuple[str, ...]
    can_claim: tuple[str, ...]
    cannot_claim: tuple[str, ...]
    inputs: tuple[Input, ...]
    command: str
    simulated: str | None = None
    version: str = __version__

    @staticmethod
    def of(findings: Findings, inputs: tuple[Input, ...], command: str) -> Audit:
        can, cannot = audit_conclusions.conclusions(findings)
        cautions = tuple(audit_words.cautions(findings))
        return Audit(
            **vars(findings), cautions=cautions, can_claim=can, cannot_claim=cannot, inputs=inputs, command=command
        )

    @property
    def verdicts(self) -> dict[str, str]:
        return {name: signal.verdict for name, signal in self.signals.items()}

    @property
    def spreads(self) -> pl.DataFrame:
        """The sign spread of every signal, horizon and basis, as fractions."""
        columns = ("horizon", "basis", "estimate", "low", "high", "positive", "negative", "coverage")
        rows = [(name, *(getattr(m, key) for key in columns)) for name, s in self.signals.items() for m in s.spreads]
        return pl.DataFrame(rows, ["signal", *columns], orient="row").fill_nan(None)

    @property
    def failed(self) -> int:
        """Rows that a labeler left unanswered."""
        return sum(signal.rows.dropped.get(FAILED, 0) for signal in self.signals.values())

    def summary(self) -> str:
        """The verdicts and what to beware of, for a terminal."""
        return "\n\n".join(filter(None, [audit_words.wrapped(self.simulated or ""), audit_words.summary(self)]))

    def to_dict(self) -> dict[str, Any]:
        """What `audit.json` holds."""
        return dict(json.loads(self.to_json()))

    def to_json(self) -> str:
        return as_json(self) + "\n"

    def to_html(self) -> str:
        from newsvane.reports import audit_figures  # matplotlib takes a while to import

        return render_page("audit.html", audit=self, words=audit_words, draw=audit_figures)

    def write(self, folder: str | PathLike[str]) -> None:
        """Save `audit.json` and `audit.html`."""
        write_text(self.to_json(), Path(folder) / "audit.json")
        write_text(self.to_html(), Path(folder) / "audit.html")

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_frame(self.to_html())
