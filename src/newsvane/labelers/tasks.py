"""The two questions that the built-in model answers, and which of its outputs answer each."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from newsvane.core.schemas import DIRECTIONS
from newsvane.labelers.codes import CODE_NAMES, CODES

Chances = NDArray[np.float64]

_DETAIL: Final = 0.1


@dataclass(frozen=True)
class Task:
    """A set of classes, grouped into the answers that users act on."""

    name: str
    classes: tuple[str, ...]
    outputs: slice
    answers: NDArray[np.bool_]
    """For each answer, the classes that give it."""

    def answer_chances(self, chances: Chances) -> Chances:
        """The chance of each answer, from those of the classes."""
        return np.stack([chances[:, classes].sum(axis=1) for classes in self.answers], axis=1)

    def doubt(self, chances: Chances) -> Chances:
        """The chance of a wrong answer, plus a little for that of a right one with the wrong category or recap."""
        answer = self.answer_chances(chances).max(axis=1)
        doubt: Chances = 1 - answer + _DETAIL * (answer - chances.max(axis=1))
        return doubt


# Its answers are positive, negative, neutral and not relevant.
IMPACT: Final = Task(
    "code", CODE_NAMES, slice(0, 9), np.array([CODES["label"].eq_missing(label) for label in (*DIRECTIONS, None)])
)
SENTIMENT: Final = Task("sentiment", DIRECTIONS, slice(9, 12), np.eye(3, dtype=bool))
TASKS: Final = (IMPACT, SENTIMENT)
OUTPUTS: Final = SENTIMENT.outputs.stop
