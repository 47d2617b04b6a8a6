"""Matplotlib figures as inline SVG, in the pages' colours."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

INK, MUTED, RULE = "#1c2530", "#5d6b7a", "#d9dfe6"
ACCENT, POSITIVE, NEGATIVE = "#1f5fa8", "#1a7f55", "#b93a32"
PALETTE = (ACCENT, "#d07a12", POSITIVE, "#8552a8", NEGATIVE, "#2b95a3", MUTED)
_LABEL_LENGTH = 26

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.prop_cycle": f"cycler('color', {list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text: small, searchable, and drawn by the browser
    "svg.hashsalt": "newsvane",  # the same figure gives the same bytes
    "text.color": INK,
    "text.parse_math": False,  # a "$" in a user's text is a dollar
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


@contextmanager
def drawing(width: float = 5.0, height: float = 3.0) -> Iterator[Figure]:
    """A figure in the house style, in inches. Call `to_svg` inside the block. Five inches stay legible on a phone."""
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def shortened(label: str) -> str:
    """A user's name for something, cut so that it leaves room for the chart."""
    return label if len(label) <= _LABEL_LENGTH else f"{label[: _LABEL_LENGTH - 1]}…"


def to_svg(figure: Figure, description: str) -> Markup:
    """The figure as an element that scales with its container; `description` is read out by screen readers."""
    buffer = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", transparent=True, metadata=metadata)
    element = buffer.getvalue().split("<svg", 1)[1]
    return Markup(f'<svg class="chart" role="img" aria-label="{escape(description)}"{element}')
