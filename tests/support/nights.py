"""A small project, a labeler that reads keywords, and the tables that two projects should agree on."""

from dataclasses import dataclass, field

import polars as pl

from newsvane import LabelerInfo, Project
from newsvane.core.universe import Company, Universe

COMPANIES = (
    Company("NRVN", "Norvane Corp"),
    Company("TSSL", "Tessaly Foods"),
    Company("KLVR", "Kolvera Inc"),
    Company("BRMX", "Bramix Inc"),
)


@dataclass
class Keywords:
    """Positive for "wins", negative for "loses", no answer where `unreadable` occurs, otherwise neutral."""

    name: str = "keywords"
    version: str = "1"
    unreadable: str | None = None
    asked: list = field(default_factory=list)

    @property
    def info(self):
        return LabelerInfo(self.name, f"{self.name}-{self.version}")

    def label(self, pairs):
        self.asked += pairs["headline"].to_list()
        labels = ["positive" if "wins" in h else "negative" if "loses" in h else "neutral" for h in pairs["headline"]]
        failed = [bool(self.unreadable) and self.unreadable in headline for headline in pairs["headline"]]
        return pl.DataFrame({"status": ["failed" if bad else "labelled" for bad in failed], "label": labels})


def make_project(folder, companies=COMPANIES, settings=None):
    Project.init(folder=folder, universe=Universe(companies))
    if settings is not None:
        (folder / "newsvane.toml").write_text(settings)
    return Project(folder)


def contents(project):
    """Every stored table but the records of runs and fetches, without the times of storing."""
    tables = ("articles", "matches", "mentions", "labels", "prices", "companies")
    stamps = ("first_seen", "stored_at", "fetched_at")
    return {name: project.table(name).drop(stamps, strict=False).rows() for name in tables}
