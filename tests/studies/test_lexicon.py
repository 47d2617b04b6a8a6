import json
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

import newsvane
from newsvane import InputError, LabelerInfo
from newsvane.core.calendar import TradingCalendar
from newsvane.core.headlines import read_headlines
from newsvane.core.universe import read_universe
from newsvane.gate.relevance import run_gate
from newsvane.labelers.dictionaries import LexiconLabeler
from newsvane.labelers.pipeline import label_mentions
from newsvane.returns.daily import daily_returns
from newsvane.studies.text.alignment import aligned_days
from newsvane.studies.text.documents import prepare_documents
from newsvane.studies.text.recipe import Recipe
from newsvane.studies.text.screening import screen_headlines
from newsvane.studies.text.target import check_integrity
from tests.support.word_markets import PLANTED, market


@pytest.fixture(scope="module")
def planted():
    return market(days=100, planted=True)


def study(data, headlines=None, prices=None, **options):
    headlines, prices = data.headlines if headlines is None else headlines, data.prices if prices is None else prices
    return newsvane.lexicon(headlines, prices, universe=data.universe, **{"alone": True} | options)


def test_a_planted_phrase_comes_out_on_top_and_keeps_its_edge(planted):
    result = study(planted, alone=False, labeler="vader", topics=2)
    assert result.entries["term"][0] == PLANTED
    assert result.verdict == result.scorers["logistic"].verdict == "edge"
    assert result.scorers["vader"].verdict == "no edge"
    lexicon = result.scorers["lexicon"]
    assert lexicon.periods["train"].recall >= 0.3
    assert sum(topic["forward"].calls for topic in lexicon.topics.values()) == lexicon.periods["forward"].calls
    assert result.rows.read + result.rows.added == result.rows.used + sum(result.rows.dropped.values())
    assert all(check.passed for check in result.checks)
    assert (result.alignment, result.as_dated) == ("from the close", None)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_noise_has_no_edge(seed):
    assert study(market(seed, days=100)).verdict == "no edge"


def test_companies_that_do_well_fool_only_the_published_precision():
    data = market(days=150, drift=0.008)
    published, guarded = study(data, as_published=True), study(data)
    assert published.scorers["lexicon"].periods["forward"].edge.low > 0
    assert published.name_share > 0.3
    assert guarded.verdict == "no edge"
    assert not any(name.split()[0].lower() in " ".join(guarded.entries["term"]) for name in data.universe["name"])


@pytest.mark.parametrize("target", ["median", "direction"])
def test_labels_match_pandas(planted, target):
    result = study(planted, as_published=True, target=target, min_tickers=26)
    closes = planted.prices.to_pandas().pivot(index="date", columns="ticker", values="adj_close")
    moves = (closes.shift(-1) / closes - 1).stack().rename("move").rename_axis(["day", "ticker"])
    rows = result.documents.to_pandas().join(moves, on=["day", "ticker"])
    assert rows["return"].to_numpy() == pytest.approx(rows["move"].to_numpy())
    assert (rows["label"] == (rows["return"] > (rows["median"] if target == "median" else 0))).all()
    if target == "median":
        # The median also counts ticker-days too short to be documents, so it is exact on most days only.
        assert np.isclose(rows.groupby("day")["move"].transform("median"), rows["median"]).mean() > 0.5
        assert (rows["return"] == rows["median"]).any()
        assert result.rows.thin_days == 100 - rows["day"].nunique() > 0
    else:
        assert result.rows.thin_days == 0


def test_later_prices_and_row_order_change_nothing_that_is_learned(planted):
    first = study(planted)
    later = pl.col("date") > first.periods["test"].first
    noise = pl.Series(np.random.default_rng(0).uniform(0.95, 1.05, planted.prices.height))
    prices = planted.prices.with_columns(pl.col("close", "adj_close") * pl.when(later).then(noise).otherwise(1))
    second = study(planted, planted.headlines.sample(fraction=1, shuffle=True, seed=1), prices)
    assert second.entries.equals(first.entries)
    assert second.grid.equals(first.grid)
    assert second.scorers["lexicon"].threshold == first.scorers["lexicon"].threshold
    assert second.scorers["lexicon"].periods["forward"] != first.scorers["lexicon"].periods["forward"]


def test_periods(planted):
    guarded, published = study(planted), study(planted, as_published=True, forward_from="2024-05-01", test_days=10)
    train, test, forward = guarded.periods.values()
    assert train.first < guarded.held_out.first < guarded.held_out.last == train.last < test.first < forward.first
    train, test, forward = published.periods.values()
    assert test.last < train.first
    assert (test.days, forward.first, published.held_out) == (10, date(2024, 5, 1), None)
    assert study(planted, forward_from="2024-05-20").verdict == "insufficient"


@pytest.mark.parametrize("as_published", [False, True])
def test_the_saved_table_gives_the_study_s_scores(planted, tmp_path, as_published):
    result = study(planted, as_published=as_published)
    result.entries.write_csv(tmp_path / "lexicon.csv")
    universe = read_universe(planted.universe)
    headlines = read_headlines(planted.headlines, need_times=True)
    screened = screen_headlines(headlines, universe, result.recipe)
    mentions = prepare_documents(screened, universe, daily_returns(planted.prices), result.recipe).mentions
    labels = label_mentions(
        run_gate(mentions, universe).with_columns(passed=True), LexiconLabeler(tmp_path / "lexicon.csv")
    )
    scores = labels["score"].to_numpy()[: mentions.height]
    totals = np.bincount(mentions["document"].to_numpy(), scores * np.sqrt(15 / (1 - scores**2)))
    assert result.documents["lexicon"].to_numpy() == pytest.approx((1 + totals / np.sqrt(totals**2 + 15)) / 2)


def test_entries_count_days_not_uses(planted):
    result = study(planted, planted.headlines.with_columns(pl.col("headline") + " zebra 1 zebra"), as_published=True)
    train = result.documents.filter(period="train")
    zebras = result.entries.filter(pl.col("term").str.contains("zebra"), pl.col("days") > 0)
    assert zebras.select("term", "days", "ones").rows() == [("zebra zebra", train.height, train["label"].sum())]


def test_notices_and_undated_rows_are_dropped_by_reason(planted):
    name, row = planted.universe["name"][0], planted.headlines.filter(ticker=planted.universe["ticker"][0]).head(1)
    extra = [
        row.with_columns(headline=pl.lit(f"NYSE ORDER IMBALANCE {name} 5000 SHARES ON SELL SIDE")),
        row.with_columns(headline=pl.lit(f"SHAREHOLDER ALERT: claims against {name}")),
        row.with_columns(headline=pl.lit(f"{name} hires"), published_utc=None),
    ]
    dropped = study(planted, pl.concat([planted.headlines, *extra], how="vertical_relaxed")).rows.dropped
    assert dropped["noise: machine-made notice"] == dropped["noise: law-firm advert"] == dropped["no date"] == 1


@pytest.mark.parametrize(("unknown", "alignment"), [((), "from the open"), (("open",), "from the close")])
def test_a_reaction_to_news_with_only_a_date_is_no_edge(unknown, alignment):
    data = market(days=150, after_close=True, dates_only=True)
    result = study(data, prices=data.prices.drop(unknown))
    assert (result.verdict, result.alignment) == ("no edge", alignment)
    assert all(check.passed for check in result.checks)
    assert result.as_dated.periods["forward"].edge.low > 0
    assert study(data, prices=data.prices.drop(unknown), as_published=True).verdict == "edge"


def test_a_phrase_planted_by_date_is_found_from_the_open_and_else_shown_with_a_caution():
    data = market(seed=1, planted=True, dates_only=True)
    with_opens, without = study(data), study(data, prices=data.prices.drop("open"))
    assert (with_opens.verdict, with_opens.entries["term"][0]) == ("edge", PLANTED)
    assert (without.verdict, without.to_dict()["as_dated"]["strongest"][0]) == ("no edge", PLANTED)
    for shown in (repr(without), without.to_html()):
        assert f"led by {PLANTED}" in shown and "mere reaction" in shown


@pytest.mark.parametrize(
    ("alignment", "days"),
    [
        ("as dated", [7, 7, 8, 11, 7, 8, 11]),
        ("from the close", [7, 8, 8, 11, 8, 11, 11]),
        ("from the open", [7, 7, 7, 8, 7, 8, 8]),
    ],
)
def test_the_day_before_the_label_s(alignment, days):
    # Thursday 7 March 2024 closes at 21:00 UTC. Then Saturday, and the bare dates of Thursday, Friday and Saturday.
    moments = [(7, 20, 40), (7, 20, 50), (7, 22, 0), (9, 12, 0), (7, 0, 0), (8, 0, 0), (9, 0, 0)]
    published = [datetime(2024, 3, *moment, tzinfo=UTC) for moment in moments]
    news = pl.DataFrame({"published": published, "precision": ["exact"] * 4 + ["date"] * 3})
    calendar = TradingCalendar.covering(date(2024, 3, 1), date(2024, 3, 31))
    assert aligned_days(news, calendar, alignment).dt.day().to_list() == days


def test_checks_catch_bare_dates_and_a_misaligned_return(planted):
    dated = study(planted, planted.headlines.with_columns(pl.col("published_utc").dt.date()), as_published=True)
    assert [check.name for check in dated.checks if not check.passed] == ["The label follows the news"]
    assert "only a date" in dated.warnings[0]

    returns, headlines = daily_returns(planted.prices), read_headlines(planted.headlines, need_times=True)
    universe = read_universe(planted.universe)
    documents = prepare_documents(screen_headlines(headlines, universe, Recipe()), universe, returns, Recipe())
    same_day = documents.table.with_columns(returns.horizon(documents.table, "same").alias("return"))
    checks = check_integrity(same_day, documents.mentions, planted.prices, returns, Recipe(), documents.alignment)
    assert [check.name for check in checks if not check.passed] == ["The return is the next day's"]


class Flaky:
    info = LabelerInfo("flaky", "1")

    def label(self, pairs):
        return pairs.select(label=pl.when(~pl.col("headline").str.contains("lantern")).then(pl.lit("neutral")))


def test_failed_labels_are_not_neutral(planted):
    result = study(planted, labeler=Flaky(), as_published=True)
    assert result.failed["flaky"] > 0
    assert result.scorers["flaky"].periods["train"].unscored > 0


def test_headlines_without_names_need_no_gate(planted):
    nameless = planted.headlines.with_columns(pl.col("headline").str.replace_all(r"\b[A-Z]\w+", ""))
    with pytest.raises(InputError, match="--no-gate"):
        study(planted, nameless)
    assert study(planted, nameless, gate=False).entries["term"][0] == PLANTED


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_tickers": 41}, "--target direction"),
        ({"target": "mean"}, "median or direction"),
        ({"forward_from": "03/04/2024"}, "must be a date"),
        ({"forward_from": "2030-01-01"}, "no forward days"),
        ({"test_days": 99}, "left to train on"),
        ({"topics": -1}, "within 1 to 200"),
    ],
)
def test_bad_options(planted, options, message):
    with pytest.raises(InputError, match=message):
        study(planted, as_published=True, **options)


def test_unusable_prices(planted):
    with pytest.raises(InputError, match="--prices"):
        newsvane.lexicon(planted.headlines)
    with pytest.raises(InputError, match="same label"):
        study(planted, prices=planted.prices.with_columns(close=1.0, adj_close=1.0))
    with pytest.raises(InputError, match="same tickers and dates"):
        study(planted, prices=planted.prices.with_columns(pl.col("ticker") + "X"), as_published=True)


def test_the_command_writes_a_page_figures_and_a_labeler(planted, cli, tmp_path):
    done = cli("lexicon", *planted.write(tmp_path), "--out", "study", "--alone")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Edge.")
    figures = json.loads((tmp_path / "study/lexicon.json").read_text(), parse_constant=pytest.fail)
    assert figures["strongest"][0]["term"] == PLANTED
    assert figures["scorers"]["lexicon"]["periods"]["forward"]["edge"]["low"] > 0
    assert (tmp_path / "study/lexicon.html").read_text().count("<svg") == 3
    rows = newsvane.label("Norvane buys copper lanterns", name="Norvane", labeler=str(tmp_path / "study/lexicon.csv"))
    assert rows["label"][0] == "positive"


def test_a_project_gives_the_same_study_as_its_files(planted, tmp_path):
    project = newsvane.Project.init(folder=tmp_path / "project", universe=planted.universe)
    project.import_("headlines", planted.headlines)
    project.import_("prices", planted.prices)
    stored = newsvane.lexicon(project=project.folder, alone=True)
    assert stored.entries["term"][0] == PLANTED
    assert stored.verdict == "edge"
    assert stored.rows.used == pytest.approx(study(planted).rows.used, rel=0.02)
