"""Run an ONNX text classifier so that a row's answer never depends on its neighbours."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Final

import numpy as np
import onnxruntime
import polars as pl
from numpy.typing import NDArray

Ids = NDArray[np.int64]

_BATCH_TOKENS: Final = 256  # keeps a layer's activations in a core's cache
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

    Each core runs whole batches by itself, which beats splitting one batch's work among cores. Use `gpu` only for
    a full-precision model: the int8 operators run on the CPU.
    """

    def __init__(self, model: Path | bytes, gpu: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        providers = [_GPU, "CPUExecutionProvider"] if gpu else ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(model, options, providers=providers)
        self._gpu = gpu

    def logits(self, ids: pl.Series) -> NDArray[np.float32]:
        """Logits for each list of token ids, in order."""
        batches = list(equal_length_batches(ids, _GPU_BATCH_TOKENS if self._gpu else _BATCH_TOKENS))
        logits = np.empty((len(ids), self._session.get_outputs()[0].shape[-1]), np.float32)

        def run(batch: tuple[Ids, Ids]) -> None:
            logits[batch[0]] = self._session.run(None, {"input_ids": batch[1]})[0]

        # Polars' count of cores respects affinity and container quotas, which `os.cpu_count` does not.
        with ThreadPoolExecutor(1 if self._gpu else pl.thread_pool_size()) as streams:
            list(streams.map(run, batches))
        return logits


def softmax(logits: NDArray[np.float32]) -> NDArray[np.float64]:
    """Probabilities along each row."""
    weights = np.exp(logits.astype(np.float64) - logits.max(axis=1, keepdims=True))
    probabilities: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
    return probabilities
