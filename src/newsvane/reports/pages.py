"""Single-file HTML pages that need no network."""

import math
from functools import cache
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from newsvane import __version__
from newsvane.core.text import some

MISSING = "–"


def render_page(template: str, **context: Any) -> str:
    """Fill a template from `reports/templates`. Every value is escaped unless it is `Markup`, as figures are."""
    return _environment().get_template(template).render(**context)


def notebook_frame(page: str) -> str:
    """A page for `_repr_html_`. The frame keeps its styles from the notebook, and the base keeps its links in."""
    inner = escape(page.replace("<head>", '<head><base href="about:srcdoc">', 1))
    return f'<iframe sandbox srcdoc="{inner}" style="width:100%;height:42rem;border:0"></iframe>'


def _formatted(value: float | None, spec: str, scale: float = 1.0, unit: str = "") -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return format(value * scale, spec).replace("-", "−") + unit


def count(value: float | None) -> str:
    """12345 as `12,345`."""
    return _formatted(value, ",.0f")


def percent(value: float | None, digits: int = 0) -> str:
    """The fraction 0.123 as `12%`."""
    return _formatted(value, f"z.{digits}f", 100, "%")


def basis_points(value: float | None, digits: int = 1) -> str:
    """The return 0.00123 as `+12.3`."""
    return _formatted(value, f"+z,.{digits}f", 10_000)


def signed(value: float | None, digits: int = 3) -> str:
    """0.1234 as `+0.123`."""
    return _formatted(value, f"+z.{digits}f")


def number(value: float | None, digits: int = 2) -> str:
    """1234.567 as `1,234.57`."""
    return _formatted(value, f"z,.{digits}f")


def p_value(value: float | None) -> str:
    """`0.43`, `0.004` or `<0.001`."""
    return "<0.001" if value is not None and value < 0.0009 else number(value, 3 if value and value < 0.1 else 2)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("newsvane.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count=count, percent=percent, bp=basis_points, signed=signed, number=number, p=p_value)
    environment.globals.update(version=__version__, some=some)
    return environment
