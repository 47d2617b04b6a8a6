from datetime import date

import polars as pl
import pytest

from newsvane import InputError
from newsvane.core.mentions import mask_targets
from newsvane.core.names import short_names
from newsvane.core.universe import Company, Universe, normalise_ticker, read_universe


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
        ("Q", "Q+ (a)* [b", "Q+ [TARGET] nothing", "Q+ [target] nothing"),
    ],
)
def test_masking(ticker, name, headline, masked):
    assert mask_targets(pl.DataFrame({"ticker": [ticker], "name": [name], "headline": [headline]})).item() == masked


def test_ticker_spellings():
    assert {normalise_ticker(text) for text in ("BRK.B", "brk-b", "$BRK/B", "NYSE: BRK.B", "BRK B")} == {"BRK-B"}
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
