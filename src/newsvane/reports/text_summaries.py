"""The lexicon and topic studies in a few lines of text."""

from newsvane.evidence.intervals import Estimate
from newsvane.reports.pages import percent, signed
from newsvane.studies.text.recipe import PERIODS
from newsvane.studies.text.study import NAMED_ENTRIES, LexiconResults
from newsvane.studies.text.topics import Topics


def points(edge: Estimate) -> str:
    """An edge in percentage points, with its interval."""
    low, value, high = (signed(100 * number, 1) for number in (edge.low, edge.estimate, edge.high))
    return f"{value} [{low}, {high}]"


def finding(results: LexiconResults) -> str:
    """The verdict as a sentence."""
    forward = results.scorers["lexicon"].periods["forward"]
    if results.verdict == "insufficient":
        return (
            f"The forward period has {forward.edge.days} days and {forward.calls:,} calls,"
            " and a verdict needs ten of each."
        )
    measured = (
        f"On the forward period {percent(forward.precision.estimate, 1)} of the lexicon's calls were right, against"
        f" a base rate of {percent(forward.base_rate, 1)}: an edge of {points(forward.edge)} points"
    )
    if results.verdict == "no edge" and forward.edge.side == 1:
        return f"{measured}, but {points(forward.edge_within_tickers)} once each ticker's own rate is allowed for."
    return f"{measured}."


def about_bare_dates(results: LexiconResults) -> list[str]:
    """What was done about headlines with no time of day, and what the paper's alignment gives for them."""
    if (paper := results.as_dated) is None:
        return []
    start = "open" if results.alignment == "from the open" else "close"
    return [
        f"Headlines with only a date are judged from the next day's {start}, when they were surely public.",
        f"Not a verdict: from the close of their own date, as in the paper, the forward edge is"
        f" {points(paper.periods['forward'].edge)} points, led by {', '.join(paper.strongest)}. {paper.caution}",
    ]


def tie_sentence(topics: Topics) -> str:
    """Which number of topics was chosen, and how firmly."""
    others = ", ".join(str(size) for size in topics.tied if size != topics.chosen)
    chosen = f"K = {topics.chosen}, with a coherence (c_v) of {topics.coherence:.3f}."
    if topics.sweep["coherence"][0] > topics.coherence and topics.sweep["topics"][0] == 1:
        chosen += f" A single topic scores more, {topics.sweep['coherence'][0]:.3f}, but tells nothing apart."
    if others:
        return f"{chosen} Tied with it within seed noise: K = {others}."
    if topics.sweep.height > 1 and not topics.seed_noise >= 0:
        return f"{chosen} With one seed, ties cannot be judged."
    return chosen


def lexicon_summary(results: LexiconResults) -> str:
    table = [("edge, points", *PERIODS, "verdict")] + [
        (name, *(points(scorer.periods[period].edge) for period in PERIODS), scorer.verdict)
        for name, scorer in results.scorers.items()
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        [
            f"{results.verdict.capitalize()}. {finding(results)}",
            "",
            *("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table),
            "",
            f"{results.rows.used:,} of {results.rows.read:,} headlines used, on {results.rows.ticker_days:,}"
            f" ticker-days. {results.entries.height:,} entries;"
            f" {percent(results.name_share)} of the strongest are names.",
            f"Strongest: {', '.join(results.entries['term'].head(NAMED_ENTRIES))}",
            *about_bare_dates(results),
            *(f"Warning: {warning}" for warning in results.warnings),
        ]
    )


def topics_summary(topics: Topics) -> str:
    lines = [f"{one.topic:>3} {percent(one.shares['train']):>4}  {', '.join(one.words[:8])}" for one in topics.topics]
    return "\n".join([tie_sentence(topics), *lines, *(f"Warning: {warning}" for warning in topics.warnings)])
