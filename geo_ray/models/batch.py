"""What a network is given, and which rows go together."""

import math

import torch
from torch import Tensor

from geo_ray.config import KEYS

# A column of lists comes flat under its name, with the length of each row under `name + LENGTHS`.
Batch = dict[str, Tensor]
LENGTHS = ".lengths"
# A batch is drawn from this many batches' worth of similar lengths. One length alone would skew batch norm.
BATCHES_IN_BUCKET = 4


def to_device(batch: Batch, device: torch.device) -> Batch:
    """Lengths and keys stay on the host, which then lays out a step without asking the device for anything."""
    return {
        name: own if name.endswith(LENGTHS) or name == KEYS else own.to(device, non_blocking=True)
        for name, own in batch.items()
    }


def draw_batches(rows: int, batch_size: int, generator: torch.Generator, lengths: Tensor | None = None) -> list[Tensor]:
    """Each row once, in batches of nearly one size. With `lengths`, rows of similar length go together."""
    order, count = torch.randperm(rows, generator=generator), math.ceil(rows / batch_size)
    if lengths is not None:
        by_length = order[lengths[order].argsort(stable=True)]
        buckets = by_length.tensor_split(math.ceil(count / BATCHES_IN_BUCKET))
        order = torch.cat([bucket[torch.randperm(len(bucket), generator=generator)] for bucket in buckets])
    batches = order.tensor_split(count)
    return [batches[number] for number in torch.randperm(count, generator=generator)]
