"""Run the training loop on Ray Train, with DDP across workers."""

import functools
import hashlib
import math
import os
import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray
import ray.train.torch
import torch
from ray.train import RunConfig, ScalingConfig
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer

from geo_ray.errors import UsageError
from geo_ray.pipelines.channel import Channel
from geo_ray.pipelines.runtime import PRIVATE_FOLDER
from geo_ray.progress import progress
from geo_ray.training.loop import Lesson, Weights, learn, weights_of

LEAST_CPU = 0.25


@dataclass(frozen=True)
class Replica:
    """What one worker ended a lesson with."""

    lesson: int
    rank: int
    examples_seen: int
    digest: str
    weights: Weights  # only the first worker sends them


def train_on_ray(lessons: Sequence[Lesson], task: str, asked: int | None) -> list[Weights]:
    return [replica.weights for replica in run_workers(lessons, task, asked) if replica.rank == 0]


def run_workers(lessons: Sequence[Lesson], task: str, asked: int | None) -> list[Replica]:
    """In order of lesson, then of worker."""
    scaling, workers, threads = plan_workers(asked, min(lesson.examples for lesson in lessons))
    channel, stored = Channel(), ray.put(lessons)

    def work() -> None:
        torch.set_num_threads(threads)
        rank, device = ray.train.get_context().get_world_rank(), ray.train.torch.get_device()
        if device.type == "cuda":
            torch.cuda.set_device(device)
        advance = (lambda: None) if rank else functools.partial(channel.send, True)
        for number, lesson in enumerate(ray.get(stored)):
            network, seen = learn(lesson, device, advance, rank, workers)
            digests = (hashlib.sha256(own.detach().cpu().numpy().data).digest() for own in network.parameters())
            digest = hashlib.sha256(b"".join(digests)).hexdigest()
            channel.send(Replica(number, rank, seen, digest, {} if rank else weights_of(network)))

    replicas: list[Replica] = []
    with tempfile.TemporaryDirectory() as storage, progress(task, sum(own.epochs for own in lessons)) as advance:
        trainer = TorchTrainer(
            work,
            torch_config=_OneMachine() if PRIVATE_FOLDER in os.environ else TorchConfig(),
            scaling_config=scaling,
            # A name that was used before would silently resume that run.
            run_config=RunConfig(name=f"geo-ray-{uuid.uuid4().hex}", storage_path=storage),
        )
        with channel.listening(lambda news: replicas.append(news) if isinstance(news, Replica) else advance()):
            try:
                trainer.fit()
            except SystemExit as stop:  # Ray Train's answer to Ctrl-C
                raise KeyboardInterrupt from stop
    if len({(replica.lesson, replica.digest) for replica in replicas}) != len(lessons):
        raise RuntimeError("The workers ended with different weights.")
    return sorted(replicas, key=lambda replica: (replica.lesson, replica.rank))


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
