from datetime import date

import pandas as pd
import pytest

from newsvane import InputError, Reading
from newsvane.core.prices import read_prices

LONG = "ticker,date,close\nBRK-B,2024-03-14,1234.5\nBRK-B,2024-03-15,1240.25\nNA,2024-03-14,20.1\nNA,2024-03-15,20.3\n"
EXPECTED = [
    ("BRK-B", date(2024, 3, 14), 1234.5),
    ("BRK-B", date(2024, 3, 15), 1240.25),
    ("NA", date(2024, 3, 14), 20.1),
    ("NA", date(2024, 3, 15), 20.3),
]


def closes(source, **options):
    return read_prices(source, Reading(**options)).select("ticker", "date", "adj_close").rows()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="prices.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        LONG + "NA,2024-03-15,20.3\nNA,2024-03-18,N/A\n",
        LONG.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        LONG.replace("1234.5", '"$1,234.50"'),
        "Date,BRK.B,NA\n03/14/2024,1234.5,20.1\n03/15/2024,1240.25,20.3\n",
        ",brk-b,NA\n2024-03-14 00:00:00-04:00,1234.5,20.1\n2024-03-15 00:00:00-04:00,1240.25,20.3\n",
        "Price,Close,Close,Open,Open\nTicker,BRK-B,NA,BRK-B,NA\nDate,,,,\n"
        "2024-03-14,1234.5,20.1,1,2\n2024-03-15,1240.25,20.3,1,2\n",
        "Ticker,BRK-B,BRK-B,NA,NA\nPrice,Open,Close,Open,Close\nDate,,,,\n"
        "2024-03-14,1,1234.5,2,20.1\n2024-03-15,1,1240.25,2,20.3\n",
    ],
)
def test_layouts_and_spellings(saved, content):
    assert closes(saved(content)) == EXPECTED


def test_a_folder_of_one_file_per_ticker(saved, tmp_path):
    saved("Date,Close,Adj Close\n2024-03-14,1,1234.5\n2024-03-15,1,1240.25\n", "brk.b.csv")
    saved("date;close\n14.03.2024;20,1\n15.03.2024;20,3\n", "NA.csv")
    assert closes(tmp_path) == EXPECTED


def test_a_yfinance_frame():
    columns = pd.MultiIndex.from_product([["Close"], ["BRK-B", "NA"]], names=["Price", "Ticker"])
    index = pd.DatetimeIndex(["2024-03-14", "2024-03-15"], name="Date")
    assert closes(pd.DataFrame([[1234.5, 20.1], [1240.25, 20.3]], index, columns)) == EXPECTED


def test_an_open_is_never_paired_with_a_close_on_another_basis(saved):
    prices = read_prices(saved("ticker,date,open,adj_close\nA,2024-03-14,100,90\n"))
    assert prices.select("open", "adj_close").row(0) == (None, 90)


def test_a_comma_that_could_be_either_is_never_guessed(saved):
    path = saved("ticker;date;close\nA;2024-03-14;1,234\n")
    with pytest.raises(InputError, match="--decimal"):
        closes(path)
    assert [closes(path, decimal=mark)[0][2] for mark in ("point", "comma")] == [1234, 1.234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "NA,2024-03-15,21\n", "NA has different prices for 2024-03-15"),
        (LONG.replace("20.3", "twenty"), "row 4, column 'close', value 'twenty'"),
        (LONG.replace("20.3", "-0.01"), "negative"),
        ("date,close\n2024-03-14,1\n", "no ticker column"),
        ("ticker,date,close\n", "no prices"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(InputError, match=message):
        closes(saved(content))
