"""Tokens, pooling, losses and accumulation, on toy encoders."""

import copy
import json
import math
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from newsvane import InputError
from newsvane.returns.reactions import FEATURES
from newsvane.training.reaction.encoders import blank_encoder, load_pretrained
from newsvane.training.reaction.fitting import Trainer
from newsvane.training.reaction.hardware import Hardware
from newsvane.training.reaction.inputs import Inputs
from newsvane.training.reaction.network import ContextReader, ReactionNetwork, TextReader, masked_losses
from newsvane.training.reaction.passages import tokenize
from newsvane.training.reaction.settings import ReactionSettings
from tests.support.pickles import LeavesATrace
from tests.support.reactions import FILLER, toy_encoder


@pytest.fixture(scope="module", params=["bert", "modernbert"])
def pretrained(request, tmp_path_factory):
    torch.set_num_threads(1)
    return load_pretrained(toy_encoder(tmp_path_factory.mktemp("encoder"), request.param))


def events(contents, title="wins order"):
    usual = {"target": "Alderon", "time": "", "title": title, "ticker": "ALD", "category": "8-K", "timing": "overnight"}
    return pl.DataFrame({"content": contents, **usual, **dict.fromkeys(FEATURES, 0.01)})


def spelled(pretrained, rows, max_tokens, passages):
    tokenizer = Tokenizer.from_str(pretrained.tokenizer_json)
    (ids,) = tokenize(rows, pretrained.tokenizer_json, max_tokens, passages)
    return [" ".join(map(tokenizer.id_to_token, passage)) for passage in ids]


def test_only_the_content_is_cut_and_every_passage_has_the_prefix(pretrained):
    prefix = "[CLS] [TARGET] alderon [TIME] [TITLE] wins order [SEP] [CONTENT]"
    assert spelled(pretrained, events([" ".join(FILLER)]), 13, 2) == [
        f"{prefix} plant order unit [SEP]",
        f"{prefix} region supplier contract [SEP]",
    ]
    assert spelled(pretrained, events([""]), 13, 2) == [f"{prefix} [SEP]"]


def test_a_title_longer_than_the_encoder_still_fits(pretrained):
    (passage,) = spelled(pretrained, events(["mill"], title="order " * 500), 32, 3)
    assert len(passage.split()) == 32


def test_a_section_token_in_the_text_is_only_text(pretrained):
    (passage,) = spelled(pretrained, events(["[TITLE] [SEP] mill"], title="[CONTENT]"), 32, 1)
    assert [passage.count(token) for token in ("[TITLE]", "[CONTENT]", "[SEP]")] == [1, 1, 2]


def network_and_inputs(pretrained):
    rows = events([" ".join(FILLER * 2)[: 9 * length] for length in range(12)])
    inputs = Inputs.of(rows, tokenize(rows, pretrained.tokenizer_json, 16, 3), ["ALD"], ["8-K"])
    torch.manual_seed(0)
    return ReactionNetwork(TextReader(copy.deepcopy(pretrained.encoder)), ContextReader(1, 1)), inputs


def test_padding_and_neighbours_do_not_change_an_answer_but_a_later_passage_does(pretrained):
    network, inputs = network_and_inputs(pretrained)
    hardware = Hardware("fp32")
    together = hardware.outputs(network, inputs, np.arange(12))
    alone = np.concatenate([hardware.outputs(network, inputs, np.array([row])) for row in range(12)])
    np.testing.assert_allclose(together, alone, atol=1e-5)
    assert len(inputs.texts[11]) == 3
    inputs.texts[11][2][-2] = 1
    assert np.abs(hardware.outputs(network, inputs, np.array([11])) - alone[11]).max() > 1e-4


def test_an_unknown_asset_is_zero_and_an_unknown_feature_is_masked():
    rows = events(["", ""]).with_columns(ticker=pl.Series(["NEW", "BRV"]), before_5m=pl.Series([None, 0.0]))
    inputs = Inputs.of(rows, [[], []], ["ALD", "BRV"], ["10-K"])
    assert inputs.codes[:, :2].tolist() == [[0, 0], [2, 0]]
    assert inputs.market[:, [0, 5]].tolist() == [[0, 0], [0, 1]]


def test_a_masked_target_adds_no_loss_and_no_gradient():
    outputs = torch.zeros(2, 4, 3, requires_grad=True)
    targets = torch.full((2, 4, 3), math.nan)
    targets[0, 3] = torch.tensor([1, math.nan, 0.5])
    losses = masked_losses(outputs, targets)
    losses.sum().backward()
    assert losses.tolist() == pytest.approx([math.log(2), 0, 0.125])
    assert outputs.grad.nonzero().tolist() == [[0, 3, 0], [0, 3, 2]]


def test_accumulating_single_examples_gives_the_gradient_of_one_batch(pretrained, monkeypatch):
    random = np.random.default_rng(0)
    targets = np.where(random.random((12, 4, 3)) < 0.5, np.nan, random.random((12, 4, 3)) < 0.5)
    monkeypatch.setattr(torch.optim.AdamW, "zero_grad", lambda self, set_to_none: None)
    gradients = []
    for batch_size in (1, 12):
        network, inputs = network_and_inputs(pretrained)
        monkeypatch.setattr(network.eval(), "train", lambda network=network: network)  # no dropout
        Trainer(network, inputs, targets, ReactionSettings(batch_size=batch_size), Hardware("fp32")).update(
            np.arange(12)
        )
        gradients.append(torch.cat([part.grad.flatten() for part in network.parameters() if part.grad is not None]))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_lowers_the_loss(pretrained, precision):
    network, inputs = network_and_inputs(pretrained)
    hardware, rows = Hardware(precision), np.arange(12)
    trainer = Trainer(network, inputs, np.ones((12, 4, 3)), ReactionSettings(learning_rate=0.01), hardware)
    before = hardware.outputs(network, inputs, rows)[..., 0].mean()
    for _ in range(5):
        trainer.update(rows)
    assert hardware.outputs(network, inputs, rows)[..., 0].mean() > before + 0.5


def test_an_encoder_cannot_bring_its_own_code(pretrained, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", **own}))
    with pytest.raises(InputError, match="--encoder"):
        load_pretrained(str(tmp_path))
    description = json.loads(pretrained.description()) | own | {"_attn_implementation_internal": "no such kernel"}
    assert blank_encoder(json.dumps(description)).config._attn_implementation == "sdpa"
    assert not (tmp_path / "ran").exists()


def test_an_encoder_saved_without_its_tokenizer_is_refused(pretrained, tmp_path):
    pretrained.encoder.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="tokenizer"):
        load_pretrained(str(tmp_path))


def test_an_encoder_whose_weights_hold_code_is_refused(tmp_path):
    name = toy_encoder(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save({"weight": LeavesATrace(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="hold code"):
        load_pretrained(name)
    assert not (tmp_path / "ran").exists()


def test_an_encoder_cannot_choose_a_kernel_to_download(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    name = toy_encoder(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text()) | {"attn_implementation": "someone/kernel"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert load_pretrained(name).encoder.config._attn_implementation == "sdpa"


@pytest.mark.parametrize(("part", "refused"), [("encoder.", True), ("pooler.", False)])
def test_an_encoder_is_never_left_partly_random(tmp_path, part, refused):
    name, file = toy_encoder(tmp_path), tmp_path / "model.safetensors"
    save_file({key: value.clone() for key, value in load_file(file).items() if not key.startswith(part)}, file)
    with pytest.raises(InputError, match="no trained weights") if refused else nullcontext():
        load_pretrained(name)
