import json
from datetime import timedelta

import polars as pl
import pytest

from newsvane import InputError, Project
from newsvane.project.settings import Settings
from tests.support.nights import Keywords, contents, make_project
from tests.support.services import FAULTS, Story, hours_ago

pytestmark = pytest.mark.usefixtures("clock")


def rows(*headlines, ticker="NRVN", hours=3):
    return pl.DataFrame({"ticker": ticker, "published": hours_ago(hours), "headline": headlines})


def offline(project, *labelers):
    return project.run(offline=True, labelers=labelers or [Keywords()])


def test_the_commented_settings_are_the_defaults(project):
    assert project.settings == Settings()


def test_a_second_run_adds_nothing_and_asks_the_labeler_nothing(project, services):
    services.add(Story("NRVN", "Norvane wins order", hours_ago(2)), Story("TSSL", "Tessaly hosts fair", hours_ago(3)))
    labeler = Keywords()
    project.run(labelers=[labeler])
    first, brief = contents(project), project.brief()
    project.run(labelers=[labeler])
    assert contents(project) == first
    assert len(labeler.asked) == 2
    assert project.brief().stories.equals(brief.stories)
    record = project.table("runs").row(0, named=True)
    assert json.loads(record["counts"])["gate"]["passed"] == 2
    assert json.loads(record["settings"])["exchange"] == "XNYS"


def test_case_11_neutral_no_news_and_not_fetched_differ(project, services):
    services.add(*(Story("NRVN", f"Norvane {what}", hours_ago(2)) for what in ("hosts a fair", "names its new ship")))
    services.faults = {("google_news", "KLVR"): FAULTS["429"], ("google_news", "BRMX"): FAULTS["consent"]}
    summary = str(project.run(labelers=[Keywords()]))
    assert project.brief().tickers.select("ticker", "state", "sentiment_ratio").rows() == [
        ("BRMX", "not fetched", None),
        ("KLVR", "not fetched", None),
        ("NRVN", "news", 0.0),
        ("TSSL", "no news", None),
    ]
    assert "1 fetched, 1 empty, 2 not fetched" in summary


def test_a_failed_label_is_not_stored_and_is_tomorrows_news(project, clock):
    project.import_("headlines", rows("Norvane wins order", "Norvane loses its chief"))
    assert "1 headlines" in offline(project, Keywords(unreadable="chief")).failures[0]
    assert project.mentions().sort("headline").select("status", "label").rows() == [
        ("failed", None),
        ("labelled", "positive"),
    ]
    assert project.brief().unlabelled.height == project.table("labels").height == 1

    clock.shift(timedelta(days=1))
    labeler = Keywords()
    assert not offline(project, labeler).failures
    assert labeler.asked == project.brief().stories["headline"].to_list() == ["Norvane loses its chief"]


def test_labelers_run_side_by_side_and_finbert_is_not_shown(project):
    project.import_("headlines", rows("Norvane wins order"))
    run = offline(project, Keywords("finbert"), Keywords(), "no-such-labeler")
    assert "Unknown labeler" in run.failures[0]
    assert project.table("labels")["labeler"].to_list() == ["finbert", "keywords"]
    assert project.mentions("finbert")["label"].to_list() == ["positive"]
    assert "finbert" not in "".join(page.read_text() for page in project.folder.glob("brief.*")).lower()
    with pytest.raises(InputError, match="no labels from 'other'"):
        project.mentions("other")


def test_a_changed_labeler_adds_rows_and_a_repeated_question_keeps_its_answer(project):
    labeler = Keywords()
    for hours in (3, 100):
        project.import_("headlines", rows("Norvane wins order", hours=hours))
        offline(project, labeler)
    assert (project.table("labels").height, len(labeler.asked)) == (2, 1)
    offline(project, Keywords(version="2"))
    assert project.table("labels").height == 4
    assert set(project.mentions()["fingerprint"]) == {"keywords-2"}


def test_an_archive_in_parts_gives_what_it_gives_whole(project, tmp_path, monkeypatch):
    told = ("Norvane wins order", "Tessaly Foods loses recall case")
    days = [rows(*told, ticker=ticker, hours=hours) for hours in (3, 100, 200) for ticker in ("NRVN", "TSSL", "NRVN")]
    archive = pl.concat(days)

    def stored(project):
        labeler, imported = Keywords(), project.import_("headlines", archive)
        counts = offline(project, labeler).counts
        return imported, counts, sorted(labeler.asked), project.mentions().drop("first_seen", "first_labelled").rows()

    whole = stored(project)
    for size in ("articles._ROWS_AT_ONCE", "mentions._ARTICLES_AT_ONCE", "labels._MENTIONS_AT_ONCE"):
        monkeypatch.setattr(f"newsvane.project.{size}", 1)
    assert stored(make_project(tmp_path / "parts")) == whole and whole[2] == list(told)


def test_a_new_synonym_judges_only_that_companys_rows_again(project):
    project.import_("headlines", pl.concat([rows("SeaLoom wins order"), rows("Tessaly wins", ticker="TSSL")]))
    offline(project)
    path = project.folder / "universe.csv"
    path.write_text("ticker,name,synonyms\nNRVN,Norvane Corp,SeaLoom\nTSSL,Tessaly Foods,\n")
    assert offline(project).counts["gate"] == {"passed": 1, "dropped": 0, "added by re-routing": 0}
    assert project.mentions()["label"].to_list() == ["positive", "positive"]

    path.write_text("ticker,name\nKLVR,Kolvera Inc\n")
    offline(project)
    assert project.mentions()["label"].to_list() == ["positive", "positive"]


def test_a_rerouted_headline_counts_once_for_its_new_ticker(project):
    for ticker in ("NRVN", "KLVR", "TSSL"):
        project.import_("headlines", rows("Tessaly Foods loses recall case", ticker=ticker))
        offline(project)
    assert project.mentions().select("ticker", "label", "rerouted_to").rows() == [
        ("KLVR", None, "TSSL"),
        ("NRVN", None, "TSSL"),
        ("TSSL", "negative", None),
    ]
    assert not project.mentions()["added"].any()  # all three were read, though one was re-routed before it came


def test_an_import_accounts_for_every_row(project):
    moment = hours_ago(2)
    file = {
        "Symbol": ["NRVN", "nrvn", "NRVN", "NRVN", None, "XQZ"],
        "Title": ["Norvane wins", "NORVANE WINS.", "Norvane waits", None, "Rain", "Xqz wins"],
        "Published": [moment, moment, None, moment, moment, moment - timedelta(hours=1)],
    }
    result = project.import_("headlines", pl.DataFrame(file))
    assert (result.read, result.added) == (6, 2)
    assert result.skipped == {"copies of stored rows": 1, "no date": 1, "no headline or no ticker": 2}
    assert "XQZ" in result.notes[0]
    assert project.import_("headlines", pl.DataFrame(file)).added == 0
    assert project.mentions()["reason"].str.contains("not gated yet").all()
    with pytest.raises(InputError, match="nothing was imported"):
        project.import_("headlines", pl.DataFrame(file)[2:5])


def test_a_past_brief_is_rebuilt_as_it_stood(project, services, clock):
    services.add(Story("NRVN", "Norvane wins order", hours_ago(5)))
    day = project.run(labelers=[Keywords()]).day
    written = {suffix: (project.folder / "briefs" / f"{day}{suffix}").read_text() for suffix in (".html", ".json")}

    clock.shift(timedelta(days=1))
    services.add(Story("NRVN", "Norvane wins order", hours_ago(30), "Earlier Post"))
    services.add(Story("TSSL", "Tessaly loses case", hours_ago(30)))
    services.closes["NRVN"] = {when: close / 2 for when, close in services.series("NRVN").items()}
    (project.folder / "universe.csv").write_text("ticker,name\nNRVN,Norvane Marine\nTSSL,Tessaly Foods\n")
    project.run(labelers=[Keywords(version="2")])
    assert project.brief().stories["headline"].to_list() == ["Tessaly loses case"]
    rebuilt = project.brief(day)
    assert {".html": rebuilt.to_html(), ".json": rebuilt.to_json()} == written


def test_a_day_without_a_run_is_briefed_by_publication(project):
    for hours, headline in ((3, "Norvane wins order"), (27, "Norvane loses case"), (51, "Norvane wins prize")):
        project.import_("headlines", rows(headline, hours=hours))
    offline(project)
    brief = project.brief("2025-06-09")
    assert brief.stories["headline"].to_list() == ["Norvane loses case"]
    assert "no news" not in brief.tickers["state"]
    for day, message in (("0001-01-01", "too early"), ("2025-06-12", "not come yet"), ("9999-12-31", "not come yet")):
        with pytest.raises(InputError, match=message):
            project.brief(day)


def test_a_reaction_model_ranks_the_brief_and_a_broken_one_is_reported(tmp_path, monkeypatch):
    project = make_project(tmp_path, settings='[brief]\nreaction_model = "model"')
    project.import_("headlines", rows("Norvane wins order", "Norvane loses a long court case"))
    with monkeypatch.context() as patched:
        by_length = lambda folder, stories, **market: stories["headline"].str.len_chars() / 100  # noqa: E731
        patched.setattr("newsvane.training.reaction.scoring.score_impact", by_length)
        offline(project)
        assert project.brief().stories["p_impact"].to_list() == pytest.approx([0.31, 0.18])
    assert "Not ranked by the reaction model" in offline(project).failures[0]
    assert project.brief().stories.height == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[news]\nsource = []", "there is no setting news.source"),
        ('[news]\nsources = ["bing"]', "news.sources: Input should be 'google_news'"),
        ("[network.pace]\nyahoo = -1", "network.pace.yahoo"),
        ('[news.feeds]\nprices = "x"', "give the feed another"),
        ("[news", "not valid TOML"),
    ],
)
def test_bad_settings_are_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        make_project(tmp_path, settings=settings)


def test_init_never_overwrites(tmp_path):
    own = "Symbol,Company\nNRVN,Norvane\n"
    (tmp_path / "universe.csv").write_text(own)
    project = Project.init(["aapl"], tmp_path, universe=tmp_path / "universe.csv")
    assert project.universe.tickers == ["NRVN", "AAPL"]
    assert (tmp_path / "universe.csv").read_text() == own
    with pytest.raises(InputError, match="already a project"):
        Project.init(["MSFT"], tmp_path)


def test_sql(project):
    project.import_("headlines", rows("Norvane wins order"))
    offline(project)
    query = "select label, first_seen - a.published > interval 2 hour from labels join articles a using (article_id)"
    assert project.sql(query).rows() == [("positive", True)]
    for wrong in ("select * from nowhere", "delete from labels", ""):
        with pytest.raises(InputError):
            project.sql(wrong)
    assert project.table("labels").height == 1
