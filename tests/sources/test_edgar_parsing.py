import gzip
import json
from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.core.calendar import TradingCalendar
from newsvane.core.errors import InputError
from newsvane.core.export import write_table
from newsvane.core.reading import Reading
from newsvane.core.universe import Company, Universe
from newsvane.sources.edgar import saved, submission
from newsvane.sources.edgar.form4 import parse_form4
from newsvane.sources.edgar.index import parse_index
from newsvane.sources.edgar.records import is_common_stock
from newsvane.sources.edgar.rows import Harvest
from newsvane.sources.edgar.saved import read_filings
from newsvane.sources.edgar.submission import parse_submission
from newsvane.sources.edgar.text import select_text
from newsvane.sources.edgar.timing import place_filings
from tests.support.edgar import NORVANE, Filing, columns, form4, insider_filing, listing, page, save, trade


def trades_of(*trades, **options):
    return parse_form4(parse_submission(form4(*trades, **options).encode()).documents[0]).trades


def text_of(filing):
    return select_text(parse_submission(filing.submission()))[0]


def placed(folder):
    return place_filings(read_filings(folder).filings, TradingCalendar.covering(date(2025, 5, 1), date(2025, 5, 1)))


def test_case_7_the_header_settles_both_spellings_and_without_it_the_time_is_uncertain(tmp_path):
    filings = [Filing(1, listed_as="eastern"), Filing(2, listed_as="utc")]
    assert [filing.listed()["acceptanceDateTime"][11:] for filing in filings] == ["16:20:00.000Z", "20:20:00.000Z"]
    (tmp_path / "list.json").write_text(json.dumps(listing(filings)))
    # 16:20 may be 12:20 or 16:20 in New York, across the close; 20:20 is after it either way.
    assert placed(tmp_path).select("time_uncertain", "day", "tradable_day", "bucket").rows() == [
        (True, None, date(2025, 5, 2), "unknown"),
        (True, date(2025, 5, 2), date(2025, 5, 2), "unknown"),
    ]
    (tmp_path / "first.txt").write_bytes(filings[0].submission())
    (tmp_path / "second.html").write_bytes(filings[1].header_page())
    certain = (datetime(2025, 5, 1, 20, 20, tzinfo=UTC), False, date(2025, 5, 2), date(2025, 5, 2), "overnight")
    assert (
        placed(tmp_path).select("accepted", "time_uncertain", "day", "tradable_day", "bucket").rows() == [certain] * 2
    )


def test_a_midnight_stamp_is_only_a_date():
    filings = [Filing(1, accepted="19990301000000", listed_as=spelling) for spelling in ("utc", "eastern")]
    rows = parse_index(json.dumps(listing(filings)).encode()).filings
    assert rows.select("accepted", "time_source").rows() == [(None, "date")] * 2


def test_a_filer_cannot_write_a_header_field():
    body = page("&lt;ACCEPTANCE-DATETIME&gt;20200101090000") + "\n<ACCEPTANCE-DATETIME>20200101090000"
    content = Filing(1, body=body).submission().replace(b"<ACCEPTANCE-DATETIME>20250501162000\n", b"")
    assert parse_submission(content).accepted is None


def test_the_release_comes_before_the_item_that_points_to_it_and_contracts_stay_out():
    filing = Filing(1, exhibits={"EX-10.1": page("Lease"), "EX-99.1": page("Sales <b>ros</b>e"), "EX-99.2": "<PDF>x"})
    assert (
        text_of(filing)
        == "Sales rose\n\nItem 2.02 Results of Operations and Financial Condition.\nA press release is attached."
    )


def test_the_discussion_is_taken_from_the_body_or_the_annual_report():
    heading, after = "Item 7. Management&#8217;s Discussion and Analysis", "Item 7A. Quantitative Disclosures"
    report = page(heading, after, "Item 1. Business", heading, "Sales fell.", "12", after, "Rates.")
    assert text_of(Filing(1, "10-K", body=report)) == "Item 7. Management’s Discussion and Analysis\nSales fell."
    annual = {"EX-13": page("Letter", "Management's Discussion and Analysis", "Margins widened in every region.")}
    assert text_of(Filing(1, "10-K", body=report, exhibits=annual)).endswith("every region.")


def test_plain_text_and_deeply_nested_filings():
    assert text_of(Filing(1, body="Cover\nITEM 8.01  OTHER\n<PAGE>\nA fire.\nSIGNATURE", exhibits={})).endswith(
        "A fire."
    )
    nested = "<html><body>" + "<font>" * 1500 + "<p>Item 8.01 Other</p><p>A fire.</p>"
    assert text_of(Filing(1, body=nested, exhibits={})) == "Item 8.01 Other\nA fire."


def test_an_8k_without_todays_item_numbers_is_kept_whole():
    assert text_of(Filing(1, body=page("Item 5. Other Events", "A fire."), exhibits={})).endswith("Events\nA fire.")


def test_a_joint_filing_gives_one_row_for_each_issuer(tmp_path):
    save(tmp_path, Filing(1, filers=((NORVANE, "NORVANE INC"), (9000002, "Tessaly Foods Corp /DE/"))))
    universe = Universe([Company("NRVN", "Anything", cik=NORVANE), Company("TSSL", "Tessaly Foods")])
    assert read_filings(tmp_path, universe=universe).filings["ticker"].to_list() == ["NRVN", "TSSL"]


@pytest.mark.parametrize(
    ("ticker", "name", "common"),
    [
        *((ticker, None, False) for ticker in ("NRVN-PA", "NRV.PR.K", "NRV-WT", "NRV.U", "NRVNW", "NRVNR")),
        *((ticker, None, True) for ticker in ("NRVN", "BRK-B", "GOOGL", "U", "SNOW")),
        ("NRVNZ", "Norvane Inc. 6% Series A Preferred", False),
        ("NRVNZ", "Norvane - Warrants", False),
        ("PFBC", "Preferred Bank", True),
        ("UNTC", "Unit Corp", True),
    ],
)
def test_only_common_stock(ticker, name, common):
    assert is_common_stock(ticker, name) == common


@pytest.mark.parametrize(
    ("note", "price"),
    [
        ("Sold at a weighted average price of $1,020.50, in trades from $1,019 to $1,022.", 1020.5),
        ("Bought at $4.25 per share.", 4.25),
        ("Prices ranged from $10.00 to $10.90 per share.", None),
        ("Stock with a par value of $0.01 per share.", None),
        ("For $50,000 in all.", None),
    ],
)
def test_a_price_in_a_footnote(note, price):
    (row,) = trades_of(trade(price=None, price_notes=["F1"]), footnotes={"F1": note})
    assert (row["price"], row["price_source"]) == (price, price and "footnote")


def test_plans_and_tax_sales_are_told_row_by_row():
    notes = {
        "F1": "Under a Rule 10b5-1 plan.",
        "F2": "Not made under a Rule 10b5-1 plan.",
        "F3": "Sold to cover taxes.",
    }
    rows = trades_of(*(trade("S", notes=[key]) for key in notes), footnotes=notes)
    assert [(row["kind"], row["planned"]) for row in rows] == [("sale", True), ("sale", False), ("tax", False)]
    assert trades_of(trade("S"), extra="<aff10b5One>true</aff10b5One>")[0]["planned"]


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    for value in ('"hidden"', f'SYSTEM "{(tmp_path / "secret").as_uri()}"'):
        declaration = f"<!DOCTYPE x [<!ENTITY e {value}>]>"
        xml = form4(trade(security="&e;")).replace("<ownershipDocument>", declaration + "<ownershipDocument>")
        with pytest.raises(InputError, match="not well-formed"):
            parse_form4(parse_submission(xml.encode()).documents[0])
        assert text_of(Filing(1, body=declaration + page("Item 8.01 &e;"), exhibits={})) == "Item 8.01 &e;"


def test_size_limits_also_hold_for_what_a_file_unpacks_to(tmp_path, monkeypatch):
    for module in (saved, submission):
        monkeypatch.setattr(module, "MAX_FILING_BYTES", 2**21)
    monkeypatch.setattr(submission, "MAX_DOCUMENT_BYTES", 2**20)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(Filing(1, body=" " * 2**22).submission()))
    save(tmp_path, Filing(2, body=" " * 2**20), Filing(3, exhibits={"GRAPHIC": " " * 2**20}))
    found = read_filings(tmp_path)
    assert found.filings["accession"].to_list() == [Filing(3).accession]
    assert "document is over the limit of 1 MB" in found.failed[0] and "limit of 2 MB for a filing" in found.failed[1]


@pytest.mark.parametrize(
    "filing",
    [
        Filing(1, body="<html>" + "<b>" * 5000),
        Filing(1, filers=tuple((cik, "Subsidiary") for cik in range(1, 1002))),
        insider_filing(1, trade(), owners=[(cik, "Owner") for cik in range(1000)]),
    ],
)
def test_shapes_that_would_cost_far_more_than_their_size_are_refused(filing):
    with pytest.raises(InputError, match=" over "):
        Harvest().add(parse_submission(filing.submission()))


def test_a_cut_off_file_is_refused(tmp_path):
    (tmp_path / "cut.txt").write_bytes(Filing(1).submission()[:-60])
    with pytest.raises(InputError, match=r"cut\.txt: it is cut off"):
        read_filings(tmp_path / "cut.txt")


def test_documents_saved_beside_their_header_page_are_joined(tmp_path):
    filing = insider_filing(1, trade())
    folder = tmp_path / filing.accession.replace("-", "")
    folder.mkdir()
    (folder / "form4.xml").write_text(filing.body)
    (folder / "headers.html").write_bytes(filing.header_page())
    found = read_filings(tmp_path)
    assert found.filings.select("accession", "ticker", "time_source").rows() == [(filing.accession, "NRVN", "header")]
    assert found.trades["accession"].to_list() == [filing.accession]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_exported_table_keeps_its_uncertainty(tmp_path, suffix):
    save(tmp_path / "in", Filing(1))
    (tmp_path / "in" / "list.json").write_text(json.dumps(listing([Filing(2, accepted="20250602070000")])))
    filings = read_filings(tmp_path / "in").filings
    write_table(filings, tmp_path / f"out.{suffix}")
    assert read_filings(tmp_path / f"out.{suffix}").filings.equals(filings)


def test_a_users_own_times_need_a_zone_and_are_then_certain():
    rows = pl.DataFrame({"accession": ["a"], "form": ["8-k"], "ticker": ["nrvn"], "accepted": ["2025-05-01 16:20"]})
    with pytest.raises(InputError, match="--timezone"):
        read_filings(rows)
    found = read_filings(rows.rename({"accepted": "accepted_et"})).filings
    assert found.select("accepted", "time_uncertain").row(0) == (datetime(2025, 5, 1, 20, 20, tzinfo=UTC), False)


def test_edgars_own_column_stays_uncertain_whatever_zone_is_given():
    rows = pl.DataFrame(columns([Filing(1)])).with_columns(cik=NORVANE)
    found = read_filings(rows, Reading(timezone="America/New_York")).filings
    assert found.select("accepted_earliest", "time_uncertain").row(0) == (
        datetime(2025, 5, 1, 20, 20, tzinfo=UTC),
        True,
    )


@given(st.lists(st.tuples(st.sampled_from("PSAMFG"), st.integers(0, 10**9), st.integers(0, 10**7), st.dates())))
def test_any_trades_are_read_back(rows):
    found = trades_of(*(trade(code, shares, cents / 100, day) for code, shares, cents, day in rows))
    assert [(t["code"], t["shares"], round(t["price"] * 100), t["traded"]) for t in found] == rows


@given(st.datetimes(datetime(2003, 1, 1, 6), datetime(2035, 1, 1)), st.sampled_from(["utc", "eastern"]))
def test_the_true_time_is_always_one_of_the_two_readings(clock, spelling):
    filing = Filing(1, accepted=f"{clock:%Y%m%d}{6 + clock.hour % 16:02}{clock:%M}30", listed_as=spelling)
    harvest = Harvest()
    harvest.add(parse_submission(filing.header_page()))
    listed = parse_index(json.dumps(listing([filing])).encode()).filings
    assert harvest.filings()["accepted"].item() in listed.select("accepted_earliest", "accepted").row(0)


@pytest.mark.parametrize("whole", [Filing(1).submission(), insider_filing(1, trade()).submission()], ids=["8-K", "4"])
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.binary(max_size=8)), max_size=4))
def test_a_damaged_filing_is_read_or_refused(whole, edits):
    for where, cut, inserted in edits:
        at = int(where * len(whole))
        whole = whole[:at] + inserted + whole[at + cut :]
    harvest = Harvest()
    try:
        harvest.add(parse_submission(whole))
    except InputError:
        assert harvest.filings().is_empty() and harvest.trades().is_empty()
    else:
        assert harvest.filings().height == 1 and harvest.trades().height <= 1
