"""Reads someone else's checkpoint without running or fetching any code that it names."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from newsvane.core.errors import InputError, NewsvaneError


@contextmanager
def loading(model: str, advice: str) -> Iterator[None]:
    """Keep transformers quiet, and turn whatever goes wrong into an InputError that ends with `advice`."""
    # For pickled weights such as FinBERT's, transformers would also ask the hub for a converted copy and fetch it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except NewsvaneError:
        raise
    except pickle.UnpicklingError:
        raise InputError(f"The weights of {model} are damaged, or hold code, which is never run.") from None
    except Exception as error:  # four libraries read these files, each with errors of its own
        cause = str(error).strip().split("\n")[0][:300]
        raise InputError(f"Cannot load {model}: {cause} {advice}") from error


def load_network(kind: Any, model: str, attention: str | None, revision: str = "main") -> tuple[Any, list[str]]:
    """A network of an auto class `kind`, and the names of the weights that the checkpoint lacks, which are random.

    The checkpoint's own choice of attention could name a kernel to download. None is the library's default.
    """
    network, report = kind.from_pretrained(
        model,
        revision=revision,
        trust_remote_code=False,
        weights_only=True,
        dtype=torch.float32,
        attn_implementation=attention,
        output_loading_info=True,
    )
    return network, sorted(report["missing_keys"])
