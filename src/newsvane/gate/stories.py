"""Reduces a headline to what must agree, and the words that may vary, between tellings of one story."""

import polars as pl

from newsvane.core.mentions import BRAND, TARGET
from newsvane.core.names import ordinary_words

# Words in one group are interchangeable. Headlines that differ in these groups, or in their order, never merge.
_TURNING_WORDS = {
    "up": "up ups raise raises raised raising lift lifts lifted boost boosts boosted hike hikes hiked increase"
    " increases increased rise rises rising rose gain gains gained jump jumps jumped surge surges surged soar"
    " soars soared climb climbs climbed rally rallies rallied higher high grow grows grew pop pops spike spikes "
    "rebound rebounds",
    "down": "down cut cuts cutting lower lowers lowered slash slashes slashed trim trims trimmed reduce reduces reduced"
    " decrease decreases fall falls falling fell drop drops dropped sink sinks sank slide slides slid slip slips"
    " slipped plunge plunges plunged tumble tumbles tumbled slump slumps decline declines declined dip dips low"
    " shrink shrinks dive dives",
    "beat": "beat beats top tops topped exceed exceeds surpass surpasses above better outpaces",
    "miss": "miss misses missed below short worse lag lags disappoint disappoints disappointing",
    "win": "win wins won awarded secure secures secured land lands bags clinches",
    "lose": "lose loses lost",
    "approve": "approve approves approved approval clear clears cleared clearance accept accepts accepted authorizes"
    " authorized nod upholds allows backs succeeds successful meets met passes",
    "reject": "reject rejects rejected rejection deny denies denied block blocks blocked fail fails failed overturns"
    " ban bans banned dismisses dismissed refuses opposes",
    "upgrade": "upgrade upgrades upgraded",
    "downgrade": "downgrade downgrades downgraded",
    "good": "strong strength upbeat positive bullish overweight outperform optimistic best improves accelerates",
    "bad": "weak weakness downbeat negative bearish underweight underperform pessimistic worst worsens slows warns",
    "buy": "buy buys buying bought acquire acquires acquired purchase purchases",
    "sell": "sell sells selling sold divest divests dump dumps",
    "start": "start starts begin begins open opens reopens launch launches resume resumes reinstates restores"
    " expand expands extends renews hire hires add adds signs enters joins",
    "stop": "stop stops halt halts halted suspend suspends suspended end ends close closes cancel cancels canceled"
    " cancelled scraps abandons terminates withdraw withdraws withdrawn pause pauses delay delays fires exits quits",
    "keep": "maintain maintains keep keeps reiterate reiterates reaffirms affirms unchanged",
    "profit": "profit profits",
    "loss": "loss losses",
    "widen": "widens wider",
    "narrow": "narrows narrower",
    "not": "not no never without wont cant doesnt didnt isnt",
    "preview": "preview ahead expect expected expects will may might could upcoming before talks nears near considers"
    " weighs seeks plans set poised",
    "q1": "q1 first",
    "q2": "q2 second",
    "q3": "q3 third",
    "q4": "q4 fourth",
}
_GROUP_OF = {word: f"<{group}>" for group, words in _TURNING_WORDS.items() for word in words.split()}
_FILLER = (
    "a an the of to in on at by for from with as and or is are was be been has have it its this that after amid over"
    " says said say sources source report update exclusive breaking brief rpt refile corrected reuters bloomberg"
    " thecompany"
).split()
# Ordinary words that, like a proper name, tell one event from another of its kind.
_PARTICULAR = (
    "march may august china turkey north south east west one two three four five six seven eight nine ten ceo cfo coo"
    " executive financial operating chair chairman president army navy"
).split()
_OUTLET = r"^(.{20,}?)(?: [-–—|] ?(?:[A-Z][\w.&'’]*(?: |$)){1,4})$"
_WIRE_TAG = r"^(?:UPDATE|WRAPUP|CORRECTED|REFILE|RPT) ?\d* ?[-:]"
_FIGURE = r"(?:[ (]-|\()?\$?\d[\d.]*(?:%|[kmbt](?-u:\b))?"
_UNITS = {"million|mln|mn|mil": "m", "billion|bln|bn": "b", "trillion|tn": "t", "percent|pct|per cent": "%"}
_RATING_NOTE = r"price target|target price|upgrade|downgrade|maintains|reiterates|initiates|rating"
_HAS_ROLES = r"sues|suing|accuses|acquire|to buy|buys|bid for|beats? \w+ in|against|overtakes"


def describe_stories(masked: pl.Series) -> pl.DataFrame:
    """`signature`, which is equal between tellings, and the `body` that `describe_words` compares them by."""
    text, words = pl.col("text"), pl.col("words")
    plain = masked.str.replace(_WIRE_TAG, "").to_frame("text")
    # Few headlines end in an outlet's name, and only those are read twice.
    plain = plain.with_columns(body=pl.when(text.str.contains(_OUTLET)).then(text.str.replace(_OUTLET, "${1}")))
    plain = plain.select(_normalised(pl.col("text", "body"))).with_columns(words=_words(text))
    groups = words.list.eval(pl.element().replace_strict(_GROUP_OF, default=None).drop_nulls())
    figures = (
        text.str.replace_all(r"q[1-4]", "")
        .str.extract_all(_FIGURE)
        .list.eval(pl.element().str.replace_all(r"[$ ]|\.0*$", ""))
    )
    signature = pl.concat_str(
        groups.list.unique(maintain_order=True).list.join(""),
        figures.list.join(" "),
        text.str.contains(r"\?|to (?:report|announce|release|post) "),
        # Who sues or buys whom is told by which side of the verb the company stands on.
        text.str.contains(f"thecompany.*(?:{_HAS_ROLES})"),
        separator="|",
    )
    body = pl.coalesce(_words(pl.col("body")), words)
    return plain.select(signature=signature, body=body, strict=text.str.contains(_RATING_NOTE))


def describe_words(body: pl.Expr) -> dict[str, pl.Expr]:
    """`words` (hashes) and the `particular` ones among them, such as names. In a `strict` headline all are."""
    word = pl.element().filter(~pl.element().is_in(_FILLER))
    stems = body.list.eval(word.replace(_GROUP_OF).str.strip_suffix("s").hash(seed=0))
    common = [*ordinary_words().difference(_PARTICULAR), *_FILLER, *_GROUP_OF, "thebrand"]
    names = body.list.eval(pl.element().filter(~pl.element().is_in(common)))
    return {
        "words": stems.list.unique(),
        "particular": names.list.eval(pl.element().str.strip_suffix("s").hash(seed=0)),
    }


def masked_brands(headline: pl.Series, masked: pl.Series) -> pl.Series:
    """The words behind the markers, where one is a brand: a Model Y recall is not a Cybertruck recall."""
    branded = masked.str.contains(BRAND, literal=True).arg_true()
    written, left = (_words(pl.lit(text.gather(branded)).str.to_lowercase()) for text in (headline, masked))
    brands = pl.select(written.list.set_difference(left).list.sort().list.join(" ")).to_series()
    return masked.clear(len(masked)).scatter(branded, brands)


def _normalised(text: pl.Expr) -> pl.Expr:
    text = text.str.replace_many([TARGET, BRAND, "'", "’"], ["thecompany", "thebrand", "", ""]).str.to_lowercase()
    text = text.str.replace_all(r"(\d),(\d{3})", "${1}${2}")
    for spellings, unit in _UNITS.items():
        text = text.str.replace_all(rf"(\d)[ -]?(?:{spellings})(?-u:\b)", f"${{1}}{unit}")
    return text


def _words(text: pl.Expr) -> pl.Expr:
    return text.str.extract_all(r"[\p{L}0-9]+")
