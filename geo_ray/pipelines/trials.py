"""Run trials on Ray Tune. Each trains one model in one worker."""

import io
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import Any, NamedTuple
from unittest.mock import patch

import ray
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from geo_ray.config import Config, TuneConfig
from geo_ray.encoders import ENCODERS
from geo_ray.pipelines.channel import Channel
from geo_ray.pipelines.cluster import cpus_now, gpus_now, gpus_within_reach
from geo_ray.saved_model import Model
from geo_ray.shards import LocalShards
from geo_ray.training.journal import journal_in
from geo_ray.training.loop import train_here
from geo_ray.training.materials import Materials
from geo_ray.training.prepare import Prepared
from geo_ray.training.recipe import make_model

WATCHED = "encoder_accuracy"
RESTARTS = 2
# Tune would otherwise catch Ctrl-C, and write logs of its own.
_QUIET = {"TUNE_DISABLE_SIGINT_HANDLER": "1", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}


class Outcome(NamedTuple):
    number: int
    result: dict[str, Any]
    model: Model | None
    events: bytes = b""  # for TensorBoard


def run_trials(
    prepared: Prepared,
    waiting: Mapping[int, tuple[Config, Materials]],
    config: TuneConfig,
    keeps_models: bool,
    receive: Callable[[Outcome], None],
) -> dict[int, str]:
    """`receive` hears of each trial as it ends. Returns the error of each that failed."""
    channel, ended = Channel(), set()
    distinct = {id(materials): materials for _, materials in waiting.values()}
    stored = {key: ray.put(materials) for key, materials in distinct.items()}
    plans = {number: (own, stored[id(materials)]) for number, (own, materials) in waiting.items()}

    def trial(point: dict[str, int], prepared: Prepared, plans: dict[int, tuple[Config, Any]]) -> None:
        torch.set_num_threads(1)
        started, (own, materials) = time.monotonic(), plans[point["number"]]
        watcher = (lambda accuracy: tune.report({WATCHED: accuracy})) if config.early_stopping else None
        with journal_in() as journal:
            model, events = (
                make_model(prepared, ray.get(materials), own, train_here, journal, watcher),
                journal.events(),
            )
        figures = {name: value for name, value in model.training["dev"].items() if name not in ("by", "intervals")}
        result = {"status": "finished", "seconds": round(time.monotonic() - started, 1), **figures}
        channel.send(Outcome(point["number"], result, model if keeps_models else None, events))

    def receive_once(outcome: Outcome) -> None:
        if outcome.number not in ended:
            ended.add(outcome.number)
            receive(outcome)

    is_heavy = any(ENCODERS[own.encoder.kind].is_heavy for own, _ in waiting.values())
    gpus = gpus_within_reach() if is_heavy else gpus_now()
    resources, at_once = _share_of_cluster(isinstance(prepared.examples, LocalShards), gpus)
    halving = ASHAScheduler(metric=WATCHED, mode="max", max_t=2**20, reduction_factor=2)
    with (
        tempfile.TemporaryDirectory() as storage,
        patch.dict(os.environ, _QUIET),
        redirect_stdout(io.StringIO()),
        channel.listening(receive_once),
    ):
        results = tune.Tuner(
            tune.with_resources(tune.with_parameters(trial, prepared=prepared, plans=plans), resources),
            param_space={"number": tune.grid_search(list(waiting))},
            # Actors are not reused, since torch keeps some memory from every trial.
            tune_config=tune.TuneConfig(
                reuse_actors=False, scheduler=halving if config.early_stopping else None, max_concurrent_trials=at_once
            ),
            run_config=tune.RunConfig(
                "sweep",
                storage,
                failure_config=tune.FailureConfig(RESTARTS),
                verbose=0,
                callbacks=[_TellOfStops(channel)],
            ),
        ).fit()
        failed = (own for own in map(results.__getitem__, range(len(results))) if own.error)
        return {own.config["number"]: str(own.error).strip().splitlines()[-1] for own in failed if own.config}


class _TellOfStops(tune.Callback):
    """A trial that ran to its end has spoken first, and so is not taken for one that was stopped."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def on_trial_complete(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        last = trial.last_result
        result = {
            "status": f"stopped after epoch {last.get('training_iteration')}",
            "seconds": round(last.get("time_total_s", 0), 1),
        }
        self._channel.send(Outcome(trial.config["number"], result, None))


def _share_of_cluster(is_self_contained: bool, gpus: int) -> tuple[dict[str, float], int | None]:
    """What a trial reserves, and how many may run at once. One that uses Ray Data must leave it some CPU."""
    cpus = cpus_now()
    if is_self_contained:
        return {"cpu": 1, "gpu": min(gpus, 1)}, None
    return {"cpu": 0.5 if cpus > 1 else 0, "gpu": min(gpus, 1)}, gpus or cpus
