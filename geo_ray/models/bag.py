"""Embed each field as a bag of hashed tokens (Joulin et al., 2017)."""

import torch
from torch import Tensor, nn

from geo_ray.config import EncoderConfig
from geo_ray.models.batch import LENGTHS, Batch


class BagEncoder(nn.Module):
    def __init__(self, config: EncoderConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config, self.width = config, config.width
        self.embeddings = nn.Parameter(torch.zeros(max(vocabulary_size, 1), config.width))

    def forward(self, batch: Batch) -> Tensor:
        """tokens: [all tokens], bag after bag; sizes: [subjects * bags] -> [subjects, width]."""
        tokens, sizes = batch["tokens"], batch["sizes"]
        kept, scale = None, sizes.clamp(min=1).float().rsqrt()
        if self.training:
            kept = nn.functional.dropout(torch.ones_like(tokens, dtype=scale.dtype), self.config.token_dropout)
            scale = scale * (torch.rand_like(scale) >= self.config.field_dropout)
        starts = (sizes.cumsum(0) - sizes).to(tokens.dtype)
        bags = nn.functional.embedding_bag(tokens, self.embeddings, starts, mode="sum", per_sample_weights=kept)
        subjects = len(batch["sizes" + LENGTHS])
        return (bags * scale[:, None]).view(subjects, len(sizes) // max(subjects, 1), self.config.width).sum(1)
