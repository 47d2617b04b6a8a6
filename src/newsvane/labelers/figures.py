"""Spell out what a small encoder cannot work out: how large a figure is, and which of two is the greater."""

import re
from bisect import bisect
from typing import Final, NamedTuple

_FIGURE: Final = re.compile(
    r"""(?=[-+(0-9$€£¥])(?<![a-z0-9.])
    (?P<lead>[-+(]?)(?P<currency>[$€£¥]?)(?P<sign>[-(]?)
    (?P<digits>[0-9]{1,15}(?:,[0-9]{2,3}){0,5}(?:\.[0-9]{1,8})?|\.[0-9]{1,8})(?P<close>\)?)
    (?:[ -]?(?P<unit>%|(?:percent|per\ cent|pct|thousand|million|billion|trillion|mln|mil|bln|bil|mm|mn|bn|tn|cents?)\b)
     |(?P<letter>[kmbtc]\b))?
    (?![a-z0-9])""",
    re.VERBOSE,
)
_SCALES: Final = {"k": 1e3, "th": 1e3, "m": 1e6, "b": 1e9, "t": 1e12, "c": 0.01}
_MONEY_STEPS: Final = (1e4, 1e7, 1e8, 1e9, 1e10)
_MONEY: Final = ("[dollars]", "[thousands]", "[millions]", "[hundreds-of-millions]", "[billion]", "[billions]")
OUTCOMES: Final = ("[above]", "[below]", "[equal]")
MARKS: Final = (
    *_MONEY,
    *("[number]", "[many]", "[year]", "[percent]", "[large-percent]", "[minus]", "[plus]"),
    *OUTCOMES,
)

_RANGE: Final = re.compile(r" ?(?:-|–|to|and) ?")
_FROM: Final = re.compile(r"\bfrom (?:[a-z]+ ){0,3}$")
# Between a figure and the one that it is measured against.
_AGAINST: Final = re.compile(
    r"\b(?:vs|versus|v|from|compared|against|est|ests|estimates?|estimated|consensus|exp|expected|expectations?|"
    r"beats?|miss(?:es)?|tops?|prior|previous(?:ly)?|was|had|saw|view|forecast|poll|street)\b"
)
_LOSS: Final = re.compile(r"\bloss\b(?: [a-z/]+){0,4} ?$")
_MARGIN: Final = re.compile(r"\bby $")
_LONGEST_LINK: Final = 45


class _Figure(NamedTuple):
    start: int
    end: int
    value: float
    scale: float
    kind: str  # "money", "percent", "year" or "number"
    marks: str
    is_range: bool = False


def mark_figures(text: str) -> str:
    """Replace each figure of a lower-case text by marks of its size, and mark the outcome of each comparison.

    "eps $1.63 vs $1.42 est" becomes "eps [dollars] [above] vs [dollars] est". The mark always says where the new
    figure stands against the old or expected one, whichever comes first.
    """
    figures = _join_ranges(text, [_read(match) for match in _FIGURE.finditer(text)])
    outcomes = _compare(text, figures) if len(figures) > 1 else {}
    pieces, position = [], 0
    for index, figure in enumerate(figures):
        pieces += [text[position : figure.start], figure.marks, outcomes.get(index, "")]
        position = figure.end
    return " ".join([*pieces, text[position:]])


def _read(match: re.Match[str]) -> _Figure:
    lead, currency, sign, digits, close, word, letter = match.groups()
    unit = word or letter or ""
    scale = _SCALES.get(unit[:2]) or _SCALES.get(unit[:1], 1.0)
    size = float(digits.replace(",", "")) * scale
    # Accountants bracket a loss; "($90m)" and "(2)" are only asides.
    negative = "-" in (lead, sign) or (bool(close) and (sign == "(" or (lead == "(" and "." in digits)))
    kind, mark = _kind(size, digits, currency, unit)
    prefix = "[minus] " if negative else "[plus] " if lead == "+" else ""
    return _Figure(match.start(), match.end(), -size if negative else size, scale, kind, prefix + mark)


def _kind(size: float, digits: str, currency: str, unit: str) -> tuple[str, str]:
    """What a figure measures, and the mark of its size."""
    if unit.startswith(("%", "p")):
        return "percent", "[large-percent]" if size >= 10 else "[percent]"
    if currency or unit.startswith("c"):
        return "money", _MONEY[bisect(_MONEY_STEPS, size)]
    if unit and size >= 1e6:
        return "number", _MONEY[bisect(_MONEY_STEPS, size)]
    if len(digits) == 4 and 1980 <= size <= 2060:
        return "year", "[year]"
    return "number", "[many]" if size >= 1000 else digits if len(digits) == 1 else "[number]"


def _join_ranges(text: str, figures: list[_Figure]) -> list[_Figure]:
    """Read "$5.80-$6.00" as one figure, its midpoint. "from $5 to $6" stays two, unless a range came before it."""
    joined: list[_Figure] = []
    for high in figures:
        low = joined[-1] if joined else None
        if (
            low is None
            or low.is_range
            or "year" in (low.kind, high.kind)
            or not _RANGE.fullmatch(text, low.end, high.start)
        ) or (_is_move(text, low, high) and not (len(joined) > 1 and joined[-2].is_range)):
            joined.append(high)
        else:
            start = low.value * high.scale if low.scale == 1 else low.value  # "$2.1-2.3b"
            kind = low.kind if high.kind == "number" else high.kind
            marks = low.marks if high.kind == "number" and high.scale == 1 else high.marks
            joined[-1] = _Figure(low.start, high.end, (start + high.value) / 2, high.scale, kind, marks, is_range=True)
    return joined


def _is_move(text: str, old: _Figure, new: _Figure) -> bool:
    """Whether the two figures stand in "from OLD to NEW"."""
    return text[old.end : new.start].rstrip().endswith(" to") and _follows(_FROM, text, old)


def _follows(words: re.Pattern[str], text: str, figure: _Figure) -> bool:
    return bool(words.search(text, max(0, figure.start - _LONGEST_LINK), figure.start))


def _compare(text: str, figures: list[_Figure]) -> dict[int, str]:
    """The outcome of each comparison between neighbours, by the index of its new figure."""
    outcomes: dict[int, str] = {}
    amounts = [(index, figure) for index, figure in enumerate(figures) if figure.kind != "year"]
    while len(amounts) > 1:
        (left_index, left), (right_index, right) = amounts[:2]
        link = text[left.end : right.start]
        if _comparable(left, right) and len(link) <= _LONGEST_LINK and not _MARGIN.search(link):
            first, second = _signed(text, left), _signed(text, right)
            if _is_move(text, left, right):
                outcomes[right_index] = _outcome(second, first)
                del amounts[0]
            elif _AGAINST.search(link):
                outcomes[left_index] = _outcome(first, second)
                del amounts[0]
        del amounts[0]
    return outcomes


def _comparable(left: _Figure, right: _Figure) -> bool:
    """Whether two figures can measure one thing: earnings per share are not compared with sales."""
    if (left.kind == "percent") != (right.kind == "percent"):
        return False
    small, large = sorted((abs(left.value), abs(right.value)))
    if (left.scale > 1) != (right.scale > 1):
        return large < 20 * small
    return left.kind == right.kind or left.scale > 1 or large < 3 * small


def _signed(text: str, figure: _Figure) -> float:
    is_loss = _follows(_LOSS, text, figure) or text.startswith(" loss", figure.end)
    return -abs(figure.value) if is_loss else figure.value


def _outcome(new: float, old: float) -> str:
    return "[equal]" if abs(new - old) <= 1e-9 * abs(old) else "[above]" if new > old else "[below]"
