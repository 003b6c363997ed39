"""Embed each field as a bag of hashed tokens (Joulin et al., 2017)."""

import torch
from torch import Tensor, nn

from geo_ray.config import COMMONEST, EncoderConfig
from geo_ray.models.batch import LENGTHS, Batch

# A wider embedding is a little more accurate, and with few tokens it costs little.
NARROW, WIDE, SMALL_VOCABULARY = 64, 128, 30_000


class BagEncoder(nn.Module):
    def __init__(self, config: EncoderConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config, self.width = config, config.width or (WIDE if vocabulary_size <= SMALL_VOCABULARY else NARROW)
        self.embeddings = nn.Parameter(torch.zeros(max(vocabulary_size, 1), self.width))
        # Tokens are numbered from the commonest, so the log of a number is much like an inverse document frequency.
        logs = (torch.arange(len(self.embeddings)) + COMMONEST).log()
        self.rarity: Tensor
        self.register_buffer("rarity", (logs / logs[-1]) ** config.rarity, persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        """tokens: [all tokens], bag after bag; sizes: [subjects * bags] -> [subjects, width]."""
        tokens, sizes = batch["tokens"], batch["sizes"]
        weights = self.rarity[tokens]
        bag = torch.repeat_interleave(sizes.long(), output_size=len(tokens))
        scale = weights.new_zeros(len(sizes)).index_add_(0, bag, weights.square()).clamp(min=1e-6).rsqrt()
        if self.training:
            weights = nn.functional.dropout(weights, self.config.token_dropout)
            scale = scale * (torch.rand_like(scale) >= self.config.field_dropout)
        starts = (sizes.cumsum(0) - sizes).to(tokens.dtype)
        bags = nn.functional.embedding_bag(tokens, self.embeddings, starts, mode="sum", per_sample_weights=weights)
        subjects = len(batch["sizes" + LENGTHS])
        return (bags * scale[:, None]).view(subjects, len(sizes) // max(subjects, 1), self.width).sum(1)
