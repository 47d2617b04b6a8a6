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
from newsvane.core.tables import read_table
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
        (dated("date,time,Time Zone", "2024-03-05,15:30,+01:00", "2024-03-05,17:05,ET"), None),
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
        (dated("date,tz", "2024-03-05 09:30,EST", "2024-03-05 22:05,Mars"), "row 2, column 'tz'.*'Mars'.*timezone="),
        (dated("date,utc_offset", "2024-03-05 09:30,-300", "2024-03-05 17:05,-300"), "'-300'.*unknown"),
        (dated("date_utc,time_et", "2024-03-05,09:30", "2024-03-05,17:05"), "two time zones"),
        (dated("timestamp", "1.70965E+12", "1.70966E+12"), "spreadsheet has rounded"),
        ("symbols,title,date\nAAPL MSFT,One,2024-03-05\n", "one ticker"),
    ],
)
def test_doubtful_headlines_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        news(saved(content))


def test_a_timestamp_long_after_the_date_needs_the_users_word_where_returns_depend_on_it(saved):
    path = saved(dated("date,timestamp", "2024-01-31,2024-03-05T14:30Z", "2024-02-29,2024-03-05T22:05Z"))
    with pytest.raises(InputError, match=r"'timestamp' is mostly days after 'date'.*--column published="):
        news(path)
    assert news(path, columns={"published": "timestamp"}) == NEWS
    assert read_headlines(path)["published"].dt.date().to_list() == [date(2024, 1, 31), date(2024, 2, 29)]


def test_a_column_of_zones_never_silently_overrules_the_option(saved):
    path = saved(dated("date,timezone", "2024-03-05 14:30,Asia/Tokyo", "2024-03-05 22:05,Asia/Tokyo"))
    with pytest.raises(InputError, match="--timezone says otherwise"):
        news(path, timezone="UTC")
    assert news(path, timezone="UTC", columns={"timezone": ""}) == NEWS
    assert news(path, timezone="Asia/Tokyo") == news(path) != NEWS


def test_labelling_does_not_need_a_known_zone(saved):
    rows = read_headlines(saved(dated("date,timezone", "2024-03-05 14:30,Atlantic Time", "2024-03-05 17:05,ET")))
    assert rows["published"].to_list() == [MORNING, EVENING]


def test_a_name_in_capitals_is_not_a_list_of_tickers(saved):
    assert read_headlines(saved("stock,title\nTATA STEEL,One\n"))["ticker"].item() == "TATA STEEL"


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
        pd.DataFrame(RECORDS).to_json(orient="split"),
        json.dumps({"fields": list(RECORDS[0]), "data": [list(record.values()) for record in RECORDS]}),
        "\n".join(json.dumps(record | {"body": "x" * 200_000}) for record in RECORDS),
    ],
    ids=range(8),
)
def test_json_documents_that_hold_records(saved, content):
    assert news(saved(content, "news.json")) == NEWS


def test_a_json_row_that_is_too_long_is_refused(saved):
    with pytest.raises(InputError, match="needs 2 values"):
        news(saved('{"columns": ["ticker", "title"], "data": [["AAPL", "One", "Two"]]}', "news.json"))


def test_a_wide_record_keeps_the_order_of_its_fields(saved):
    record = {f"field {number}": number for number in range(50)}
    assert read_table(saved(json.dumps([record, {"late": 1}]), "a.json")).frame.columns == [*record, "late"]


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
    book.copy_worksheet(sheet).sheet_state = "hidden"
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


def test_a_folders_later_files_may_add_a_column(saved, tmp_path):
    saved("ticker,date,title\nAAPL,2024-03-05T14:30Z,One\n", "a.csv")
    saved("ticker,date,title,company\nMSFT,2024-03-05T22:05Z,Two,Microsoft\n", "b.csv")
    assert news(tmp_path) == NEWS


def test_partitions_are_read_as_arrow_writes_them(tmp_path):
    frame = pd.DataFrame({"ticker": ["BRK/B", None], "title": ["One", "Two"]})
    frame.to_parquet(tmp_path, partition_cols=["ticker"])
    assert read_headlines(tmp_path)["ticker"].to_list() == ["BRK-B", None]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("year=2024/a.csv", "date,AAPL\n2024-03-05,170\n"),
        ("date=2024-04-01/a.csv", "ticker,timestamp,close\nAAPL,2024-03-05,170\n"),
        ("date=2024-03-05/a.csv", "ticker,close\nAAPL,170\n"),
    ],
)
def test_a_partition_gives_prices_only_what_they_lack(saved, tmp_path, name, content):
    saved(content, name)
    assert read_prices(tmp_path).select("ticker", "date", "close").rows() == [("AAPL", date(2024, 3, 5), 170)]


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


def test_a_lexicon_studys_folder_stands_for_its_table(saved, tmp_path):
    saved('{"verdict": "no edge"}', "lexicon.json")
    saved("term,weight\nbeat,2\n", "lexicon.csv")
    assert read_lexicon(tmp_path)[0].select("term", "weight").rows() == [("beat", 2)]


def test_a_lexicons_row_of_totals_is_not_a_word(saved):
    with pytest.raises(InputError, match=r"row 3.*sum of the others"):
        read_lexicon(saved("term,weight\nbeat,2\nmiss,-0.5\nTotal,1.5\n"))
    entries, _ = read_lexicon(saved("term,weight\nbeat,2\nmiss,-0.5\nTotal,0.1\n"))
    assert entries.filter(pl.col("term") == "total")["weight"].item() == 0.1
