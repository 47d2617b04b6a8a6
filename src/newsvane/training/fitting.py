"""Fit a network to target probabilities, and calibrate its confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.multiprocessing.spawn import spawn

from newsvane.core.progress import progress
from newsvane.labelers.runtime import Ids, Logits, equal_length_batches
from newsvane.labelers.tasks import TASKS
from newsvane.training.encoder import Encoder

Targets = NDArray[np.float32]
"""One row per example and one column per output. A task's columns add up to the example's weight in that task."""
_Step = list[tuple[Ids, Ids]]

_GROUPS_PER_STEP: Final = 6  # several lengths in a step, because length goes with class and source
_WARM_UP: Final = 0.06
_EXIT_WEIGHT: Final = 0.7
_TEMPERATURES: Final = np.geomspace(0.7, 3, 60)


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    epochs: int
    rate: float
    seed: int = 0
    group_tokens: int = 160
    """A step takes several groups of equally long headlines, each of about this many tokens."""
    processes: int = 1
    """More than one share the weights without locks. That is quicker on a busy machine, but not exactly repeatable."""


def fit(network: nn.Module, ids: pl.Series, targets: Targets, schedule: Schedule) -> None:
    """Train in place with AdamW, the learning rate rising briefly and then falling to zero.

    The network takes groups of token ids, on the CPU, and gives logits by row, stage and output.
    """
    random = np.random.default_rng(schedule.seed)
    steps = [step for _ in range(schedule.epochs) for step in _shuffled_steps(ids, schedule.group_tokens, random)]
    taken = torch.zeros(schedule.processes, dtype=torch.int64)
    if schedule.processes == 1:
        _train(0, network, steps, targets, schedule, taken)
    else:
        spawn(_train, (network.share_memory(), steps, targets, schedule, taken.share_memory_()), schedule.processes)


@torch.no_grad()
def predict(network: nn.Module, ids: pl.Series) -> Logits:
    """Logits by list of token ids, stage and output."""
    network.eval()
    batches = list(equal_length_batches(ids, 32_768 if next(network.parameters()).is_cuda else 1024))
    logits = torch.cat([network([torch.tensor(group)]) for _, group in batches]).numpy(force=True)
    in_order: NDArray[np.float32] = logits[np.concatenate([rows for rows, _ in batches]).argsort()]
    return in_order


@torch.no_grad()
def calibrate(encoder: Encoder, ids: pl.Series, targets: Targets) -> None:
    """Scale each stage's logits for each task by the temperature that best fits examples it was not trained on."""
    logits, wanted = torch.tensor(predict(encoder, ids)), torch.tensor(targets)
    for task in TASKS:
        if not (target := wanted[:, task.outputs]).any():
            continue
        for stage, head in enumerate(encoder.heads()):
            fits = [(target * (logits[:, stage, task.outputs] / t).log_softmax(dim=1)).sum() for t in _TEMPERATURES]
            for weights in (head.weight, head.bias):
                weights[task.outputs] /= _TEMPERATURES[np.argmax(fits)]


def _train(
    process: int, network: nn.Module, steps: Sequence[_Step], targets: Targets, schedule: Schedule, taken: Tensor
) -> None:
    """Take the next step until none is left. `taken` counts each process's, so that all follow one schedule."""
    torch.manual_seed(schedule.seed + process)
    if schedule.processes > 1:
        torch.set_num_threads(max(1, torch.get_num_threads() // schedule.processes))
    sparse = {module.weight for module in network.modules() if isinstance(module, nn.Embedding) and module.sparse}
    dense = [weights for weights in network.parameters() if weights not in sparse]
    optimizers = (
        torch.optim.AdamW(dense, betas=(0.9, 0.98), weight_decay=0.02, fused=True),
        *(torch.optim.SparseAdam([weights]) for weights in sparse),
    )
    network.train()
    with progress("Training", 0 if process else len(steps)) as advance:
        while (number := int(taken.sum())) < len(steps):
            taken[process] += 1
            wanted = torch.tensor(targets[np.concatenate([rows for rows, _ in steps[number]])], device=dense[0].device)
            _loss(network([torch.tensor(group) for _, group in steps[number]]), wanted).backward()
            torch.nn.utils.clip_grad_norm_(dense, 1.0, error_if_nonfinite=True, foreach=True)
            done = (number + 0.5) / len(steps)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = schedule.rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
                optimizer.step()
                optimizer.zero_grad()
            advance(int(taken.sum()) - number)


def _shuffled_steps(ids: pl.Series, group_tokens: int, random: np.random.Generator) -> Iterator[_Step]:
    order = random.permutation(len(ids))
    groups = [(order[rows], group) for rows, group in equal_length_batches(ids.gather(order), group_tokens)]
    shuffled = [groups[index] for index in random.permutation(len(groups))]
    for start in range(0, len(shuffled), _GROUPS_PER_STEP):
        yield shuffled[start : start + _GROUPS_PER_STEP]


def _loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy of the last stage, and of the early ones against a blend of its answer and the targets."""
    loss = logits.new_zeros(())
    for task in TASKS:
        log_chances, target = logits[:, :, task.outputs].log_softmax(dim=2), wanted[:, task.outputs]
        blend = (target + log_chances[:, -1].detach().exp() * target.sum(dim=1, keepdim=True)) / 2
        early = blend[:, None] * log_chances[:, :-1] / max(1, logits.shape[1] - 1)
        loss = loss - (target * log_chances[:, -1]).sum() - _EXIT_WEIGHT * early.sum()
    return loss / len(wanted)
