"""`train`: an archive in, a model's folder out."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import torch

from geo_ray.config import Config
from geo_ray.encoders import ENCODERS
from geo_ray.entities.ginza import require_ginza
from geo_ray.errors import UsageError
from geo_ray.features.given import Given, read_given
from geo_ray.locator import choose_by, unit_of
from geo_ray.pipelines.engine import Engine, engine, wants_ray
from geo_ray.pipelines.out_folder import model_folder
from geo_ray.pipelines.prepared_cache import Collected, cached
from geo_ray.pipelines.state import State, digest, release
from geo_ray.places.gazetteer import gazetteer
from geo_ray.posts.archive import archive_of, open_files
from geo_ray.posts.files import list_files
from geo_ray.posts.tally import Tallies
from geo_ray.progress import log
from geo_ray.saved_model import EVENTS, Model, model_files
from geo_ray.storage import Location
from geo_ray.training.checkpoints import Checkpoint
from geo_ray.training.journal import journal_in
from geo_ray.training.loop import Lesson, Trainer, Weights, train_here
from geo_ray.training.materials import Storeroom, fetch_bodies
from geo_ray.training.prepare import Prepared, collect_subjects, prepare
from geo_ray.training.recipe import make_model

# Training holds more for each post than locating does.
POSTS_THAT_REPAY_RAY = 500_000


class TrainingInput:
    """Opened at once, so that a bad file or setting fails before any work."""

    def __init__(self, inputs: Sequence[str], dev: Sequence[str], configs: Sequence[Config], out: Location) -> None:
        """`configs` agree on their input and labels."""
        config, self._configs = configs[0], configs
        if config.graph.known_users and not any(own.uses_graph for own in configs):
            raise UsageError("--known-users needs `evidence.enabled` and `graph.enabled`. Set them to true.")
        self.state = State.of(out, config.runtime)
        self.files, self.dev_files = list_files(inputs, out), list_files(dev, out)
        opened = functools.partial(open_files, config=config.input, split_bytes=config.runtime.split_bytes)
        files, dev_files = opened(self.files), opened(self.dev_files)
        gazetteer()
        self.given = read_given(config)
        self.archive = archive_of(files, self.given.excluded, inputs)
        self.dev = archive_of(dev_files, self.given.excluded, dev) if dev else None
        for own in configs:
            _check_entities(own, self.given)
        self.bodies = fetch_bodies(configs)

    @functools.cached_property
    def data(self) -> str:
        """A digest of the posts."""
        stamps = ([(str(file.location), file.stamp) for file in own] for own in (self.files, self.dev_files))
        return digest(*stamps, self.given.excluded.hashes)

    @functools.cached_property
    def given_places(self) -> str:
        """A digest of the labels and the regions."""
        return digest(self._labels, self.given.areas and self.given.areas.to_table())

    @property
    def _labels(self) -> pl.DataFrame | None:
        return None if self.given.labels is None else self.given.labels.drop("source")

    def prepare(self, chosen: Engine) -> tuple[Prepared, Tallies]:
        config = self._configs[0]

        def collect() -> Collected:
            posts, tallies = chosen.read(self.archive, config.input)
            dev, dev_tallies = chosen.read(self.dev, config.input) if self.dev else (None, Tallies([]))
            unit = unit_of(choose_by(config.by, None, tallies.has_users))
            subjects = collect_subjects(posts, dev, unit, self.given.labels)
            return Collected(unit, subjects, Tallies(tallies.files + dev_tallies.files))

        settings = config.model_dump(include={"input"}, exclude={"input": {"exclude"}})
        shape = digest(release(), settings, config.by, self._labels)
        found = cached(self.state, self.data, shape, chosen, collect)
        prepared = prepare(found.subjects, found.unit, self.dev is not None, self.given, self._configs)
        return replace(prepared, tallies=found.tallies.in_brief()), found.tallies


def _check_entities(config: Config, given: Given) -> None:
    entities = config.entities
    if entities.representation != "none" and config.encoder.kind != "transformer":
        raise UsageError("`entities.representation` is for the transformer. Add --preset bert.")
    if entities.has_vectors and given.kb and given.kb.vectors is None:
        raise UsageError(f"{entities.kb} has no entity vectors. Give --kb a folder that `geo-ray kb build` made.")
    if entities.needs_ginza(config.evidence.enabled):
        require_ginza()


def train_model(
    inputs: Sequence[str], out: str, config: Config, dev: Sequence[str] = (), overwrite: bool = False
) -> tuple[Model, Tallies]:
    folder = model_folder(out)
    with folder.drafting() as lock:
        if not overwrite:
            folder.refuse_any()
        source = TrainingInput(inputs, dev, [config], folder.location)
        several_workers = (config.train.workers or torch.cuda.device_count()) > 1
        repays = -1 if several_workers else POSTS_THAT_REPAY_RAY
        on_ray = wants_ray(source.archive.estimated_posts, config.runtime, repays)
        checkpoints = source.state.own("train")
        with engine(config.runtime, on_ray) as chosen:
            prepared, tallies = source.prepare(chosen)
            materials = Storeroom(prepared, source.bodies).materials(config)
            run = _name_of_run(source.state.make(checkpoints), source, config)
            trainer, live = _resuming(_trainer(config, on_ray), checkpoints, run, config), checkpoints / f"{run}-logs"
            if live.is_local:
                log.info(f"To watch it: tensorboard --logdir {checkpoints}")
            with journal_in(live) as journal:
                model, events = make_model(prepared, materials, config, trainer, journal), journal.events()
        lock.check()
        folder.publish(model_files(model) | {EVENTS: events}, tallies)
        source.state.discard(checkpoints)
    return model, tallies


def _trainer(config: Config, on_ray: bool) -> Trainer:
    if not on_ray:
        return train_here
    from geo_ray.pipelines.ddp import train_on_ray

    return functools.partial(train_on_ray, asked=config.train.workers, is_heavy=ENCODERS[config.encoder.kind].is_heavy)


def _name_of_run(folder: Location, source: TrainingInput, config: Config) -> str:
    """It stands for all that shapes the encoder, so no other run's checkpoints are ever found. Those are cleared."""
    kb, (files, weights) = source.given.kb, source.bodies[config.encoder.kind, config.encoder.name]
    body = files, {name: values.data for name, values in weights.items()}
    settings = config.model_dump(exclude={"runtime"})
    run = digest(release(), source.data, source.given_places, kb and kb.about["digest"], body, settings)
    folder.keep_only(own := [name for name in folder.names() if name.startswith(run)])
    if set(own) - {f"{run}-logs"}:
        log.info(f"Resuming from the checkpoints in {folder}")
    return run


def _resuming(trainer: Trainer, folder: Location, run: str, config: Config) -> Trainer:
    def train(lessons: Sequence[Lesson], task: str) -> list[Weights]:
        saves = (Checkpoint(folder / f"{run}-{n}", config.runtime.checkpoint_seconds) for n in range(len(lessons)))
        return trainer([replace(lesson, checkpoint=next(saves)) for lesson in lessons], task)

    return train
