"""Finds a company in a headline and replaces it with a marker."""

import re
import string
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from newsvane.core.names import FAMOUS_WORDS, LEGAL_FORMS, is_ordinary, short_names, stand_ins
from newsvane.core.tickers import ticker_expr
from newsvane.core.universe import Company

TARGET = "[TARGET]"
BRAND = "[BRAND]"

# ASCII word edges keep the regex engine on its fast path when a headline holds curly quotes.
_EDGE = r"(?-u:\b)"
# Glued to a word to hide it from the name patterns, which have no look-around; removed afterwards.
_SHIELD = "_0w0_"
_EXCHANGES = r"(?i:NYSE|NASDAQ|AMEX|OTC|TSX|LSE)[A-Za-z]{0,8}"
_AS_A_STOCK = r"(?:[Ss]tock|[Ss]hares|[Bb]eats|[Mm]isses|[Ee]arnings|Q[1-4]|[Uu]pgraded|[Dd]owngraded)"
_SURELY_A_COMPANY = r"(?:corp|corporation|inc|plc|holdings|global|chemical|ceo|stock|shares)"
_ABBREVIATIONS = frozenset(
    """ADR API APP ARR CDC CEO CFO CIO COO CPI CPU CTO DOC DOJ ECB EPA EPS ESG ETF FAA FCC FDA FTC GDP GPU HAS ICE IMF
    IPO IRS LNG MAS NATO PEG PMI PPI PSA REIT SEC SPAC USA USB USD""".split()
)
# For names that are also words: what comes before, and what comes after, when only the word is meant.
_WORD_USES = {
    "target": (
        r"price|px|sales|profit|revenue|earnings|margin|growth|inflation|production|output|delivery|emissions?|climate"
        r"|deficit|savings|takeover|acquisition|buyout|stock|high|new|next|easy|prime|its|their|a|\S*[\d%][a-z]{0,2}"
        r"|hackers|regulators|lawmakers|tariffs|sanctions|activists|scammers|\w+ (?:will|could|may|would)|off",
        r"of|date|market|audience|range|rate",
    ),
    "visa": (
        r"h-?[12]-?[ab]|student|work|worker|travel|tourist|golden|entry|immigrant|transit|investor|a|trump['’]s",
        r"rules?|bans?|applica\w+|programs?|holders?|waivers?|restrictions?|curbs?|polic\w+|free|requirements?|lottery",
    ),
    "apple": (r"big|candy", r"pie|cider|orchards?|harvest|growers?|juice|crop|hospitality"),
    "amazon": (r"brazil['’]s|brazilian|peruvian", r"rain ?forest|river|deforestation|basin|jungle|tribes?"),
    "arm": (r"its|their|an|investment|venture|finance|trading|unit|retail|robotic", r"of"),
    "block": (r"to|\w+ (?:will|could|may)|h&r|building|stumbling|judges?|courts?|regulators", r"trades?|deals?|party"),
    "delta": (r"niger|river", r"variants?|strain|wave"),
    "dow": (r"the", r"jones|futures|industrials|30|stocks|(?:rises|falls|drops|gains|jumps) \d+ points"),
    "gap": (r"a|pay|wage|wealth|gender|trade|funding|skills|budget", r"between"),
    "nasdaq": (
        r"on|the|dow,?|500,?",
        r"100|composite|futures|index|listed|listing|debut|ipo|(?:rises|falls|drops|gains|jumps) \d+ points",
    ),
    "s&p": (r"the|dow,?", r"[1-6]00|1500|futures|index"),
    "united": (r"\w+chester|a|stand", r"states|kingdom|nations|arab|auto|parcel|health\w*|rentals|therapeutics|way"),
    "oracle": (r"omaha", r"of"),
    "shell": (r"a", r"out|compan\w+|shock\w*"),
    "snap": (r"to|cold|stocks|futures|markets|investors|buyers", r"elections?|benefits|\S+ streak"),
    "total": (r"a|the|in|its|of", r"of|returns?|revenues?|sales|assets|cases|debt|loss"),
}


def mask_targets(pairs: pl.DataFrame) -> pl.Series:
    """Mask each row's own company, given by `name` and, where there is one, `ticker`."""
    ticker = ticker_expr(pl.col("ticker")) if "ticker" in pairs.columns else pl.lit("")
    targets = pairs.select(ticker=ticker.fill_null(""), name=pl.col("name").fill_null(""))
    distinct = targets.unique(maintain_order=True).with_row_index("company")
    companies = [Company(ticker, name or ticker) for _, ticker, name in distinct.iter_rows()]
    positions = targets.join(distinct, on=["ticker", "name"], how="left", maintain_order="left")["company"]
    return mask_companies(pairs["headline"], positions, companies)


def mask_companies(headlines: pl.Series, positions: pl.Series, companies: Sequence[Company]) -> pl.Series:
    """Mask in each headline the company at that row's position in `companies`; a null position masks nothing."""
    rows = pl.DataFrame({"masked": headlines, "company": positions}).with_row_index("order")
    if rows.is_empty():
        return rows["masked"]
    # A headline that holds a marker of its own must not pass for a mention.
    rows = rows.with_columns(pl.col("masked").str.replace_many([TARGET, BRAND], ["[target]", "[brand]"]))
    groups = [
        group.lazy() if position is None else group.lazy().with_columns(_masked(companies[position]))
        for (position,), group in rows.partition_by("company", as_dict=True).items()
    ]
    masked = pl.concat(pl.collect_all(groups, engine="in-memory")).sort("order")
    return masked.select(_tidied(pl.col("masked"))).to_series()


def names_target(masked: pl.Expr) -> pl.Expr:
    """Whether a masked headline holds the company or something that stands for it."""
    return masked.str.contains_any([TARGET, BRAND])


@lru_cache(maxsize=4096)  # re-routing, and each part of a large file, ask again
def _masked(company: Company) -> pl.Expr:
    text = pl.col("masked")
    names = sorted(short_names(company), key=len, reverse=True)
    for name in names:
        uses = _WORD_USES.get(name.lower())
        # "S&P 500" is no mention of S&P Global, but it is one of a target by that very name.
        if uses and not re.match(rf"(?i){name}[ -](?:{uses[1]})\b", company.name):
            text = text.str.replace_all(
                rf"(?i)((?:^|\s)(?:{uses[0]}) |price-)({name}){_EDGE}", f"${{1}}{_SHIELD}${{2}}"
            )
            text = text.str.replace_all(rf"(?i){_EDGE}({name}[ -](?:{uses[1]})){_EDGE}", f"{_SHIELD}${{1}}")
            text = text.str.replace_all(rf"(?i){_SHIELD}({name} {_SURELY_A_COMPANY}){_EDGE}", "${1}")
        if name.lower() == "nasdaq":
            text = text.str.replace_all(r"(?i)\((nasdaq ?:)", f"({_SHIELD}${{1}}")
        if name.lower() in FAMOUS_WORDS:  # some archives are all in lower case
            capitalised = text.str.replace_all(rf"{_EDGE}{name.lower()}{_EDGE}", name)
            text = pl.when(pl.col("masked").str.contains("[A-Z]")).then(text).otherwise(capitalised)
    patterns = [*_symbol_patterns(company), *map(_name_pattern, names)]
    if len(company.ticker) > 1 and company.ticker.isalpha() and not is_bare_symbol(company.ticker):
        text = _with_word_symbol_masked(text, company.ticker)
    # Control characters stand for the markers until the end, so that no pattern can match inside one.
    text = text.str.replace_all("|".join(patterns) or "\x02", "\x02")
    if brands := stand_ins(company):
        text = text.str.replace_all("|".join(map(_name_pattern, sorted(brands, key=len, reverse=True))), "\x03")
    return text


def _with_word_symbol_masked(text: pl.Expr, ticker: str) -> pl.Expr:
    """A symbol that is also a word counts only where it is used as a stock, or stands in a list of symbols."""
    other = "[A-Z]{3,5}"
    before = rf"({_EDGE}{other}(?:,| &| and) ){ticker}{_EDGE}"
    after = rf"{_EDGE}{ticker}( {_AS_A_STOCK}{_EDGE}|(?:,| &| and) {other}{_EDGE})"
    masked = text.str.replace_all(after, "\x02${1}").str.replace_all(before, "${1}\x02")
    return pl.when(pl.col("masked").str.contains("[a-z]")).then(masked).otherwise(text)


def _tidied(masked: pl.Expr) -> pl.Expr:
    """Fold a legal form or a symbol that follows the name into its marker."""
    symbol = r" ?\( ?\x02 ?\)| ?\x02"
    legal_form = rf",? (?:& )?(?i:{LEGAL_FORMS}){_EDGE}\.?"
    return masked.str.replace_all(rf"\x02(?:{legal_form}|\.com{_EDGE}|{symbol})+", "\x02").str.replace_many(
        ["\x02", "\x03", _SHIELD], [TARGET, BRAND, ""]
    )


def _symbol_patterns(company: Company) -> list[str]:
    if not re.fullmatch(r"[A-Z0-9][A-Z0-9.-]{0,11}", company.ticker):
        return []
    symbol = re.sub(r"[.-]", "[./-]?", company.ticker)
    patterns = [rf"\(\s*{symbol}\s*\)", rf"{_EDGE}{_EXCHANGES}\s*:\s*{symbol}{_EDGE}"]
    if company.ticker.isdigit():
        return patterns
    patterns.append(rf"\$(?i:{symbol}){_EDGE}")
    if is_bare_symbol(company.ticker):
        patterns.append(rf"{_EDGE}{symbol}{_EDGE}")
    return patterns


def is_bare_symbol(ticker: str) -> bool:
    """Whether these capitals, with no `$` or brackets, can only be the symbol."""
    return len(ticker) > 2 and not is_ordinary(ticker) and ticker not in _ABBREVIATIONS


def _name_pattern(name: str) -> str:
    name = name.rstrip(". ") or name
    if name.isupper() and len(name) > 4:  # the SEC's titles have no apostrophes: MCDONALDS, O REILLY
        name = re.sub(r"(?<=[A-Z]{3})(?=S\b)|(?<=^O) ", lambda gap: "'" + gap[0], name)
    words = re.findall(r"[^\s\-–]+", name) or [name]
    # Some feeds lose the apostrophe of a possessive.
    possessive = "s?" if len(name) > 3 or (len(name) == 3 and name.isupper()) else ""
    if name.isupper() and len(name) <= 3:
        spellings = _spelled(name) + possessive
    elif all(is_ordinary(word.replace("'", "")) or word in ("&", "and") or word.isdigit() for word in words):
        # Only its capitals tell "Best Buy" from the best buy.
        capitalised = " ".join(word if word in ("of", "and") else word.capitalize() for word in words)
        spellings = "|".join(dict.fromkeys(map(_spelled, (capitalised, string.capwords(name), name.upper(), name))))
    else:
        # A name and an s may spell an ordinary word.
        spellings = f"(?i:{_spelled(name)}{'' if is_ordinary(name + 's') else possessive})"
    start, end = (_EDGE if edge.isascii() and edge.isalnum() else "" for edge in (name[0], name[-1]))
    return f"{start}(?:{spellings}){end}"


def _spelled(name: str) -> str:
    """A pattern for the name that allows for the usual differences of punctuation and accents."""
    pieces = re.findall(r"\s*&\s*|\s+and\s+|[\s\-–]+|.", name)
    return "".join(map(_piece_pattern, pieces))


@lru_cache(maxsize=256)
def _piece_pattern(piece: str) -> str:
    if piece.strip() in ("&", "and"):
        return r" ?(?:&|[Aa]nd) ?"
    if re.fullmatch(r"[\s\-–]+", piece):
        return r"[ \-–]{0,3}" if len(piece) > 1 else r"[ \-–]?"
    if piece in "'’":
        return "['’]?"
    if piece in ".,":
        return rf"\{piece}? ?" if piece == "." else ",?"
    plain = unicodedata.normalize("NFKD", piece)[0]
    if piece.isalnum():
        return piece if plain == piece or not plain.isalnum() else f"[{piece}{plain}]"
    return rf"\x{{{ord(piece):x}}}"
