"""Generated headlines and passages in which the truth about the target is known by construction.

The companies are invented, so that no model can bring an opinion of its own.
"""

import random
from itertools import cycle, islice

import polars as pl

Tones = dict[str, list[str]]

_COMPANIES = (
    *("Norvane", "Tessaly", "Quillon", "Dunmere", "Veltrix", "Orlanta", "Brevik", "Aldermoor", "Pellucor", "Caldrith"),
    *("Marrowgate", "Ostrell Labs", "Kestrion", "Halvane Foods", "Zenthara", "Corvell Energy", "Irongale Steel"),
)
_OPPOSITE = {"positive": "negative", "negative": "positive"}


def _tones(**lines: str) -> Tones:
    return {tone: [" ".join(text.split()) for text in line.split("|")] for tone, line in lines.items()}


_ABOUT_TARGET = _tones(
    positive="""{target} beats profit estimates | {target} raises full-year guidance | {target} shares rally
        | {target} wins $900 million contract | {target} posts record revenue | {target} lifts dividend by 20%
        | {target} stock jumps 12% | {target} doubles quarterly earnings | {target} wins approval for new drug
        | {target} announces $5 billion buyback | {target} sales surge 30% | {target} upgraded to buy
        | {target} swings to a profit | {target} climbs on strong orders""",
    negative="""{target} misses profit estimates | {target} cuts full-year guidance | {target} shares tumble
        | {target} loses $900 million contract | {target} posts steep quarterly loss | {target} suspends dividend
        | {target} stock sinks 12% | {target} recalls 400,000 units | {target} fails late-stage trial
        | {target} to cut 6,000 jobs | {target} sales slump 30% | {target} downgraded to sell
        | {target} faces fraud probe | {target} slides on weak orders""",
    neutral="""{target} shares unchanged | {target} keeps its guidance | {target} trades flat
        | {target} files quarterly report | {target} results in line with estimates""",
)
_ADMINISTRATIVE = _tones(
    neutral="""{target} hosts developer conference | {target} holds annual meeting
        | {target} opens its campus to visitors | {target} sets date for earnings call
        | {target} to present at trade forum | {target} marks 30th anniversary""",
)
_BESIDE_TARGET = {
    "contrast": _tones(
        positive="{other} soars on record profit | {other} wins big contract | {other} raises its outlook",
        negative="{other} plunges on heavy losses | {other} warns of weak demand | {other} slashes its outlook",
    ),
    "macro": _tones(
        positive="""the economy grows at its fastest pace in years | inflation cools and markets surge
            | strong jobs data lifts Wall Street""",
        negative="recession risk hammers markets | inflation bites and Wall Street sinks | the economy shrinks sharply",
    ),
    "sector": _tones(
        positive="tech stocks soar | the sector enjoys its best quarter | chipmakers rally to record highs",
        negative="tech stocks slump | the sector suffers its worst quarter | chipmakers slide to new lows",
    ),
    "administrative": _tones(
        positive="delighted crowds enjoy glorious weather | attendance breaks all records | the city celebrates",
        negative="storms ruin the city's parade | traffic chaos angers commuters | a heatwave exhausts visitors",
    ),
    "mood": _tones(
        positive="investors turn upbeat on the market | traders cheer easing rates | optimism sweeps trading floors",
        negative="investors worry about inflation | nervous traders flee risk | fear grips trading floors",
    ),
}
_JOINTS = ("{first}, {second}", "{first}; {second}", "{first} while {second}")
# The control: words with no tone, which show how often any addition at all changes a label.
_FILLERS = ("on Tuesday", "on Thursday", "this week", "in latest update")

_OPENINGS = _tones(
    neutral="""{target} published its quarterly results on Tuesday. | {target} gave an update on trading this week.
        | {target} showed its next range of products on Monday. | {target} met analysts on Thursday.""",
)["neutral"]
_SECOND_SENTENCES = {
    "coreference": _tones(
        positive="The outlook was stronger than expected. | Its margins rose to a record. | It raised its forecast.",
        negative="The outlook was weaker than expected. | Its margins fell to a new low. | It cut its forecast.",
    ),
    "distributed": _tones(
        positive="""Analysts had feared a slow year, but orders are running well ahead of plan.
            | Costs are a little higher, yet demand is booming and profit should grow.""",
        negative="""Analysts said sales are steady, but profit is likely to fall sharply.
            | Interest was polite, yet orders are collapsing and losses should widen.""",
    ),
    "generic reference": _tones(
        positive="The maker said orders doubled. | The firm expects record profit. | The group won market share.",
        negative="The maker said orders halved. | The firm expects a heavy loss. | The group lost market share.",
    ),
    "fragment": _tones(
        neutral="The event lasted two hours. | A recording is available online. | The next one is due in the spring.",
    ),
}
_COMPARISONS = _tones(
    positive="""{other} warned that demand is collapsing. {target} said it sees nothing of the kind.
        | {other} said orders are slowing. {target}, by contrast, reported a full order book.
        | {other} reported surging sales. {target} said the same was true of its own.""",
    negative="""{other} said that demand is booming. {target} said it sees nothing of the kind.
        | {other} said orders are growing. {target}, by contrast, reported a shrinking order book.
        | {other} reported collapsing sales. {target} said the same was true of its own.""",
)

HEADLINE_KINDS = ("single", *_BESIDE_TARGET)
PASSAGE_KINDS = ("coreference", "distributed", "multi-entity", "generic reference", "fragment")


def generate_headlines(count: int, seed: int) -> pl.DataFrame:
    """`count` rows of each kind: the target's clause `alone`, and the `text` with a clause of another tone, `pull`."""
    draw = random.Random(seed)
    rows = []
    for kind in HEADLINE_KINDS:
        clauses = _ADMINISTRATIVE if kind == "administrative" else _ABOUT_TARGET
        for truth in islice(cycle(_OPPOSITE if kind == "single" else clauses), count):
            names = _names(draw)
            alone, pull = draw.choice(clauses[truth]), None
            if kind == "single":
                text = f"{alone} {draw.choice(_FILLERS)}"
            else:
                pull = _OPPOSITE.get(truth) or draw.choice(list(_OPPOSITE))
                first, second = draw.sample([alone, draw.choice(_BESIDE_TARGET[kind][pull])], 2)
                text = draw.choice(_JOINTS).format(first=first[0].upper() + first[1:], second=second)
            rows.append((kind, names["target"], truth, pull, alone.format(**names), text.format(**names)))
    return pl.DataFrame(
        rows, dict.fromkeys(("kind", "name", "truth", "pull", "alone", "text"), pl.String), orient="row"
    )


def generate_passages(count: int, seed: int) -> pl.DataFrame:
    """`count` two-sentence passages of each kind: the `text`, and as `alone` its sentences that name the target."""
    draw = random.Random(seed)
    rows = []
    for kind in PASSAGE_KINDS:
        endings = _SECOND_SENTENCES.get(kind, _COMPARISONS)
        for truth in islice(cycle(endings), count):
            names, text = _names(draw), draw.choice(endings[truth])
            text = text if endings is _COMPARISONS else f"{draw.choice(_OPENINGS)} {text}"
            kept = " ".join(f"{sentence.strip()}." for sentence in text.split(".") if "{target}" in sentence)
            rows.append((kind, names["target"], truth, kept.format(**names), text.format(**names)))
    return pl.DataFrame(rows, dict.fromkeys(("kind", "name", "truth", "alone", "text"), pl.String), orient="row")


def _names(draw: random.Random) -> dict[str, str]:
    return dict(zip(("target", "other"), draw.sample(_COMPANIES, 2), strict=True))
