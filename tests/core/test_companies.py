from datetime import date

import polars as pl
import pytest

from newsvane import InputError
from newsvane.core.mentions import mask_targets
from newsvane.core.names import short_names
from newsvane.core.tickers import normalise_ticker
from newsvane.core.universe import Company, Universe, read_universe, universe_for


@pytest.mark.parametrize(
    ("name", "expected", "never"),
    [
        ("Costco Wholesale Corporation", "Costco", "Wholesale"),
        ("Coca-Cola Company (The)", "Coca-Cola", "Coca"),
        ("MICRON TECHNOLOGY INC", "MICRON", "TECHNOLOGY"),
        ("Charles Schwab Corporation", "Schwab", "Charles"),
        ("Morgan Stanley", "Morgan Stanley", "Morgan"),
        ("Texas Instruments", "Texas Instruments", "Texas"),
        ("General Dynamics Corp", "General Dynamics", "General"),
        ("Meta Platforms, Inc.", "Facebook", "Platforms"),
        ("Apple Inc. Common Stock", "Apple", "Common Stock"),
        ("ALPHABET INC-CL A", "Google", "CL A"),
        ("U.S. Bancorp", "US Bancorp", "Bancorp"),
        ("Northern Trust", "Northern Trust", "Northern"),
        ("UNITED THERAPEUTICS CORP", "UNITED THERAPEUTICS", "UNITED"),
        ("W. W. Grainger", "Grainger", "W."),
        ("Bristol Myers Squibb", "Bristol", "Myers"),
        ("Alphabet Inc. (Class A)", "Google", "Class"),
    ],
)
def test_short_names(name, expected, never):
    names = short_names(Company("X", name))
    assert expected in names
    assert never not in names


@pytest.mark.parametrize(
    ("ticker", "name", "headline", "masked"),
    [
        ("NVDA", "Nvidia", "NVIDIA Corp. (NASDAQ:NVDA) tops views", "[TARGET] tops views"),
        ("TGT", "Target Corporation", "Citi Lifts Target Price Target", "Citi Lifts [TARGET] Price Target"),
        ("EL", "Estée Lauder Companies", "Estee Lauder's sales dip", "[TARGET]'s sales dip"),
        ("JNJ", "Johnson & Johnson", "Johnson and Johnson, J&J", "[TARGET], [TARGET]"),
        ("BRK-B", "Berkshire Hathaway", "Buffett sells; $brk.b flat", "[BRAND] sells; [TARGET] flat"),
        ("LOW", "Lowe's", "Beats for TGT, LOW at a new low", "Beats for TGT, [TARGET] at a new low"),
        ("MCD", "MCDONALDS CORP", "McDonald's sales rise", "[TARGET] sales rise"),
        ("LOW", "LOWES COMPANIES INC", "Lowe's sales rise", "[TARGET] sales rise"),
        ("ORLY", "O REILLY AUTOMOTIVE INC", "O'Reilly sales rise", "[TARGET] sales rise"),
        ("GAP", "GAP INC", "Gap sales rise", "[TARGET] sales rise"),
        ("JBHT", "HUNT J B TRANSPORT SERVICES INC", "J.B. Hunt sales rise", "[TARGET] sales rise"),
        ("COF", "CAPITAL ONE FINANCIAL CORP", "Capital One sales rise", "[TARGET] sales rise"),
        ("GIS", "GENERAL MILLS INC", "General Mills sales rise", "[TARGET] sales rise"),
        ("AAPL", "Apple Inc.", "apple sales rise", "[TARGET] sales rise"),
        ("TGT", "Target Corp", "Will Target Beat?", "Will [TARGET] Beat?"),
        ("TGT", "Target Corp", "Q3 2021 Target Corp Earnings", "Q3 2021 [TARGET] Earnings"),
        ("ARM", "Arm Holdings", "SoftBank's Arm files", "SoftBank's [TARGET] files"),
        ("SHEL", "Shell plc", "Zorbel sells wells to Shell", "Zorbel sells wells to [TARGET]"),
        ("SPGI", "S&P Global", "S&P 500 dips; S&P Global up", "S&P 500 dips; [TARGET] up"),
        ("SPY", "S&P 500", "Dow, S&P 500 close at records", "Dow, [TARGET] close at records"),
        ("IBM", "IBM", "IBMs cloud sales slow", "[TARGET] cloud sales slow"),
        ("ROKU", "Roku", "Rokus users grow", "[TARGET] users grow"),
        ("NDAQ", "Nasdaq, Inc.", "Zorbel (NASDAQ:ZRB) joins Nasdaq 100", "Zorbel (NASDAQ:ZRB) joins Nasdaq 100"),
        ("UAL", "United Airlines", "United cuts United States routes", "[TARGET] cuts United States routes"),
        ("COO", "Cooper Companies", "Zorbel names COO", "Zorbel names COO"),
        ("Q", "Q+ (a)* [b", "Q+ [TARGET] nothing", "Q+ [target] nothing"),
    ],
)
def test_masking(ticker, name, headline, masked):
    assert mask_targets(pl.DataFrame({"ticker": [ticker], "name": [name], "headline": [headline]})).item() == masked


def test_ticker_spellings():
    assert {normalise_ticker(text) for text in ("BRK.B", "brk-b", "$BRK/B", "NYSE: BRK.B", "BRK B")} == {"BRK-B"}
    assert {normalise_ticker(text) for text in ("aapl.us", "AAPL:US", "AAPL.O", "AAPL UW Equity")} == {"AAPL"}
    assert normalise_ticker("bp.l") == "BP.L"


def test_a_universe_file(tmp_path):
    (tmp_path / "u.csv").write_text(
        "Symbol;Company;Aliases;GICS Sector;CIK;Valid To\n"
        "nrvn;Norvane, Inc.;NV Ships|Norv;Industrials;0042;2024-01-31\n"
        "AAPL;;;;;\n"
    )
    norvane, apple = read_universe(tmp_path / "u.csv").companies
    assert norvane == Company("NRVN", "Norvane, Inc.", ("NV Ships", "Norv"), "Industrials", 42, None, date(2024, 1, 31))
    assert apple.name.startswith("Apple")


def test_a_symbol_with_no_known_name_is_an_error():
    with pytest.raises(InputError, match=r"NRVN.*--universe"):
        Universe.known(["AAPL", "NRVN"])


def test_two_holders_of_a_symbol_must_not_overlap():
    with pytest.raises(InputError, match="ZZZ is listed twice"):
        read_universe(pl.DataFrame({"ticker": ["ZZZ", "ZZZ"], "name": ["Zed One", "Zed Two"]}))


def test_a_universe_as_pandas_and_databases_write_it():
    row = {"ticker": ["A"], "name": ["Acme"], "synonyms": ["['One', 'Two']"], "valid_to": ["9999-12-31"]}
    assert read_universe(pl.DataFrame(row)).companies == (Company("A", "Acme", ("One", "Two")),)


def test_a_name_column_that_holds_the_publisher_is_refused():
    with pytest.raises(InputError, match="--column name="):
        universe_for(pl.DataFrame({"ticker": ["AAPL", "MSFT"], "name": "Daily Wire Desk"}), None)
    assert len(universe_for(pl.DataFrame({"ticker": ["GOOG", "GOOGL"], "name": "Google"}), None).companies) == 2


@pytest.mark.parametrize(
    "text", ["AAPL\nbrk.b\n\nMSFT\n", "aapl\nbrk-b\nmsft", "AAPL, BRK.B, MSFT\n", "Stock\nAAPL\nBRK.B\nMSFT"]
)
def test_a_bare_list_of_tickers_is_a_universe(text, tmp_path):
    (tmp_path / "list.txt").write_text(text)
    assert read_universe(tmp_path / "list.txt").tickers == ["AAPL", "BRK-B", "MSFT"]


@pytest.mark.parametrize("header", ["Watchlist", "name"])
def test_another_header_is_not_taken_for_a_ticker(header):
    with pytest.raises(InputError, match="no ticker column"):
        read_universe(pl.DataFrame({header: ["AAPL"]}))


def test_a_list_may_start_with_a_ticker_that_looks_like_a_header(saved):
    assert read_universe(saved("SYM\nTIC\nAAPL\n"), need_names=False).tickers == ["SYM", "TIC", "AAPL"]
    assert read_universe(saved("RIC\nAAPL.O\n")).tickers == ["AAPL"]
    assert read_universe(saved("tic\nAAPL\n")).tickers == read_universe(["aapl"]).tickers == ["AAPL"]


def names_for(tickers, names):
    return [company.name for company in universe_for(pl.DataFrame({"ticker": tickers, "name": names}), None).companies]


def test_a_column_of_names_that_only_repeats_the_tickers_gives_way_to_the_known_ones():
    symbols = ["AAPL", "MSFT", "NVDA", "NRVN"]
    assert names_for(symbols, symbols) == ["NRVN", "Apple Inc.", "Microsoft", "Nvidia"]
    assert read_universe(pl.DataFrame({"ticker": symbols, "name": symbols})).companies[0].name == "Apple Inc."


@pytest.mark.parametrize(
    ("tickers", "names"),
    [(["HP"], ["HP"]), (["HAL", "INFY"], ["HAL", "Infosys"]), (["HAL", "NTPC", "ONGC"], ["HAL", "NTPC", "ONGC"])],
)
def test_a_name_that_looks_like_another_companys_symbol_stands(tickers, names):
    rows = pl.DataFrame({"ticker": tickers, "name": names})
    assert names_for(tickers, names) == [company.name for company in read_universe(rows).companies] == names
    assert universe_for(rows, Universe([Company("NRVN", "Norvane")])).tickers == ["NRVN", *tickers]


def test_a_fund_is_known_by_its_index_and_not_by_its_sponsor():
    names = short_names(Universe.known(["qqq"]).companies[0])
    assert "Nasdaq-100" in names
    assert "Invesco" not in names
