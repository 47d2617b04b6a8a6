"""The state of an unfinished training run, in safetensors files that appear whole or not at all."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from newsvane.core.errors import InputError
from newsvane.core.export import replacing


@dataclass
class Position:
    """How far a run has come."""

    updates: int = 0
    validation: list[tuple[int, float]] = field(default_factory=list)
    """The validation loss after so many updates."""
    scaler: dict[str, Any] = field(default_factory=dict)

    @property
    def best_update(self) -> int:
        return min(self.validation, key=lambda check: check[1])[0]


def save_weights(network: nn.Module, path: Path, metadata: dict[str, str] | None = None) -> None:
    _save(network.state_dict(), path, metadata)


def load_weights(network: nn.Module, path: Path) -> None:
    network.load_state_dict(load_file(path))


def read_metadata(path: Path) -> dict[str, str]:
    with safe_open(path, "pt") as file:
        return dict(file.metadata() or {})


def save_state(network: nn.Module, optimizer: Optimizer, position: Position, path: Path) -> None:
    """The weights, the optimiser's moments and the position."""
    moments = optimizer.state_dict()["state"]
    tensors = {f"{index}/{name}": value for index, state in moments.items() for name, value in state.items()}
    _save(network.state_dict() | tensors, path, {"position": json.dumps(asdict(position))})


def load_state(network: nn.Module, optimizer: Optimizer, path: Path) -> Position:
    try:
        tensors, saved = load_file(path), json.loads(read_metadata(path)["position"])
    except SafetensorError as error:
        raise InputError(f"The checkpoint {path} is damaged ({error}). Delete its folder to start again.") from None
    moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key in [key for key in tensors if "/" in key]:
        index, name = key.split("/")
        moments[int(index)][name] = tensors.pop(key).clone()
    network.load_state_dict(tensors)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(moments)})
    return Position(saved["updates"], [(updates, loss) for updates, loss in saved["validation"]], saved["scaler"])


def _save(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None) -> None:
    with replacing(path) as scratch:
        scratch.touch()
        usual = scratch.stat().st_mode  # safetensors would leave the file readable by its owner alone
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, scratch, metadata)
        scratch.chmod(usual)
