"""Which direction each of a checkpoint's classes stands for. The order is never assumed."""

import re
from collections.abc import Sequence

from newsvane.core.errors import InputError

_NAMES = {
    "positive": r"((very|slightly|somewhat|strongly) )?(pos|positive|bullish)|[45] stars?",
    "negative": r"((very|slightly|somewhat|strongly) )?(neg|negative|bearish)|[12] stars?",
    "neutral": r"neu|neutral|3 stars?",
}


def class_directions(model: str, names: Sequence[str], given: Sequence[str] | None) -> list[str]:
    """A direction for each class, from the user's list if there is one, else from the checkpoint's own names."""
    if len(names) < 2:
        raise InputError(f"{model} gives one score, not classes. Choose a classifier with two or more.")
    if given is not None and len(given) != len(names):
        raise InputError(f"{model} has {len(names)} classes ({', '.join(names)}), but `labels` lists {len(given)}.")
    directions = [direction for name in given or names if (direction := _direction(name))]
    if len(directions) < len(names):
        raise InputError(
            f"Cannot tell what the classes of {model} mean: {', '.join(given or names)}. List their directions in "
            f"the checkpoint's order, such as hf:{model},labels=negative+neutral+positive."
        )
    return directions


def _direction(name: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", name).strip().lower()
    return next((direction for direction, pattern in _NAMES.items() if re.fullmatch(pattern, words)), None)
