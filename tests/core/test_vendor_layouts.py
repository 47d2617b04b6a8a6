"""Vendors' and libraries' own layouts, and tables that come in several files or sheets."""

import json
from datetime import UTC, date, datetime, time

import pandas as pd
import polars as pl
import pytest
from openpyxl import Workbook

from newsvane import InputError, Reading
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.labelers.word_lists import read_lexicon

MORNING, EVENING = datetime(2024, 3, 5, 14, 30, tzinfo=UTC), datetime(2024, 3, 5, 22, 5, tzinfo=UTC)
NEWS = [("AAPL", "One", MORNING), ("MSFT", "Two", EVENING)]
RECORDS = [{"ticker": ticker, "title": title, "date": moment.isoformat()} for ticker, title, moment in NEWS]


def news(source, **options):
    return read_headlines(source, Reading(**options), need_times=True).select("ticker", "headline", "published").rows()


def dated(header, first, second):
    return f"ticker,title,{header}\nAAPL,One,{first}\nMSFT,Two,{second}\n"


@pytest.mark.parametrize(
    ("content", "timezone"),
    [
        (dated("date,timezone", "2024-03-05 09:30,America/New_York", "2024-03-06 07:05,asia/tokyo"), None),
        (dated("date,tz", "2024-03-05 09:30,EST", "2024-03-05 22:05,"), "UTC"),
        (dated("date,time,Time Zone", "2024-03-05,15:30,+01:00", "2024-03-05,17:05,ET"), "Asia/Tokyo"),
        (dated("date_utc,timezone", "2024-03-05 14:30,Asia/Tokyo", "2024-03-05 22:05,Hawaii"), None),
        (dated("date,timezone", "2024-03-05 14:30Z,Asia/Tokyo", "2024-03-05 22:05Z,Hawaii"), None),
        (dated("date", "2024-03-05 22:30", "2024-03-06 06:05"), "UTC+8"),
        (dated("date,time", "20240305,93000", "20240305,170500"), "america/new_york"),
        (dated("date,time", "45356,0.39583333", "45356,0.71180556"), "ET"),
        (dated("announcedate,announcetime", "05MAR2024,9:30:00", "05MAR2024,17:05:00"), "ET"),
        (dated("datetime", "05MAR2024:14:30:00", "05MAR2024:22:05:00"), "UTC"),
        (dated("time", '"9:30  AM ET Tue, 5 March 2024"', '"5:05  PM ET Tue, 5 March 2024"'), None),
        (dated("date", "2024年3月5日 23:30", "2024年3月6日 7:05"), "Asia/Tokyo"),
    ],
)
def test_times_and_their_zones(saved, content, timezone):
    assert news(saved(content), timezone=timezone) == NEWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dated("date,tz", "2024-03-05 09:30,EST", "2024-03-05 22:05,"), "row 2.*--timezone"),
        (dated("date,tz", "2024-03-05 09:30,EST", "2024-03-05 22:05,Mars"), "row 2.*'Mars' is unknown"),
        (dated("date_utc,time_et", "2024-03-05,09:30", "2024-03-05,17:05"), "two time zones"),
        (dated("timestamp", "1.70965E+12", "1.70966E+12"), "spreadsheet has rounded"),
        ("symbols,title,date\nAAPL MSFT,One,2024-03-05\n", "one ticker"),
    ],
)
def test_doubtful_headlines_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        news(saved(content))


def test_a_timestamp_long_after_the_date_is_the_time_of_collection(saved):
    rows = news(saved(dated("date,timestamp", "2024-03-05,2025-01-01T10:00Z", "2024-03-06,2025-01-01T10:01Z")))
    assert [row[2].date() for row in rows] == [date(2024, 3, 5), date(2024, 3, 6)]


def test_words_for_no_ticker_are_not_tickers(saved):
    rows = read_headlines(saved("ticker,title\nN/A,One\nnan,Two\nNA,Three\nNAN,Four\n"))
    assert rows["ticker"].to_list() == [None, None, "NA", "NAN"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"status": "OK", "results": RECORDS}),
        json.dumps({"status": "OK", "results": RECORDS}, indent=2),
        pd.DataFrame(RECORDS).to_json(),
        pd.DataFrame(RECORDS).to_json(orient="index"),
        pd.DataFrame(RECORDS).to_json(orient="table"),
        "\n".join(json.dumps(record | {"body": "x" * 200_000}) for record in RECORDS),
    ],
    ids=range(6),
)
def test_json_documents_that_hold_records(saved, content):
    assert news(saved(content, "news.json")) == NEWS


def test_a_lone_record_with_a_list_inside_is_one_row(saved):
    assert news(saved(json.dumps(RECORDS[0] | {"tags": [{"id": 1}, {"id": 2}]}), "news.jsonl")) == NEWS[:1]


def test_an_index_without_names():
    frame = pd.DataFrame(NEWS, columns=["a", "title", "b"]).set_index(["b", "a"]).rename_axis([None, None])
    assert news(frame) == NEWS


def test_a_sheet_for_each_ticker_with_time_cells(tmp_path):
    book = Workbook()
    book.active.append(["Notes on the export"])
    for ticker, title, clock in (("AAPL", "One", time(9, 30)), ("MSFT", "Two", time(17, 5))):
        sheet = book.create_sheet(ticker)
        sheet.append(["Date", "Time", "Title", "Close"])
        sheet.append([date(2024, 3, 5), clock, title, 10])
    book.save(tmp_path / "book.xlsx")
    assert news(tmp_path / "book.xlsx", timezone="ET") == NEWS
    assert read_prices(tmp_path / "book.xlsx")["ticker"].to_list() == ["AAPL", "MSFT"]


@pytest.mark.parametrize(
    "names",
    [
        ("aapl_us_d.csv", "msft.us.txt"),
        ("AAPL Historical Data.csv", "MSFT (1).csv"),
        ("news_AAPL_2024-03-05.csv", "news_MSFT_2024.csv"),
        ("ticker=AAPL/part-0.csv", "ticker=MSFT/part-0.csv"),
    ],
)
def test_a_folder_names_its_tickers(saved, tmp_path, names):
    saved("date,title,close\n2024-03-05T14:30Z,One,10\n", names[0])
    saved("Title;DATE;Close\nTwo;2024-03-05T22:05Z;10\n", names[1])
    saved("Downloaded in March\n", "README.txt")
    assert news(tmp_path) == NEWS
    assert read_prices(tmp_path)["ticker"].to_list() == ["AAPL", "MSFT"]


def test_a_folder_whose_files_name_columns_differently_is_refused(saved, tmp_path):
    saved("symbol,date,title\nAAPL,2024-03-05,One\n", "a.csv")
    saved("ticker,date,title\nMSFT,2024-03-05,Two\n", "b.csv")
    with pytest.raises(InputError, match="differ in these columns: symbol, ticker"):
        news(tmp_path)


@pytest.mark.parametrize(
    ("content", "adjusted"),
    [
        ("PERMNO,date,TICKER,PRC,OPENPRC,CFACPR\n1,20200828,AAPL,-500,504,4\n", 125),
        ("gvkey,datadate,tic,ajexdi,prccd,prcod\n1,20200828,AAPL,4,500,504\n", 125),
        ("Ticker,DlyCalDt,DlyPrc,DlyOpen\nAAPL,2020-08-28,500,504\n", 500),
        ("Instrument,Date,Price Close,Price Open\nAAPL.O,2020-08-28T00:00:00Z,500,504\n", 500),
        ("date,security,PX_OPEN,PX_LAST,PX_VOLUME\n2020-08-28,AAPL US Equity,504,500,#N/A N/A\n", 500),
        ("T,t,o,h,l,c,v\nAAPL,1598587200000,504,510,490,500,1\n", 500),
        ("code,date,open,Unadjusted Close,close_adjusted\nAAPL,2020-08-28,504,500,120\n", 120),
        ("ticker;date;open;close;adj close\nAAPL;28/08/2020;504;500;1\u202f170,50 €\n", 1170.5),
    ],
)
def test_vendors_prices(saved, content, adjusted):
    prices = read_prices(saved(content), lone_ticker="MSFT").select("ticker", "date", "open", "close", "adj_close")
    assert prices.rows() == [("AAPL", date(2020, 8, 28), 504, 500, adjusted)]


def test_a_file_named_for_another_stock_is_not_the_lone_one(saved):
    for name, owner in (("SPY.csv", "SPY"), ("all.csv", "AAPL")):
        assert read_prices(saved("date,close\n2024-03-05,1\n", name), lone_ticker="AAPL")["ticker"].item() == owner


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("ticker,date,close,px\nA,2024-03-05,1,2\n", {"close": "pxx"}, "no column 'pxx'"),
        ("ticker,date,close,px\nA,2024-03-05,1,2\n", {"price": "px"}, "--column close=px"),
        ("ticker,date,close,split factor\nA,2024-03-05,9,4\nA,2024-03-06,4,4\n", {}, "cumulative"),
        ("ticker,date,close\nA,1709478000,1\nA,1709564400,2\n", {}, "Sunday"),
        ("date,A\n2024-04-03,1\n2024-05-03,1\n2024-06-03,1\n13/03/2024,1\n", {}, "swapped day and month"),
        ("date,permno,value\n2024-03-05,14593,170\n", {}, "no close column"),
    ],
)
def test_doubtful_prices_are_refused(saved, content, columns, message):
    with pytest.raises(InputError, match=message):
        read_prices(saved(content), Reading(columns=columns))


def test_a_lexicons_row_of_totals_is_not_a_word(saved):
    with pytest.raises(InputError, match=r"row 3.*sum of the others"):
        read_lexicon(saved("term,weight\nbeat,2\nmiss,-0.5\nTotal,1.5\n"))
    entries, _ = read_lexicon(saved("term,weight\nbeat,2\nmiss,-0.5\nTotal,0.1\n"))
    assert entries.filter(pl.col("term") == "total")["weight"].item() == 0.1
