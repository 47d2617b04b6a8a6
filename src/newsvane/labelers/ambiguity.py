"""Signs in a headline's structure that its tone may belong to something other than the target.

A classifier is as confident when it misattributes tone as when it is right, so these look at wording alone.
"""

import polars as pl

from newsvane.core.mentions import BRAND, TARGET
from newsvane.core.names import is_ordinary

AMBIGUITY_VERSION = "1"


def _any_of(words: str) -> str:
    """A pattern for any of the space-separated words, in which `_` stands for a space."""
    return rf"(?i)(?-u:\b)(?:{'|'.join(words.split()).replace('_', ' ')})(?-u:\b)"


_PATTERNS = {
    "contrast": _any_of(
        r"but yet despite though although however while whereas unlike even_(?:as|if|after|with) in_spite instead "
        r"rather nevertheless versus vs against (?:better|worse|faster|slower|cheaper)_than_[^ef]\w* except "
        r"out(?:perform|pac|shin|do|strip)\w* underperform\w* lags? trails? overtakes? bucks? def(?:y|ies) shrugs? "
        r"prefers?"
    ),
    "cause": _any_of(
        r"as after amid amidst because following due_to thanks_to owing_to ahead_of in_(?:the_)?wake "
        r"(?:driven|hurt|hit|helped|led|boosted|lifted|dragged|weighed|fuell?ed|spurred)_(?:down_)?by weighs?_on "
        r"drags? sparks? triggers? on_(?:news|reports?|talks?|hopes?|fears?|concerns?)"
    ),
    # Commas inside figures and dates, and hyphens inside words, separate nothing.
    "clauses": r"[;|?…]|[:,]\s|[:,][^\d\s]|\s[-–]+\s|—|[a-z]{4}[.!]\s+\S",
    "macro": _any_of(
        r"fed fomc federal_reserve central_banks? ecb inflation\w* deflation recession\w* stagflation slowdown gdp cpi "
        r"econom\w+ macro\w* (?:interest|mortgage)_rates? rates rate_(?:hike|cut|rise)s? yields treasur\w+ bonds "
        r"tariffs? trade_(?:war|deal|talks|tensions?) sanctions geopolit\w+ war elections? pandemic covid coronavirus "
        r"unemployment jobless payrolls jobs_(?:report|data) stimulus shutdown oil crude gold silver commodit\w+ "
        r"dollar euro yen yuan rupee sterling currenc\w+ wall_st\w* dow nasdaq s&p indexe?s? indices futures markets "
        r"(?:stock|broader|wider|bull|bear|the|weak|flat)_market market_(?:rout|rally|sell-?off|turmoil|slump|crash)"
    ),
    "sector": _any_of(
        r"sectors?\w* industry industries peers? rivals? competitors? competition stocks equities space pack cos "
        r"companies firms banks lenders airlines retailers insurers miners utilities suppliers \w*makers others "
        r"(?:tech|chip|bank|energy|auto|retail|pharma|semiconductor)_(?:shares|names|rout|rally|sell-?off|slump) "
        r"(?:large|mid|small)[_-]?caps? etfs?"
    ),
    "mood": _any_of(
        r"investors? traders? bulls bears sentiment mood worr\w+ fears? fearful concerns? concerned cautio\w+ "
        r"optimis\w+ pessimis\w+ nervous\w* jitter\w+ anxi\w+ panic\w* euphori\w+ wary uneas\w+ gloom\w* hopes? "
        r"hopeful cheers? frets? spook\w+ uncertaint\w+ doubts? [sc]+[kc]eptic\w+ enthusias\w+ risk_appetite"
    ),
    "administrative": _any_of(
        r"conferences? summit expo keynote webcast webinar forum gala ceremony anniversary celebrat\w+ hosts? hosting "
        r"attend\w* meeting agm (?:investor|analyst|open)_day to_(?:present|report|announce|hold|speak|participate) "
        r"schedul\w+ (?:record|earnings|release)_date earnings_call transcript appoint\w* names elects? "
        r"headquarters campus offices? sponsor\w* charit\w+ volunteer\w* weather sunny rainy (?:proxy|routine)_\w+"
    ),
}
_GOOD = _any_of(
    r"beats? tops? exceeds? rises? rose rising gains? jumps? surg\w+ soar\w* rall\w+ climbs? rebound\w* recover\w* up "
    r"higher strong\w* robust upbeat wins? won approv\w+ upgrad\w+ rais\w+ boost\w* lifts? grows? improv\w+ doubles?"
)
_BAD = _any_of(
    r"miss\w* falls? fell falling drops? slid\w+ slips? sinks? plung\w+ tumbl\w+ slump\w* declin\w+ down lower\w* "
    r"weak\w* disappoint\w+ los[es]\w* cuts? slash\w+ downgrad\w+ warn\w+ recalls? probes? lawsuits? fails? layoffs"
)
# Names that the test for ordinary words would let through in a headline written in title case.
_WORDLIKE_NAMES = r"\b(?:Apple|Amazon|Alphabet|Visa|Oracle|Shell|Meta|Ford|Delta|Snap|Zoom|Gap|Caterpillar|Best Buy)\b"
_DEALINGS = _any_of(r"acqui\w+ merg\w+ takeover buyout stake sues? sued partner\w* teams_up ties_up venture")
_NOT_COMPANIES = frozenset(
    """ai ceo cfo coo cto doj ebit ebitda eps eu ev evs faa fda ftc fy gaap ii iii ipo pt rs sec uk us yoy adj
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday""".split()
)


def find_indicators(masked: pl.Series) -> pl.DataFrame:
    """One true-or-false column for each sign."""
    text = pl.col("text")
    return masked.to_frame("text").select(
        unnamed=~text.str.contains(TARGET, literal=True),
        **{name: text.str.contains(pattern) for name, pattern in _PATTERNS.items()},
        companies=_has_other_name(masked) | text.str.contains(_WORDLIKE_NAMES) | text.str.contains(_DEALINGS),
        mixed=text.str.contains(_GOOD) & text.str.contains(_BAD),
    )


def _has_other_name(masked: pl.Series) -> pl.Series:
    """Whether a capitalised word is no ordinary word, or stands inside a headline that is not in title case."""
    text = masked.str.replace_many([TARGET, BRAND], ["_", "_"])
    capitalised = r"\b\p{Lu}[\p{L}&]+\b"
    words, inner = text.str.extract_all(capitalised), text.str.replace(r"^\S+", "").str.extract_all(capitalised)
    candidates = [word for word in words.explode().drop_nulls().unique() if word.lower() not in _NOT_COMPANIES]
    unusual = [word for word in candidates if not is_ordinary(word)]
    sentence_case = text.str.contains(r" \p{Ll}{5}")
    return _holds(words, unusual) | (sentence_case & _holds(inner, candidates))


def _holds(lists: pl.Series, wanted: list[str]) -> pl.Series:
    return lists.list.eval(pl.element().is_in(wanted)).list.any()
