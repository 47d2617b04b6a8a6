"""The names that headlines use for a company, derived from its registered name."""

import re
import unicodedata
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from newsvane.core.universe import Company

LEGAL_FORMS = (
    "inc|incorporated|corp|corporation|co|cos|company|companies|ltd|limited|plc|pbc|llc|lp|nv|sa|ag|se|holdings?|group"
)
_LEGAL_TAIL = re.compile(rf"(?:[\s,]+(?:&\s+|and\s+)?(?:{LEGAL_FORMS}|[nsl]\.[vap]|a/s|adr)\.?)+$", re.I)
# Exchanges' lists describe the security after the name: "Apple Inc. Common Stock", "ALPHABET INC-CL A".
_SECURITY = (
    r"[\s,-]+(?:(?:new )?(?:common|ordinary|capital) (?:stock|shares)|american deposit[ao]ry|cl(?:ass)? [abc]\b).*"
)
_ASIDE = re.compile(rf"\s*(?:\([^)]*\)|[/\\] ?[A-Za-z]{{2,3}}[/\\]?$)|^the\s+|!|{_SECURITY}", re.I)
_SURNAME = re.compile(r"(?:charles |(?:\w+ )?(?:[a-z]\. ?)+)(\w+)", re.I)
_JOINING_WORDS = frozenset(("and", "for", "new", "the"))
# Words that a headline leaves off even when what remains is an ordinary word, as in "Align" or "Carrier".
_FILLER_TAIL = re.compile(
    r"(?:\s+(?:technolog(?:y|ies)|international|global|worldwide|platforms|enterprises?|brands|pharmaceuticals?"
    r"|therapeutics|stores|markets|software|trust|us|usa))+$",
    re.I,
)
_GIVEN_NAMES = frozenset(
    "arthur charles eli estee henry jack james john paul philip ralph raymond robert thomas walt william".split()
)
# First words that many companies, places or people share.
_SHARED_FIRST_WORDS = _GIVEN_NAMES | frozenset(
    """africa african alaska alexandria america american americas arizona asia asian atlantic australia australian
    boston brazil british california canada canadian carolina chicago china chinese cincinnati colorado columbia
    dallas deutsche dutch edison england essex europe european florida franklin french georgia german hawaiian hong
    houston illinois india indian jackson japan japanese johnson jones korea las lincoln london los madison martin
    mexico michigan morgan nippon norfolk norwegian ohio pacific palo penn phillips portland san singapore smith
    stanley sterling swiss taiwan tata texas tokyo toronto vegas virginia washington york banco grupo societe
    affiliated bancorp companhia corporacion intercontinental koninklijke manhattan mexican miami midamerica
    northern restaurant shanghai telephone united usa venture""".split()
)
# Names that are words, but which a financial headline hardly ever uses as words.
FAMOUS_WORDS = frozenset(("apple", "amazon", "meta", "oracle"))
# Short names that are just as often a person, a place or a thing.
_NAMESAKES = frozenset(
    """allison apollo ares armstrong aurora avery baxter boyd bristol burlington camden churchill cohen constellation
    devon douglas dover duke eaton edwards emerson erie everest ferguson gallagher gemini hamilton hancock hartford
    horton howard huntington jacobs lam murphy nasdaq otis owens parker patrick powell regency reynolds rio robinson
    rogers rollins ross ryan s&p simon simpson taylor tyler tyson warner webster williams willis""".split()
)


def is_ordinary(word: str) -> bool:
    """Whether news prose also uses this as a plain lower-case word."""
    return word.lower() in ordinary_words()


def is_doubtful(name: str) -> bool:
    """Whether a headline that holds this name may well mean something else by it."""
    return name.lower() in _NAMESAKES or (is_ordinary(name) and name.lower() not in FAMOUS_WORDS)


def core_name(name: str) -> str:
    """A registered name without its legal form: "Coca-Cola Company (The)" gives "Coca-Cola"."""
    bare = _ASIDE.sub("", name).strip()
    return _LEGAL_TAIL.sub("", bare).strip(" ,") or bare or name


def name_key(name: str) -> str:
    """A name reduced to what survives differences of spelling, for look-ups."""
    plain = unicodedata.normalize("NFKD", core_name(name).replace(" and ", "&")).lower()
    return "".join(filter(str.isalnum, plain))


def short_names(company: Company) -> list[str]:
    """Every name of the company: registered, derived, vetted and the user's synonyms."""
    derived = _derive(company.name)
    names = [*derived, *_vetted_entry(company)[0], *company.synonyms]
    return list(dict.fromkeys(name for name in names if name))


def stand_ins(company: Company) -> tuple[str, ...]:
    """Brands, products and people that stand for the company."""
    return _vetted_entry(company)[1]


def _derive(registered: str) -> list[str]:
    core = core_name(registered)
    if core.lower() in _SHARED_FIRST_WORDS or core.lower() in ("southern", "news"):
        return [_ASIDE.sub("", registered).strip(" ."), f"{core} Co", f"{core} Corp"]
    trimmed = _FILLER_TAIL.sub("", core)
    names = [core] if trimmed.lower() in _SHARED_FIRST_WORDS else [core, trimmed]
    names.append(core.removesuffix(".com"))
    first, *rest = trimmed.split() or [""]
    if len(rest) > 1 and len(rest[0]) > 2 and rest[0].lower() not in _SHARED_FIRST_WORDS | _JOINING_WORDS:
        names.append(f"{first} {rest[0]}")
    if rest and _is_distinctive(first):
        names.append(first)
    elif (surname := _SURNAME.fullmatch(trimmed)) and _is_distinctive(surname[1]):
        names.append(surname[1])
    return [*names, *_as_headlines_write(core)] if registered.isupper() and core != registered else names


def _as_headlines_write(core: str) -> list[str]:
    """The SEC's titles are in capitals, and put a surname first: "GAP", "HUNT J B", "PRICE T ROWE"."""
    if inverted := re.match(r"(\w{3,}) ([A-Z]) (\w+)", core):
        surname, initial, second = inverted.groups()
        return [f"{initial}. {second}{'.' * (len(second) == 1)} {surname}"]
    return [core.capitalize()] if len(core) == 3 and core.isalpha() and name_key(core) not in _vetted() else []


def _is_distinctive(word: str) -> bool:
    long_enough = len(word) > 3 or (len(word) == 3 and word.isupper())
    return long_enough and "." not in word and not is_ordinary(word) and name_key(word) not in _SHARED_FIRST_WORDS


def _vetted_entry(company: Company) -> tuple[tuple[str, ...], tuple[str, ...]]:
    core = core_name(company.name)
    entries = (_vetted().get(name_key(name)) for name in (core, _FILLER_TAIL.sub("", core)))
    return next((entry for entry in entries if entry), ((), ()))


@cache
def _vetted() -> dict[str, tuple[tuple[str, ...], tuple[str, ...]]]:
    entries = {}
    for line in _resource("vetted_names.txt").splitlines():
        if not line.startswith("#"):
            names, brands = (tuple(filter(None, map(str.strip, side.split(",")))) for side in line.split("|"))
            # A trailing word or surname, such as "Delta", could be the whole name of some other company.
            keys = [name for name in names if name == names[0] or not is_doubtful(name) or name == "Shell"]
            entries.update({name_key(name): (names, brands) for name in keys})
    return entries


@cache
def ordinary_words() -> frozenset[str]:
    return frozenset(_resource("ordinary_words.txt").split())


def _resource(name: str) -> str:
    return files("newsvane.core").joinpath(name).read_text(encoding="utf-8")
