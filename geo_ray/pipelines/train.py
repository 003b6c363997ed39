"""`train`: an archive in, a model's folder out."""

import functools
from collections.abc import Sequence

import torch

from geo_ray.config import Config
from geo_ray.entities.ginza import require_ginza
from geo_ray.errors import UsageError
from geo_ray.features.given import Given, read_given
from geo_ray.locator import choose_by, unit_of
from geo_ray.pipelines.engine import Reader, engine, wants_ray
from geo_ray.pipelines.out_folder import OutFolder
from geo_ray.places.gazetteer import gazetteer
from geo_ray.posts.archive import open_archive
from geo_ray.posts.tally import Tallies
from geo_ray.saved_model import FORMAT, MANIFEST, MODEL_FILES, Model, model_files
from geo_ray.storage import Location
from geo_ray.training.loop import Trainer, train_here
from geo_ray.training.materials import Storeroom, fetch_bodies
from geo_ray.training.prepare import Prepared, prepare
from geo_ray.training.recipe import make_model

# Training holds more for each post than locating does.
POSTS_THAT_REPAY_RAY = 500_000


class TrainingInput:
    """Opened at once, so that a bad file or setting fails before any work."""

    def __init__(self, inputs: Sequence[str], dev: Sequence[str], configs: Sequence[Config], out: Location) -> None:
        """`configs` agree on their input and labels."""
        config, self._configs, split_bytes = configs[0], configs, configs[0].runtime.split_bytes
        if config.graph.known_users and not any(own.uses_graph for own in configs):
            raise UsageError("--known-users needs `evidence.enabled` and `graph.enabled`. Set them to true.")
        self.archive = open_archive(inputs, config.input, split_bytes, skip=out)
        self.dev = open_archive(dev, config.input, split_bytes, skip=out) if dev else None
        gazetteer()
        self.given = read_given(config)
        for own in configs:
            _check_entities(own, self.given)
        self.bodies = fetch_bodies(configs)

    def prepare(self, read: Reader) -> tuple[Prepared, Tallies]:
        config = self._configs[0]
        posts, tallies = read(self.archive, config.input)
        dev, dev_tallies = read(self.dev, config.input) if self.dev else (None, Tallies([]))
        unit = unit_of(choose_by(config.by, None, tallies.has_users))
        return prepare(posts, dev, unit, self.given, self._configs), Tallies(tallies.files + dev_tallies.files)


def _check_entities(config: Config, given: Given) -> None:
    entities = config.entities
    if entities.representation != "none" and config.encoder.kind != "transformer":
        raise UsageError("`entities.representation` is for the transformer. Add --preset bert.")
    if entities.has_vectors and given.kb and given.kb.vectors is None:
        raise UsageError(f"{entities.kb} has no entity vectors. Give --kb a folder that `geo-ray kb build` made.")
    if entities.finder == "ginza" and (config.evidence.enabled or entities.representation != "none"):
        require_ginza()


def train_model(
    inputs: Sequence[str], out: str, config: Config, dev: Sequence[str] = (), overwrite: bool = False
) -> tuple[Model, Tallies]:
    folder = OutFolder(Location.of(out), MANIFEST, FORMAT, "|".join(MODEL_FILES))
    if folder.previous() and not overwrite:
        raise UsageError(f"{out} already holds a model. Choose another --out, or add --replace.")
    source = TrainingInput(inputs, dev, [config], folder.location)
    several_workers = (config.train.workers or torch.cuda.device_count()) > 1
    on_ray = wants_ray(source.archive, config.runtime, -1 if several_workers else POSTS_THAT_REPAY_RAY)
    with folder.drafting(), engine(config.runtime, on_ray) as read:
        trainer: Trainer = train_here
        if on_ray:
            from geo_ray.pipelines.ddp import train_on_ray

            trainer = functools.partial(train_on_ray, asked=config.train.workers)
        prepared, tallies = source.prepare(read)
        model = make_model(prepared, Storeroom(prepared, source.bodies).materials(config), config, trainer)
        folder.publish(model_files(model), tallies)
    return model, tallies
