from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.core.universe import Company, Universe
from newsvane.gate import relevance
from newsvane.gate.noise import LAW_FIRM_NOISE, OPTIONS_NOISE
from tests.support.gating import NAMES, gate


@pytest.mark.parametrize(
    ("ticker", "headline"),
    [
        ("COST", "Cost of childcare climbs again"),
        ("COST", "RISING COST OF RENT HITS FAMILIES"),
        ("SG", "Societe Generale profit beats forecasts"),
        ("TECH", "Big TECH stocks slide"),
        ("ALL", "ALL you need to know about bonds"),
        ("TGT", "Broker Raises Boeing Price Target To $300"),
        ("TGT", "Inflation stays above target"),
        ("TGT", "Hackers Target Regional Banks"),
        ("V", "US Tightens H-1B Visa Rules"),
        ("V", "Tourists face visa delays"),
    ],
)
def test_a_word_is_not_the_company(ticker, headline):
    assert gate([headline], ticker).select("passed", "gate_reason").rows() == [(False, relevance.NOT_NAMED)]


@pytest.mark.parametrize(
    ("ticker", "headline"),
    [
        ("COST", "Costco lifts membership fee"),
        ("COST", "Why $COST keeps climbing"),
        ("SG", "Salad chain (SG) raises outlook"),
        ("TGT", "Target cuts its forecast"),
        ("V", "Visa profit beats"),
        ("META", "Instagram hit by outage"),
        ("JPM", "Citi downgrades JPMorgan to Neutral"),
        ("JPM", "JPMorgan upgrades its outlook for interest income"),
        ("NKE", "Nike Analyst Raises Price Target To $150"),
        ("NRVN", "Norvane to pay $400 million to settle class action"),
    ],
)
def test_the_company_passes(ticker, headline):
    assert gate([headline], ticker)["passed"].to_list() == [True]


def test_a_wrong_tag_is_rerouted_and_added_once():
    rows = gate(["Tessaly Foods recalls frozen meals", "Mayor posts flood photos on Facebook"])
    assert rows.select("row", "ticker", "passed", "rerouted_to", "added").rows() == [
        (0, "NRVN", False, "TSLY", False),
        (1, "NRVN", False, None, False),
        (0, "TSLY", True, None, True),
    ]
    assert rows["masked"][2] == "[TARGET] recalls frozen meals"


def test_working_in_slices_changes_nothing(monkeypatch):
    headlines = ["Tessaly Foods recalls frozen meals", "Norvane profit beats", "Nike cuts its forecast"]
    whole = gate(headlines)
    monkeypatch.setattr(relevance, "_SLICE_ROWS", 2)
    assert whole["added"].to_list() == [False, False, False, True, True]
    assert gate(headlines).equals(whole)


def test_a_bank_that_only_speaks_gives_way_to_the_stock():
    first = gate(["JPMorgan upgrades Nike"], "JPM").row(0, named=True)
    assert (first["gate_reason"], first["rerouted_to"]) == (relevance.ONLY_SPEAKER, "NKE")


def test_a_roundup_has_no_one_subject():
    assert gate(["Stocks to watch: Nike, Costco"])["rerouted_to"].to_list() == [None]


@pytest.mark.parametrize(
    ("headline", "reason"),
    [
        ("NRVN Jan 2026 150.000 call (NRVN260116C00150000)", OPTIONS_NOISE),
        ("Looking At Norvane's Recent Unusual Options Activity", OPTIONS_NOISE),
        ("SHAREHOLDER ALERT: Quill & Vetch reminds Norvane investors of deadline", LAW_FIRM_NOISE),
        (None, relevance.NO_HEADLINE),
    ],
)
def test_noise_is_screened_with_its_reason(headline, reason):
    assert gate([headline, "Norvane"])["gate_reason"][0] == reason


def test_a_headline_goes_to_the_holder_of_the_symbol_on_its_date():
    universe = Universe(
        [Company("ZZZ", "Zorbel", valid_to=date(2024, 3, 5)), Company("ZZZ", "Quillon", valid_from=date(2024, 3, 7))]
    )
    rows = gate(["ZZZ rises", "ZZZ rises", "ZZZ rises", "Zorbel rises"], "ZZZ", [0, 24, 48, 48], universe)
    assert rows.select("name", "passed").rows() == [("Zorbel", 1), (None, 0), ("Quillon", 1), ("Quillon", 0)]


words = st.sampled_from([*NAMES.values(), *NAMES, "upgrades", "Price", "(", "$", "[TARGET]", "é", "\\"])


@given(
    st.lists(st.lists(words, min_size=1, max_size=5).map(" ".join), min_size=1, max_size=4), st.sampled_from([*NAMES])
)
def test_every_row_is_decided_with_a_reason_and_by_itself(headlines, ticker):
    rows = gate(headlines, ticker)
    given_rows = rows.head(len(headlines))
    assert given_rows["headline"].to_list() == headlines
    assert rows["gate_reason"].null_count() == 0
    assert rows["added"].sum() == rows["rerouted_to"].count()
    assert gate(headlines[-1:], ticker).drop("row").row(0) == given_rows.drop("row").row(-1)


def test_a_namesake_draws_no_headline_from_another_ticker():
    universe = Universe([Company("NRVN", "Norvane"), Company("TRV", "Travelers"), Company("TSN", "Tyson Foods")])
    headlines = ["Travelers face delays", "Crowd cheers Tyson", "Travelers profit doubles", "Tyson Foods shuts plant"]
    assert gate(headlines, universe=universe)["rerouted_to"].to_list()[:4] == [None, None, "TRV", "TSN"]


def test_a_name_that_only_contains_a_brokers_is_no_broker():
    assert gate(["HubSpot upgrades platform"], "HUBS", universe=Universe([Company("HUBS", "HubSpot")]))["passed"].item()
