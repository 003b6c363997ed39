"""Train any encoder to name a region."""

from typing import cast

import torch
from torch import Tensor, nn

from geo_ray.config import EncoderConfig
from geo_ray.models.batch import Batch


class RegionHead(nn.Module):
    """A linear layer whose classes may share what they learn with the rest of their state and country."""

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


class Classifier(nn.Module):
    def __init__(self, config: EncoderConfig, encoder: nn.Module, lineage: Tensor, xyz: Tensor) -> None:
        """xyz: [classes, 3] in km; far away for a class that is no single point."""
        super().__init__()
        self.config = config
        self.xyz: Tensor
        self.register_buffer("xyz", xyz)
        self.encoder, self.head = encoder, RegionHead(cast(int, encoder.width), lineage)

    def logits(self, batch: Batch) -> Tensor:
        return self.head(self.encoder(batch))

    def forward(self, batch: Batch) -> Tensor:
        """label: [subjects]; xyz: [subjects * 3]. Without smoothing, equation 3 of Ebrahimi et al. for each subject."""
        target = batch["label"].long()
        if self.config.smoothing:
            own = nn.functional.one_hot(target, len(self.xyz)).float()
            km = torch.cdist(batch["xyz"].view(-1, 3), self.xyz) * (1 - own)
            # Capped, because denormal numbers slow a CPU a hundredfold.
            nearby = (-(km / self.config.smoothing_km).clamp(max=20)).softmax(1)
            target = own.lerp(nearby, self.config.smoothing)
        return nn.functional.cross_entropy(self.logits(batch), target)
