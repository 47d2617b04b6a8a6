import pandas as pd
import polars as pl
import pytest

import newsvane
from newsvane import InputError, LabelerInfo
from newsvane.api import labelling
from newsvane.api.labelling import has_failures
from newsvane.core.export import write_table

NEWS = pl.DataFrame(
    [
        ("NRVN", "Norvane", "2024-03-05T12:00:00Z", "Norvane raises full-year guidance"),
        ("NRVN", "Norvane", "2024-03-05T13:00:00Z", "Tessaly Foods recalls frozen meals"),
        ("TSLY", "Tessaly Foods", "2024-03-05T14:00:00Z", "Tessaly Foods recalls frozen meals"),
        ("NRVN", "Norvane", "2024-03-05T11:00:00Z", "Norvane raises full-year guidance - Gazette"),
        ("NRVN", "Norvane", "2024-03-06T15:00:00Z", None),
        ("NRVN", "Norvane", "2024-03-06T16:00:00Z", "Is Norvane a good stock to own?"),
    ],
    schema=["ticker", "name", "published", "headline"],
    orient="row",
)


class Scripted:
    """Calls everything positive, but for the headlines it is told to fail or stop at."""

    info = LabelerInfo("scripted", "1")

    def __init__(self, fail="\0", stop="\0"):
        self.fail, self.stop, self.seen = fail, stop, []

    def label(self, pairs):
        if pairs["headline"].str.contains(self.stop).any():
            raise KeyboardInterrupt
        self.seen += pairs["headline"].to_list()
        return pairs.select(label=pl.when(~pl.col("headline").str.contains(self.fail)).then(pl.lit("positive")))


@pytest.fixture
def news_file(tmp_path):
    NEWS.write_csv(tmp_path / "news.csv")
    return tmp_path / "news.csv"


def test_the_command_writes_the_contracts_columns(cli, news_file, tmp_path):
    assert cli("label", news_file, "--out", "out.csv").returncode == 0
    rows = pl.read_csv(tmp_path / "out.csv")
    assert rows.select(NEWS.columns).equals(NEWS)
    assert (
        rows.columns[4:16]
        == (
            "status relevant label category recap confidence p_positive p_negative p_neutral reason"
            " rerouted_to repeat_of"
        ).split()
    )
    assert rows.select("status", "label", "rerouted_to", "repeat_of").rows() == [
        ("labelled", "positive", None, 3),
        ("dropped", None, "TSLY", None),
        ("labelled", "negative", None, None),
        ("labelled", "positive", None, None),
        ("dropped", None, None, None),
        ("labelled", "neutral", None, None),
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["news.csv", "out.csv"]


def test_one_headline(cli):
    done = cli("label", "Nvidia raises full-year guidance", "--ticker", "NVDA")
    assert ["label", "positive"] in [line.split() for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Norvane wins a deal", "--ticker", "NRVN"], "No company name is known for NRVN"),
        (["Norvane wins a deal"], "--ticker"),
        (["absent.csv", "--out", "out.csv"], "no such file"),
        (["news.csv", "--out", "news.csv"], "is the input"),
        (["news.csv", "--out", "out.pdf"], ".parquet"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(cli, news_file, arguments, message):
    done = cli("label", *arguments)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_a_label_does_not_depend_on_its_neighbours_or_their_order():
    texts = [
        f"Norvane {verb} {noun}" for verb in ("raises", "cuts", "reviews") for noun in ("guidance", "its dividend")
    ]
    texts.append("Norvane " + "and a very long clause " * 12)
    together = newsvane.label(texts, name="Norvane")
    assert newsvane.label(texts[::-1], name="Norvane").reverse().equals(together)
    assert pl.concat(newsvane.label(text, name="Norvane") for text in texts).equals(together)


def test_input_columns_are_never_overwritten():
    rows = newsvane.label(pd.DataFrame(NEWS.with_columns(label=pl.lit("mine")).to_dict(as_series=False)))
    assert (rows["label"][0], rows["impact.label"][0]) == ("mine", "positive")


def test_several_labelers_are_prefixed_and_no_answer_is_a_failure():
    rows = newsvane.label(NEWS, labeler=["impact", Scripted(fail="good stock")])
    assert rows.select("impact.label", "scripted.status", "scripted.label").row(5) == ("neutral", "failed", None)


def test_parts_give_the_whole_result_and_a_stopped_run_resumes(news_file, tmp_path, monkeypatch):
    monkeypatch.setattr(labelling, "PART_ROWS", 2)
    out = tmp_path / "out.parquet"
    with pytest.raises(KeyboardInterrupt):
        newsvane.label_file(news_file, out, labeler=Scripted(stop="good stock"))
    assert not out.exists()
    second = Scripted()
    assert newsvane.label_file(news_file, out, labeler=second).resumed == 4
    assert second.seen == ["Is Norvane a good stock to own?"]
    assert pl.read_parquet(out).equals(newsvane.label(news_file, labeler=Scripted()))


def test_a_file_with_no_rows_gives_a_file_with_no_rows(tmp_path):
    NEWS.head(0).write_csv(tmp_path / "none.csv")
    assert newsvane.label_file(tmp_path / "none.csv", tmp_path / "out.csv").rows == 0
    assert "repeat_of" in (tmp_path / "out.csv").read_text()


def test_names_alone_are_matched_to_the_universe():
    universe = NEWS.select("ticker", "name").unique()
    assert newsvane.label(NEWS.drop("ticker"), universe=universe, labeler=Scripted())["rerouted_to"][1] == "TSLY"


def test_a_universe_that_fits_no_row_is_an_error():
    with pytest.raises(InputError, match="None of the headlines' tickers"):
        newsvane.label(NEWS.drop("name"), universe=pl.DataFrame({"ticker": ["ZZZ"], "name": ["Zed"]}))


def test_only_our_own_status_column_tells_of_failures():
    for theirs, fail, expected in (("failed", "\0", False), ("labelled", "good stock", True)):
        given = NEWS.with_columns(pl.lit(theirs).alias("earlier.status"))
        assert has_failures(newsvane.label(given, labeler=Scripted(fail=fail))) == expected


def test_labels_are_not_written_into_the_folder_being_read(news_file):
    with pytest.raises(InputError, match="part of it"):
        newsvane.label_file(news_file.parent, news_file.with_name("labels.csv"))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_column_names_that_polars_takes_for_patterns_are_kept(suffix, tmp_path):
    given = {"ticker": ["AAPL"], "headline": ["Apple wins"], "*": ["star"], "^x$": ["pattern"], "x": ["plain"]}
    source, out = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    write_table(pl.DataFrame(given), source)
    newsvane.label_file(source, out, labeler="vader")
    written = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}.get(suffix, pd.read_excel)(out)
    for rows in (written, newsvane.label(pl.DataFrame(given), labeler="vader")):
        assert list(rows.columns[:5]) == list(given) and {name: list(rows[name]) for name in given} == given
