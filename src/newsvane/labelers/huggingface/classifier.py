"""A Hugging Face classifier as a labeler: int8 on the CPU, with close calls decided in full precision."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from filelock import FileLock
from numpy.typing import NDArray
from tokenizers import Tokenizer

from newsvane.core.cache import cache_folder
from newsvane.core.errors import InputError, require_extra
from newsvane.core.progress import progress
from newsvane.core.schemas import DIRECTIONS, LABELS, conform
from newsvane.labelers.huggingface.classes import class_directions
from newsvane.labelers.lineage import TRAINED_ON
from newsvane.labelers.protocol import LabelerInfo, fingerprint
from newsvane.labelers.runtime import Classifier, has_gpu, softmax

CONVERTER_VERSION = "1"
FULL_FILE, INT8_FILE, TOKENIZER_FILE, CARD_FILE = "full.onnx", "int8.onnx", "tokenizer.json", "converted.json"

_CHUNK = 4096

Chances = NDArray[np.float64]


class HuggingFaceLabeler:
    """Reads the headline alone, as such models were trained to. `model` is a name on the hub or a folder.

    `labels` gives the direction of each class, in order, when the checkpoint's names do not.
    """

    def __init__(
        self,
        model: str,
        labels: tuple[str, ...] | None = None,
        revision: str | None = None,
        precision: Literal["int8", "full"] | None = None,
    ) -> None:
        self._folder = _converted(model, revision, labels)
        card = json.loads((self._folder / CARD_FILE).read_text(encoding="utf-8"))
        directions = class_directions(model, card["classes"], labels)
        self._members = [np.array(directions) == direction for direction in DIRECTIONS]
        self._close_call = float(card["close_call"])
        self._precision = precision or ("full" if has_gpu() else "int8")
        digest = fingerprint(card["digest"], CONVERTER_VERSION, self._precision, *directions)
        self.info = LabelerInfo(model, digest, ("headline",), TRAINED_ON.get(model, ()))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self._folder / TOKENIZER_FILE))

    @cached_property
    def _int8(self) -> Classifier:
        return Classifier(self._folder / INT8_FILE)

    @cached_property
    def _full(self) -> Classifier:
        return Classifier(self._folder / FULL_FILE, gpu=has_gpu())

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        parts = [pl.DataFrame(schema=LABELS)]
        with progress(f"Reading with {self.info.name}", pairs.height) as advance:
            for chunk in pairs.iter_slices(_CHUNK):
                parts.append(self._label(chunk["headline"]))
                advance(chunk.height)
        return pl.concat(parts)

    def _label(self, headlines: pl.Series) -> pl.DataFrame:
        encodings = self._tokenizer.encode_batch_fast(headlines.to_list())
        ids = pl.Series([encoding.ids for encoding in encodings], dtype=pl.List(pl.Int64))
        chances = self._chances(self._int8 if self._precision == "int8" else self._full, ids)
        if self._precision == "int8":
            ranked = np.sort(chances, axis=1)
            close = np.flatnonzero(ranked[:, -2] > ranked[:, -1] * np.exp(-self._close_call))
            if close.size:
                chances[close] = self._chances(self._full, ids.gather(close))
        columns = {
            "label": pl.Series(DIRECTIONS).gather(chances.argmax(axis=1)),
            "confidence": chances.max(axis=1).round(6),
            **{f"p_{direction}": chances[:, index].round(6) for index, direction in enumerate(DIRECTIONS)},
            "reason": [f"only the first {len(e.ids)} tokens were read" if e.overflowing else None for e in encodings],
        }
        return conform(pl.DataFrame(columns).with_columns(status=pl.lit("labelled"), relevant=True), LABELS)

    def _chances(self, classifier: Classifier, ids: pl.Series) -> Chances:
        classes = softmax(classifier.logits(ids))
        return np.stack([classes[:, members].sum(axis=1) for members in self._members], axis=1)


def _converted(model: str, revision: str | None, labels: tuple[str, ...] | None) -> Path:
    """The folder of the converted model. After the first use it needs neither torch nor the network."""
    source = Path(model)
    if source.is_dir():
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(source.iterdir())]
        key = fingerprint(CONVERTER_VERSION, str(source.resolve()), str(stamps))
    elif source.exists() or model.startswith((".", "~", os.sep)):
        raise InputError(f"{model} is not a folder. Give a checkpoint's folder, or a name such as ProsusAI/finbert.")
    else:
        key = fingerprint(CONVERTER_VERSION, model, revision or "")
    folder = cache_folder() / "converted" / key
    if not (folder / CARD_FILE).exists():
        require_extra("train", f"Converting {model}, which is done once,")
        from newsvane.labelers.huggingface.convert import convert

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / CARD_FILE).exists():
                convert(model, revision, labels, folder)
    return folder
