"""The one trainer: any network, on Ray Train, with DDP across workers."""

import hashlib
import math
import os
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
import ray.train.torch
import torch
from ray.data import Dataset
from ray.train import RunConfig, ScalingConfig
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer

from geo_ray.arrays import from_table
from geo_ray.config import Schedule, TrainConfig
from geo_ray.encoders import to_batch
from geo_ray.errors import UsageError
from geo_ray.models.step import Stepper, plan
from geo_ray.pipelines.channel import Channel
from geo_ray.pipelines.runtime import PRIVATE_FOLDER
from geo_ray.progress import progress

SHUFFLED_ROWS = 8192
LEAST_CPU = 0.25


@dataclass(frozen=True)
class Replica:
    """What one worker ended with."""

    rank: int
    examples_seen: int
    digest: str
    weights: dict[str, np.ndarray]  # only the first worker sends them


def fit(
    new_network: Callable[[], torch.nn.Module], examples: Dataset, schedule: Schedule, config: TrainConfig, task: str
) -> list[Replica]:
    """Train on a dataset of the network's inputs. Returns each worker's result, the first one's first."""
    examples = examples.materialize()
    count, channel = examples.count(), Channel()
    scaling, workers, threads = plan_workers(config.workers, count)
    total_batch, epochs, _ = plan(schedule, count)
    batch_size = math.ceil(total_batch / workers)

    def work() -> None:
        torch.set_num_threads(threads)
        torch.manual_seed(config.seed)
        rank, network = ray.train.get_context().get_world_rank(), new_network()
        torch.manual_seed(config.seed + 1 + rank)
        step, device = Stepper(ray.train.torch.prepare_model(network), schedule, count), ray.train.torch.get_device()
        # Shards are cut to one length, since a worker with a step to spare would hang the others.
        shard, seen = ray.train.get_dataset_shard("train"), 0
        for epoch in range(epochs):
            for table in shard.iter_batches(
                batch_size=batch_size,
                batch_format="pyarrow",
                local_shuffle_buffer_size=max(SHUFFLED_ROWS, batch_size),
                local_shuffle_seed=config.seed + epoch,
            ):
                step({name: tensor.to(device) for name, tensor in to_batch(from_table(table)).items()})
                seen += len(table)
            if rank == 0:
                channel.send(epoch)
        weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        digest = hashlib.sha256(b"".join(hashlib.sha256(array).digest() for array in weights.values()))
        channel.send(Replica(rank, seen, digest.hexdigest(), {} if rank else weights))

    replicas: list[Replica] = []
    with tempfile.TemporaryDirectory() as storage, progress(task, epochs) as advance:
        trainer = TorchTrainer(
            work,
            torch_config=_OneMachine() if PRIVATE_FOLDER in os.environ else TorchConfig(),
            scaling_config=scaling,
            # A name that was used before would silently resume that run.
            run_config=RunConfig(name=f"geo-ray-{uuid.uuid4().hex}", storage_path=storage),
            datasets={"train": examples},
        )
        with channel.listening(lambda news: replicas.append(news) if isinstance(news, Replica) else advance()):
            try:
                trainer.fit()
            except SystemExit as stop:  # Ray Train's answer to Ctrl-C
                raise KeyboardInterrupt from stop
    if len({replica.digest for replica in replicas}) != 1:
        raise RuntimeError("The workers ended with different weights.")
    return sorted(replicas, key=lambda replica: replica.rank)


def plan_workers(asked: int | None, examples: int) -> tuple[ScalingConfig, int, int]:
    """The share of the cluster to ask for, the number of workers, and the threads that each may use."""
    cpus = [cpu for node in ray.nodes() if node["Alive"] and (cpu := node["Resources"].get("CPU"))] or [1]
    gpus = int(ray.cluster_resources().get("GPU", 0))
    workers = min(asked or gpus or len(cpus), examples)
    cores = min(cpus) / math.ceil(workers / len(cpus))
    if gpus and workers > gpus:
        raise UsageError(f"train.workers is {workers}, but the cluster has {gpus} GPUs. Use at most {gpus}.")
    if cores / 2 < LEAST_CPU:
        raise UsageError(f"{workers} workers do not fit on {sum(cpus):.0f} CPUs. Lower train.workers.")
    # Workers reserve half of their cores, because Ray Data hangs when none is left for it.
    resources = {"CPU": min(cores / 2, 1), **({"GPU": 1} if gpus else {})}
    scaling = ScalingConfig(
        num_workers=workers, use_gpu=bool(gpus), resources_per_worker=resources, placement_strategy="SPREAD"
    )
    return scaling, workers, max(int(cores), 1)


class _MeetByFile(Backend):
    """Workers find each other through a file, since torch's usual store listens on every interface."""

    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        meeting, size = f"file://{os.environ[PRIVATE_FOLDER]}/{uuid.uuid4().hex}", len(worker_group)
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"

        def join(rank: int) -> None:
            torch.distributed.init_process_group(backend, meeting, rank=rank, world_size=size)

        ray.get([worker_group.execute_single_async(rank, join, rank) for rank in range(size)])


class _OneMachine(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _MeetByFile
