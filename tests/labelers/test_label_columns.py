import polars as pl
import pytest

from newsvane import InputError
from newsvane.core.tables import read_table
from newsvane.labelers.label_columns import read_labels


def read(*labels):
    return read_labels(read_table(pl.DataFrame({"view": labels})), {"label": "view"})["label"].to_list()


def test_signs_are_labels():
    assert read("+", "-", "0") == read("+", "-", "neutral") == ["positive", "negative", "neutral"]


def test_a_vendors_milder_grades_keep_their_direction():
    assert read("Somewhat-Bullish", "Somewhat_Bearish") == ["positive", "negative"]


@pytest.mark.parametrize("others", [("positive", "negative"), ("1", "-1"), ("bullish",), ("Q+", "N")])
def test_a_dash_among_other_spellings_is_not_taken_for_bad_news(others):
    with pytest.raises(InputError, match="negative or no label"):
        read(*others, "-")
