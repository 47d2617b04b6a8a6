"""Numbers as people and spreadsheets write them."""

import polars as pl

MISSING = (
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#n/a n/a",
    "#nv",
    "<na>",
    "\\n",
    "nan",
    "null",
    "none",
    "-",
    "--",
    "–",
    "—",
    ".",
)
_SCALES = {"%": 100.0, "K": 1e-3, "M": 1e-6, "B": 1e-9}
_DRESSING = r"[\s$€£¥'’+]|USD|EUR|GBP|CHF"
# A mark is surely the decimal one unless it could also set off thousands, as in 1,234.
_SURELY_DECIMAL = (
    r"^\D{0,2}(?:\d*M(?:\d{1,2}|\d{4,})|(?:0|\d{4,})?M\d+|\d{1,3}(?:[O\s'’]\d{3})+M\d+|\d{1,3}(?:O\d{3}){2,})\D{0,4}$"
)
_POINT = _SURELY_DECIMAL.replace("M", r"\.").replace("O", ",")
_COMMA = _SURELY_DECIMAL.replace("M", ",").replace("O", r"\.")


def decimal_mark(text: pl.Series, table: pl.DataFrame) -> str | None:
    """ "point" or "comma", from the column or else from its neighbours; None when nothing settles it."""
    has_comma = text.str.contains(",", literal=True).any()
    if not has_comma and text.head(1000).str.contains(_POINT).any():
        return "point"
    neighbours = [column.head(1000) for column in table.select(pl.col(pl.String))]
    for evidence in ([text], neighbours):
        point, comma = (any(column.str.contains(mark).any() for column in evidence) for mark in (_POINT, _COMMA))
        if point != comma:
            return "point" if point else "comma"
        if point:
            break
    return None if has_comma else "point"


def parse_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Floats, null where the text is not a finite number. `(1.5)` is negative, `2%` is 0.02 and `3K` is 3,000."""
    parsed = text.cast(pl.Float64, strict=False)
    if mark == "comma" or parsed.null_count() > text.null_count():
        plain = text.str.replace_all(_DRESSING, "").str.replace("[−–]", "-").str.replace(r"^\((.*)\)$", "-${1}")
        scale = plain.str.slice(-1).replace_strict(_SCALES, default=1.0, return_dtype=pl.Float64)
        plain = plain.str.replace(r"[%KMB]$", "")
        thousands, decimal = (".", ",") if mark == "comma" else (",", ".")
        grouped = plain.str.contains(rf"^-?\d{{1,3}}([{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}([{decimal}]\d*)?$")
        misplaced = (plain.str.contains(thousands, literal=True) & ~grouped) | text.str.contains(r"\d\s+\d\d?\b")
        digits = plain.str.replace_all(thousands, "", literal=True).str.replace(decimal, ".", literal=True)
        parsed = (digits.cast(pl.Float64, strict=False) / scale).set(misplaced, None)
    return parsed.set(~parsed.is_finite(), None)
