"""How fast filings are read, how often an index stamp leaves the day open, and the insider study's false alarms."""

import gzip
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from bs4 import BeautifulSoup

from benchmarks.harness import main, timed
from newsvane.core.calendar import TradingCalendar
from newsvane.sources.edgar.saved import read_filings
from newsvane.sources.edgar.submission import parse_submission
from newsvane.sources.edgar.text import plain_text
from newsvane.sources.edgar.timing import place_filings
from newsvane.studies.insiders import relate_to_news

MARKETS, DAYS, TICKERS = 400, 250, 40


def run(shared: Path) -> dict[str, Any]:
    return {
        "text": text_speed(shared / "captures" / "edgar" / "filings"),
        "stamps": uncertain_days(shared / "data" / "filings" / "filings.csv"),
        "news_verdicts": {"unrelated": news_verdicts(0, 0, MARKETS)}
        | {name: news_verdicts(shift, 0.5, MARKETS // 4) for name, shift in (("leading", 3), ("lagging", -3))},
    }


def text_speed(folder: Path) -> dict[str, float]:
    """Each captured filing's main document to text, against BeautifulSoup on lxml."""
    files = [gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in sorted(folder.iterdir())]
    documents = [document for file in files for document in parse_submission(file).documents[:1]]
    ours = min(timed(lambda: [plain_text(document) for document in documents]) for _ in range(5))
    soup = min(timed(lambda: [BeautifulSoup(d.read(), "lxml").get_text("\n") for d in documents]) for _ in range(5))
    megabytes = sum(len(document.body) for document in documents) / 1e6
    return {"documents": len(documents), "mb_per_second": megabytes / ours, "times_beautifulsoup": soup / ours}


def uncertain_days(table: Path) -> dict[str, float]:
    filings = read_filings(table).filings.filter(time_source="index")
    placed = place_filings(filings, TradingCalendar.covering(filings["filed"].min(), filings["filed"].max()))
    return {"stamped": placed.height, "share_across_a_close": placed["day"].null_count() / placed.height}


def news_verdicts(shift: int, effect: float, markets: int) -> dict[str, float]:
    """Shares of verdicts when news moves by `effect`, `shift` days after a form.

    Both the tone of news and insiders' leaning last for weeks, and companies with good news have selling insiders.
    """
    calendar = TradingCalendar.covering(date(2024, 1, 1), date(2025, 1, 1))
    day, ticker = np.divmod(np.arange(DAYS * TICKERS), TICKERS)
    grid = pl.DataFrame({"day": calendar.sessions["day"].gather(day + 20), "ticker": ticker.astype(str)})
    verdicts: Counter[str] = Counter()
    for seed in range(markets):
        rng = np.random.default_rng(seed)
        standing = rng.normal(0, 0.3, TICKERS)
        flow = np.sign(_lasting(rng) - 0.5 - standing) * (rng.random((DAYS, TICKERS)) < 0.15 * (_lasting(rng) > 0.5))
        tone = standing + 0.3 * _lasting(rng) + rng.normal(0, 0.2, (DAYS, 1)) + rng.normal(0, 0.5, flow.shape)
        news = grid.with_columns(value=(tone + effect * np.roll(flow, shift, axis=0)).ravel())
        series = grid.with_columns(flow_ratio=flow.ravel()).filter(pl.col("flow_ratio") != 0)
        verdicts[relate_to_news(series, news.filter(rng.random(news.height) < 0.5), calendar).verdict] += 1
    return {verdict: count / markets for verdict, count in verdicts.most_common()}


def _lasting(rng: np.random.Generator) -> np.ndarray:
    values = rng.standard_normal((DAYS, TICKERS))
    for day in range(1, DAYS):
        values[day] = 0.9 * values[day - 1] + np.sqrt(1 - 0.9**2) * values[day]
    return values


if __name__ == "__main__":
    main(run)
