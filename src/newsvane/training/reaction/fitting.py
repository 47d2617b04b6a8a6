"""The training loop. Data order and dropout follow from the seed and the update's number, so it resumes exactly."""

import logging
import math
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Final

import numpy as np
import torch

from newsvane.core.arrays import Floats, Ints
from newsvane.core.errors import InputError
from newsvane.core.progress import progress
from newsvane.training.reaction.checkpoints import Position, load_state, load_weights, save_state, save_weights
from newsvane.training.reaction.hardware import Hardware
from newsvane.training.reaction.inputs import Inputs
from newsvane.training.reaction.network import ReactionNetwork, masked_losses, target_counts
from newsvane.training.reaction.settings import ReactionSettings

# New layers start from nothing, and would barely move at a pretrained encoder's rate.
_NEW_LAYER_RATE: Final = 1e-3
_WARM_UP: Final = 0.06
_SAVE_SECONDS: Final = 600

_log = logging.getLogger("newsvane")


class Trainer:
    """Fits one network to targets by example, horizon and task."""

    def __init__(
        self, network: ReactionNetwork, inputs: Inputs, targets: Floats, settings: ReactionSettings, hardware: Hardware
    ) -> None:
        self._network, self._inputs, self._settings, self._hardware = network, inputs, settings, hardware
        self._targets = torch.tensor(targets, dtype=torch.float32)
        if network.text and hardware.device.type == "cpu" and hardware.processes == 1:
            _add_word_gradients_in_place(network.text.encoder.get_input_embeddings())
        self._shared = hardware.accelerator.prepare_model(network)
        pretrained = list(network.text.encoder.parameters()) if network.text else []
        taken = set(pretrained)
        new = [weights for weights in network.parameters() if weights not in taken]
        self._rates = (settings.learning_rate, max(settings.learning_rate, _NEW_LAYER_RATE))
        self._optimizer = torch.optim.AdamW([{"params": pretrained}, {"params": new}], fused=True)
        self._scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")
        self._saved_at = time.monotonic()

    def fit(self, train: Ints, validation: Ints, folder: Path) -> Position:
        """Train, or go on from the checkpoint in `folder`, and leave the weights of lowest validation loss."""
        updates, last = self._schedule(train), folder / "last.safetensors"
        position = self._resume(last) if last.exists() else Position()
        per_epoch, every = len(updates) // self._settings.epochs, self._settings.validate_every
        with progress("Training", len(updates)) as advance:
            advance(position.updates)
            for number in range(position.updates, len(updates)):
                torch.manual_seed(hash((self._settings.seed, number, self._hardware.rank)))
                done = (number + 0.5) / len(updates)
                self.update(updates[number], min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
                position.updates = number + 1
                if position.updates % every == 0 or position.updates % per_epoch == 0:
                    self._validate(position, validation, last)
                elif time.monotonic() - self._saved_at > _SAVE_SECONDS:
                    self._save(position, last)
                advance(1)
        load_weights(self._network, _best(folder, position))
        self._network.zero_grad()
        self._hardware.accelerator.free_memory()
        return position

    def update(self, rows: Ints, pace: float = 1.0) -> None:
        """One step on the mean loss of the rows, however they are divided among passes and processes."""
        hardware, network = self._hardware, self._network.train()
        # Processes average their gradients, where a sum is wanted.
        weights = (hardware.processes / target_counts(self._targets[rows])).to(hardware.device)
        passes = list(self._inputs.passes(hardware.share(rows), self._settings.batch_size, hardware.device))
        for group in passes:
            with nullcontext() if group is passes[-1] else hardware.accelerator.no_sync(self._shared):
                with hardware.autocast():
                    outputs = self._shared(self._inputs.batch(group, network.padding_id, hardware.device))
                losses = masked_losses(outputs, self._targets[group].to(hardware.device))
                self._scaler.scale((losses * weights).sum()).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for layers, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            layers["lr"] = rate * pace
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad(set_to_none=False)

    def _schedule(self, train: Ints) -> list[Ints]:
        """The rows of each update, drawn at random whatever their length, with at least one for every process."""
        settings, processes = self._settings, self._hardware.processes
        if len(train) < processes:
            raise InputError(f"{len(train)} training examples are too few for {processes} processes.")
        wanted = math.ceil(len(train) / (settings.batch_size * settings.accumulation * processes))
        random = np.random.default_rng(settings.seed)
        epochs = [random.permutation(train) for _ in range(settings.epochs)]
        return [rows for order in epochs for rows in np.array_split(order, min(wanted, len(train) // processes))]

    def _resume(self, last: Path) -> Position:
        position = load_state(self._network, self._optimizer, last)
        self._scaler.load_state_dict(position.scaler)
        _log.warning("Resuming the %s model after update %d.", last.parent.name, position.updates)
        return position

    def _validate(self, position: Position, validation: Ints, last: Path) -> None:
        outputs = torch.tensor(self._hardware.outputs(self._network, self._inputs, validation, mixed=True)).float()
        targets = self._targets[validation]
        loss = float((masked_losses(outputs, targets) / target_counts(targets)).sum())
        if not math.isfinite(loss):
            raise InputError("Training diverged. Lower --learning-rate, or give --precision fp32.")
        position.validation.append((position.updates, loss))
        if self._hardware.rank == 0:
            # The older best is removed last, so that a kill at any point leaves a pair that belongs together.
            best = _best(last.parent, position)
            if position.best_update == position.updates:
                save_weights(self._network, best)
            self._save(position, last)
            for stale in set(last.parent.iterdir()) - {best, last}:
                stale.unlink()
        self._hardware.accelerator.wait_for_everyone()

    def _save(self, position: Position, last: Path) -> None:
        position.scaler = self._scaler.state_dict()
        if self._hardware.rank == 0:
            save_state(self._network, self._optimizer, position, last)
        self._saved_at = time.monotonic()


def _add_word_gradients_in_place(words: torch.nn.Embedding) -> None:
    """Otherwise each pass fills a new gradient the size of the vocabulary, a quarter of the time on headlines."""
    words.sparse = True
    words.weight.grad = torch.zeros_like(words.weight)


def _best(folder: Path, position: Position) -> Path:
    return folder / f"best-{position.best_update}.safetensors"
