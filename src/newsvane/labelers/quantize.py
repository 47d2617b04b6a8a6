"""Turn an ONNX model's weight products into int8 with fixed scales. Needs the `train` extra.

Scales that are computed from each batch, ONNX Runtime's default, make a label depend on its neighbours.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Final

import numpy as np
import onnx
import onnxruntime
import polars as pl
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from newsvane.labelers.runtime import equal_length_batches

Array = NDArray[Any]

# Without VNNI, x86 adds pairs of products in 16 bits. 2 * 255 * 64 fits; full-range weights would saturate.
_LARGEST_WEIGHT: Final = 64
_WIDEST_CHANNEL: Final = 3.5
CONTRIB: Final = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


def quantize(model: onnx.ModelProto, sample: pl.Series) -> onnx.ModelProto:
    """Rewrite, in place, each MatMul by a stored matrix (and the bias added after it) as one int8 operator.

    `sample` holds a few hundred lists of token ids, typical of real use, which fix the activations' ranges.
    """
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    products: dict[str, list[onnx.NodeProto]] = {}
    for node in model.graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored and len(stored[node.input[1]].dims) == 2:
            products.setdefault(node.input[0], []).append(node)
    ranges = _channel_ranges(model, list(products), sample)

    rewrite = _Rewrite(model.graph, stored)
    for source, readers in products.items():
        rewrite.add_products(source, readers, *ranges[source])
    rewrite.apply()
    if CONTRIB not in {opset.domain for opset in model.opset_import}:
        model.opset_import.append(helper.make_opsetid(CONTRIB, 1))
    return model


def dequantized(model: onnx.ModelProto) -> dict[str, Array]:
    """A model's stored tensors by name, with each matrix that `quantize` rewrote back in floats."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "MatMulIntegerToFloat":
            source, weights, _, scales = node.input[:4]
            balance = stored.get(source.removesuffix(".uint8") + ".balance", np.ones(1, np.float32))
            stored[weights.removesuffix(".int8")] = stored[weights] * stored[scales] * balance[:, None]
    return stored


def _channel_ranges(model: onnx.ModelProto, names: Sequence[str], sample: pl.Series) -> dict[str, tuple[Array, Array]]:
    """The least and greatest value that each channel of each named tensor takes on the sample."""
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    del model.graph.output[-len(names) :]
    ranges: dict[str, tuple[Array, Array]] = {}
    for _, ids in equal_length_batches(sample):
        for name, values in zip(names, session.run(list(names), {"input_ids": ids}), strict=True):
            rows = values.reshape(-1, values.shape[-1])
            low, high = ranges.get(name, (np.float32(0), np.float32(0)))
            ranges[name] = np.minimum(low, rows.min(axis=0)), np.maximum(high, rows.max(axis=0))
    return ranges


class _Rewrite:
    """Collects the int8 nodes that replace each float one, keyed by the output that the float node had."""

    def __init__(self, graph: onnx.GraphProto, stored: dict[str, onnx.TensorProto]) -> None:
        self._graph, self._stored = graph, stored
        self._replacements: dict[str, list[onnx.NodeProto]] = {}

    def add_products(self, source: str, readers: Sequence[onnx.NodeProto], low: Array, high: Array) -> None:
        """Quantize one activation, once, and every matrix that multiplies it."""
        matrices = [numpy_helper.to_array(self._stored[node.input[1]]) for node in readers]
        balance = _balance(np.maximum(-low, high), matrices)
        least, greatest = (low * balance).min(), (high * balance).max()
        step = np.float32(max(greatest - least, 1e-8) / 255)
        scale = self._store(f"{source}.scale", step)
        zero = self._store(f"{source}.zero", np.uint8(round(-least / step)))
        nodes = [
            helper.make_node("Mul", [source, self._store(f"{source}.balance", balance)], [f"{source}.balanced"]),
            helper.make_node("QuantizeLinear", [f"{source}.balanced", scale, zero], [f"{source}.uint8"]),
        ]
        for reader, matrix in zip(readers, matrices, strict=True):
            balanced = matrix / balance[:, None]
            scales = np.maximum(np.abs(balanced).max(axis=0), 1e-12) / _LARGEST_WEIGHT
            weights = self._store(f"{reader.input[1]}.int8", np.round(balanced / scales).astype(np.int8))
            inputs = [f"{source}.uint8", weights, scale, self._store(f"{reader.input[1]}.scales", scales), zero, ""]
            bias, output = self._absorb_bias(reader.output[0], matrix.shape[1])
            nodes.append(helper.make_node("MatMulIntegerToFloat", [*inputs, bias], [output], domain=CONTRIB))
            self._replacements[reader.output[0]], nodes = nodes, []

    def apply(self) -> None:
        """Swap the nodes in, and drop the float matrices that nothing reads any more."""
        nodes = [new for old in self._graph.node for new in self._replacements.get(old.output[0], [old])]
        read = {name for node in nodes for name in node.input}
        _replace(self._graph.node, nodes)
        _replace(self._graph.initializer, [tensor for tensor in self._stored.values() if tensor.name in read])

    def _absorb_bias(self, product: str, width: int) -> tuple[str, str]:
        """The bias that is added to a product and the name of the sum, or no bias and the product's own name."""
        readers = [node for node in self._graph.node if product in node.input]
        if len(readers) == 1 and readers[0].op_type == "Add":
            for name in readers[0].input:
                if name in self._stored and list(self._stored[name].dims) == [width]:
                    self._replacements[readers[0].output[0]] = []
                    return name, readers[0].output[0]
        return "", product

    def _store(self, name: str, value: Array | np.generic) -> str:
        self._stored[name] = numpy_helper.from_array(np.asarray(value), name)
        return name


def _balance(reach: Array, matrices: Sequence[Array]) -> Array:
    """Per-channel factors that share outliers between activations and weights (SmoothQuant, Xiao et al. 2023)."""
    weight_reach = np.max([np.abs(matrix).max(axis=1) for matrix in matrices], axis=0)
    factors = np.sqrt(np.maximum(weight_reach, 1e-6) / np.maximum(reach, np.median(reach) / 2 + 1e-6))
    # A few huge channels must not set the step for all the others.
    capped: Array = np.minimum(factors, _WIDEST_CHANNEL * np.median(reach * factors) / np.maximum(reach, 1e-6))
    return capped.astype(np.float32)


def _replace(field: Any, items: Iterable[Any]) -> None:
    """Set a repeated protobuf field, some of whose new items are its present ones."""
    old = len(field)
    field.extend(items)
    del field[:old]
