import csv
import gzip
import json
from contextlib import suppress
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from newsvane import InputError, Reading
from newsvane.core import limits
from newsvane.core.export import write_table
from newsvane.core.headlines import read_headlines
from newsvane.core.tables import read_table

CLEAN = "ticker,published_utc,headline\nBRK-B,2024-03-05 14:30:00,Profit up\nNA,2024-03-25 21:05:00,Café shuts\n"
EXPECTED = [
    ("BRK-B", "Profit up", datetime(2024, 3, 5, 14, 30, tzinfo=UTC), "exact"),
    ("NA", "Café shuts", datetime(2024, 3, 25, 21, 5, tzinfo=UTC), "exact"),
]


def read(path, **options):
    rows = read_headlines(path, Reading(**options), need_times=True)
    return rows.select("ticker", "headline", "published", "precision").rows()


def stamped(first, second, column="published_utc"):
    return f'ticker,{column},headline\nBRK-B,"{first}",Profit up\nNA,"{second}",Café shuts\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        "My export, March\n\n" + CLEAN,
        "My export,,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("ticker,published_utc,headline", " Symbol ,Published (UTC),TITLE"),
        CLEAN.replace("BRK-B", " brk.b "),
        CLEAN.replace("Café shuts", "Caf&amp;eacute;\u00a0 shuts "),
        "ticker,date,time_et,headline\nBRK-B,2024-03-05,09:30,Profit up\nNA,2024-03-25,17:05,Café shuts\n",
        stamped("2024-03-05T09:30:00-05:00", "2024-03-25T17:05:00.000-04:00", "published"),
        stamped("Tue, 05 Mar 2024 14:30:00 GMT", "Mon, 25 Mar 2024 21:05:00 +0000", "pubDate"),
        stamped("March 5th, 2024 at 9:30 a.m. ET", "Mar 25, 2024 5:05 PM EDT", "date"),
        stamped("3/5/2024 9:30 AM", "3/25/2024 5:05 PM", "time_et"),
        stamped("05.03.2024 14:30", "25.03.2024 21:05"),
        stamped("1709649000", "1711400700000", "timestamp"),
        stamped("45356.604166667", "45376.878472222"),
        stamped("20240305T143000", "20240325T210500"),
        stamped("202403051430", "202403252105"),
        stamped("Tue Mar 05 14:30:00 +0000 2024", "Mon Mar 25 21:05:00 +0000 2024", "created_at"),
        CLEAN.replace("up\n", "up,\n").replace("shuts\n", "shuts,\n"),
        CLEAN.replace("BRK-B", "['BRK.B']"),
        CLEAN.replace("Profit up", '"Profit\nup"'),
        "ticker,published,date,time,timestamp,headline\n"
        "BRK-B,,2024-03-05,09:30,2024-03-05T14:30Z,Profit up\nNA,,2024-03-25,17:05,2024-03-25T21:05Z,Café shuts\n",
    ],
)
def test_files_as_people_save_them(saved, content):
    assert read(saved(content)) == EXPECTED


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv", "a.jsonl", "a.jsonl.gz", "a.parquet", "a.xlsx", "a.xlsx.gz"])
def test_every_format_reads_back_what_was_written(saved, tmp_path, name):
    write_table(read_table(saved(CLEAN)).frame, tmp_path / name)
    assert read(tmp_path / name) == EXPECTED


def test_a_workbook_with_a_title_and_real_date_cells(tmp_path):
    book = Workbook()
    for row in (["News"], [], ["Ticker", "Date", "Headline"]):
        book.active.append(row)
    for ticker, headline, moment, _ in EXPECTED:
        book.active.append([ticker, moment.replace(tzinfo=None), headline])
    book.save(tmp_path / "news.xlsx")
    assert read(tmp_path / "news.xlsx", timezone="UTC") == EXPECTED


def test_a_pandas_frame_with_a_zoned_index():
    index = pd.DatetimeIndex([row[2] for row in EXPECTED], name="date").tz_convert("Asia/Tokyo")
    assert (
        read(pd.DataFrame({"symbol": ["BRK.B", "NA"], "title": ["Profit up", "Café shuts"]}, index=index)) == EXPECTED
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2024-03-05", "2024-03-25"),
        ("20240305", "20240325"),
        ("45356", "45376"),
        ("5-Mar-24", "25-Mar-24"),
        ("2024-03-05 23:00:00", "2024-03-25 23:00:00"),
        ("2024-03-05T08:00:00Z", "2024-03-25T07:00:00Z"),
        ("2024-03-05T05:00:00Z", "2024-03-25T04:00:00Z"),
        ("2024-03-04T19:00:00-05:00", "2024-03-24T20:00:00-04:00"),
    ],
)
def test_dates_and_placeholder_stamps_are_dates_and_need_no_zone(saved, first, second):
    rows = read(saved(stamped(first, second, "date")))
    assert [row[2:] for row in rows] == [(datetime(2024, 3, day, tzinfo=UTC), "date") for day in (5, 25)]


@pytest.mark.parametrize(
    ("content", "message", "fix"),
    [
        (CLEAN.replace("_utc", ""), "row 1.*--timezone", {"timezone": "UTC"}),
        (CLEAN.replace("headline", "words"), "--column headline=NAME", {"columns": {"headline": "words"}}),
        (stamped("24-03-05 14:30", "24-03-25 21:05"), "dmy or ymd", {"date_order": "ymd"}),
        (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(saved, content, message, fix):
    with pytest.raises(InputError, match=message):
        read(saved(content))
    assert read(saved(content), **fix) == EXPECTED


def test_an_ambiguous_date_is_never_guessed(saved):
    path = saved(stamped("03/04/2024", "05/04/2024"))
    with pytest.raises(InputError, match=r"03/04/2024.*--date-order"):
        read(path)
    assert read(path, date_order="dmy")[0][2] == datetime(2024, 4, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.replace("Profit up", "Profit up, again"), "4 fields"),
        (CLEAN.replace("Profit up", '"Profit up'), "never closes"),
        ('name,headline,source\nAcme,One,"Wire\nAcme,Two,Wire\n', "line 2 and never closes"),
        ('headline\tticker\n"One\tA\nA 5" disk\tB\n', "line 2 and never closes"),
        (stamped("2024-03-05 13:30 AM", "2024-03-06"), "row 1"),
        (CLEAN.replace("published_utc", "time UTC+8"), "no date or time column"),
        (stamped("2024-03-05", "yesterday"), "row 2.*'yesterday'"),
        (stamped("2024-03-05", "2024-02-30"), "row 2"),
        (CLEAN.replace("Profit up", "x" * 10_001), "at most 10,000"),
        (CLEAN.replace("BRK-B", '"AAA, BBB"'), "one ticker"),
    ],
)
def test_bad_files_name_the_file_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=rf"news\.csv.*{message}"):
        read(saved(content))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.xlsx", "a.jsonl", "a.pdf"])
def test_a_file_that_is_not_what_its_name_says(saved, name):
    with pytest.raises(InputError, match=name):
        read(saved(CLEAN, name))


def test_a_gzip_bomb_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to over"):
        read(saved(gzip.compress((CLEAN + "A,2024-01-01,x\n" * 500_000).encode()), "news.csv.gz"))


def test_formulas_stay_text_in_spreadsheets(tmp_path):
    frame = pl.DataFrame({"ticker": ["A", "B"], "headline": ["=SUM(1,2)", "{=1+1}"], "change": ["-1.5", "@x"]})
    for name in ("out.csv", "out.xlsx"):
        write_table(frame, tmp_path / name)
        assert read_headlines(tmp_path / name)["headline"].to_list() == frame["headline"].to_list()
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ['A,"\'=SUM(1,2)",-1.5', "B,{=1+1},'@x"]
    assert {cell.data_type for row in load_workbook(tmp_path / "out.xlsx").active for cell in row} == {"s"}


cells = st.text(st.characters(codec="utf-8", exclude_characters="\x00"), min_size=1).filter(lambda text: text.strip())


@given(st.lists(cells, min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_a_csv_writer(tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("any") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("ticker", "headline"), *(("A", text) for text in texts)])
    assert read_table(path).frame["headline"].to_list() == texts


@given(st.lists(st.lists(st.sampled_from(["a", '"b, c"', '"d\ne"']), min_size=3, max_size=3), min_size=2), st.data())
def test_an_open_quote_never_swallows_rows_in_silence(tmp_path_factory, rows, data):
    data.draw(st.sampled_from(rows[:-1]))[data.draw(st.integers(0, 2))] = '"open'
    path = tmp_path_factory.mktemp("any") / "a.csv"
    path.write_text("\n".join(map(",".join, [["ticker", "title", "note"], *rows])))
    with suppress(InputError):
        assert read_table(path).frame.height == len(rows)


@given(st.text('aA1,;"\n\r -:/.é', max_size=60), st.sampled_from(["", "ticker,date,headline\n"]))
def test_any_file_is_read_or_refused_in_words(tmp_path_factory, body, header):
    path = tmp_path_factory.mktemp("any") / "a.csv"
    path.write_text(header + body, encoding="utf-8")
    try:
        rows = read_headlines(path)
    except InputError as error:
        assert "a.csv" in str(error)
    else:
        assert rows["row"].to_list() == list(range(rows.height))


def test_a_data_row_is_not_taken_for_the_header(saved):
    assert read_table(saved("term,weight\nprice,1\ncut,-1\n")).frame.columns == ["term", "weight"]


def test_midnight_among_real_times_is_a_date_unless_the_file_says_otherwise(saved):
    rows = ["A,2024-03-05T00:00:00Z,One,exact", "A,2024-03-06T21:00:00Z,Two,date", "A,2024-03-07T12:00:00Z,Three,exact"]
    for last, expected in (("note", ["date", "exact", "exact"]), ("precision", ["exact", "date", "exact"])):
        found = read(saved("\n".join([f"ticker,published,headline,{last}", *rows])))
        assert [row[3] for row in found] == expected
    assert found[1][2] == datetime(2024, 3, 6, tzinfo=UTC)


def test_the_time_of_collection_does_not_replace_the_date_of_publication(saved):
    rows = read(saved("ticker,published,created_at,headline\nA,2024-03-05,2025-01-01T10:00Z,One\n"))
    assert rows[0][2:] == (datetime(2024, 3, 5, tzinfo=UTC), "date")


def test_named_date_and_time_columns_are_joined_and_a_wrong_role_is_refused(saved):
    path = saved("ticker,d,t,text,words\nA,2024-03-05,17:30,Body,One\n")
    assert read(path, columns={"date": "d", "time": "t"}, timezone="UTC")[0][2].hour == 17
    with pytest.raises(InputError, match="--column headline=words"):
        read(path, columns={"title": "words"})


def test_an_offset_in_a_column_name_is_not_utc(saved):
    with pytest.raises(InputError, match="--timezone"):
        read(saved(CLEAN.replace("_utc", " UTC+8")), columns={"published": "published UTC+8"})


def test_pandas_columns_of_mixed_and_odd_types(tmp_path):
    times = pd.to_datetime(["2024-03-05 20:00+05:30", "2024-03-26 02:35+05:30"])
    frame = pd.DataFrame({"ticker": [7203.0, "NA"], "date": times, "headline": "One", "x": [{"a": 1}, [1]]})
    frame.drop(columns="x").astype({"ticker": str}).to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert [row[::2] for row in read(source)] == [("7203", EXPECTED[0][2]), ("NA", EXPECTED[1][2])]
    with pytest.raises(InputError, match=r"row 2.*no zone"):
        read(frame.assign(date=[times[0], pd.Timestamp("2024-03-25 17:05")]))


def test_json_fields_of_mixed_types_become_text(saved):
    lines = [json.dumps({"flag": True, "extra": {}}), json.dumps({"flag": 1, "extra": None})]
    assert read_table(saved("\n".join(lines), "a.jsonl")).frame.rows() == [("true", "{}"), ("1", None)]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx"])
def test_bytes_are_written_as_hexadecimal(tmp_path, name):
    write_table(pl.DataFrame({"ticker": ["A"], "digest": [b"\xff"]}), tmp_path / name)
    assert read_table(tmp_path / name).frame.rows() == [("A", "ff")]


def test_a_ragged_row_early_in_a_long_file_exits_cleanly(saved, cli):
    path = saved(CLEAN.replace("Profit up", "Profit, up") + "A,2024-03-05,A headline of some length\n" * 600_000)
    done = cli("label", path, "--out", "out.csv")
    assert (done.returncode, done.stderr.count("\n"), "row 1 has 4 fields" in done.stderr) == (2, 1, True)


def test_a_json_array_of_records_reads_as_its_lines_do(saved, monkeypatch):
    records = list(csv.DictReader(CLEAN.splitlines()))
    assert read(saved("\ufeff\n" + json.dumps(records, indent=2), "a.json")) == EXPECTED
    assert read(saved(gzip.compress(json.dumps(records).encode()), "a.json.gz")) == EXPECTED
    for content, cause in {"[]": "is empty", '["Profit up"]': "one JSON object", '[{"a": 1},': "neither"}.items():
        with pytest.raises(InputError, match=cause):
            read(saved(content, "a.json"))
    monkeypatch.setattr(limits, "MAX_JSON_DOCUMENT_BYTES", 20)
    with pytest.raises(InputError, match="document is over"):
        read(saved(json.dumps(records), "a.json"))
