"""Pool each sequence into one vector by learned relevance (Yang et al., 2016)."""

import torch
from torch import Tensor, nn


class ContextAttention(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, size)
        self.context = nn.Linear(size, 1, bias=False)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """states: [all steps, width], row after row; lengths: [rows], on the host. An empty row pools to zeros."""
        row, weights = self.weigh(states, lengths)
        return weights.new_zeros(len(lengths), states.shape[1]).index_add(0, row, states * weights[:, None])

    def weigh(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's row, and its share of that row's attention."""
        row = torch.arange(len(lengths)).repeat_interleave(lengths).to(states.device, non_blocking=True)
        scores = self.context(self.project(states).tanh()).squeeze(1).to(self.context.weight.dtype)
        highest = scores.new_zeros(len(lengths)).scatter_reduce(0, row, scores.detach(), "amax", include_self=False)
        odds = (scores - highest[row]).exp()
        return row, odds / odds.new_zeros(len(lengths)).index_add(0, row, odds).index_select(0, row)
