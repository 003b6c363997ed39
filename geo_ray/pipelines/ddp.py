"""Run the training loop on Ray Train, with DDP across workers."""

import hashlib
import math
import os
import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import ray
import ray.train.torch
import torch
from ray.exceptions import RayError
from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer

from geo_ray.errors import EXPECTED, Outage, UsageError
from geo_ray.pipelines.channel import Channel
from geo_ray.pipelines.cluster import gpus_now, gpus_within_reach, through_driver
from geo_ray.pipelines.runtime import PRIVATE_FOLDER
from geo_ray.progress import progress
from geo_ray.training.loop import Lesson, Weights, learn, weights_of

LEAST_CPU, CORES_PER_GPU = 0.25, 2
MOST_RESTARTS = 5


@dataclass(frozen=True)
class Replica:
    """What one worker ended a lesson with."""

    lesson: int
    rank: int
    examples_seen: int
    digest: str
    weights: Weights  # only the first worker sends them


def train_on_ray(lessons: Sequence[Lesson], task: str, asked: int | None, is_heavy: bool) -> list[Weights]:
    """Only a heavy network is worth starting machines with GPUs for."""
    replicas = run_workers(lessons, task, asked, gpus_within_reach() if is_heavy else gpus_now())
    return [replica.weights for replica in replicas if replica.rank == 0]


def run_workers(lessons: Sequence[Lesson], task: str, asked: int | None, gpus: int = 0) -> list[Replica]:
    """In order of lesson, then of worker. If one is lost, all start again from the lessons' checkpoints."""
    scaling, workers, threads = plan_workers(asked, min(lesson.examples for lesson in lessons), gpus)
    call = through_driver()
    saves = (own.checkpoint and replace(own.checkpoint, call=call) for own in lessons)
    channel, stored = Channel(), ray.put([replace(own, checkpoint=next(saves), note_losses=_ignore) for own in lessons])

    def work() -> None:
        torch.set_num_threads(threads)
        rank, device = ray.train.get_context().get_world_rank(), ray.train.torch.get_device()
        if device.type == "cuda":
            torch.cuda.set_device(device)
        for number, lesson in enumerate(ray.get(stored)):
            report = _ignore if rank else lambda *losses, number=number: channel.send((number, *losses))
            network, seen = learn(replace(lesson, note_losses=report), device, _ignore, rank, workers)
            digests = (hashlib.sha256(own.detach().cpu().numpy().data).digest() for own in network.parameters())
            digest = hashlib.sha256(b"".join(digests)).hexdigest()
            channel.send(Replica(number, rank, seen, digest, {} if rank else weights_of(network)))

    replicas: dict[tuple[int, int], Replica] = {}
    with tempfile.TemporaryDirectory() as storage, progress(task, sum(own.epochs for own in lessons)) as advance:

        def receive(news: Replica | tuple) -> None:
            if isinstance(news, Replica):
                replicas[news.lesson, news.rank] = news
            else:
                lessons[news[0]].note_losses(*news[1:])
                advance()

        trainer = TorchTrainer(
            work,
            torch_config=_OneMachine() if PRIVATE_FOLDER in os.environ else TorchConfig(),
            scaling_config=scaling,
            # A name that was used before would silently resume that run.
            run_config=RunConfig(f"geo-ray-{uuid.uuid4().hex}", storage, failure_config=FailureConfig(MOST_RESTARTS)),
        )
        with channel.listening(receive):
            _fit(trainer)
    if len({(replica.lesson, replica.digest) for replica in replicas.values()}) != len(lessons):
        raise RuntimeError("The workers ended with different weights.")
    return [replicas[key] for key in sorted(replicas)]


def _ignore(*told: Any) -> None:
    pass


def _fit(trainer: TorchTrainer) -> None:
    try:
        trainer.fit()
    except SystemExit as stop:  # Ray Train's answer to Ctrl-C
        raise KeyboardInterrupt from stop
    except ray.train.WorkerGroupError as error:
        if known := [own for own in error.worker_failures.values() if isinstance(own, (*EXPECTED, RayError))]:
            raise Outage(
                f"Training failed {MOST_RESTARTS + 1} times: {str(known[0]).strip().splitlines()[-1]}"
            ) from error
        raise


def plan_workers(asked: int | None, examples: int, gpus: int = 0) -> tuple[ScalingConfig, int, int]:
    """The share of the cluster to ask for, the number of workers, and the threads that each may use."""
    cpus = [cpu for node in ray.nodes() if node["Alive"] and (cpu := node["Resources"].get("CPU"))] or [1]
    workers = min(asked or gpus or len(cpus), examples)
    # The machines that have the GPUs may be yet to start.
    cores = CORES_PER_GPU if gpus > gpus_now() else min(cpus) / math.ceil(workers / len(cpus))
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
