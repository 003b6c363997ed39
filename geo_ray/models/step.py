"""The one training step, for every network."""

import math

import torch
from torch import Tensor, nn

from geo_ray.config import Schedule
from geo_ray.models.batch import Batch

WARM_UP = 0.05


def count_epochs(schedule: Schedule, examples: int) -> int:
    return max(schedule.epochs, math.ceil(schedule.min_steps / math.ceil(examples / schedule.batch_size)))


class Stepper:
    def __init__(self, network: nn.Module, schedule: Schedule, examples: int) -> None:
        steps = count_epochs(schedule, examples) * math.ceil(examples / schedule.batch_size)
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
