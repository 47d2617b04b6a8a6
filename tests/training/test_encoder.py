import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
import torch

from newsvane.labelers.model_folder import Card, Model
from newsvane.labelers.runtime import StagedClassifier, softmax
from newsvane.labelers.tasks import IMPACT, OUTPUTS
from newsvane.labelers.wording import Vocabulary
from newsvane.training.encoder import Encoder, Shape
from newsvane.training.export import float_model, load_encoder, save_model
from newsvane.training.fitting import Schedule, calibrate, fit, predict

VOCABULARY = Vocabulary(["[target]", "[brand]", "[cls]", "[sep]", "[unk]", "up", "down", "then", "rival"])


def planted(count, seed):
    """The word after the marker decides the code; the rival's word is a decoy."""
    random = np.random.default_rng(seed)
    ours, theirs = random.choice(["up", "down"], (2, count))
    clauses = [random.permutation([f"[TARGET] {a}", f"rival {b}"]) for a, b in zip(ours, theirs, strict=True)]
    texts = pl.Series([f"{first} {'then ' * random.integers(2)}{second}" for first, second in clauses])
    return VOCABULARY.ids(texts), np.eye(OUTPUTS, dtype=np.float32)[(ours == "down").astype(int)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    encoder, (ids, targets) = Encoder(Shape(len(VOCABULARY.tokens), 3, 64, exits=(1,))), planted(3000, 0)
    fit(encoder, ids, targets, Schedule(epochs=4, rate=5e-3))
    folder = tmp_path_factory.mktemp("model")
    save_model(encoder, VOCABULARY, ids, Card([], {"code": [0.02]}), folder)
    return encoder, Model(folder)


def test_training_finds_the_planted_rule_and_int8_keeps_it(trained):
    ids, targets = planted(200, 1)
    logits = StagedClassifier(trained[1].stages).logits(ids, lambda stage, logits: np.zeros(len(logits), bool))
    assert (logits[:, IMPACT.outputs].argmax(axis=1) == targets.argmax(axis=1)).all()


def test_the_exported_graph_computes_what_torch_does(trained):
    ids = planted(50, 2)[0]
    ids = ids.filter(ids.list.len() == 6)
    session = onnxruntime.InferenceSession(float_model(trained[0]).SerializeToString())
    exported = np.stack(session.run(None, {"input_ids": np.array(ids.to_list())}), axis=1)
    assert exported == pytest.approx(predict(trained[0], ids), abs=0.15)  # torch may run in bfloat16
    assert predict(load_encoder(trained[1]), ids) == pytest.approx(exported, abs=0.3)


def test_a_settled_row_keeps_its_early_answer(trained):
    ids = planted(200, 3)[0]
    classifier = StagedClassifier(trained[1].stages)
    early, late = (
        classifier.logits(ids, lambda stage, logits, at=at: np.full(len(logits), at)) for at in (True, False)
    )
    cut = np.median(early[:, 0])
    mixed = classifier.logits(ids, lambda stage, logits: logits[:, 0] > cut)
    assert not np.array_equal(early, late)
    assert np.array_equal(mixed, np.where(early[:, :1] > cut, early, late))


def test_int8_products_cannot_saturate_without_vnni(trained):
    for stage in map(onnx.load_from_string, trained[1].stages):
        stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stage.graph.initializer}
        weights = [stored[node.input[1]] for node in stage.graph.node if node.op_type == "MatMulIntegerToFloat"]
        assert max(int(np.abs(matrix).max()) for matrix in weights) * 255 * 2 <= 32_767
        assert not {"MatMul", "DynamicQuantizeLinear"} & {node.op_type for node in stage.graph.node}


def test_calibration_lowers_the_confidence_to_the_share_that_is_right(trained):
    encoder, (ids, targets) = load_encoder(trained[1]), planted(400, 4)
    targets[:40, :2] = targets[:40, 1::-1].copy()
    before = softmax(predict(encoder, ids)[:, -1, IMPACT.outputs]).max(axis=1).mean()
    calibrate(encoder, ids, targets)
    after = softmax(predict(encoder, ids)[:, -1, IMPACT.outputs]).max(axis=1).mean()
    assert before > 0.98
    assert after == pytest.approx(0.9, abs=0.06)
