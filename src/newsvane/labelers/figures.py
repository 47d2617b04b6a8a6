"""Spell out what a small encoder cannot work out: how large a figure is, and which of two is the greater."""

import re
from bisect import bisect
from typing import Final, NamedTuple

FIGURE: Final = re.compile(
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
MONEY: Final = ("[dollars]", "[thousands]", "[millions]", "[hundreds-of-millions]", "[billion]", "[billions]")
MARKS: Final = (
    *MONEY,
    *("[number]", "[many]", "[year]", "[percent]", "[large-percent]", "[minus]", "[plus]"),
    *("[above]", "[below]", "[equal]"),
)

_RANGE: Final = re.compile(r" ?(?:-|–|to|and) ?")
_FROM: Final = re.compile(r"\b(?:from|between) (?:[a-z]+ ){0,3}$")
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


def mark_figures(text: str) -> str:
    """Replace each figure of a lower-case text by marks of its size, and mark the outcome of each comparison.

    "eps $1.63 vs $1.42 est" becomes "eps [dollars] [above] vs [dollars] est". The mark always says where the new
    figure stands against the old or expected one, whichever comes first.
    """
    figures = _join_ranges(text, [_read(match) for match in FIGURE.finditer(text)])
    outcomes = _compare(text, figures) if len(figures) > 1 else {}
    pieces, position = [], 0
    for index, figure in enumerate(figures):
        pieces += [text[position : figure.start], figure.marks, outcomes.get(index, "")]
        position = figure.end
    return " ".join([*pieces, text[position:]])


def _read(match: re.Match[str]) -> _Figure:
    lead, currency, sign, digits, close, unit, letter = match.groups()
    unit = unit or letter or ""
    scale = _SCALES.get(unit[:2]) or _SCALES.get(unit[:1], 1.0)
    size = float(digits.replace(",", "")) * scale
    bracketed = bool(close) and "(" in (lead, sign)
    negative = "-" in (lead, sign) or (bracketed and (sign == "(" or "." in digits))
    if unit[:1] in ("%", "p"):
        kind, marks = "percent", "[large-percent]" if size >= 10 else "[percent]"
    elif currency or scale < 1:
        kind, marks = "money", MONEY[bisect(_MONEY_STEPS, size)]
    elif len(digits) == 4 and 1980 <= size <= 2060 and not unit:
        kind, marks = "year", "[year]"
    else:
        kind, marks = "number", MONEY[bisect(_MONEY_STEPS, size)] if scale > 1e3 else "[many]" if size >= 1000 else "[number]"
    prefix = "[minus] " if negative else "[plus] " if lead == "+" else ""
    return _Figure(match.start(), match.end(), -size if negative else size, scale, kind, prefix + marks)


def _join_ranges(text: str, figures: list[_Figure]) -> list[_Figure]:
    """Read "$5.80-$6.00" as one figure, its midpoint. "from $5 to $6" stays two, unless a range came before it."""
    joined: list[_Figure] = []
    after_range = False
    for high in figures:
        low = joined[-1] if joined else None
        if low and "year" not in (low.kind, high.kind) and _RANGE.fullmatch(link := text[low.end : high.start]):
            is_move = "to" in link and not after_range and _FROM.search(text, max(0, low.start - 40), low.start)
            if not is_move:
                start = low.value * high.scale if low.scale == 1 and high.scale > 1 else low.value
                kind = low.kind if high.kind == "number" else high.kind
                marks = low.marks if high.kind == "number" and high.scale == 1 else high.marks
                joined[-1] = _Figure(low.start, high.end, (start + high.value) / 2, high.scale, kind, marks)
                after_range = True
                continue
        joined.append(high)
    return joined


def _compare(text: str, figures: list[_Figure]) -> dict[int, str]:
    """The outcome of each comparison between neighbours, by the index of its new figure."""
    outcomes: dict[int, str] = {}
    amounts = [(index, figure) for index, figure in enumerate(figures) if figure.kind != "year"]
    while len(amounts) > 1:
        (left_index, left), (right_index, right) = amounts[:2]
        link = text[left.end : right.start]
        if _comparable(left, right) and len(link) <= _LONGEST_LINK and not _MARGIN.search(link):
            first, second = _signed(text, left), _signed(text, right)
            if link.rstrip().endswith(" to") and _FROM.search(text, max(0, left.start - 40), left.start):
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
    if (left.scale > 1) != (right.scale > 1):
        return abs(left.value) < 20 * abs(right.value) and abs(right.value) < 20 * abs(left.value)
    return left.kind == right.kind or left.scale > 1 or max(abs(left.value), abs(right.value)) < 3 * min(abs(left.value), abs(right.value))


def _signed(text: str, figure: _Figure) -> float:
    is_loss = _LOSS.search(text, max(0, figure.start - 40), figure.start) or text.startswith(" loss", figure.end)
    return -abs(figure.value) if is_loss else figure.value


def _outcome(new: float, old: float) -> str:
    return "[equal]" if abs(new - old) <= 1e-9 * abs(old) else "[above]" if new > old else "[below]"
