"""The brief as Markdown, short enough for an email: the long lists are counted and left to the page."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

_SPECIAL = re.compile(r"[\\`*_\[\]|~$]")
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})

Row = Mapping[str, Any]


def brief_markdown(brief: Row, when: Callable[..., str], web_link: Callable[[str | None], str | None]) -> str:
    def linked(text: str, link: str | None) -> str:
        address = web_link(link)
        return f"[{_plain(text)}]({quote(address, safe=':/?#@!$&*+,;=%')})" if address else _plain(text)

    def story(rank: int, row: Row) -> str:
        facts = [
            row["label"],
            row["category"],
            row["reason"],
            row["publisher"],
            when(row["published"], row["precision"]),
        ]
        facts += [f"re-tellings: {row['retellings']}" if row["retellings"] else None, _move(row), _impact(row)]
        return f"{rank}. **{_plain(row['ticker'])}** {linked(row['headline'], row['link'])}  \n   {_joined(facts)}"

    def notice(row: Row) -> str:
        facts = _joined([when(row["time"]), _impact(row)])
        return f"- **{_plain(row['ticker'])}** {linked(row['title'], row['url'])} ({facts})"

    stories = [story(rank, row) for rank, row in enumerate(brief["stories"], start=1)]
    top = brief["top"]
    states = {state: [row for row in brief["tickers"] if row["state"] == state] for state in ("no news", "not fetched")}
    sections = {
        f"# Brief for {brief['day']}": [f"Cut-off {when(brief['cutoff'])}.", "", *_health(brief)],
        "## What matters": stories[:top] or ["No new material story."],
        "## More stories": stories[top:],
        "## New filings": list(map(notice, brief["filings"])),
        "## Notable insider trades": list(map(notice, brief["insider_trades"])),
        "## Large moves with no news": [
            f"- **{_plain(row['ticker'])}** {_joined([_move(row), row['state'] if row['state'] != 'news' else None])}"
            for row in brief["large_moves"]
        ],
        "## Quiet: no news": [_plain(", ".join(row["ticker"] for row in states["no news"]))]
        if states["no news"]
        else [],
        "## Not fetched": [f"- {_plain(row['ticker'])}: {_plain(row['reason'])}" for row in states["not fetched"]],
        "## Left out": [f"- {number:,}: {_plain(reason)}" for reason, number in _left_out(brief).most_common()],
    }
    return "\n\n".join(f"{title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines) + "\n"


def _health(brief: Row) -> list[str]:
    feeds = [
        f"{row['kind']} from {row['source']}: {row['asked'] - row['not_fetched']:,} of {row['asked']:,} fetched"
        + (f", {row['cut_off']:,} possibly cut off" if row["cut_off"] else "")
        for row in brief["health"]
    ]
    return [f"- {_plain(line)}" for line in (*feeds, *brief["notes"])]


def _left_out(brief: Row) -> Counter[str]:
    counted = {"routine, with no catalyst": len(brief["routine"]), "not labelled": len(brief["unlabelled"])}
    return Counter(counted) + Counter(row["reason"] for row in brief["filtered"])


def _move(row: Row) -> str | None:
    if row["excess"] is None:
        return None
    size = "" if row["volatilities"] is None else f", {abs(row['volatilities']):.1f} volatilities"
    return f"moved {row['move']:+z.1%}, {row['excess']:+z.1%} in excess{size}"


def _impact(row: Row) -> str | None:
    return None if row.get("p_impact") is None else f"{row['p_impact']:.0%} chance of a large move"


def _joined(facts: list[str | None]) -> str:
    return " · ".join(_plain(fact) for fact in facts if fact)


def _plain(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split())).translate(_HTML)
