"""The one training loop: any network, alone or as one of several DDP workers."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from geo_ray.arrays import from_frame
from geo_ray.config import Schedule
from geo_ray.encoders import to_batch
from geo_ray.models.batch import draw_batches
from geo_ray.models.step import Stepper, best_device, plan
from geo_ray.progress import progress
from geo_ray.shards import Block
from geo_ray.training.checkpoints import Checkpoint

Weights = dict[str, np.ndarray]
Losses = Callable[[int, list[float]], None]
SHUFFLED_ROWS = 32_768


@dataclass(frozen=True)
class Lesson:
    new_network: Callable[[], nn.Module]
    blocks: Sequence[Block]  # of the network's inputs
    examples: int  # about how many are `wanted`
    schedule: Schedule
    seed: int
    wanted: pl.Expr | bool = True
    sequence: str | None = None  # the column whose lengths should be alike in a batch
    after_epoch: Callable[[Any], None] | None = None  # is shown the network
    checkpoint: Checkpoint | None = None
    note_losses: Losses = lambda first_step, losses: None  # is called in the driver, after each epoch

    @property
    def epochs(self) -> int:
        return plan(self.schedule, self.examples).epochs


# Given lessons and a name to show progress under.
Trainer = Callable[[Sequence[Lesson], str], list[Weights]]


def train_here(lessons: Sequence[Lesson], task: str) -> list[Weights]:
    with progress(task, sum(lesson.epochs for lesson in lessons)) as advance:
        return [weights_of(learn(lesson, best_device(), advance)[0]) for lesson in lessons]


def learn(
    lesson: Lesson, device: torch.device, advance: Callable[[], None], rank: int = 0, workers: int = 1
) -> tuple[nn.Module, int]:
    """The trained network, and the examples that this worker saw.

    All workers draw the same batches and each takes its part, so they take the same number of steps and drop no row.
    """
    checkpoint, saved_at = lesson.checkpoint, time.monotonic()
    # Every worker has loaded it before DDP lets the first go on to replace it.
    saved = checkpoint and checkpoint.load()
    torch.manual_seed(lesson.seed)
    network, order, seen = lesson.new_network().to(device), torch.Generator().manual_seed(lesson.seed), 0
    torch.manual_seed(lesson.seed + 1 + rank)
    step = Stepper(DistributedDataParallel(network) if workers > 1 else network, lesson.schedule, lesson.examples)
    if saved:
        network.load_state_dict(saved["weights"], strict=False)
        step.load_state_dict(saved["step"])
        order.set_state(saved["order"])
        if rank < len(saved["chance"]):
            torch.set_rng_state(saved["chance"][rank])
    batch_size = plan(lesson.schedule, lesson.examples).batch_size
    for epoch in range(saved["epochs"] if saved else 0, lesson.epochs):
        losses = []
        for window in _windows(lesson, order):
            lengths = torch.tensor(window[lesson.sequence].list.len().to_list()) if lesson.sequence else None
            for rows in draw_batches(len(window), batch_size, order, lengths):
                own = rows[rank % len(rows) :: workers].numpy()
                losses.append(step(to_batch(from_frame(window[own]))))
                seen += len(own)
        if checkpoint:
            is_due, chance = zip(*_of_all((checkpoint.is_due(saved_at), torch.get_rng_state()), workers), strict=True)
            if is_due[0] and not rank:
                state = {"weights": _trained(network), "step": step.state_dict(), "order": order.get_state()}
                checkpoint.save({**state, "chance": chance, "epochs": epoch + 1})
                saved_at = time.monotonic()
        lesson.note_losses(step.taken - len(losses), [own.item() for own in losses])
        advance()
        if lesson.after_epoch:
            lesson.after_epoch(network)
    return network, seen


def weights_of(network: nn.Module) -> Weights:
    return {name: tensor.cpu().numpy() for name, tensor in _trained(network).items()}


def _trained(network: nn.Module) -> dict[str, torch.Tensor]:
    """Less the frozen weights, which whoever set them has already."""
    frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
    return {name: tensor for name, tensor in network.state_dict().items() if name not in frozen}


def _of_all(own: Any, workers: int) -> list[Any]:
    """Each worker's."""
    gathered = [own] * workers
    if workers > 1:
        torch.distributed.all_gather_object(gathered, own)
    return gathered


def _windows(lesson: Lesson, order: torch.Generator) -> Iterator[pl.DataFrame]:
    """The blocks in a new order, as many at a time as it takes to mix them well."""
    waiting: list[pl.DataFrame] = []
    for left, number in enumerate(torch.randperm(len(lesson.blocks), generator=order), 1 - len(lesson.blocks)):
        waiting.append(lesson.blocks[number]().filter(lesson.wanted))
        if sum(map(len, waiting)) >= (SHUFFLED_ROWS if left else 1):
            window, waiting = pl.concat(waiting, rechunk=True), []
            yield window
