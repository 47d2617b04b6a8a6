"""The audit page's charts."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from newsvane.evidence.battery import SignalAudit
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.measures import Scores
from newsvane.evidence.pairs import Pairing
from newsvane.evidence.placebos import Placebo
from newsvane.evidence.quality import Stamps
from newsvane.evidence.slices import SliceGrid
from newsvane.reports.figures import ACCENT, INK, MUTED, NEGATIVE, PALETTE, POSITIVE, RULE, drawing, shortened, to_svg
from newsvane.returns.daily import HORIZONS

_BP = 10_000
_BAR = "#aebccb"


def hours(stamps: Stamps) -> Markup:
    with drawing(5, 2) as figure:
        axes = figure.subplots()
        axes.bar(np.arange(24) + 0.5, np.array(stamps.by_hour) / stamps.exact, 0.85, color=ACCENT)
        axes.set(xlim=(0, 24), xticks=range(0, 25, 3), xlabel=f"Hour in {stamps.zone}")
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        return to_svg(figure, "Share of headlines by local hour")


def spreads(signal: SignalAudit) -> Markup:
    series = {basis: [signal.spread(horizon, basis) for horizon in HORIZONS] for basis in ("excess", "raw")}
    return _by_horizon(series, "Sign spread by horizon, with 95% intervals")


def spreads_by_window(signal: SignalAudit) -> Markup:
    series = {each.window.name: _raw_spreads(each.scores) for each in signal.windows}
    return _by_horizon(series, "Raw sign spread by horizon in each window")


def _raw_spreads(scores: Scores) -> list[Estimate]:
    return [scores.find("spread", horizon, "raw") for horizon in HORIZONS]


def _by_horizon(series: Mapping[str, Sequence[Estimate]], description: str) -> Markup:
    with drawing(5, 2.9) as figure:
        axes = figure.subplots()
        _intervals(axes, series, _BP)
        axes.set_xticks(range(len(HORIZONS)), list(HORIZONS))
        axes.set_ylabel("Sign spread, basis points")
        return to_svg(figure, description)


def _intervals(axes: Axes, series: Mapping[str, Sequence[Estimate]], scale: float) -> None:
    """Each series as dots with whiskers, side by side."""
    axes.axhline(0, color=MUTED, linewidth=0.8)
    dots = []
    for number, estimates in enumerate(series.values()):
        places = np.arange(len(estimates)) + (number - (len(series) - 1) / 2) * min(0.18, 0.7 / len(series))
        value, low, high = scale * np.array([(each.estimate, each.low, each.high) for each in estimates]).T
        colour = PALETTE[number % len(PALETTE)]
        axes.vlines(places, low, high, colour, linewidth=1.6)
        dots += axes.plot(places, value, "o", color=colour, markersize=4.5)
        axes.set_xlim(-0.5, len(estimates) - 0.5)
    axes.figure.legend(dots, map(shortened, series), loc="outside upper right", ncols=min(len(series), 3))


def correlations(signal: SignalAudit) -> Markup:
    kinds = ("correlation", "signal-only-correlation")
    series = {each.window.name: [each.scores.find(kind, "next", "raw") for kind in kinds] for each in signal.windows}
    with drawing(5, 2.9) as figure:
        axes = figure.subplots()
        _intervals(axes, series, 1)
        axes.set_xticks([0, 1], ["pooled", "signal only"])
        axes.set_ylabel("Correlation with next-day return")
        return to_svg(figure, "Correlations with the next day's return in each window")


def swallowed(pairs: Sequence[Pairing]) -> Markup:
    """One pair of labelers, window by window."""
    counts = np.array([(pair.swallowed.positive, pair.swallowed.negative) for pair in pairs if pair.swallowed])
    with drawing(5, 1 + 0.5 * len(pairs)) as figure:
        axes = figure.subplots()
        for side, (name, colour) in enumerate((("good news", POSITIVE), ("bad news", NEGATIVE))):
            bars = axes.barh(
                np.arange(len(pairs)) + 0.36 * (side - 0.5), counts[:, side], 0.34, color=colour, label=name
            )
            axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set_yticks(range(len(pairs)), [shortened(pair.window) for pair in pairs])
        axes.set(xlim=(0, 1.15 * max(counts.max(), 1)), xlabel="Headlines called neutral")
        axes.invert_yaxis()
        figure.legend(loc="outside upper right", ncols=2)
        return to_svg(figure, "Good and bad news that the second labeler calls neutral")


def placebos(drawn: Sequence[Placebo]) -> Markup:
    """One horizon: each scheme's histogram on a shared axis, with the real value as a line."""
    with drawing(3.5, 0.6 + 0.85 * len(drawn)) as figure:
        stack = figure.subplots(len(drawn), sharex=True, squeeze=False)[:, 0]
        for axes, placebo in zip(stack, drawn, strict=True):
            axes.stairs(placebo.histogram, _BP * np.array(placebo.edges), fill=True, color=_BAR)
            axes.axvline(_BP * placebo.centre, color=INK, linewidth=0.8, linestyle=":")
            axes.axvline(_BP * placebo.real, color=NEGATIVE, linewidth=2)
            axes.set_title(placebo.scheme, fontsize=9, color=MUTED)
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)
        stack[-1].set_xlabel("Sign spread, basis points")
        return to_svg(figure, f"The real {drawn[0].horizon} spread against its placebos")


def slices(grid: SliceGrid) -> Markup:
    """Every cell that is large enough, as a dot on its dimension's line."""
    cells = [cell for cell in grid.cells if not cell.too_small]
    dimensions = [cell.cell.partition("=")[0] for cell in cells]
    names = list(dict.fromkeys(dimensions))
    with drawing(5, 0.8 + 0.2 * len(names)) as figure:
        axes = figure.subplots()
        axes.axvspan(-grid.threshold, grid.threshold, color=RULE, alpha=0.6, linewidth=0)
        axes.axvline(0, color=MUTED, linewidth=0.8)
        colours = [NEGATIVE if cell.passes else ACCENT for cell in cells]
        axes.scatter([cell.t for cell in cells], [names.index(name) for name in dimensions], 16, colours, zorder=3)
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="T", ylim=(len(names) - 0.4, -0.6))
        return to_svg(figure, "Each cell's T against the range of chance")


def event_study(signal: SignalAudit) -> Markup:
    days = [each.day for each in signal.event_study]
    with drawing(5, 2.9) as figure:
        axes = figure.subplots()
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.axvspan(-0.5, 0.5, color=RULE, alpha=0.6, linewidth=0)
        for side, colour in (("positive", POSITIVE), ("negative", NEGATIVE)):
            path = _BP * np.cumsum([getattr(each, side).estimate for each in signal.event_study])
            axes.plot(days, path, "o-", color=colour, markersize=3, label=f"{side} signal")
        axes.set(xticks=days, xlabel="Trading days from the news", ylabel="Cumulative return, basis points")
        figure.legend(loc="outside upper right", ncols=2)
        return to_svg(figure, "Cumulative mean return from five days before the news to five after")
