"""The one training step, for every network."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from geo_ray.config import Schedule
from geo_ray.models.batch import Batch

WARM_UP = 0.05
LARGEST_BATCH = 4096


class Plan(NamedTuple):
    batch_size: int
    epochs: int
    steps: int


def plan(schedule: Schedule, examples: int) -> Plan:
    # Each step updates every weight, so a large corpus takes larger batches rather than more of them.
    batch_size = max(schedule.batch_size, min(math.ceil(examples / schedule.max_epoch_steps), LARGEST_BATCH))
    epoch_steps = math.ceil(examples / batch_size)
    epochs = max(schedule.epochs, math.ceil(schedule.min_steps / epoch_steps))
    return Plan(batch_size, epochs, epochs * epoch_steps)


class Stepper:
    def __init__(self, network: nn.Module, schedule: Schedule, examples: int) -> None:
        steps = plan(schedule, examples).steps
        self._network = network.train()
        self._optimiser = torch.optim.AdamW(
            network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        self._pace = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser, lambda step: max(min((step + 1) / (WARM_UP * steps), 1 - step / steps), 0)
        )

    def __call__(self, batch: Batch) -> Tensor:
        loss = self._network(batch)
        loss.backward()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._pace.step()
        return loss.detach()
