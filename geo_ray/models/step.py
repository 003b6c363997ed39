"""The one training step, for every network."""

import ctypes
import math
import sys
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from geo_ray.config import Schedule
from geo_ray.models.batch import Batch, to_device

WARM_UP = 0.05
LARGEST_BATCH = 4096
STEPS_BETWEEN_TRIMS = 8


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
    """Nothing in a step waits for the device."""

    def __init__(self, network: nn.Module, schedule: Schedule, examples: int) -> None:
        steps = plan(schedule, examples).steps
        self._network, self._device = network.train(), next(network.parameters()).device
        self._optimiser = torch.optim.AdamW(
            by_rate(network, schedule.learning_rate), weight_decay=schedule.weight_decay, fused=True
        )
        self._pace = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser,
            lambda step: max(min((step + 1) / (WARM_UP * steps), 1 - step / steps), 0) if schedule.anneal else 1,
        )
        self._half = half_precision(self._device) if schedule.mixed_precision else None
        # cuDNN may run an LSTM in float16 whichever type was asked for, and its gradients underflow.
        self._scaler = torch.GradScaler(enabled=bool(self._half) and self._device.type == "cuda")

    def __call__(self, batch: Batch) -> Tensor:
        with torch.autocast(self._device.type, self._half, enabled=bool(self._half)):
            loss = self._network(to_device(batch, self._device))
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        self._pace.step()
        if self.taken % STEPS_BETWEEN_TRIMS == 0:
            return_free_memory()
        return loss.detach()

    @property
    def taken(self) -> int:
        return self._pace.last_epoch

    def state_dict(self) -> list[dict[str, Any]]:
        return [self._optimiser.state_dict(), self._pace.state_dict(), self._scaler.state_dict()]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        optimiser, pace, scaler = states
        self._optimiser.load_state_dict(optimiser)
        self._pace.load_state_dict(pace)
        if scaler:
            self._scaler.load_state_dict(scaler)


def by_rate(network: nn.Module, usual: float) -> list[dict[str, Any]]:
    """The weights that train, in groups. A module may have a `learning_rate` of its own."""
    modules = (own for own in network.modules() if hasattr(own, "learning_rate"))
    rates = {weight: own.learning_rate for own in modules for weight in own.parameters()}
    groups: dict[Any, list[nn.Parameter]] = {}
    for weight in network.parameters():
        if weight.requires_grad:
            groups.setdefault(rates.get(weight, usual), []).append(weight)
    return [{"params": weights, "lr": rate} for rate, weights in groups.items()]


def return_free_memory() -> None:
    """Tensors of ever different sizes leave gigabytes of holes in glibc's heap, which it would keep."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def half_precision(device: torch.device) -> torch.dtype | None:
    """None on a processor that would only emulate it, slowly."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None
