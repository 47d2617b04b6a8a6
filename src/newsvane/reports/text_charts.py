"""Charts for the lexicon and topic pages."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from newsvane.reports.figures import ACCENT, MUTED, NEGATIVE, PALETTE, POSITIVE, RULE, drawing, shortened, to_svg
from newsvane.studies.text.recipe import PERIODS
from newsvane.studies.text.scoring import Scorer
from newsvane.studies.text.topics import Topics

_PERIOD_COLOURS = dict(zip(PERIODS, (MUTED, PALETTE[1], ACCENT), strict=True))


def edge_chart(scorers: Mapping[str, Scorer]) -> Markup:
    with drawing(5, 1.1 + 0.5 * len(scorers)) as figure:
        axes = figure.subplots()
        for offset, (period, colour) in zip((-0.22, 0, 0.22), _PERIOD_COLOURS.items(), strict=True):
            edges = [scorer.periods[period].edge for scorer in scorers.values()]
            rows = np.arange(len(edges)) + offset
            axes.hlines(rows, [100 * edge.low for edge in edges], [100 * edge.high for edge in edges], color=colour)
            axes.plot([100 * edge.estimate for edge in edges], rows, "o", color=colour, markersize=4, label=period)
        axes.axvline(0, color=RULE, zorder=0)
        axes.set_yticks(range(len(scorers)), [shortened(name) for name in scorers])
        axes.set(xlabel="Precision less the base rate, points", ylim=(len(scorers) - 0.5, -0.5))
        figure.legend(loc="outside upper right", ncols=3)
        return to_svg(figure, "Each scorer's edge in each period, with 95% intervals")


def entries_chart(entries: pl.DataFrame, each_side: int = 12) -> Markup:
    weight = pl.col("weight")
    shown = pl.concat(
        [entries.filter(weight > 0).head(each_side), entries.filter(weight < 0).head(each_side).reverse()]
    )
    with drawing(5, 0.8 + 0.19 * max(shown.height, 2)) as figure:
        axes = figure.subplots()
        colours = [
            MUTED if name else POSITIVE if up else NEGATIVE for name, up in shown.select("is_name", weight > 0).rows()
        ]
        axes.barh(range(shown.height), shown["weight"].to_numpy(), color=colours)
        axes.set_yticks(range(shown.height), [shortened(term) for term in shown["term"]])
        axes.set(xlabel="Weight; names in grey", ylim=(shown.height, -1))
        return to_svg(figure, "The lexicon's strongest entries on each side")


def monthly_chart(monthly: pl.DataFrame) -> Markup:
    with drawing(5, 2.6) as figure:
        axes = figure.subplots()
        for target, label, colour in (("direction", "rose", MUTED), ("median", "beat the median", ACCENT)):
            axes.plot(monthly["month"].to_numpy(), monthly[target].to_numpy(), ".-", color=colour, label=label)
        axes.xaxis.set_major_locator(months := AutoDateLocator(minticks=2, maxticks=7))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(months))  # type: ignore[no-untyped-call]
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside upper right", ncols=2)
        return to_svg(figure, "The share of ticker-days labelled 1 in each month, under each target")


def sweep_chart(topics: Topics) -> Markup:
    sweep, tied = topics.sweep, topics.sweep.filter("tied")
    with drawing(5, 3.8) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=(2, 1))
        sizes = sweep["topics"].to_numpy()
        above.vlines(sizes, sweep["low"].to_numpy(), sweep["high"].to_numpy(), color=RULE, linewidth=5)
        above.plot(sizes, sweep["coherence"].to_numpy(), ".-", color=MUTED)
        above.plot(tied["topics"].to_numpy(), tied["coherence"].to_numpy(), "o", color=ACCENT)
        above.set_title("Coherence (c_v); blue is tied with the best")
        below.plot(sizes, sweep["perplexity"].to_numpy(), ".-", color=MUTED)
        below.set(title="Perplexity on the test period", xlabel="Number of topics")
        below.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return to_svg(figure, "Coherence and perplexity by the number of topics")


def shares_chart(topics: Topics) -> Markup:
    with drawing(5, 1.0 + 0.34 * max(len(topics.topics), 3)) as figure:
        axes = figure.subplots()
        rows = np.arange(len(topics.topics))
        for offset, (period, colour) in zip((-0.26, 0, 0.26), _PERIOD_COLOURS.items(), strict=True):
            axes.barh(
                rows + offset, [topic.shares[period] for topic in topics.topics], 0.26, color=colour, label=period
            )
        axes.set_yticks(rows, [shortened(f"{topic.topic} {', '.join(topic.words[:3])}") for topic in topics.topics])
        axes.set(xlabel="Share of ticker-days", ylim=(len(rows) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        figure.legend(loc="outside upper right", ncols=3)
        return to_svg(figure, "Each topic's share of the ticker-days in each period")
