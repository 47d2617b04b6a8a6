"""Draw labelled, wire-style headlines from data/grammar.txt, whose first lines explain its notation."""

import random
import re
from collections import defaultdict
from pathlib import Path
from typing import Final

import polars as pl

_GRAMMAR: Final = Path(__file__).parent / "data" / "grammar.txt"
_INNERMOST_CHOICE: Final = re.compile(r"\{([^{}]*)\}")
_PHRASE: Final = re.compile(r"<(!?)([a-z-]+)>")


def generated_headlines(seed: int = 0) -> pl.DataFrame:
    """Distinct rows of `masked`, `code` and `sentiment`, which is null where a section leaves it open."""
    sections, draw = _read_sections(), random.Random(seed)
    rows = []
    for header, lines in sections.items():
        if header.startswith("="):
            _, kind, count, _ = header.split()
            for number in range(int(count)):
                good = draw.random() < 0.5 if kind.endswith("±") or kind[-1] not in "+-" else kind.endswith("+")
                text = _expand(lines[number % len(lines)], good, sections, draw)
                rows.append((text.replace("@", "[TARGET]"), *_labels(kind, good)))
    return pl.DataFrame(rows, schema=["masked", "code", "sentiment"], orient="row").unique(
        "masked", maintain_order=True
    )


def _read_sections() -> dict[str, list[str]]:
    sections: dict[str, list[str]] = defaultdict(list)
    header = ""
    for number, line in enumerate(_GRAMMAR.read_text(encoding="utf-8").splitlines()):
        if line.startswith(("= ", ": ")):
            header = line if line.startswith(":") else f"{line} {number}"  # two sections may be headed alike
        elif line and not line.startswith("#"):
            sections[header].append(line)
    return dict(sections)


def _expand(text: str, good: bool, sections: dict[str, list[str]], draw: random.Random) -> str:
    def choose(choice: re.Match[str]) -> str:
        return choice[1].split("~")[not good] if "~" in choice[1] else draw.choice(choice[1].split("|"))

    def phrase(use: re.Match[str]) -> str:
        return _expand(draw.choice(sections[f": {use[2]}"]), good != bool(use[1]), sections, draw)

    while "{" in text:
        text = _INNERMOST_CHOICE.sub(choose, text)
    return _PHRASE.sub(phrase, text)


def _labels(kind: str, good: bool) -> tuple[str, str | None]:
    letter, mark = kind[0], kind[1:]
    code = letter + ("+" if good else "-") if letter in "QEA" else letter
    return code, {"": None, "0": "neutral"}.get(mark, "positive" if good else "negative")
