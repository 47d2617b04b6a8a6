import json
import pickle
import shutil

import numpy as np
import polars as pl
import pytest
import torch
import transformers

from newsvane import InputError
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.huggingface.convert import CALIBRATION
from tests.support.pickles import LeavesATrace

WORDS = sorted(set(CALIBRATION.read_text().lower().split()))
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
FINBERT_ORDER = ("positive", "negative", "neutral")
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
_draw = np.random.default_rng(0)
HEADLINES = pl.DataFrame({"headline": [" ".join(_draw.choice(WORDS, _draw.integers(1, 20))) for _ in range(300)]})


def checkpoint(folder, classes=FINBERT_ORDER, logits=None, family="bert"):
    """A tiny model in FinBERT's layout: pickled weights and a bare vocabulary. `logits` makes it constant."""
    torch.manual_seed(0)
    sizes = {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64} if family == "distilbert" else SIZES
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(VOCABULARY), id2label=dict(enumerate(classes)), initializer_range=0.2, **sizes
    )
    network = transformers.AutoModelForSequenceClassification.from_config(config)
    if logits:
        network.classifier.weight.data.zero_()
        network.classifier.bias.data = torch.tensor(logits, dtype=torch.float32)
    config.save_pretrained(folder)
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": true, "tokenizer_class": "BertTokenizer"}')
    return folder


@pytest.mark.parametrize(
    ("classes", "logits", "expected"),
    [
        (FINBERT_ORDER, (5, 0, 0), "positive"),
        (("Neutral", "Positive", "Negative"), (5, 0, 0), "neutral"),
        (("NEGATIVE", "POSITIVE"), (5, 0), "negative"),
        (("1 star", "2 stars", "3 stars", "4 stars", "5 stars"), (0, 0, 5.2, 5, 5), "positive"),
    ],
)
def test_the_meaning_of_a_class_comes_from_the_checkpoint(tmp_path, classes, logits, expected):
    answers = make_labeler(f"hf:{checkpoint(tmp_path, classes, logits)}").label(HEADLINES.head(1))
    assert answers["label"].item() == expected
    assert answers.select(pl.sum_horizontal("^p_.*$")).item() == pytest.approx(1, abs=1e-5)


def test_generic_class_names_are_refused_until_mapped(tmp_path):
    checkpoint(tmp_path, ("LABEL_0", "LABEL_1", "LABEL_2"), (5, 0, 0))
    with pytest.raises(InputError, match=r"labels=negative\+neutral\+positive"):
        make_labeler(f"hf:{tmp_path}")
    first, second = (make_labeler(f"hf:{tmp_path},labels={order}") for order in ("neg+neu+pos", "pos+neu+neg"))
    assert [labeler.label(HEADLINES.head(1))["label"].item() for labeler in (first, second)] == ["negative", "positive"]
    assert first.info.fingerprint != second.info.fingerprint


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_labels_equal_those_of_transformers_whatever_the_batch(tmp_path, family):
    labeler = make_labeler(str(checkpoint(tmp_path, family=family)))
    answers = labeler.label(HEADLINES)
    expected = transformers.pipeline("text-classification", model=str(tmp_path))(
        HEADLINES["headline"].to_list(), batch_size=50
    )
    assert (answers["label"] == pl.Series(row["label"] for row in expected)).mean() >= 0.99
    assert answers["confidence"].to_list() == pytest.approx([row["score"] for row in expected], abs=0.1)
    assert labeler.label(HEADLINES.reverse()).reverse().equals(answers)
    assert pl.concat(map(labeler.label, HEADLINES.head(20).iter_slices(1))).equals(answers.head(20))


def test_conversion_is_done_once_and_again_when_the_weights_change(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("NEWSVANE_FINBERT_MODEL", str(checkpoint(tmp_path, logits=(5, 0, 0))))
    first, again = make_labeler("finbert"), make_labeler("finbert")
    assert (first.info, caplog.text.count("Converting")) == (again.info, 1)
    assert "only the first 510 tokens" in again.label(pl.DataFrame({"headline": ["up " * 600]}))["reason"].item()
    checkpoint(tmp_path, logits=(0, 5, 0))
    assert make_labeler("finbert").label(HEADLINES.head(1))["label"].item() == "negative"


def test_code_in_the_weights_is_not_run(tmp_path):
    (checkpoint(tmp_path) / "pytorch_model.bin").write_bytes(pickle.dumps(LeavesATrace(tmp_path / "ran"), protocol=2))
    with pytest.raises(InputError, match="never run"):
        make_labeler(f"hf:{tmp_path}")
    assert not (tmp_path / "ran").exists()


def test_code_beside_the_weights_is_not_run(tmp_path):
    (checkpoint(tmp_path) / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(InputError, match="custom code"):
        make_labeler(f"hf:{tmp_path}")
    assert not (tmp_path / "ran").exists()


def without_head(folder):
    weights = torch.load(folder / "pytorch_model.bin")
    torch.save(
        {name: value for name, value in weights.items() if "classifier" not in name}, folder / "pytorch_model.bin"
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "vocab.txt").unlink(), "tokenizer"),
        (lambda folder: (folder / "vocab.txt").write_text("\n".join(VOCABULARY[:50])), "has 50 tokens"),
        (lambda folder: (folder / "pytorch_model.bin").unlink(), "Cannot load"),
        (without_head, "no trained weights"),
        (shutil.rmtree, "not a folder"),
    ],
)
def test_a_checkpoint_that_would_answer_at_random_is_refused(tmp_path, damage, message):
    damage(checkpoint(tmp_path))
    with pytest.raises(InputError, match=message):
        make_labeler(f"hf:{tmp_path}")
