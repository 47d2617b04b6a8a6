import csv

import openpyxl
import pytest
from deltalake import DeltaTable
from typer.testing import CliRunner

from newsvane.cli import app
from tests.support.services import FAULTS, Story, hours_ago

FORMULA = '=HYPERLINK("https://example.com","Apple wins great order")'


@pytest.fixture
def newsvane(tmp_path, monkeypatch, services):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_from_init_to_export(newsvane, services, tmp_path):
    services.add(Story("AAPL", FORMULA, hours_ago(2), link="@SUM(A1)"))
    services.faults["google_news", "MSFT"] = FAULTS["503"]
    assert newsvane("init", "AAPL", "msft").exit_code == 0
    failed = newsvane("run", "--labeler", "vader")
    assert failed.exit_code == 1
    assert "MSFT: HTTP 503" in failed.stdout
    assert "MSFT: news from google_news not fetched" in newsvane("status").stdout

    # Readers hold the tables open, one of them part of the way through.
    articles = DeltaTable(tmp_path / "store" / "articles").to_pyarrow_dataset()
    prices = DeltaTable(tmp_path / "store" / "prices").to_pyarrow_dataset().to_batches(batch_size=10)
    assert next(prices).num_rows
    services.faults.clear()
    services.add(Story("MSFT", "Microsoft hosts a fair", hours_ago(1)))
    assert newsvane("run", "--labeler", "vader").exit_code == 0
    assert next(prices).num_rows
    assert articles.count_rows() == 1
    assert newsvane("sql", "select count(*) as n from articles").stdout == "n\n2\n"

    newsvane("export", "articles", "--out", "articles.csv")
    with (tmp_path / "articles.csv").open() as file:
        row = next(csv.DictReader(file))
    assert (row["headline"], row["link"]) == (f"'{FORMULA}", "'@SUM(A1)")
    newsvane("export", "articles", "--out", "articles.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "articles.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == (FORMULA, "s")
    assert newsvane("brief", "--out", "again").stdout.startswith("again")


def test_an_offline_run_asks_no_service(newsvane, services, tmp_path):
    (tmp_path / "news.csv").write_text("company;date;title\nApple Inc.;04/03/2024;Apple wins great order\n")
    newsvane("init", "AAPL")
    assert "1 added" in newsvane("import", "headlines", "news.csv", "--date-order", "dmy").stdout
    assert newsvane("run", "--offline", "--labeler", "vader").exit_code == 0
    assert "Apple wins great order" in (tmp_path / "brief.md").read_text()
    assert not services.server.requests


def test_outside_a_project_the_command_says_how_to_make_one(cli):
    result = cli("status")
    assert (result.returncode, "newsvane init" in result.stderr) == (2, True)
