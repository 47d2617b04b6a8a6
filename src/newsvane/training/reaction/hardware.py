"""Where a network runs and in what precision, alone or as one of several processes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Final

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object

from newsvane.core.arrays import Floats, Ints
from newsvane.core.progress import progress
from newsvane.returns.reactions import HORIZONS
from newsvane.training.reaction.examples import TASKS
from newsvane.training.reaction.inputs import Inputs
from newsvane.training.reaction.network import ReactionNetwork

_TYPES: Final = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_MOST_ROWS: Final = 1024


class Hardware:
    """A GPU when there is one, else the CPU; under `accelerate launch`, this process's share of them."""

    def __init__(self, precision: str = "auto") -> None:
        # A BERT's pooler is never used, and no buffer changes in training.
        sharing = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
        # Accelerate fixes its precision once for the whole process, so autocast is applied here instead.
        self.accelerator = Accelerator(mixed_precision="no", kwargs_handlers=[sharing])
        self.device: torch.device = self.accelerator.device
        self.processes: int = self.accelerator.num_processes
        self.rank: int = self.accelerator.process_index
        self.precision = _fastest_precision(self.device) if precision == "auto" else precision

    def autocast(self, enabled: bool = True) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, _TYPES[self.precision], enabled and self.precision != "fp32")

    def share(self, rows: Ints) -> Ints:
        return rows[self.rank :: self.processes]

    @torch.no_grad()
    def outputs(self, network: ReactionNetwork, inputs: Inputs, rows: Ints, mixed: bool = False) -> Floats:
        """The network's outputs for the rows, in their order. Every process does a share and gets them all.

        A CPU works in full precision unless `mixed`, so that a row's answer does not depend on its neighbours.
        """
        network.to(self.device).eval()
        mine, done = self.share(rows), []
        with progress("Scoring", len(mine)) as advance, self.autocast(mixed or self.device.type != "cpu"):
            for group in inputs.passes(mine, _MOST_ROWS, self.device):
                done.append((group, network(inputs.batch(group, network.padding_id, self.device)).cpu().numpy()))
                advance(len(group))
        return _in_order(gather_object(done), len(inputs.texts))[rows]


def _in_order(groups: Sequence[tuple[Ints, Floats]], rows: int) -> Floats:
    outputs = np.full((rows, len(HORIZONS), len(TASKS)), np.nan)
    for group, values in groups:
        outputs[group] = values
    return outputs


def _fastest_precision(device: torch.device) -> str:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # A CPU without bf16 instructions emulates them, many times slower than fp32.
    return "bf16" if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"
