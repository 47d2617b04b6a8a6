"""A BERT encoder with one output per code, written for quick training on a CPU. It uses a GPU if it is put on one."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsvane.labelers.tasks import OUTPUTS
from newsvane.labelers.wording import LONGEST, TARGET_IDS

_DROPOUT = 0.1
_EXIT_WIDTH = 128
_HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()  # elsewhere it is emulated, and slower than floats


@dataclass(frozen=True)
class Shape:
    """The sizes of an encoder."""

    vocabulary: int
    layers: int
    width: int
    exits: tuple[int, ...]
    """After how many layers each early answer is given."""
    head_width: int = 32


def pooled_positions(ids: Tensor) -> Tensor:
    """For each row, the opening token's position and that of the company's first marker."""
    first_marker = (ids < TARGET_IDS).int().argmax(dim=1)
    return torch.stack([torch.zeros_like(first_marker), first_marker], dim=1)


class _Dropout(nn.Module):
    """Dropout from a mask drawn once: on a CPU, drawing a new one takes a third of a training step."""

    def __init__(self) -> None:
        super().__init__()
        self._mask = nn.Buffer(((torch.rand(1 << 24) > _DROPOUT) / (1 - _DROPOUT)).bfloat16(), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        start = int(torch.randint(len(self._mask) - values.numel(), ()))
        return values * self._mask[start : start + values.numel()].view_as(values)


class _Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.head_width = shape.head_width
        self.query = nn.Linear(shape.width, shape.width)
        self.key = nn.Linear(shape.width, shape.width)
        self.value = nn.Linear(shape.width, shape.width)
        self.mix = nn.Linear(shape.width, shape.width)
        self.mix_norm = nn.LayerNorm(shape.width, eps=1e-12)
        self.up = nn.Linear(shape.width, 4 * shape.width)
        self.down = nn.Linear(4 * shape.width, shape.width)
        self.down_norm = nn.LayerNorm(shape.width, eps=1e-12)

    def forward(self, asking: Tensor, tokens: Tensor, groups: Sequence[tuple[int, int]], dropout: _Dropout) -> Tensor:
        """Update the `asking` rows (all the tokens, or only the pooled ones) from the tokens of their own headline."""
        lengths = [rows * length for rows, length in groups]
        asked = lengths if asking is tokens else [2 * rows for rows, _ in groups]
        parts = zip(
            self.query(asking).split(asked),
            self.key(tokens).split(lengths),
            self.value(tokens).split(lengths),
            groups,
            strict=True,
        )
        attended = torch.cat([self._attend(query, key, value, rows) for query, key, value, (rows, _) in parts])
        hidden = self.mix_norm(asking + dropout(self.mix(attended)))
        output: Tensor = self.down_norm(hidden + dropout(self.down(functional.gelu(self.up(hidden)))))
        return output

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, rows: int) -> Tensor:
        heads = query.shape[1] // self.head_width
        query, key, value = (
            part.view(rows, -1, heads, self.head_width).transpose(1, 2) for part in (query, key, value)
        )
        weights: Tensor = (query @ key.transpose(2, 3) * self.head_width**-0.5).softmax(dim=-1)
        return (weights @ value).transpose(1, 2).reshape(-1, heads * self.head_width)


class _Exit(nn.Module):
    """An early answer, from the strongest features of any token and those of the company's marker."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.features = nn.Linear(shape.width, _EXIT_WIDTH)
        self.blend = nn.Linear(2 * shape.width + _EXIT_WIDTH, _EXIT_WIDTH)
        self.head = nn.Linear(_EXIT_WIDTH, OUTPUTS)

    def forward(self, tokens: Tensor, pooled: Tensor, groups: Sequence[tuple[int, int]]) -> Tensor:
        parts = zip(self.features(tokens).split([rows * length for rows, length in groups]), groups, strict=True)
        strongest = torch.cat([part.view(*group, -1).amax(dim=1) for part, group in parts])
        summary = torch.cat([tokens[pooled].view(len(strongest), -1), strongest], dim=1)
        logits: Tensor = self.head(functional.gelu(self.blend(summary)))
        return logits


class Encoder(nn.Module):
    """Reads groups of equally long headlines with no padding. Its last layer computes the pooled positions only."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.words = nn.Embedding(shape.vocabulary, shape.width, sparse=True)
        self.positions = nn.Embedding(LONGEST, shape.width)
        self.norm = nn.LayerNorm(shape.width, eps=1e-12)
        self.layers = nn.ModuleList(_Layer(shape) for _ in range(shape.layers))
        self.exits = nn.ModuleDict({str(depth): _Exit(shape) for depth in shape.exits})
        self.head = nn.Linear(2 * shape.width, OUTPUTS)
        self.dropout = _Dropout()

    def heads(self) -> list[nn.Linear]:
        """The layer that gives each stage's logits."""
        return [module.head for module in (*self.exits.values(), self) if isinstance(module, _Exit | Encoder)]

    def forward(self, groups: Sequence[Tensor]) -> Tensor:
        """Logits by row (of each group of token ids, in order), stage (each exit, then the last layer) and output."""
        sizes = [(ids.shape[0], ids.shape[1]) for ids in groups]
        places = torch.cat([torch.arange(length).repeat(rows) for rows, length in sizes])
        pooled = (torch.nonzero(places == 0) + torch.cat([pooled_positions(ids) for ids in groups])).flatten()
        device, words = self.head.weight.device, torch.cat([ids.flatten() for ids in groups])
        tokens, pooled = self.norm(self.words(words.to(device)) + self.positions(places.to(device))), pooled.to(device)
        answers, halved = [], _HAS_BFLOAT16 or device.type == "cuda"
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            tokens = self.dropout(tokens.bfloat16() if halved else tokens)
            *early, last = self.layers
            for depth, layer in enumerate(early, start=1):
                tokens = layer(tokens, tokens, sizes, self.dropout)
                if depth in self.shape.exits:
                    answers.append(self.exits[str(depth)](tokens, pooled, sizes).float())
            summary = last(tokens[pooled], tokens, sizes, self.dropout)
        return torch.stack([*answers, self.head(summary.float().view(-1, 2 * self.shape.width))], dim=1)
