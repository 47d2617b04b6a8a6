import math

import polars as pl
import pytest
from xlsxwriter import Workbook

import newsvane
from newsvane import InputError
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.dictionaries import LexiconLabeler, LoughranMcDonaldLabeler
from newsvane.labelers.word_lists import read_loughran_mcdonald

TEXTS = ["Norvane posts great results!", "Norvane isn't good: awful losses", "Norvane opens an office"]
MASTER = (
    "Word,Seq_num,Negative,Positive\nGAIN,1,0,2009\nLOSSES,2,2009,0\nNULL,3,2011,0\nCRITICAL,4,-2020,0\nOFFICE,5,0,0\n"
)


def answers(labeler, *texts):
    return labeler.label(pl.DataFrame({"headline": texts, "masked": texts}, dict.fromkeys(["headline", "masked"], str)))


def saved(folder, text, name="list.csv"):
    (folder / name).write_text(text)
    return folder / name


def test_vader_and_textblob_give_their_libraries_scores():
    from textblob import TextBlob
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    vader = SentimentIntensityAnalyzer()
    expected = {
        "vader": [vader.polarity_scores(text)["compound"] for text in TEXTS],
        "textblob": [TextBlob(text).sentiment.polarity for text in TEXTS],
    }
    for name, scores in expected.items():
        rows = newsvane.label(TEXTS, name="Norvane", labeler=name)
        assert rows["score"].to_list() == scores
        assert rows["label"].gather([0, 2]).to_list() == ["positive", "neutral"]


def test_every_layout_of_loughran_mcdonald_gives_the_same_lists(tmp_path):
    with Workbook(tmp_path / "lists.xlsx") as book:
        book.add_worksheet("Documentation").write_column(0, 0, ["About these lists"])
        book.add_worksheet("Negative").write_column(0, 0, ["LOSSES", "NULL"])
        book.add_worksheet("Positive").write_column(0, 0, ["GAIN"])
    long = saved(tmp_path, "word;sentiment\nlosses;Negative\nnull;negative\ngain;positive\nmay;weak\n", "long.csv")
    for path in (saved(tmp_path, MASTER), long, tmp_path / "lists.xlsx"):
        assert read_loughran_mcdonald(path) == (["gain"], ["losses", "null"])


def test_loughran_mcdonald_counts_words(tmp_path):
    labeler = make_labeler(f"loughran-mcdonald:{saved(tmp_path, MASTER)}")
    rows = answers(labeler, "Gain, then losses and LOSSES", "Critical office", "gain offsets losses", "A gain", "5")
    assert rows["score"].to_list() == pytest.approx([-1 / 3, 0, 0, 1, 0])
    assert rows["label"].to_list() == ["negative", "neutral", "neutral", "positive", "neutral"]


def test_the_published_workbook(shared):
    positive, negative = read_loughran_mcdonald(next((shared / "data/loughran-mcdonald").glob("*.xlsx")))
    assert (len(positive), len(negative)) == (354, 2355)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "loughran-mcdonald:PATH"),
        ("a,b\n1,2\n", "Word, Negative"),
        ("Word,Negative,Positive\nA,1,0\n", "no pos"),
        (MASTER + "Total,15,2000,4018\n", "not a year"),
        (MASTER + "<b>BAD</b>,6,2009,0\n", "not a single word"),
    ],
)
def test_unusable_word_lists_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        LoughranMcDonaldLabeler(text and saved(tmp_path, text))


def test_a_lexicon_counts_phrases_first(tmp_path):
    table = "term,weight,frequency\nprice,1,90\ntarget,0.5,80\ncut,-1,70\nprice_target,2,60\nTarget Cut,-3,30\n"
    rows = answers(make_labeler(str(saved(tmp_path, table))), "Price target cut", "Targets cut", "price", "target", "")
    totals = [2 - 1, -3, 1, 0.5, 0]
    assert rows["score"].to_list() == pytest.approx([total / math.sqrt(total**2 + 15) for total in totals])
    assert answers(LexiconLabeler(tmp_path / "list.csv"), "42")["label"].to_list() == ["neutral"]


def test_a_list_written_by_hand_may_use_any_form_of_a_word(tmp_path):
    labeler = LexiconLabeler(saved(tmp_path, "word,score\nLosses,-2\nbeats estimates,3\n"))
    assert answers(labeler, "Loss widens", "Norvane beat the estimate")["label"].to_list() == ["negative", "positive"]


def test_a_changed_weight_changes_the_fingerprint_and_row_order_does_not(tmp_path):
    tables = ["term,weight\nup,1\ndown,-1\n", "term,weight\ndown,-1\nup,1\n", "term,weight\nup,2\ndown,-1\n"]
    first, reordered, changed = (LexiconLabeler(saved(tmp_path, table)).info.fingerprint for table in tables)
    assert first == reordered != changed


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("ticker,close\nA,1\n", "not a lexicon"),
        ("term,weight\n", "no entries"),
        ("term,weight\nup,1\nUP,2\n", "listed twice"),
        ("term,weight\nup,1\ndown,\n", "weight is missing"),
        ("term,weight\nloss,1\nlosses,2\n", "another form"),
        ("term,weight\nthe,1\n", "stop words"),
        ("term,weight\n<b>up</b>,1\n", "letters only"),
        ("term,weight\nup,high\n", "not a number"),
        ("term,weight\nraise price target,1\n", "one word or two"),
        ("term,weight,masked\nup,1,true\ndown,1,false\n", "every row"),
    ],
)
def test_unusable_lexicons_are_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        LexiconLabeler(saved(tmp_path, table))
