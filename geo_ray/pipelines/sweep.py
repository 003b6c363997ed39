"""`tune` and `ablate`: prepare the data once, then train a model for each trial that has not finished."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from geo_ray.config import Config, with_settings
from geo_ray.errors import UsageError
from geo_ray.pipelines.engine import engine, wants_ray
from geo_ray.pipelines.runtime import ray_runtime
from geo_ray.pipelines.state import digest
from geo_ray.pipelines.sweep_folder import TRIALS, SweepFolder
from geo_ray.pipelines.train import POSTS_THAT_REPAY_RAY, TrainingInput
from geo_ray.pipelines.trials import Outcome, run_trials
from geo_ray.posts.holdout import DEV
from geo_ray.posts.tally import Tallies
from geo_ray.progress import log, progress
from geo_ray.storage import Location
from geo_ray.training.grids import Trial
from geo_ray.training.materials import Storeroom


@dataclass(frozen=True)
class Sweep:
    table: pl.DataFrame
    best: int | None
    failures: dict[int, str]
    tallies: Tallies


def sweep(
    inputs: Sequence[str],
    out: str,
    config: Config,
    trials: Sequence[Trial],
    table: str = TRIALS,
    dev: Sequence[str] = (),
    replace: bool = False,
) -> Sweep:
    """Only a sweep that writes TRIALS keeps its best model."""
    configs = [with_settings(config, trial.settings) for trial in trials]
    location = Location.of(out)
    source = TrainingInput(inputs, dev, configs, location)
    folder = SweepFolder(location, table, trials, config.tune.metric)
    failures: dict[int, str] = {}
    tallies = Tallies([])
    with folder.drafting():
        folder.resume(_request(source, config), replace)
        waiting = {number: own for number, own in enumerate(configs) if number not in folder.results}
        if folder.results:
            log.info(f"{len(folder.results)} of the {len(trials)} trials have finished already.")
        if waiting:
            failures, tallies = _run(source, waiting, config, folder, keeps_models=table == TRIALS)
        if folder.results:
            folder.finish()
    return Sweep(folder.table(), folder.best, failures, tallies)


def _run(
    source: TrainingInput, waiting: dict[int, Config], config: Config, folder: SweepFolder, keeps_models: bool
) -> tuple[dict[int, str], Tallies]:
    # Even on a cluster, a small corpus is quicker to hand to each trial whole.
    on_ray = wants_ray(source.archive.estimated_posts, config.runtime, POSTS_THAT_REPAY_RAY, on_any_cluster=False)
    with ray_runtime(config.runtime), engine(config.runtime, on_ray) as chosen:
        prepared, tallies = source.prepare(chosen)
        if not prepared.counts[DEV]:
            raise UsageError("No user was held out to compare the trials on. Give --dev, or raise train.dev_share.")
        storeroom = Storeroom(prepared, source.bodies)
        plans = {number: (own, storeroom.materials(own)) for number, own in waiting.items()}
        with progress("Running the trials", len(waiting)) as advance:

            def receive(outcome: Outcome) -> None:
                folder.record(*outcome)
                advance()

            return run_trials(prepared, plans, config.tune, keeps_models, receive), tallies


def _request(source: TrainingInput, config: Config) -> dict[str, Any]:
    """What must be the same for a sweep to be resumed."""

    def sizes(files: set[Location]) -> dict[str, int]:
        return {str(file): file.fs.size(file.path) for file in files}

    tables = {Location.of(path) for path in (config.labels.file, config.graph.known_users) if path}
    return {
        "inputs": sizes({split.file for split in source.archive.splits} | {own for own in tables if own.exists()}),
        "dev": source.dev and sizes({split.file for split in source.dev.splits}),
        "kb": source.given.kb and source.given.kb.about["digest"],
        "contents": digest(source.data, source.given_places, source.given.known),
        **config.model_dump(mode="json", exclude={"runtime"}, exclude_defaults=True),
    }
