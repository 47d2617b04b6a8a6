from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from typer.testing import CliRunner

from newsvane.cli import app
from newsvane.core.errors import InputError
from newsvane.core.export import write_table
from newsvane.core.universe import Company
from newsvane.project.brief_filings import brief_filings
from newsvane.project.filings import collect_filings, import_filings, stored_filings, stored_trades
from newsvane.project.store import Store
from newsvane.sources.edgar import client
from newsvane.sources.http import Network
from tests.support.edgar import Edgar, Filing, insider_filing, save, trade
from tests.support.server import Reply, StandIn

MAY = (date(2025, 5, 1), date(2025, 5, 31))


@pytest.fixture
def server(monkeypatch):
    with StandIn() as server:
        for name, value in server.environment("edgar").items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def collect(store, days=MAY, tickers=("NRVN",), contact="Norvane Résearch desk@example.com"):
    return collect_filings(store, [Company(ticker, "Norvane") for ticker in tickers], Network(), contact, None, *days)


def archive_requests(server):
    return [request.path for request in server.requests if "Archives" in request.path]


def test_a_night_then_a_backfill_through_the_older_page(server, store):
    wanted = [Filing(1, listed_as="eastern"), insider_filing(2, trade())]
    Edgar(
        server, [*wanted, Filing(3, "S-8"), Filing(4, accepted="20250602080000")], [Filing(5, "6-K", "20190102070000")]
    )
    result = collect(store, tickers=("NRVN", "NRVN-PA", "SPY"))
    assert (result.added, result.failed, set(result.skipped)) == (2, {}, {"NRVN-PA", "SPY"})
    assert stored_filings(store)["accepted"][0] == datetime(2025, 5, 1, 20, 20, tzinfo=UTC)
    assert stored_trades(store).select("ticker", "kind", "value").rows() == [("NRVN", "purchase", 20_000)]
    assert {request.headers["user-agent"] for request in server.requests} == {"Norvane Research desk@example.com"}
    assert "/Archives/edgar/data/9000001/000900000125000001/0009000001-25-000001.txt" in archive_requests(server)
    assert not any("submissions-001" in request.path for request in server.requests)

    assert collect(store, (date(2019, 1, 1), MAY[1])).added == 1
    assert len(archive_requests(server)) == 3
    assert stored_filings(store).select("form", "ticker", "company").row(0) == ("6-K", "NRVN", "NORVANE INC")


def test_a_filing_that_fails_is_uncertain_until_a_later_run_reads_it(server, store):
    Edgar(server, [Filing(1)])
    server.route("/Archives/.*", lambda _: Reply(status=404))
    assert "HTTP 404" in collect(store).failed["NRVN"]
    assert stored_filings(store).select("time_uncertain", "text").rows() == [(True, None)]
    Edgar(server, [Filing(1)])
    assert collect(store).failed == {}
    (row,) = stored_filings(store).to_dicts()
    assert not row["time_uncertain"] and row["text"].startswith("Norvane reports")


def test_an_oversized_or_malformed_filing_keeps_its_time_and_is_not_asked_for_again(server, store, monkeypatch):
    monkeypatch.setattr(client, "MAX_FILING_BYTES", 10_000)
    Edgar(server, [Filing(1, body=" " * 10_000), insider_filing(2, trade(shares="many"))])
    assert list(collect(store).failed) == ["NRVN"]
    filings = stored_filings(store)
    assert filings.select("time_uncertain", "text").rows() == [(False, None)] * 2
    assert "over the limit" in filings["problem"][0] and "'many'" in filings["problem"][1]
    server.requests.clear()
    assert collect(store).failed == {} and archive_requests(server) == []


@pytest.mark.parametrize("status", [403, 429])
def test_a_refusal_ends_the_requests(server, store, monkeypatch, status):
    monkeypatch.setattr("newsvane.sources.http.WORKERS", 1)
    Edgar(server, [Filing(number) for number in range(20)])
    server.route("/Archives/.*", lambda _: Reply(status=status))
    assert str(status) in collect(store).failed["NRVN"]
    assert len(archive_requests(server)) == 1


def test_a_page_in_place_of_the_list_is_a_failure_and_not_an_empty_day(server, store):
    Edgar(server)
    server.route("/submissions/.*", lambda _: "<html>Busy</html>")
    assert collect(store).failed == {"NRVN": "the reply was not in the service's format"}


def test_the_companys_own_investments_are_not_its_insiders(server, store):
    Edgar(server, [insider_filing(1, trade(shares=10**6), cik=9000002, symbol="TSSL")])
    collect(store)
    assert stored_trades(store).select("cik", "ticker").rows() == [(9000002, None)]
    assert stored_filings(store)["ticker"].to_list() == [None]


def test_the_pace_and_both_hosts(monkeypatch):
    assert client.EDGAR.pace < 10
    assert client.EDGAR.address("/submissions/a.json") == "https://data.sec.gov/submissions/a.json"
    monkeypatch.setenv("NEWSVANE_EDGAR_DATA_URL", "http://127.0.0.1:9")
    assert client.EDGAR.address("/submissions/a.json") == "http://127.0.0.1:9/submissions/a.json"
    assert client.EDGAR.address("/files/a.json") == "https://www.sec.gov/files/a.json"


def test_nothing_is_asked_without_an_email_address(server, store):
    with pytest.raises(InputError, match="name and email"):
        collect(store, contact="newsvane")
    assert server.requests == []


def test_an_import_accounts_for_each_file_and_a_second_adds_nothing(store, tmp_path):
    folder = save(tmp_path / "saved", Filing(1), insider_filing(2, trade(), trade("S")), Filing(3, "S-8"))
    (folder / "cut.txt").write_bytes(Filing(4).submission()[:-60])
    first, second = import_filings(store, folder), import_filings(store, folder)
    assert (first.read, first.added, first.trades, first.skipped) == (4, 2, 2, {"another form": 1})
    assert "cut.txt" in first.failed[0]
    assert (second.added, second.trades, second.skipped["already stored"]) == (0, 0, 2)


@pytest.mark.parametrize("name", ["filings.csv", "filings.parquet"])
def test_importing_an_export_adds_nothing(store, tmp_path, name):
    import_filings(store, save(tmp_path / "saved", Filing(1), insider_filing(2, trade())))
    before = stored_filings(store)
    write_table(before, tmp_path / name)
    again = import_filings(store, tmp_path / name)
    assert (again.added, again.skipped) == (0, {"already stored": 2}) and stored_filings(store).equals(before)


def test_the_brief_has_what_is_new_and_large(server, store):
    now = datetime.now(UTC)
    today = f"{now - timedelta(days=1):%Y%m%d}120000"
    plan = "<aff10b5One>1</aff10b5One>"
    filings = [
        Filing(1, accepted=today),
        Filing(2, accepted="20200501162000"),
        insider_filing(3, trade(shares=4000), trade(shares=2000, price=21), accepted=today),
        insider_filing(4, trade("S", 10**6), accepted=today, extra=plan),
        insider_filing(5, trade("S", 10**4), trade("A", 10**6), accepted=today),
    ]
    Edgar(server, filings)
    collect(store, (date(2020, 1, 1), now.date()))
    new, notable = brief_filings(store, now, datetime.now(UTC))
    assert new["title"].to_list() == ["8-K: results of operations"]
    assert notable["title"].to_list() == ["Owner One (director) bought 6,000 shares for $122,000"]
    assert all(part.is_empty() for part in brief_filings(store, datetime.now(UTC), datetime.now(UTC)))


def test_the_commands_from_collection_to_the_brief_and_the_study(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEWSVANE_EDGAR_CONTACT", "Desk desk@example.com")
    today = f"{datetime.now(UTC) - timedelta(days=1):%Y%m%d}120000"
    purchase = insider_filing(2, trade(shares=9000), accepted=today, owners=[(11, "<b>Owner</b>")])
    Edgar(server, [Filing(1, accepted=today, listed_as="eastern"), purchase], older=[Filing(3)])
    (tmp_path / "companies.csv").write_text("ticker,name\nNRVN,Norvane\n")
    save(tmp_path / "saved", insider_filing(4, trade("S")))
    only_edgar = ("--source", "edgar", "--labeler", "vader")
    for command in (
        ("init", "--universe", "companies.csv"),
        ("backfill", "--since", "2025-05-01", "--until", "2025-05-31", *only_edgar),
        ("import", "filings", "saved"),
        ("run", *only_edgar),
        ("export", "filings", "--out", "filings.csv"),
        ("insiders",),
    ):
        done = CliRunner().invoke(app, command, catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert "2 transactions read, 2 used" in done.stdout
    exported = pl.read_csv(tmp_path / "filings.csv", try_parse_dates=True)
    assert exported.select("accession", "form", "accepted").row(0) == (
        Filing(3).accession,
        "8-K",
        datetime(2025, 5, 1, 20, 20, tzinfo=UTC),
    )
    brief = (tmp_path / "brief.html").read_text()
    assert brief.count("8-K: results of operations") == 1
    assert "&lt;b&gt;Owner&lt;/b&gt; (director) bought 9,000 shares for $180,000" in brief
