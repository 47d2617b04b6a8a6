"""Run an ONNX text classifier so that a row's answer never depends on its neighbours."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Final

import numpy as np
import onnxruntime
import polars as pl
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Logits = NDArray[np.float32]

_BATCH_TOKENS: Final = 384  # keeps a layer's activations in a core's cache
_GPU_BATCH_TOKENS: Final = 16_384
_GPU: Final = "CUDAExecutionProvider"


def has_gpu() -> bool:
    """Whether the installed ONNX Runtime can use an NVIDIA GPU."""
    return _GPU in onnxruntime.get_available_providers()


def equal_length_batches(ids: pl.Series, tokens: int = _BATCH_TOKENS) -> Iterator[tuple[Ids, Ids]]:
    """Yield (row numbers, their ids) for batches of about `tokens` tokens that need no padding."""
    rows = pl.DataFrame({"ids": ids.cast(pl.List(pl.Int64))}).with_columns(row=pl.int_range(pl.len()))
    for (length,), group in rows.group_by(pl.col("ids").list.len().alias("length"), maintain_order=True):
        numbers, matrix = group["row"].to_numpy(), group["ids"].list.to_array(length).to_numpy()
        step = max(1, tokens // length)
        for start in range(0, len(numbers), step):
            yield numbers[start : start + step], matrix[start : start + step]


class Classifier:
    """A model whose one input is `input_ids` and whose first output is one row of logits per text.

    Use `gpu` only for a full-precision model: the int8 operators run on the CPU.
    """

    def __init__(self, model: Path | bytes, gpu: bool = False) -> None:
        self._session = _open(model, gpu)
        self._gpu = gpu

    def logits(self, ids: pl.Series) -> Logits:
        """Logits for each list of token ids, in order."""
        logits = np.empty((len(ids), self._session.get_outputs()[0].shape[-1]), np.float32)

        def run(rows: Ids, batch: Ids) -> None:
            logits[rows] = self._session.run(None, {"input_ids": batch})[0]

        _in_streams(run, equal_length_batches(ids, _GPU_BATCH_TOKENS if self._gpu else _BATCH_TOKENS), self._gpu)
        return logits


class StagedClassifier:
    """A model cut into stages that each give an answer, so that an easy text need not pass through them all.

    A stage reads `input_ids` and the hidden states of the one before, and returns logits and, if it is not the last,
    its own hidden states.
    """

    def __init__(self, stages: Sequence[bytes]) -> None:
        self._stages = [_open(stage) for stage in stages]

    def logits(self, ids: pl.Series, is_settled: Callable[[int, Logits], NDArray[np.bool_]]) -> Logits:
        """For each list of token ids, the logits of the first stage, counted from 0, that settles it."""
        logits = np.empty((len(ids), self._stages[0].get_outputs()[0].shape[-1]), np.float32)

        def run(rows: Ids, batch: Ids) -> None:
            inputs = [batch]
            for number, stage in enumerate(self._stages):
                answers, *hidden = _run_in_batches(stage, inputs)
                logits[rows] = answers
                if not hidden or not (unsettled := ~is_settled(number, answers)).any():
                    return
                rows, inputs = rows[unsettled], [inputs[0][unsettled], hidden[0][unsettled]]

        # Many batches go together, so that the few texts that reach a late stage still fill one.
        _in_streams(run, equal_length_batches(ids, 16 * _BATCH_TOKENS))
        return logits


def _open(model: Path | bytes, gpu: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    providers = [_GPU, "CPUExecutionProvider"] if gpu else ["CPUExecutionProvider"]
    # On the CPU that fused operator takes several times as long as the two that it replaces.
    return onnxruntime.InferenceSession(model, options, providers, disabled_optimizers=["SkipLayerNormFusion"])


def _in_streams(run: Callable[[Ids, Ids], None], batches: Iterable[tuple[Ids, Ids]], gpu: bool = False) -> None:
    """Each core runs whole batches by itself, which beats splitting one batch's work among the cores."""
    # Polars' count of cores respects affinity and container quotas, which `os.cpu_count` does not.
    with ThreadPoolExecutor(1 if gpu else pl.thread_pool_size()) as streams:
        list(streams.map(lambda batch: run(*batch), batches))


def _run_in_batches(stage: onnxruntime.InferenceSession, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    names = [wanted.name for wanted in stage.get_inputs()]
    count = math.ceil(inputs[0].size / _BATCH_TOKENS)
    batches = zip(*(np.array_split(values, count) for values in inputs), strict=True)
    outputs = [stage.run(None, dict(zip(names, batch, strict=True))) for batch in batches]
    return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


def softmax(logits: Logits) -> NDArray[np.float64]:
    """Probabilities along each row."""
    weights = np.exp(logits.astype(np.float64) - logits.max(axis=1, keepdims=True))
    probabilities: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
    return probabilities
