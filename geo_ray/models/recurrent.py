"""A bidirectional LSTM over sequences of different lengths, which spends little on padding."""

from itertools import pairwise

import torch
from torch import Tensor, nn

# What a further run of the LSTM costs before any arithmetic, in tokens: once, and for each of its steps.
# The CPU's are measured. A GPU takes as long over a step of one row as of hundreds.
CPU_OVERHEAD, GPU_OVERHEAD = (600, 12), (2000, 128)


class BiLSTM(nn.Module):
    """Rows of similar length run together. Each direction has its padding last, where it changes nothing."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.ahead, self.back = nn.LSTM(width, size), nn.LSTM(width, size)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """inputs: [all steps, width], row after row; lengths: [rows], on the host -> [all steps, 2 * size]."""
        starts = lengths.cumsum(0) - lengths
        groups = similar_lengths(lengths, CPU_OVERHEAD if inputs.is_cpu else GPU_OVERHEAD)
        # Each is [steps, rows]: how many of its row's tokens come before, and after.
        before = [torch.arange(int(lengths[rows[0]]))[:, None].expand(-1, len(rows)) for rows in groups]
        after = [lengths[rows] - 1 - steps for rows, steps in zip(groups, before, strict=True)]
        real = torch.cat([(steps >= 0).ravel() for steps in after]).nonzero().squeeze(1)

        def read(lstm: nn.LSTM, positions: list[Tensor]) -> Tensor:
            tokens = torch.cat([(starts[rows] + own).ravel() for rows, own in zip(groups, positions, strict=True)])
            slots = torch.empty_like(real).scatter_(0, tokens[real], real)
            tokens, slots = (t.to(inputs.device, non_blocking=True) for t in (tokens.clamp(0, len(inputs) - 1), slots))
            padded = inputs.index_select(0, tokens).split([own.numel() for own in positions])
            states = [
                lstm(own.unflatten(0, at.shape))[0].flatten(0, 1) for own, at in zip(padded, positions, strict=True)
            ]
            return torch.cat(states).index_select(0, slots)

        return torch.cat([read(self.ahead, before), read(self.back, after)], dim=1)


def similar_lengths(lengths: Tensor, overhead: tuple[int, int]) -> list[Tensor]:
    """The rows that are not empty, longest first, cut wherever the padding saved is worth another run."""
    ordered, rows = lengths.sort(descending=True, stable=True)
    sizes = ordered[ordered > 0].numpy()
    once, each_step = overhead

    def cuts(start: int, end: int) -> list[int]:
        own = sizes[start:end]
        saved = (own[0] - own) * range(len(own), 0, -1) - once - each_step * own
        best = start + int(saved.argmax())
        return [*cuts(start, best), *cuts(best, end)] if saved.max() > 0 else [end]

    return [rows[start:end] for start, end in pairwise([0, *cuts(0, len(sizes))])]
