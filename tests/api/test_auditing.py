import hashlib
import json
import runpy
import shlex
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest
from lxml import html
from pytest import approx

import newsvane
from newsvane import InputError, LabelerInfo
from newsvane.api import audit_signals, commitments
from newsvane.evidence import ledger as ledgers
from newsvane.studies.simulation import Scenario, simulate
from tests.support.markets import DAYS, closes, signal_file

SMALL = {"days": 30, "tickers": 12, "stories_per_day": 2}


class Keywords:
    """Reads the simulator's headlines by their verbs, and fails on any that contain `fail_on`."""

    def __init__(self, name="keywords", cutoff=None, good="beats|raises|wins|buyback|upgraded", fail_on="^$"):
        self.info, self.good, self.fail_on, self.seen = LabelerInfo(name, name, cutoff=cutoff), good, fail_on, set()

    def label(self, pairs):
        self.seen |= set(pairs["ticker"])
        text = pl.col("headline").str
        label = pl.when(text.contains(self.good)).then(pl.lit("positive"))
        label = label.when(text.contains("misses|cuts|recalls|lay off|fined|downgraded")).then(pl.lit("negative"))
        status = pl.when(text.contains(self.fail_on)).then(pl.lit("failed")).otherwise(pl.lit("labelled"))
        return pairs.select(status=status, label=label.otherwise(pl.lit("neutral")))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def market():
    return simulate(Scenario(**SMALL, same=0.04))


def audit_headlines(market, headlines=None, **options):
    headlines = market.headlines() if headlines is None else headlines
    return newsvane.audit(headlines, market.prices, universe=market.universe, **options)


def test_benzinga_gives_the_reference_figures_through_the_command(shared, cli, tmp_path):
    headlines, prices = (shared / "data/benzinga" / f"{name}.csv.gz" for name in ("headlines", "prices"))
    arguments = ["audit", str(headlines), "--prices", str(prices), "--signal", "finbert_label", "--out", "the out"]
    done = cli(*arguments)
    assert done.returncode == 0 and done.stdout.startswith("finbert_label: coincides"), done.stderr
    result = json.loads((tmp_path / "the out/audit.json").read_text())
    signal = result["signals"]["finbert_label"]
    spreads = {(each["horizon"], each["basis"]): each for each in signal["spreads"]}
    for horizon, expected in {"previous": [55, 39], "same": [109, 75], "next": [-3, 6]}.items():
        assert [round(1e4 * spreads[horizon, basis]["estimate"]) for basis in ("raw", "excess")] == expected
    assert [spreads["same", "raw"][side] for side in ("positive", "negative", "neutral")] == [6256, 4612, 17539 - 10868]
    assert result["rows"] == {"read": 45991, "used": 45991, "dropped": {}}
    assert result["inputs"][0]["sha256"] == hashlib.sha256(headlines.read_bytes()).hexdigest()
    assert shlex.split(result["command"]) == ["newsvane", *arguments]
    assert 0 < signal["detectable"] < 0.002


def test_any_row_order_gives_identical_results(market):
    def results(headlines, prices):
        found = newsvane.audit(headlines, prices, universe=market.universe, labeler=Keywords(), signal="vendor_score")
        return found.to_dict() | {"inputs": None}

    shuffled = (frame.sample(fraction=1, shuffle=True, seed=1) for frame in (market.headlines(), market.prices))
    assert results(market.headlines(), market.prices) == results(*shuffled)


def test_every_row_is_accounted_for(market):
    when = datetime(2024, 1, 10, 15, tzinfo=UTC)
    odd = pl.DataFrame(
        [
            ("NRVN", None, "Norvane wins an undated contract"),
            (None, when, "Norvane wins a contract for nobody"),
            ("NRVN", datetime(1999, 1, 4, 15, tzinfo=UTC), "Norvane wins a contract long ago"),
            ("NRVN", when, "Tessaly recalls frozen meals"),
            ("NRVN", when, "Norvane says something unreadable"),
        ],
        ["ticker", "published_utc", "headline"],
        orient="row",
    )
    headlines = pl.concat([market.headlines(), odd], how="diagonal")
    result = audit_headlines(market, headlines, labeler=Keywords(fail_on="unreadable"))
    funnel = result.signals["keywords"].rows
    assert funnel.read == result.rows.read == headlines.height
    assert funnel.read + funnel.added == funnel.used + sum(funnel.dropped.values())
    assert result.rows.read == result.rows.used + sum(result.rows.dropped.values())
    once = ("no date", "no ticker or name", "no return at any horizon", "labelling failed")
    assert [funnel.dropped[reason] for reason in once] == [1, 1, 1, 1] and funnel.added == result.failed == 1
    assert result.verdicts == {"keywords": "coincides"}


def test_a_code_for_a_missing_score_is_refused_and_a_low_score_is_not(market):
    def audit_scores(lowest):
        score = pl.when(pl.int_range(pl.len()) == 3).then(-99).otherwise(pl.int_range(pl.len()) % 100 + lowest)
        return newsvane.audit(market.stories.with_columns(score=score), market.prices, signal="score")

    with pytest.raises(InputError, match=r"row 4.*code for a missing value"):
        audit_scores(0)
    assert not audit_scores(-50).signals["score"].centred


def test_without_the_gate_counts_what_the_gate_dropped(market, monkeypatch):
    def gate_rows(**options):
        (signal,) = audit_headlines(market, **options).signals.values()
        return [each for each in signal.robustness if each.kind == "gate"]

    assert "--ungated" in gate_rows(labeler=Keywords("vader"))[0].flag  # a name says nothing of the cost
    assert gate_rows(labeler=Keywords(), ungated=True)[0].headlines == market.headlines().height
    Path("newsvane.toml").write_text('[labelers.mine]\nuse = "vader"')
    monkeypatch.setattr(audit_signals, "_UNGATED_ROWS", 10)
    assert gate_rows(labeler="mine")[0].headlines == market.headlines().height  # too few weeks to thin out
    monkeypatch.setattr(audit_signals, "_UNGATED_WEEKS", 1)
    gated, ungated = gate_rows(labeler="mine")
    assert "one week in" in gated.name and 0 < gated.headlines < ungated.headlines < market.headlines().height
    assert gated.verdict.verdict == "coincides" and ungated.flag is None
    monkeypatch.setattr(audit_signals, "_MOST_UNGATED_ROWS", 10)
    monkeypatch.setattr(audit_signals, "_UNGATED_SHARE", 0)
    gated, ungated = gate_rows(labeler="mine")
    assert gated.verdict.verdict == "insufficient" and "too few weeks" in ungated.flag


def test_dates_inside_the_training_period_are_reported_apart():  # case 9
    market = simulate(Scenario(days=85, tickers=8, start=date(2024, 5, 2)))
    headlines = market.headlines().filter(pl.col("published_utc").dt.month().is_in([5, 8]))
    result = audit_headlines(market, headlines, labeler=[Keywords("dated", date(2024, 6, 30)), Keywords("undated")])
    dated, undated = ([each for each in s.robustness if each.kind == "cutoff"] for s in result.signals.values())
    assert "inside the training period" in dated[0].flag and dated[1].flag is None
    assert min(each.headlines for each in dated) > 100
    assert sum(each.headlines for each in dated) == result.signals["dated"].rows.used
    assert [each.name for each in undated] == ["training cutoff unknown"]
    assert any("training period" in caution for caution in result.cautions)


def test_a_score_that_never_changes_sign_is_centred_on_the_days_median_unless_told_otherwise():
    scores = pl.DataFrame({"ticker": [*"ABCDE", "A"], "date": DAYS[1], "score": [100, 80, 70, 60, 10, 80]})
    prices = closes(A=[100, 104], B=[100, 102], C=[100, 109], D=[100, 101], E=[100, 97])
    centred, fixed = (newsvane.audit(scores, prices, signal="Score", neutral=neutral) for neutral in (None, 50))
    assert centred.signals["Score"].spread("same", "raw").estimate == approx(0.03 - -0.01)
    assert fixed.signals["Score"].spread("same", "raw").estimate == approx(0.04 - -0.03)
    assert centred.verdicts == {"Score": "insufficient"}


def test_a_given_signal_takes_sectors_without_names_and_versions_from_its_file():
    market, calls = signal_file(**SMALL)
    prompt = pl.when(pl.col("published").dt.month() == 2).then(pl.lit("new")).otherwise(pl.lit("old"))
    calls = calls.with_columns(fingerprint=prompt)
    result = newsvane.audit(calls, market.prices, universe=market.universe.drop("name"), signal="call")
    assert "sector=Energy" in [cell.cell for cell in result.signals["call"].slices.cells]
    assert [window.name for window in result.windows] == ["setup 1", "setup 2"]
    assert any("mix populations" in caution for caution in result.cautions)


def test_missing_prices_lower_the_coverage():  # case 14
    calls = pl.DataFrame(
        {"ticker": ["AAA", "BBB", "CCC", "GONE"], "date": DAYS[1], "call": ["Bullish", "NEG", "meh", "pos"]}
    )
    prices = closes(AAA=[100, None, 110], BBB=[50, 51, 52], CCC=[9, 9, 9])
    with pytest.raises(InputError, match=r"row 3.*'meh'"):
        newsvane.audit(calls, prices, signal="call")
    result = newsvane.audit(calls.with_columns(pl.col("call").replace("meh", "neutral")), prices, signal="call")
    same = result.signals["call"].spread("same", "raw")
    assert (same.coverage, same.reason) == (0.5, "no positive rows with a return")
    assert result.rows.dropped == {"no prices for the ticker": 1, "no return at any horizon": 1}


@pytest.mark.parametrize("value", ["neutral", "positive"])
@pytest.mark.parametrize("prices", [[100, None, 110], [100, 101, 102]], ids=["no return", "one row"])
def test_the_smallest_inputs_still_give_a_report(prices, value, tmp_path):
    calls = pl.DataFrame({"ticker": "AAA", "date": DAYS[1], "a": value, "b": 0.5})
    result = newsvane.audit(calls, closes(AAA=prices), signal=["a", "b"], row_bootstrap=True)
    assert set(result.verdicts.values()) == {"insufficient"} and not result.can_claim
    if value == "positive":
        result.write(tmp_path)
        assert json.loads((tmp_path / "audit.json").read_text())["signals"]["a"]["detectable"] is None
        assert "nan" not in html.parse(tmp_path / "audit.html").getroot().body.text_content().split()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda calls, prices: (calls, None, {}), "--prices"),
        (lambda calls, prices: (None, None, {"signal": ()}), "not a newsvane project"),
        (lambda calls, prices: (calls, prices, {"signal": "score"}), "no column 'score'"),
        (lambda calls, prices: (calls, prices, {"signal": ["call", "call"]}), "once"),
        (lambda calls, prices: (calls, prices, {"windows": ["spring"]}), "--window"),
        (lambda calls, prices: (calls, prices, {"cutoff": "June"}), "--cutoff"),
        (lambda calls, prices: (calls, prices, {"ledger": "absent.jsonl"}), "no ledger"),
        (lambda calls, prices: (calls.drop("published"), prices, {}), "no date or time"),
        (lambda calls, prices: (calls.with_columns(call=None), prices, {}), "is empty"),
        (lambda calls, prices: (calls.with_columns(call=float("inf")), prices, {}), "finite"),
        (lambda calls, prices: (calls.with_columns(ticker=pl.lit("X")), prices, {}), "share no ticker"),
        (
            lambda calls, prices: (calls, prices.with_columns(pl.col("date").dt.offset_by("-208w")), {}),
            "dates of the news",
        ),
        (
            lambda calls, prices: (calls.with_columns(pl.col("published").dt.replace_time_zone(None)), prices, {}),
            "--timezone",
        ),
    ],
)
def test_bad_input_names_its_cause(change, message):
    market, calls = signal_file(days=5, tickers=3)
    source, prices, options = change(calls, market.prices)
    with pytest.raises(InputError, match=message):
        newsvane.audit(source, prices, **{"signal": "call"} | options)


def test_the_page_is_in_order_needs_no_network_and_keeps_text_as_text():
    market, calls = signal_file(**SMALL, tradable=0.03)
    name, window = "<script>$x$</script>", '"><img src=//example.org>'
    calls = calls.with_columns(pl.col("call").alias(name))
    result = newsvane.audit(
        calls,
        market.prices,
        signal=[name, "call"],
        windows={window: ("2024-01-01", "2024-02-01"), "empty": ("2020-01-01", "2020-02-01")},
    )
    page = html.fromstring(result.to_html())
    assert not page.xpath("//script | //img | //link | //*[@src]")
    assert all(link.startswith("#") for link in page.xpath("//a/@href"))
    titles = [heading.text for heading in page.xpath("//h2")]
    assert titles[0] == "This signal predicts returns." and titles[-2:] == ["Repeat this audit", "What this supports"]
    assert titles[2:6] == ["Time stamps", "Where the rows went", "Spread by horizon", "Placebos"]
    assert all(line in page.text_content() for line in (name, window, *result.can_claim, *result.cannot_claim))
    assert "round-trip cost" in result.summary()


def test_claims_and_trials_on_files(market, monkeypatch):
    monkeypatch.setattr(ledgers, "now", lambda: datetime(2024, 1, 1, tzinfo=UTC))
    for name, end in (("soon", "2024-02-09"), ("later", "2024-12-31")):
        commitments.register_claim(
            name, signal="full", horizon="same", direction="positive", start="2024-01-02", end=end
        )
    variants = [Keywords("half", good="beats"), Keywords("full")]
    swept = commitments.sweep(market.headlines(), market.prices, universe=market.universe, labeler=variants)
    assert variants[0].seen == set(swept.tickers) and len(swept.tickers) == 6
    commitments.start_trial("half", "full")
    result = audit_headlines(market, labeler=variants)
    assert [each.grade for each in result.claims] == ["confirmed", "too early"]
    assert result.trials[0].left_out == result.calibration_tickers == swept.tickers
    assert result.pairs[0].headlines == result.signals["full"].rows.used - swept.variants[0].headlines
    assert "Registered claims and trials" in result.to_html() and "--ledger ledger.jsonl" in result.command


def test_the_ledger_commands(cli):
    claim = ["claim", "add", "up", "--direction", "positive", "--start", "2090-01-02", "--end", "2090-03-01"]
    assert [cli(*claim).returncode, cli(*claim).returncode] == [0, 2]
    assert "the tradable spread of impact is positive" in cli("claim", "list").stdout


def test_a_project_gives_the_same_audit_as_its_files(market, tmp_path):
    market.write(tmp_path / "files")
    headlines, prices, universe = (tmp_path / "files" / f"{name}.csv" for name in ("headlines", "prices", "universe"))
    project = newsvane.Project.init(folder=tmp_path / "project", universe=universe)
    project.import_("headlines", headlines)
    project.import_("prices", prices)
    project.run(offline=True, labelers=[Keywords()])
    stored, filed = project.audit(), newsvane.audit(headlines, prices, universe=universe, labeler=Keywords())
    assert stored.spreads["estimate"].to_list() == approx(filed.spreads["estimate"].to_list())
    assert len(stored.signals["keywords"].versions) == 1 and stored.command == "newsvane audit"


def test_the_demo_finds_its_planted_effect(cli, tmp_path):
    done = cli("demo", "--out", "shown")
    assert done.returncode == 0 and done.stdout.startswith("Simulated") and "impact: coincides" in done.stdout, (
        done.stderr
    )
    for page in ("audit.html", "brief.html"):
        assert "Simulated" in (tmp_path / "shown" / page).read_text(encoding="utf-8")


def test_the_vendor_example(tmp_path):
    result = runpy.run_path(Path(__file__).parents[2] / "examples/vendor_signal.py")["result"]
    assert result.verdicts == {"score": "coincides"}
    assert (tmp_path / "vendor-audit/audit.html").exists()


def test_a_benchmark_that_ends_early_is_named_with_the_fix():
    simulation, calls = signal_file(**SMALL)
    stocks = simulation.prices.filter(pl.col("ticker") != "SPY")
    spy = stocks.filter(ticker=stocks["ticker"][0]).with_columns(ticker=pl.lit("SPY")).sort("date").head(3)
    short = newsvane.audit(calls, pl.concat([stocks, spy]), signal="call")
    assert any("the benchmark, SPY, has no return" in each and "remove it" in each for each in short.cautions)
    long_before = spy.with_columns(date=pl.Series([date(2010, 3, day) for day in (1, 2, 3)]))
    apart = newsvane.audit(calls, pl.concat([stocks, long_before]), signal="call")
    assert apart.quality.prices.benchmark == "mean of the other stocks" and not apart.cautions


def test_a_lone_stocks_prices_need_no_ticker_and_its_signal_may_have_any_name():
    simulation, calls = signal_file(**SMALL)
    calls, prices = (frame.filter(ticker=calls["ticker"][0]) for frame in (calls, simulation.prices))
    expected = newsvane.audit(calls, prices, signal="call").spreads.drop("signal")
    odd = calls.with_columns(x=pl.lit("neutral"))
    odd.columns = ["ticker", "published", "^x$", "x"]
    assert newsvane.audit(odd, prices.drop("ticker"), signal="^x$").spreads.drop("signal").equals(expected)
