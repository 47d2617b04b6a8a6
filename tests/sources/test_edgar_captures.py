"""Every captured filing, Form 4 and list, against values read from the documents."""

import gzip
import json
from datetime import UTC, date, datetime

import polars as pl
import pytest

from newsvane.core.errors import InputError
from newsvane.core.universe import Company
from newsvane.sources.edgar.form4 import parse_form4
from newsvane.sources.edgar.index import parse_index, parse_older_page, parse_tickers
from newsvane.sources.edgar.issuers import choose_issuers
from newsvane.sources.edgar.saved import read_filings
from newsvane.sources.edgar.submission import parse_submission
from newsvane.sources.edgar.text import select_text

# file: accession, form, New York clock, the issuer's CIK
HEADERS = {
    "0001493152-25-029712-index-headers.html": ("0001493152-25-029712", "424B5", "2025-12-31 08:15:19", 749647),
    "23andMe-index-headers.html": ("0001193125-24-152391", "8-K", "2024-06-03 08:06:02", 1804591),
    "10-K_0001779026-23-000027.txt": ("0001779026-23-000027", "10-K", "2023-05-26 11:34:32", 1779026),
    "8-K_ADBE_earnings_0000796343-23-000044.txt": ("0000796343-23-000044", "8-K", "2023-03-15 16:06:36", 796343),
    "8-K_JWN_0000072333-23-000015.txt": ("0000072333-23-000015", "8-K", "2023-03-06 17:29:21", 72333),
    "8-K_META_0001628280-25-058337.txt": ("0001628280-25-058337", "8-K", "2025-12-19 17:00:37", 1326801),
    "8-K_NVDA_0001045810-26-000024.txt": ("0001045810-26-000024", "8-K", "2026-03-06 16:11:25", 1045810),
    "8-K_NVDA_0001045810-26-000024-index.html": ("0001045810-26-000024", "8-K", "2026-03-06 16:11:25", 1045810),
}
# file: form, item numbers, words within the first 1,000 characters, words within the last 400, words left out
TEXTS = {
    "10-K_0001779026-23-000027.txt": ("10-K", "", "Item 7.", "Results of Operations", "Item 7A"),
    "10-Q_AAPL_2025-08-01.html.gz": ("10-Q", "", "Item 2. Management", "critical accounting", "Item 3. Quant"),
    "10-Q_NationalAmericanUniversity_2014.htm": ("10-Q", "", "Item 2. Management", "inflation", "Item 3. Quant"),
    "6-K_Athena.html": ("6-K", "", "Settlement of Litigation", "Authorized", "Form 40-F"),
    "6-K_Philips.html": ("6-K", "", "plan to create value", "Market Abuse", "Form 40-F"),
    "8-K_ADBE_earnings_0000796343-23-000044.txt": ("8-K", "2.02,9.01", "Record Revenue", "non-GAAP", "check mark"),
    "8-K_Buckle.html": ("8-K", "2.02,9.01", "November 22, 2024", "such filing", "check mark"),
    "8-K_Buckle_EX-99.1.html": ("EX-99.1", "", "THIRD QUARTER NET INCOME", "976,270", "Workiva"),
    "8-K_JWN_0000072333-23-000015.txt": ("8-K", "5.02,9.01", "March 1, 2023", "PSUs", "check mark"),
    "8-K_META_0001628280-25-058337.txt": ("8-K", "5.02", "will resign", "effective immediately", "SIGNATURE"),
    "8-K_NVDA_0001045810-26-000024.txt": ("8-K", "5.02,9.01", "Variable Compensation", "Exhibit 10.1", "check mark"),
    "8-K_NVDA_nvda-20260302.htm": ("8-K", "5.02,9.01", "Variable Compensation", "Exhibit 10.1", "check mark"),
}
# file: symbol, CIK, codes in order, planned, first row's date, shares and price, all shares sold
FORMS_4 = {
    "0001127602-25-001055.txt": ("AIR", 1750, "S", False, "2025-01-10", 1500, 66.903, 1500),
    "0001127602-25-004598.nc": ("ARW", 7536, "AF", False, "2025-02-12", 2193, 106.82, 0),
    "0001562180-25-000280.nc": ("TSVT", 1860782, "AA", False, "2025-01-06", 106150, 0, 0),
    "374water.xml": ("SCWO", 933972, "AA", False, "2025-04-30", 757756, 0, 0),
    "AAPL_0000320193-22-000061.txt": ("AAPL", 320193, "SSSSSSS", True, "2022-05-04", 9136, 159.94, 25000),
    "aapl_2020-10-13.xml": ("AAPL", 320193, "S", True, "2020-10-09", 243431, 116.89, 243431),
    "arec_date_with_offset.xml": ("AREC", 1590715, "P", False, "2024-07-19", 800000, 0.67, 0),
    "arrowhead_footnotes.xml": ("ARWR", 879407, "SSS", True, "2025-12-19", 3090, 66.7, 10000),
    "beckton_dickerson_remarks_10b51.xml": ("BDX", 10795, "S", True, "2025-12-26", 74, 196.08, 74),
    "candlechaser_form4.xml": ("MVIS", 65770, "MMFAMM", False, "2026-06-08", 150000, 0, 0),
    "promis_neuro_x_codes.xml": ("PMN", 1374339, "XXXXXXP", False, "2025-07-25", 697674, None, 0),
    "snowflake.xml": ("SNOW", 1640147, "MSSSSSM", False, "2022-12-13", 200000, 8.88, 200000),
    # One sale is filed as 36.000 shares, for 36,000. It is read as written.
    "wave_derivatives.xml": ("WVE", 1631574, "MSMSSMSMSMSAAAAA", True, "2025-12-08", 60000, 2.83, 260036),
}


@pytest.fixture
def captures(shared):
    return shared / "captures" / "edgar"


def load(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def test_no_capture_is_left_unchecked(captures):
    for folder, checked in (("filings", HEADERS | TEXTS), ("form4", FORMS_4)):
        assert {path.name for path in (captures / folder).iterdir()} == {*checked, "SOURCE.txt"}


@pytest.mark.parametrize("name", HEADERS)
def test_header(captures, name):
    found = parse_submission(load(captures / "filings" / name))
    assert (found.accession, found.form, str(found.accepted), *(i.cik for i in found.issuers)) == HEADERS[name]
    assert found.filed == found.accepted.date()


@pytest.mark.parametrize("name", TEXTS)
def test_text(captures, name):
    form, items, opening, ending, absent = TEXTS[name]
    submission = parse_submission(load(captures / "filings" / name))
    text, found = select_text(submission)
    assert (submission.form, ",".join(found)) == (form, items)
    assert opening in text[:1000] and ending in text[-400:] and absent not in text


@pytest.mark.parametrize("name", FORMS_4)
def test_form_4(captures, name):
    form = parse_form4(parse_submission(load(captures / "form4" / name)).documents[0])
    first, (planned,) = form.trades[0], {trade["planned"] for trade in form.trades}
    codes = "".join(trade["code"] for trade in form.trades)
    sold = sum(trade["shares"] for trade in form.trades if trade["kind"] == "sale")
    assert (form.symbol, form.issuer.cik, codes, planned) == FORMS_4[name][:4]
    assert (str(first["traded"]), first["shares"], first["price"], sold) == FORMS_4[name][4:]


def test_the_odd_forms_4(captures):
    saved = read_filings(captures / "form4")
    trades = saved.trades.join(saved.filings, on="accession")
    by_ticker = {ticker: rows for (ticker,), rows in trades.group_by("ticker")}
    assert by_ticker["AREC"].select("kind", "role").row(0) == ("conflicting", "10% owner")
    assert by_ticker["PMN"].filter(code="P").select("derivative", "price").row(0) == (True, None)
    assert by_ticker["TSVT"].select("role", "accepted", "filed").row(0) == ("officer", None, date(2025, 1, 8))
    assert by_ticker["AIR"]["accepted"].item() == datetime(2025, 1, 10, 21, 7, 30, tzinfo=UTC)
    assert by_ticker["SNOW"].select("time_source", "time_uncertain").row(0) == ("none", True)


def test_both_spellings_of_a_listed_time_hold_the_true_one(captures):
    true = datetime(2022, 5, 6, 22, 30, 57, tzinfo=UTC)
    for name, reading in (
        ("AAPL_2026-03-05_eastern", "accepted"),
        ("Adams_insider_2026-06-19_utc", "accepted_earliest"),
    ):
        filings = parse_index(load(captures / "submissions" / f"{name}.json")).filings
        assert filings.filter(accession="0000320193-22-000061").select(reading, "time_uncertain").row(0) == (true, True)


def test_lists(captures):
    folder = captures / "submissions"
    tesla = parse_index(load(folder / "TSLA_2026-03-05_utc.json"))
    assert (tesla.filings.height, tesla.older[0].last) == (1002, date(2018, 2, 11))
    assert parse_older_page(load(folder / "TSLA_2026-03-05_submissions-001.json"), 1318605).height == 720
    assert parse_index(load(folder / "TWO_2026-03-05_many_tickers.json")).filings["ticker"][0] == "TWO"
    assert parse_index(load(folder / "no_filings.json")).filings.is_empty()
    with pytest.raises(InputError, match="not the JSON"):
        parse_index(load(folder / "error_404.xml"))


def test_one_ticker_for_each_issuer(captures):
    ciks = parse_tickers(load(captures / "tickers" / "company_tickers.json.gz"))
    tickers = [
        "GOOG",
        "GOOGL",
        "BRK-B",
        "FB",
        *json.loads(load(captures / "submissions" / "TWO_2026-03-05_many_tickers.json"))["tickers"],
    ]
    issuers, left_out = choose_issuers([Company(ticker, ticker) for ticker in tickers], ciks)
    assert {issuer.ticker: issuer.cik for issuer in issuers} == {"GOOGL": 1652044, "BRK-B": 1067983, "TWO": 1465740}
    assert set(left_out) == {"GOOG", "FB", "TWO-PA", "TWO-PB", "TWO-PC", "TWOD"}


def test_a_folder_of_everything_is_accounted_for(captures):
    saved = read_filings(captures)
    assert saved.failed == []
    assert saved.read == saved.filings.height + sum(saved.skipped.values())
    apple = saved.filings.filter(accession="0000320193-22-000061")
    assert apple.select("ticker", "time_source").rows() == [("AAPL", "header")]


def test_the_table_of_filings(shared):
    saved = read_filings(shared / "data" / "filings" / "filings.csv")
    assert (saved.read, saved.skipped, saved.filings["time_uncertain"].all()) == (13541, {"another form": 72}, True)
    row = saved.filings.filter(pl.col("accession") == "0001104659-26-072929").row(0, named=True)
    assert (row["ticker"], row["items"], row["accepted_earliest"].hour) == ("CAT", "5.07,7.01,9.01", 20)
