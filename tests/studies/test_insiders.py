import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import newsvane
from newsvane.core.calendar import TradingCalendar
from newsvane.core.export import write_table
from newsvane.evidence.intervals import Estimate
from newsvane.sources.edgar.saved import read_trades
from newsvane.studies.insider_series import mark_trades
from newsvane.studies.insiders import _decide, relate_to_news
from newsvane.studies.simulation import Scenario, simulate
from tests.support.edgar import insider_filing, save, trade

NEXT_DAY, NEXT_WEEK = "20250502180000", "20250508180000"
FUND, MANAGER = (21, "Fund"), (22, "Manager")


def counted(folder, *filings):
    marked = mark_trades(read_trades(save(folder, *filings)))
    return marked.filter(pl.col("excluded").is_null()).select(pl.col("filed").dt.day(), "shares").rows()


def test_the_series_is_dated_by_publication_and_holds_only_decisions(tmp_path):
    notes = {"F1": "Under a Rule 10b5-1 plan."}
    others = [trade("A"), trade("M"), trade("F"), trade("P", derivative=True), trade("P", 7, flag="D")]
    save(
        tmp_path,
        insider_filing(1, trade("P", 100, 10), trade("P", 200, 11), *others, accepted="20250501155900"),
        insider_filing(2, trade("S", 50, 12), trade("S", 5, None), accepted="20250502160100"),
        insider_filing(3, trade("S", 70, 10, notes=["F1"]), footnotes=notes, accepted="20250502160200"),
    )
    study = newsvane.insiders(tmp_path)
    assert study.series.select("day", "purchases", "sales", "net_value", "unpriced", "flow_ratio").rows() == [
        (date(2025, 5, 1), 1, 0, 3200, 0, 1),
        (date(2025, 5, 5), 0, 1, -600, 1, -1),  # after Friday's close
    ]
    reasons = ("grant", "exercise", "tax", "not common stock", "code and direction disagree")
    assert (study.read, study.used) == (10, 4)
    assert study.dropped == dict.fromkeys((*reasons, "planned under Rule 10b5-1"), 1)
    assert newsvane.insiders(tmp_path, planned=True).series.select("sales", "value_planned").row(1) == (2, 700)


def test_joint_filers_count_once_in_one_form_or_several(tmp_path):
    assert counted(
        tmp_path,
        insider_filing(1, trade(), owners=[FUND, MANAGER]),
        insider_filing(2, trade(held="I"), owners=[(23, "Partner")], accepted=NEXT_DAY),
    ) == [(1, 1000)]


def test_equal_trades_by_two_holders_or_twice_in_one_form_all_count(tmp_path):
    filings = insider_filing(1, trade(), trade(), owners=[FUND]), insider_filing(2, trade(), owners=[MANAGER])
    assert counted(tmp_path, *filings) == [(1, 1000)] * 3


@pytest.mark.parametrize(
    ("restated", "added"),
    [
        ([trade(), trade(shares=300)], []),
        ([trade(shares=1200, after=1)], []),
        ([trade(day="2025-04-28")], []),
        ([trade(shares=5), trade(), trade(shares=300)], [(8, 5)]),
        ([trade(shares=5, day="2025-04-25")], [(8, 5)]),
    ],
    ids=["all", "an amount", "a date", "a row left out", "a day left out"],
)
def test_an_amendment_adds_only_what_was_left_out(tmp_path, restated, added):
    original = insider_filing(1, trade(), trade(shares=300))
    amendment = insider_filing(2, *restated, amends="2025-05-01", accepted=NEXT_WEEK)
    assert counted(tmp_path, original, amendment) == [(1, 1000), (1, 300), *added]


def test_an_amendment_is_not_matched_with_another_owners_form(tmp_path):
    amendment = insider_filing(2, trade(after=1), owners=[FUND], amends="2025-05-01", accepted=NEXT_WEEK)
    assert counted(tmp_path, insider_filing(1, trade()), amendment) == [(1, 1000), (8, 1000)]


def test_exported_trades_give_the_same_series(tmp_path):
    folder = save(
        tmp_path / "saved",
        insider_filing(1, trade(), trade("F")),
        insider_filing(2, trade("S"), accepted="20250502093000"),
    )
    write_table(mark_trades(read_trades(folder)), tmp_path / "trades.csv")
    assert newsvane.insiders(tmp_path / "trades.csv").series.equals(newsvane.insiders(folder).series)


def test_a_table_in_a_user_s_own_wording():
    table = pl.DataFrame(
        {
            "Symbol": "NRVN",
            "Filing Date": ["2024-03-14", "2024-04-15", "2024-04-15", "2024-04-16", "2024-05-15"],
            "Insider Name": "Jo Doe",
            "Form Type": ["4", "4", "4", "4/a", "4"],
            "Code": "P",
            "Kind": "Buy",
            "Shares": [1000, 1000, 1000, 1000, 50],
            "10b5-1": ["no", "no", "no", "no", "yes"],
        }
    )
    study = newsvane.insiders(table)
    assert study.series["day"].to_list() == [date(2024, 3, 14), date(2024, 4, 15)]
    reasons = ("also reported in another form", "restated by an amendment", "planned under Rule 10b5-1")
    assert study.dropped == dict.fromkeys(reasons, 1)


def test_a_look_that_passes_only_at_five_percent_decides_nothing():
    def spreads(p):
        return dict.fromkeys(("before", "after", "after less before"), Estimate()) | {"around": Estimate(2, 1, 3, p=p)}

    assert (_decide(spreads(0.03)), _decide(spreads(0.01))) == ("nothing", "confirms")


def as_trades(stories):
    code = pl.when(pl.col("value") > 0).then(pl.lit("P")).otherwise(pl.lit("S"))
    return stories.filter(pl.col("value") != 0).select("ticker", accepted="published", code=code, shares=100)


@pytest.mark.parametrize(
    ("planted", "verdict"), [({"tradable": 0.01}, "predicts"), ({"previous": 0.02}, "follows"), ({}, "nothing")]
)
def test_a_planted_effect_on_returns_gets_the_audits_verdict(planted, verdict):
    market = simulate(Scenario(seed=1, **planted))
    study = newsvane.insiders(as_trades(market.stories), market.prices)
    votes = market.stories.filter(pl.col("value") != 0).select("ticker", "published", "value")
    audited = newsvane.audit(votes, market.prices, signal="value").to_dict()["signals"]["value"]
    assert study.returns.verdict == audited["verdict"] == verdict
    assert study.returns.detectable == pytest.approx(audited["detectable"])


@pytest.mark.parametrize(
    ("shift", "sign", "verdict"),
    [(3, 1, "leads"), (-3, 1, "lags"), (0, 1, "confirms"), (0, -1, "contradicts"), (0, 0, "nothing")],
)
def test_a_planted_order_between_insiders_and_news(shift, sign, verdict):
    rng = np.random.default_rng(4)
    calendar = TradingCalendar.covering(date(2024, 1, 1), date(2024, 1, 1) + timedelta(days=400))
    days = calendar.sessions["day"].slice(20, 300)
    flow = rng.choice([-1.0, 0, 1], (300, 20), p=[0.03, 0.95, 0.02])
    tone = rng.normal(0, 0.5, flow.shape) + sign * np.roll(flow, shift, axis=0)
    grid = pl.DataFrame(
        {"day": days.gather(np.arange(flow.size) // 20), "ticker": np.tile(np.arange(20), 300).astype(str)}
    )
    series = grid.with_columns(flow_ratio=flow.ravel()).filter(pl.col("flow_ratio") != 0)
    relation = relate_to_news(series, grid.with_columns(value=tone.ravel()), calendar)
    assert relation.verdict == verdict
    assert relation.spreads["same day"].estimate == pytest.approx(2 * sign * (shift == 0), abs=0.2)


def test_the_command_on_files(cli, tmp_path):
    market = simulate(Scenario(tradable=0.01))
    market.write(tmp_path)
    write_table(as_trades(market.stories).with_columns(paid=20), tmp_path / "trades.csv")
    news = ("--headlines", "headlines.csv", "--signal", "vendor_score", "--column", "price=paid")
    done = cli("insiders", "trades.csv", "--prices", "prices.csv", *news, "--out", "study")
    assert done.returncode == 0 and "Returns: predicts" in done.stdout
    saved = json.loads((tmp_path / "study" / "insiders.json").read_text())
    assert saved["news"]["verdict"] == "confirms" and saved["rows"]["read"] == saved["rows"]["used"]
    assert pl.read_csv(tmp_path / "study" / "insider_flow.csv")["ticker"].n_unique() == 40


def test_a_few_forms_are_insufficient(tmp_path):
    market = simulate(Scenario(days=20))
    save(tmp_path, insider_filing(1, trade(), accepted="20240110180000"))
    study = newsvane.insiders(tmp_path, market.prices, market.headlines(), signal="vendor_score")
    assert (study.returns.verdict, study.news.verdict) == ("insufficient", "insufficient")
    assert "blocks of 10 days" in repr(study)
