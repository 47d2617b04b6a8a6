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


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        LONG + "NA,2024-03-15,20.3\nNA,2024-03-18,N/A\n",
        LONG.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        LONG.replace("1234.5", '"$1,234.50"'),
        "Date,BRK.B,NA\n03/14/2024,1234.5,20.1\n03/15/2024,1240.25,20.3\n",
        ",brk-b,NA\n2024-03-14 00:00:00-04:00,1234.5,20.1\n2024-03-15 00:00:00-04:00,1240.25,20.3\n",
        "Unnamed: 0,index,Date,BRK.B,NA\n1,1,2024-03-14,1234.5,20.1\n2,2,2024-03-15,1240.25,20.3\n",
        "Date,BRK-B.Close,Close_NA,Open_NA\n2024-03-14,1234.5,20.1,1\n2024-03-15,1240.25,20.3,1\n",
        "Date,Close,Close\n,BRK-B,NA\n2024-03-14,1234.5,20.1\n2024-03-15,1240.25,20.3\n",
        "Price,Date,Close,Close\nTicker,,BRK-B,NA\n0,2024-03-14,1234.5,20.1\n1,2024-03-15,1240.25,20.3\n",
        LONG.replace("BRK-B", "BRK-B.US").replace("NA", "NA.US").replace("ticker", "<TICKER>"),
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


def test_a_yfinance_frame_and_its_saved_forms(tmp_path):
    columns = pd.MultiIndex.from_product([["Close"], ["BRK-B", "NA"]], names=["Price", "Ticker"])
    index = pd.DatetimeIndex(["2024-03-14", "2024-03-15"], name="Date")
    frame = pd.DataFrame([[1234.5, 20.1], [1240.25, 20.3]], index, columns)
    frame.to_excel(tmp_path / "a.xlsx")
    frame.swaplevel(axis=1).to_excel(tmp_path / "b.xlsx")
    frame.reset_index().to_parquet(tmp_path / "a.parquet")
    frame["Close"].rename_axis(None).to_parquet(tmp_path / "b.parquet")
    for source in (frame, frame["Close"].set_axis(index.date), *tmp_path.iterdir()):
        assert closes(source) == EXPECTED


def test_tickers_that_look_like_column_names(saved):
    assert [row[0] for row in closes(saved(",DAY,SYM,LOW\n2024-03-14,1,2,3\n"))] == ["DAY", "LOW", "SYM"]


def test_an_abbreviated_volume(saved):
    assert read_prices(saved("Ticker,Date,Price,Vol.\nA,2024-03-14,10,1.5M\n"))["volume"].item() == pytest.approx(1.5e6)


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
        (LONG.replace("20.3", "20 3"), "not a number"),
        ("ticker,date,close\nA,2024-03-03T23:00:00Z,1\nA,2024-03-04T23:00:00Z,1\n", "Sunday"),
        ("Date,Open,High,Low,Schluss\n2024-03-14,1,2,1,2\n", "no close column"),
        ("date,close\n2024-03-14,1\n", "no ticker column"),
        ("ticker,date,close\n", "no prices"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(InputError, match=message):
        closes(saved(content))
