import polars as pl
import pytest

from newsvane import InputError, annotate, compare

NEWS = pl.DataFrame({"name": "Norvane", "headline": [f"=Norvane story {n}" for n in range(20)], "model": "bullish"})


def answer(out, keys, source=NEWS, **options):
    """Type the keys and then end the input; returns the result and what was shown."""
    shown, typed = [], list(keys)

    def ask(text):
        shown.append(text)
        if not typed:
            raise EOFError
        return typed.pop(0)

    return annotate(source, out, ask=ask, **options), shown


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_it_is_blind_resumes_and_feeds_compare(tmp_path, suffix):
    out = tmp_path / f"mine.{suffix}"
    first, shown = answer(out, "+?-s", sample=5)
    assert (first.labelled, first.skipped, first.left) == (2, 1, 2)
    assert "bullish" not in "".join(shown)
    second, later = answer(out, "0x+", sample=6)
    assert later[0].splitlines()[2] == shown[-1].splitlines()[2]
    assert (second.labelled, second.left) == (5, 0)
    result = compare(out, labels="model", reference="annotation")
    assert (result.rows.read, result.rows.used, result.agreement) == (6, 4, 0.5)


def test_undo_asks_the_last_headline_again_even_in_a_later_sitting(tmp_path):
    _, shown = answer(tmp_path / "mine.csv", "u++")
    _, later = answer(tmp_path / "mine.csv", "u-q")
    assert later[1] == shown[2]
    saved = pl.read_csv(tmp_path / "mine.csv")
    assert saved["annotation"].to_list() == ["positive", "negative"]
    assert saved["headline"][0].endswith(f"story {saved['input_row'][0]}")


def test_other_work_is_never_overwritten(tmp_path):
    answer(tmp_path / "mine.csv", "+")
    before = (tmp_path / "mine.csv").read_text()
    with pytest.raises(InputError, match="not an annotation of this file"):
        answer(tmp_path / "mine.csv", "-", source=NEWS.reverse())
    with pytest.raises(InputError, match="--into"):
        answer(tmp_path / "mine.csv", "-", into="model")
    assert (tmp_path / "mine.csv").read_text() == before


def test_the_command_reads_answers_from_standard_input(cli, tmp_path):
    NEWS.write_csv(tmp_path / "news.csv")
    done = cli("annotate", "news.csv", "--out", "mine.csv", "--sample", 3, input="p\nnegative\n")
    assert (done.returncode, "1 to go" in done.stderr) == (0, True)
    assert pl.read_csv(tmp_path / "mine.csv")["annotation"].to_list() == ["positive", "negative"]


def test_annotating_an_annotation_keeps_the_first_row_numbers(tmp_path):
    answer(tmp_path / "first.csv", "+++")
    for keys in ("-", "00"):
        answer(tmp_path / "second.csv", keys, source=tmp_path / "first.csv", into="again")
    saved = pl.read_csv(tmp_path / "second.csv")
    assert saved["again"].to_list() == ["negative", "neutral", "neutral"]
    assert [int(headline.split()[-1]) for headline in saved["headline"]] == saved["input_row"].to_list()
