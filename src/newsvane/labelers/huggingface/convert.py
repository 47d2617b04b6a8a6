"""Converts a checkpoint to ONNX, in full precision and in int8. Needs the `train` extra."""

import io
import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import torch

from newsvane.core.errors import InputError
from newsvane.core.export import write_text
from newsvane.labelers.huggingface.checkpoint import Checkpoint, load_checkpoint
from newsvane.labelers.huggingface.classifier import CARD_FILE, FULL_FILE, INT8_FILE, TOKENIZER_FILE
from newsvane.labelers.quantize import quantize
from newsvane.labelers.runtime import Classifier, equal_length_batches

# Invented headlines of many styles. They fix the int8 scales, and show how far int8 strays.
CALIBRATION = Path(__file__).with_name("calibration.txt")
_CLOSE_CALL_ERRORS = 2.0

log = logging.getLogger("newsvane")


def convert(model: str, revision: str | None, labels: Sequence[str] | None, folder: Path) -> None:
    """Write the converted model. Its card is written last, so a folder that has one is complete."""
    log.warning(f"Converting {model}. This is done once.")
    checkpoint = load_checkpoint(model, revision, labels)
    encodings = checkpoint.tokenizer.encode_batch(CALIBRATION.read_text(encoding="utf-8").splitlines())
    sample = pl.Series([encoding.ids for encoding in encodings])
    graph = _export(model, checkpoint, sample)
    onnx.save(graph, folder / FULL_FILE)
    full = Classifier(folder / FULL_FILE).logits(sample)
    _check_export(model, checkpoint, sample.head(6), full[:6])
    onnx.save(quantize(graph, sample), folder / INT8_FILE)
    errors = np.ptp(Classifier(folder / INT8_FILE).logits(sample) - full, axis=1)
    checkpoint.tokenizer.save(str(folder / TOKENIZER_FILE))
    card = {
        "model": model,
        "digest": checkpoint.digest(),
        "classes": checkpoint.classes,
        # A gap in log odds between the two likeliest labels, under which int8 could have swapped them.
        "close_call": _CLOSE_CALL_ERRORS * float(np.sqrt(np.mean(errors**2))),
    }
    write_text(json.dumps(card, indent=2), folder / CARD_FILE)


class _Logits(torch.nn.Module):
    """Batches have no padding, so the ids are the only input."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.network(input_ids=input_ids).logits
        return logits


def _export(model: str, checkpoint: Checkpoint, sample: pl.Series) -> onnx.ModelProto:
    stream = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                _Logits(checkpoint.network).eval(),
                (torch.tensor([sample[0].to_list()] * 2),),
                stream,  # type: ignore[arg-type]
                input_names=["input_ids"],
                output_names=["logits"],
                dynamic_axes={"input_ids": {0: "rows", 1: "length"}, "logits": {0: "rows"}},
                opset_version=20,
                dynamo=False,
            )
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"The architecture of {model} cannot be converted to ONNX: {str(error)[:300]}") from error
    graph = onnx.load_from_string(stream.getvalue())
    graph.graph.output[0].type.tensor_type.shape.dim[1].dim_value = len(checkpoint.classes)
    return graph


def _check_export(model: str, checkpoint: Checkpoint, sample: pl.Series, exported: np.ndarray) -> None:
    """Export records one run of the network, and could have frozen that run's length into the graph."""
    for rows, ids in equal_length_batches(sample):
        with torch.no_grad():
            original = _Logits(checkpoint.network)(torch.tensor(ids)).numpy()
        if not np.allclose(original, exported[rows], atol=1e-2):
            raise InputError(f"{model} gives other answers once converted to ONNX, so it cannot be used.")
