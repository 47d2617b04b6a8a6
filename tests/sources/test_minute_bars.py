import json
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.core.errors import InputError
from newsvane.core.reading import Reading
from newsvane.project.minute_bars import MINUTE_BARS_TABLE, collect_minute_bars
from newsvane.project.store import Store
from newsvane.sources.http import Client, FetchError, Network
from newsvane.sources.minute_bars import chart_minutes, read_minute_bars, yahoo_minutes
from newsvane.sources.protocol import Window
from newsvane.sources.yahoo import YAHOO
from tests.support.edgar import minute_chart
from tests.support.server import Reply, StandIn

OPEN = datetime(2025, 5, 1, 13, 30, tzinfo=UTC)


@pytest.fixture
def server(monkeypatch):
    with StandIn() as server:
        keys = {"APCA_API_KEY_ID": "id", "APCA_API_SECRET_KEY": "secret"}
        for name, value in (server.environment("yahoo", "alpaca") | keys).items():
            monkeypatch.setenv(name, value)
        yield server


def captured(server, shared, name, ticker, day):
    server.route("/v8/finance/chart/.*", lambda _: (shared / "captures" / "yahoo" / name).read_bytes())
    with Client(YAHOO) as client:
        return yahoo_minutes(client, ticker, Window.of_days(day, day))


def test_captured_day_without_its_null_bars_or_the_next_days_trade(server, shared):
    bars = captured(server, shared, "1m_AAPL_2024-10-02.json", "AAPL", date(2024, 10, 2))
    chart = json.loads((shared / "captures/yahoo/1m_AAPL_2024-10-02.json").read_text())["chart"]["result"][0]
    closes = chart["indicators"]["quote"][0]["close"]
    assert len(closes) == 391 and bars["close"].to_list() == [close for close in closes[:390] if close]
    assert [f"{bars['start'][at]:%d %H:%M}" for at in (0, -1)] == ["02 13:30", "02 19:59"]


def test_captured_weekend_is_empty_and_longer_bars_are_a_failure(server, shared):
    assert captured(server, shared, "1m_AAPL_weekend_empty.json", "AAPL", date(2025, 2, 1)).is_empty()
    with pytest.raises(FetchError, match="not of one minute"):
        captured(server, shared, "30m_TSLA_2021-11-22.json", "TSLA", date(2021, 11, 22))


def test_the_minute_in_progress_is_left_out():
    chart = minute_chart("NRVN", [600, 660, 720, 745], [1, 2, 3, 4], regularMarketTime=745)["chart"]["result"][0]
    assert chart_minutes(chart, "NRVN")["close"].to_list() == [1, 2]


def test_yahoo_is_asked_only_for_what_it_keeps_a_week_at_a_time(server, tmp_path):
    def chart(request):
        first, last = int(request.query["period1"]), int(request.query["period2"])
        if last - first > 8 * 86400 or first < datetime.now().timestamp() - 30 * 86400:
            return Reply(status=422)
        return Reply(status=404) if request.groups[0] == "GONE" else minute_chart(request.groups[0], [first], [10])

    server.route(r"/v8/finance/chart/(\w+)", chart)
    store, yesterday = Store(tmp_path), datetime.now(UTC).date() - timedelta(days=1)
    arguments = (store, ["NRVN", "GONE"], Network(), "yahoo", yesterday - timedelta(days=90), yesterday)
    result = collect_minute_bars(*arguments)
    assert (result.added, result.failed) == (10, {})
    assert "unknown symbol" in result.skipped["GONE"]
    assert "no minute bars from before" in result.skipped["NRVN"]
    assert set(store.read(MINUTE_BARS_TABLE)["ticker"]) == {"NRVN", "SPY"}
    assert collect_minute_bars(*arguments).added == 0


def test_alpaca_through_its_pages(server, tmp_path):
    def bars(request):
        second = "page_token" in request.query
        bar = {"t": f"2025-05-01T13:3{int(second)}:00Z", "o": 1, "h": 3, "l": 1, "c": 2 + second, "v": 9}
        return {"bars": {request.query["symbols"]: [bar]}, "next_page_token": None if second else "more"}

    server.route("/v2/stocks/bars", bars)
    collect_minute_bars(Store(tmp_path), ["BRK-B"], Network(), "alpaca", OPEN.date(), OPEN.date())
    stored = Store(tmp_path).read(MINUTE_BARS_TABLE).sort("start").filter(ticker="BRK-B")
    assert stored.select("start", "close").rows() == [(OPEN, 2), (OPEN + timedelta(minutes=1), 3)]
    assert {(r.query["timeframe"], r.query["adjustment"]) for r in server.requests} == {("1Min", "raw")}


@pytest.mark.parametrize(
    "content",
    [
        "ticker,ts_utc,close\nNRVN,2025-05-01T13:31:00Z,11\nNRVN,2025-05-01T13:30:00Z,10.5\nNRVN,2025-05-01T13:32:00Z,",
        "Symbol;Date;Time ET;Close\nnrvn;2025-05-01;09:30;10,5\nnrvn;2025-05-01;09:31;11\nnrvn;2025-05-01;09:31;11",
        "symbol,t,c\nNRVN,1746106200000,10.5\nNRVN,1746106260000,11",
        "ticker,end_utc,close\nNRVN,2025-05-01 13:31,10.5\nNRVN,2025-05-01 13:32,11",
        "Price,Close,Open\nTicker,NRVN,NRVN\nDatetime,,\n"
        "2025-05-01 09:30:00-04:00,10.5,1\n2025-05-01 09:31:00-04:00,11,1",
    ],
)
def test_usual_files(tmp_path, content):
    (tmp_path / "bars.csv").write_text(content)
    bars = read_minute_bars(tmp_path / "bars.csv").select("ticker", "start", "close")
    assert bars.rows() == [("NRVN", OPEN, 10.5), ("NRVN", OPEN + timedelta(minutes=1), 11)]


def test_a_folder_with_a_file_for_each_ticker_in_londons_first_minute(tmp_path):
    (tmp_path / "BRK.B.csv").write_text("time,close\n2025-01-06 08:00,10\n")
    bars = read_minute_bars(tmp_path, Reading(timezone="Europe/London"))
    assert bars.select("ticker", "start").rows() == [("BRK-B", datetime(2025, 1, 6, 8, tzinfo=UTC))]


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (["2025-05-01 09:30", "2025-05-01 09:31"], "--timezone"),
        (["2025-05-01", "2025-05-02"], "needs a time of day"),
        (["2025-05-01T13:30:00Z", "2025-05-01T13:30:10Z"], "not a whole minute"),
        (["2025-05-01T13:30:00Z", "2025-05-01T13:31:00Z", "2025-05-01T13:31:00Z"], "different prices"),
        ([OPEN + timedelta(minutes=5 * step) for step in range(30)], "5 minutes apart"),
    ],
)
def test_files_that_would_mislead_are_refused(stamps, message):
    with pytest.raises(InputError, match=message):
        read_minute_bars(pl.DataFrame({"ticker": "NRVN", "timestamp": stamps, "close": range(1, len(stamps) + 1)}))


@given(st.lists(st.tuples(st.sampled_from("AB"), st.integers(0, 9)), min_size=1))
def test_order_and_copies_do_not_matter(cells):
    rows = [(ticker, OPEN + timedelta(minutes=minute), 1.0 + minute) for ticker, minute in cells]
    bars = read_minute_bars(pl.DataFrame(rows, ["ticker", "start", "close"], orient="row"))
    assert bars.select("ticker", "start", "close").rows() == sorted(set(rows))
