"""Pairs as questions for a judge, and their packing into requests."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.names import short_names
from newsvane.core.universe import Company
from newsvane.labelers.protocol import fingerprint

# Text that speaks to a model or imitates the exchange. A false alarm only costs one separate request.
_INSTRUCTION = re.compile(
    r"""\b(ignor(e|ing)|disregard|forget|overrid(e|ing)|pretend|instructions?|prompts?|assistant|json|headlines)\b
    |\b(label|classify|mark|rate|treat|answer|respond|reply|output|return|set|say)\b.{0,60}
        \b(positive|negative|neutral|relevant)
    |\b(all|every|each|other|next|previous|above|below|remaining|following)\W+(\w+\W+)?(items?|entr(y|ies)|headline)\b
    |\b(system|human|user)\s*:|\byou\ (must|are\ now|shall)\b|[{}`]|</|<\||<\w+>|\n""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Question:
    """One item as the model sees it, with what packing needs to know."""

    key: str
    item: dict[str, str]
    company: str
    named: frozenset[str]
    """Every company being judged that the headline speaks of, its own included."""


@dataclass(frozen=True)
class Request:
    keys: tuple[str, ...]
    message: str


def shown_items(pairs: pl.DataFrame, masked: bool) -> list[dict[str, str]]:
    """What the model is told about each pair. A symbol never goes without its name, or the model would guess."""
    if masked:
        return [{"headline": headline} for headline in pairs["masked"]]
    items = []
    for ticker, name, headline in pairs.select("ticker", "name", "headline").iter_rows():
        if not name:
            raise InputError(f"No company name is known for {ticker}. Give one in a `name` column or with --universe.")
        items.append({"company": name if ticker in (None, name) else f"{name} ({ticker})", "headline": headline})
    return items


def key_of(item: dict[str, str]) -> str:
    return fingerprint(*item.values())


def make_questions(pairs: pl.DataFrame, masked: bool) -> list[Question]:
    """The distinct questions among the pairs."""
    aliases: defaultdict[str, set[str]] = defaultdict(set)
    companies = {}
    for ticker, name in pairs.select("ticker", "name").unique().iter_rows():
        names = [name, *short_names(Company(ticker or name, name))]
        # Share classes have different symbols but one shortest name.
        companies[ticker, name] = company = min(names, key=len).casefold()
        for spelling in _spaced(pl.Series([ticker or name, *names, *(name.upper() for name in names)])):
            aliases[spelling].add(company)
    found = _spaced(pairs["headline"]).str.extract_many(list(aliases), overlapping=True).to_list()
    questions = {}
    for item, target, spellings in zip(
        shown_items(pairs, masked), pairs.select("ticker", "name").iter_rows(), found, strict=True
    ):
        named = frozenset({companies[target]}.union(*(aliases[spelling] for spelling in spellings)))
        questions[key_of(item)] = Question(key_of(item), item, companies[target], named)
    return list(questions.values())


def _spaced(texts: pl.Series) -> pl.Series:
    return " " + texts.str.replace_all(r"\W+", " ").str.strip_chars() + " "


def pack(questions: Sequence[Question], size: int, alone: Collection[str] = ()) -> list[Request]:
    """Group questions into requests of at most `size`, whatever their order.

    No request holds two headlines about one company, since the later would tell the model how the earlier turned
    out. Headlines that look like instructions, and those whose key is in `alone`, get a request each.
    """
    counts = Counter(question.company for question in questions)
    singles: list[list[Question]] = []
    groups: defaultdict[int, list[Question]] = defaultdict(list)
    # Sets of groups as bits: those that are full, and for each company those that judge it and those that name it.
    full, judging, naming = 0, Counter[str](), Counter[str]()
    # The busiest company sets the number of requests, so it goes first and the others fill them.
    for question in sorted(questions, key=lambda question: (-counts[question.company], question.company, question.key)):
        if size == 1 or question.key in alone or any(map(_INSTRUCTION.search, question.item.values())):
            singles.append([question])
            continue
        closed = reduce(or_, (judging[company] for company in question.named), full | naming[question.company])
        first_open = ~closed & (closed + 1)
        group = groups[first_open.bit_length()]
        group.append(question)
        judging[question.company] |= first_open
        for company in question.named:
            naming[company] |= first_open
        if len(group) == size:
            full |= first_open
    return [_request(members) for members in [*groups.values(), *singles]]


def _request(questions: Sequence[Question]) -> Request:
    items = [{"id": number, **question.item} for number, question in enumerate(questions, start=1)]
    message = json.dumps(items, ensure_ascii=False, separators=(",", ":"))
    return Request(tuple(question.key for question in questions), message)
