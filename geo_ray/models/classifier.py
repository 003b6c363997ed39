"""Train any encoder to name a region, once on all users and once without each fold of them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from geo_ray.config import EncoderConfig
from geo_ray.models.batch import Batch


class RegionHead(nn.Module):
    """A linear layer whose classes share what they learn with the rest of their state and country."""

    def __init__(self, width: int, lineage: Tensor) -> None:
        """lineage: [classes, levels], each class's group at each level, numbered across all levels."""
        super().__init__()
        self.lineage: Tensor
        self.register_buffer("lineage", lineage)
        self.vectors = nn.Parameter(torch.randn(int(lineage.max()) + 1, width + 1) / width**0.5)

    def flattened(self) -> Tensor:
        """[width + 1, classes]; the last row is the bias."""
        return nn.functional.embedding_bag(self.lineage, self.vectors, mode="sum").T

    def forward(self, encoded: Tensor) -> Tensor:
        weights = self.flattened()
        return torch.addmm(weights[-1], encoded, weights[:-1])


class FoldedClassifier(nn.Module):
    """Member k never learns from fold k, so it can speak of those users as of strangers. The last sees all."""

    def __init__(
        self, config: EncoderConfig, new_encoder: Callable[[], nn.Module], lineage: Tensor, xyz: Tensor
    ) -> None:
        """xyz: [classes, 3] in km; far away for a class that is no single point."""
        super().__init__()
        self.config = config
        self.xyz: Tensor
        self.register_buffer("xyz", xyz)
        self.encoders = nn.ModuleList(new_encoder() for _ in range(config.folds + 1))
        self.heads = nn.ModuleList(RegionHead(config.width, lineage) for _ in self.encoders)

    def forward(self, batch: Batch) -> Tensor:
        """label, fold: [subjects]; xyz: [subjects * 3]."""
        own = nn.functional.one_hot(batch["label"].long(), len(self.xyz)).float()
        km = torch.cdist(batch["xyz"].view(-1, 3), self.xyz) * (1 - own)
        # Capped, because denormal numbers slow a CPU a hundredfold.
        nearby = (-(km / self.config.smoothing_km).clamp(max=20)).softmax(1)
        target = own.lerp(nearby, self.config.smoothing)
        losses = [
            (
                nn.functional.cross_entropy(head(encoder(batch)), target, reduction="none") * (batch["fold"] != member)
            ).mean()
            for member, (encoder, head) in enumerate(zip(self.encoders, self.heads, strict=True))
        ]
        return torch.stack(losses).mean()
