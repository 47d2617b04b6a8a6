"""The choices that a user can make when training a reaction model."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Final

from newsvane.core.errors import InputError

DEFAULT_ENCODER: Final = "answerdotai/ModernBERT-large"
KINDS: Final = ("news", "filings")
PRECISIONS: Final = ("auto", "fp32", "bf16", "fp16")

_RANGES: Final = {
    "max_tokens": (32, 65_536),
    "passages": (1, 64),
    "epochs": (1, 1_000),
    "batch_size": (1, 65_536),
    "accumulation": (1, 65_536),
    "validate_every": (1, math.inf),
    "learning_rate": (1e-9, 1),
    "impact_threshold": (0.01, 100),
    "prior_move_limit": (0.01, math.inf),
    # A one-day window that opens late on the eve of a half day ends two sessions on.
    "gap": (2, 250),
    "seed": (0, 2**32 - 1),
}


@dataclass(frozen=True)
class ReactionSettings:
    """Each field is the option of the same name of `newsvane train reaction`."""

    encoder: str = DEFAULT_ENCODER
    max_tokens: int = 1024
    passages: int = 1
    epochs: int = 1
    batch_size: int = 16
    accumulation: int = 2
    learning_rate: float = 2e-5
    precision: str = "auto"
    validate_every: int = 2000
    impact_threshold: float = 1.0
    prior_move_limit: float = 3.0
    keep_opening: bool = False
    validation_from: date | None = None
    test_from: date | None = None
    gap: int = 2
    ablations: bool = True
    seed: int = 17

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"--{name.replace('_', '-')} must be {bounds}, not {value}.")
        if self.precision not in PRECISIONS:
            raise InputError(f"--precision must be one of {', '.join(PRECISIONS)}, not {self.precision!r}.")
        if (self.validation_from is None) != (self.test_from is None):
            raise InputError("Give both --validation-from and --test-from, or neither.")
        if self.validation_from and self.test_from and self.validation_from >= self.test_from:
            raise InputError("--validation-from must come before --test-from.")
