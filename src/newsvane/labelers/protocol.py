"""What a labeler must offer. The built-in labelers use the same protocol as a user's own."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Protocol, runtime_checkable

import polars as pl


@dataclass(frozen=True)
class LabelerInfo:
    """What a labeler is, and what its answer depends on."""

    name: str
    fingerprint: str
    """Changes whenever the weights, prompt, settings or parts do."""
    reads: tuple[str, ...] = ("name", "headline")
    """The columns that the answer depends on. Rows equal in them are labelled once."""
    training_data: tuple[str, ...] = ()
    cutoff: date | None = None
    """The last date that the model can have seen in training; None when unknown."""
    parts: tuple[str, ...] = ()
    """Names of the labelers that a composite is made of."""


@runtime_checkable
class Labeler(Protocol):
    """Reads (company, headline) pairs."""

    @property
    def info(self) -> LabelerInfo: ...

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Answer each pair, in order, with columns of `core.schemas.LABELS` and any of the labeler's own.

        `pairs` has `ticker`, `name`, `headline`, `masked` (the headline with the company replaced by a marker)
        and `published`. The answer needs `status` and `label`; a pair that could not be read is "failed".
        """
        ...


type Labelers = str | Labeler | Sequence[str | Labeler]


def listed[Choice: (str, Labeler)](given: str | Choice | Sequence[str | Choice]) -> tuple[str | Choice, ...]:
    """One name or labeler, or several, as a tuple."""
    return (given,) if isinstance(given, str | Labeler) else tuple(given)


def name_of(labeler: str | Labeler) -> str:
    return labeler if isinstance(labeler, str) else labeler.info.name


def fingerprint(*parts: str | bytes) -> str:
    """A short, stable digest of everything that decides a labeler's answers."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:16]
