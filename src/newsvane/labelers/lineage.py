"""What a labeler is made of and was trained on, found without loading any weights or calling any server."""

from collections.abc import Mapping
from dataclasses import dataclass

TRAINED_ON = {"ProsusAI/finbert": ("phrasebank",)}


@dataclass(frozen=True)
class Lineage:
    name: str
    readers: Mapping[str, str]
    """The name of each labeler that its labels come from, by a key that is the same for all names of that labeler."""
    training_data: tuple[str, ...] = ()
    capped: bool = False
    """Whether it, or a part of it, spends money under a cap."""
    free: bool = False
    """Whether it costs no money and little time, so that extra rows may be labelled without asking."""
