from datetime import UTC, datetime, timedelta

import polars as pl

from newsvane.core.schemas import HEADLINES, conform
from newsvane.core.universe import Company, Universe
from newsvane.gate.relevance import run_gate

START = datetime(2024, 3, 5, 12, tzinfo=UTC)
NAMES = {
    "NRVN": "Norvane Corp",
    "TSLY": "Tessaly Foods",
    "META": "Meta Platforms",
    "COST": "Costco Wholesale",
    "SG": "Sweetgreen",
    "TECH": "Bio-Techne",
    "ALL": "Allstate",
    "TGT": "Target Corporation",
    "V": "Visa Inc.",
    "JPM": "JPMorgan Chase",
    "NKE": "Nike, Inc.",
}
UNIVERSE = Universe(Company(*entry) for entry in NAMES.items())


def gate(headlines, ticker="NRVN", hours=None, universe=UNIVERSE):
    published = [START + timedelta(hours=hour) for hour in hours] if hours else [None] * len(headlines)
    rows = pl.DataFrame({"headline": headlines, "published": published}).with_row_index("row")
    return run_gate(conform(rows.with_columns(ticker=pl.lit(ticker)), HEADLINES), universe)
