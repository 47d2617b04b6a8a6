"""The network: a text encoder beside structured context, under heads for each horizon and task."""

from typing import Any, Final

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsvane.returns.reactions import FEATURES, HORIZONS, TIMINGS
from newsvane.training.reaction.encoders import mean_state
from newsvane.training.reaction.examples import TASKS
from newsvane.training.reaction.inputs import Batch

_MARKET, _ASSET, _CODE, _HIDDEN = 32, 16, 8, 128
_DROPOUT: Final = 0.1
# Hiding the asset now and then teaches the network what to do with one that it has never seen.
_ASSET_DROPOUT: Final = 0.15


class TextReader(nn.Module):
    """The mean of each passage's tokens, then a learned weighting of an example's passages."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.width: int = encoder.config.hidden_size
        self.norm = nn.LayerNorm(self.width)
        self.attention = nn.Sequential(nn.Linear(self.width, _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, 1, bias=False))

    def forward(self, batch: Batch) -> Tensor:
        means = self.norm(mean_state(self.encoder, batch.ids, batch.tokens))
        passages = means.new_zeros(*batch.passages.shape, self.width).masked_scatter(batch.passages[..., None], means)
        scores = self.attention(passages).float().masked_fill(~batch.passages[..., None], -torch.inf)
        pooled: Tensor = (scores.softmax(dim=1) * passages).sum(dim=1)
        return pooled


class ContextReader(nn.Module):
    """Market features with their mask, and embeddings of the asset, the category and the timing."""

    width = _MARKET + _ASSET + 2 * _CODE

    def __init__(self, assets: int, categories: int) -> None:
        super().__init__()
        self.market = nn.Sequential(nn.Linear(2 * len(FEATURES), _MARKET), nn.GELU(), nn.Linear(_MARKET, _MARKET))
        sizes = ((assets, _ASSET), (categories, _CODE), (len(TIMINGS), _CODE))
        self.embeddings = nn.ModuleList(nn.Embedding(count + 1, width) for count, width in sizes)
        for weights in self.embeddings.parameters():
            nn.init.normal_(weights, std=0.1)

    def forward(self, batch: Batch) -> Tensor:
        asset, *others = batch.codes.unbind(dim=1)
        if self.training:
            asset = asset * (torch.rand(len(asset), device=asset.device) >= _ASSET_DROPOUT)
        embedded = [table(codes) for table, codes in zip(self.embeddings, (asset, *others), strict=True)]
        return torch.cat([self.market(batch.market).float(), *embedded], dim=1)


class ReactionNetwork(nn.Module):
    """Gives [B, horizon, task]: logits of impact and of a rise, and log(1 + magnitude). An ablation omits a reader."""

    def __init__(self, text: TextReader | None, context: ContextReader | None) -> None:
        super().__init__()
        self.text, self.context = text, context
        self.padding_id: int = (getattr(text.encoder.config, "pad_token_id", None) or 0) if text else 0
        # One projection each, so that 1,024 text features do not start out drowning the few of the context.
        self.projections = nn.ModuleList(nn.Linear(reader.width, _HIDDEN) for reader in (text, context) if reader)
        self.heads = nn.Sequential(nn.GELU(), nn.Dropout(_DROPOUT), nn.Linear(_HIDDEN, len(HORIZONS) * len(TASKS)))

    def forward(self, batch: Batch) -> Tensor:
        readers = [reader for reader in (self.text, self.context) if reader]
        parts = [project(reader(batch)) for project, reader in zip(self.projections, readers, strict=True)]
        with torch.autocast(batch.market.device.type, enabled=False):  # half precision would tie many scores
            outputs = self.heads(torch.stack(parts).float().sum(dim=0)).view(-1, len(HORIZONS), len(TASKS))
        return torch.cat([outputs[..., :2], functional.softplus(outputs[..., 2:])], dim=-1)


def masked_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Each task's loss, summed over the targets that are not NaN."""
    known, filled = ~targets.isnan(), targets.nan_to_num()
    binary = functional.binary_cross_entropy_with_logits(outputs[..., :2], filled[..., :2], reduction="none")
    magnitude = functional.smooth_l1_loss(outputs[..., 2:], filled[..., 2:], reduction="none")
    return (torch.cat([binary, magnitude], dim=-1) * known).sum(dim=(0, 1))


def target_counts(targets: Tensor) -> Tensor:
    """What each task's summed loss is divided by."""
    return (~targets.isnan()).sum(dim=(0, 1)).clamp(min=1)
