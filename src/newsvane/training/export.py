"""Write an encoder as an int8 ONNX model folder, and read one back to train it further."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Final

import numpy as np
import onnx
import polars as pl
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor

from newsvane.core.export import write_text
from newsvane.labelers.model_folder import CARD_FILE, VOCABULARY_FILE, Card, Model, stage_file
from newsvane.labelers.quantize import CONTRIB, Array, dequantized, quantize
from newsvane.labelers.tasks import OUTPUTS
from newsvane.labelers.wording import TARGET_IDS, Vocabulary
from newsvane.training.encoder import Encoder, Shape

_EPSILON: Final = 1e-12
_SAMPLE: Final = 500


def save_model(encoder: Encoder, vocabulary: Vocabulary, sample: pl.Series, card: Card, folder: Path) -> None:
    """Write a model folder. `sample` holds typical token ids, which fix the int8 scales."""
    whole = Extractor(quantize(float_model(encoder), sample.sample(min(len(sample), _SAMPLE), seed=0)))
    folder.mkdir(parents=True, exist_ok=True)
    depths = (*encoder.shape.exits, encoder.shape.layers)
    for number, depth in enumerate(depths):
        inputs = ["input_ids", *([f"hidden.{depths[number - 1]}"] if number else [])]
        outputs = [f"logits.{depth}", *([f"hidden.{depth}"] if depth in encoder.shape.exits else [])]
        onnx.save(whole.extract_model(inputs, outputs), stage_file(folder, number))
    write_text("\n".join(vocabulary.tokens) + "\n", folder / VOCABULARY_FILE)
    write_text(json.dumps(asdict(card), indent=2) + "\n", folder / CARD_FILE)


def load_encoder(model: Model) -> Encoder:
    """A saved model back in floats."""
    stages = [onnx.load_from_string(stage) for stage in model.stages]
    stored = {name: values for stage in stages for name, values in dequantized(stage).items()}
    stored["words.weight"] = stored["words.int8"] * stored["words.scales"]
    *exits, layers = (int(stage.graph.output[0].name.removeprefix("logits.")) for stage in stages)
    encoder = Encoder(Shape(len(stored["words.weight"]), layers, len(stored["norm.bias"]), tuple(exits)))
    weights = {name: stored[name] if name in stored else stored[f"{name}.T"].T for name in encoder.state_dict()}
    encoder.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return encoder


def float_model(encoder: Encoder) -> onnx.ModelProto:
    """The encoder's forward pass. Its outputs are `logits.N`, the answer after N layers."""
    shape, graph = encoder.shape, _Graph(encoder)
    heads = shape.width // shape.head_width
    tokens, answers, states = graph.embed(), [], []
    for depth in range(1, shape.layers):
        tokens = graph.layer(f"layers.{depth - 1}", tokens, tokens, heads)
        if depth in shape.exits:
            states.append(graph.name_last(f"hidden.{depth}", ["rows", "length", shape.width]))
            tokens = states[-1].name
            graph.exit(f"exits.{depth}", tokens)
            answers.append(graph.name_last(f"logits.{depth}", ["rows", OUTPUTS]))
    summary = graph.layer(f"layers.{shape.layers - 1}", graph.pooled(tokens), tokens, heads)
    graph.linear("head", graph.add("Flatten", summary))
    answers.append(graph.name_last(f"logits.{shape.layers}", ["rows", OUTPUTS]))
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["rows", "length"])
    return helper.make_model(
        helper.make_graph(graph.nodes, "newsvane", [ids], answers, graph.stored, value_info=states),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)],
        ir_version=9,
    )


class _Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, encoder: Encoder) -> None:
        self._weights = {name: value.numpy(force=True) for name, value in encoder.state_dict().items()}
        self.nodes: list[onnx.NodeProto] = []
        self.stored: list[TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def name_last(self, name: str, shape: list[str | int]) -> onnx.ValueInfoProto:
        self.nodes[-1].output[0] = name
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def store(self, value: Array, name: str = "") -> str:
        self.stored.append(numpy_helper.from_array(value, name or f"c{len(self.stored)}"))
        return self.stored[-1].name

    def weight(self, name: str) -> str:
        return self.store(self._weights[name], name)

    def embed(self) -> str:
        words = self._weights["words.weight"]
        scales = np.abs(words).max(axis=1, keepdims=True) / 127
        rows = self.add("Gather", self.store(np.round(words / scales).astype(np.int8), "words.int8"), "input_ids")
        row_scales = self.add("Gather", self.store(scales, "words.scales"), "input_ids")
        length = self.add("Shape", "input_ids", start=1)
        positions = self.add("Slice", self.weight("positions.weight"), self.store(np.array([0])), length)
        summed = self.add("Add", self.add("Mul", self.add("Cast", rows, to=TensorProto.FLOAT), row_scales), positions)
        return self._norm("norm", summed)

    def pooled(self, tokens: str) -> str:
        is_marker = self.add(
            "Cast", self.add("Less", "input_ids", self.store(np.array(TARGET_IDS))), to=TensorProto.INT32
        )
        positions = self.add("Mul", self.add("ArgMax", is_marker, axis=1), self.store(np.array([0, 1])))
        return self.add("GatherND", tokens, self.add("Unsqueeze", positions, self.store(np.array([2]))), batch_dims=1)

    def layer(self, name: str, asking: str, tokens: str, heads: int) -> str:
        parts = (
            self.linear(f"{name}.query", asking),
            self.linear(f"{name}.key", tokens),
            self.linear(f"{name}.value", tokens),
        )
        attended = self.add("MultiHeadAttention", *parts, num_heads=heads, domain=CONTRIB)
        hidden = self._add_and_norm(f"{name}.mix", attended, asking)
        raised = self.add("Gelu", self.linear(f"{name}.up", hidden), domain=CONTRIB)
        return self._add_and_norm(f"{name}.down", raised, hidden)

    def exit(self, name: str, tokens: str) -> str:
        strongest = self.add("ReduceMax", self.linear(f"{name}.features", tokens), axes=[1], keepdims=0)
        summary = self.add("Concat", self.add("Flatten", self.pooled(tokens)), strongest, axis=1)
        return self.linear(f"{name}.head", self.add("Gelu", self.linear(f"{name}.blend", summary), domain=CONTRIB))

    def linear(self, name: str, source: str) -> str:
        product = self.add("MatMul", source, self.store(self._weights[f"{name}.weight"].T, f"{name}.weight.T"))
        return self.add("Add", product, self.weight(f"{name}.bias"))

    def _add_and_norm(self, name: str, source: str, residual: str) -> str:
        return self._norm(f"{name}_norm", self.add("Add", self.linear(name, source), residual))

    def _norm(self, name: str, source: str) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.add("LayerNormalization", source, scale, shift, epsilon=_EPSILON)
