"""What an encoder is trained from: its vocabulary, its classes, its inputs and any word vectors."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, to_frame
from geo_ray.config import Config
from geo_ray.encoders import ENCODERS, Blueprint, Body
from geo_ray.entities.linker import Linker
from geo_ray.features.entity_tokens import entity_width
from geo_ray.features.reading import Reading, in_batches
from geo_ray.features.targets import place_labels
from geo_ray.features.vocabulary import NO_VOCABULARY, choose_vocabulary
from geo_ray.places.distance import to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.atlas import site_rows
from geo_ray.places.regions.cities import city_classes
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, fold_draws, owners
from geo_ray.progress import progress
from geo_ray.shards import Block, Shards
from geo_ray.training.prepare import Prepared


@dataclass(frozen=True)
class Materials:
    blueprint: Blueprint  # with the config of whoever asked first
    linker: Linker | None
    classes: np.ndarray  # places
    inputs: Shards  # the encoder's, with `label`, `xyz`, `role` and `fold_draw`
    pretrained: dict[str, np.ndarray]  # weights to start from


class Storeroom:
    """Makes each thing once, however many configs ask for it."""

    def __init__(self, prepared: Prepared, bodies: Mapping[tuple[str, str], Body] | None = None) -> None:
        """`bodies` are those that `fetch_bodies` has fetched already."""
        self._prepared, self._bodies = prepared, bodies
        self._made: dict[tuple, Materials] = {}

    def materials(self, config: Config) -> Materials:
        own, kind = config.encoder, ENCODERS[config.encoder.kind]
        key: tuple = own.kind, own.max_tokens, own.min_count, config.regions.min_users, config.regions.max_classes
        key += own.name, own.max_length, config.uses_entities, config.entities
        if key not in self._made:
            with progress("Making the encoder's inputs"):
                body = (self._bodies or fetch_bodies([config]))[own.kind, own.name]
                self._made[key] = _encode(self._prepared, config, body)
        plain = self._made[key]
        if not (pretraining := kind.pretraining(own)):
            return plain
        if (key := (*key, pretraining, config.train.seed)) not in self._made:
            with progress("Pre-training word vectors"):
                weights = plain.inputs.in_one_worker(
                    lambda blocks: pretraining(_without_dev(blocks), plain.blueprint.vocabulary, config.train.seed)
                )
            self._made[key] = replace(plain, pretrained=weights)
        return self._made[key]


def fetch_bodies(configs: Iterable[Config]) -> dict[tuple[str, str], Body]:
    wanted = dict.fromkeys((own.encoder.kind, own.encoder.name) for own in configs)
    return {(kind, name): ENCODERS[kind].pretrained(name) for kind, name in wanted}


def _encode(prepared: Prepared, config: Config, body: Body) -> Materials:
    examples, areas, kind = prepared.having(FIT, CALIBRATION), prepared.areas, ENCODERS[config.encoder.kind]
    vocabulary, is_handle = choose_vocabulary(examples, kind.tokens, config.encoder) if kind.tokens else NO_VOCABULARY
    classes, class_of_town = (site_rows(areas), None) if areas else _city_classes(examples, config)
    linker = Linker(config.entities, prepared.kb) if config.uses_entities else None
    files, pretrained = body
    blueprint = Blueprint(config.encoder, vocabulary, files, entity_width(linker), is_handle=is_handle)
    inputs_of = kind.inputs(blueprint)

    def inputs(rows: pl.DataFrame) -> pl.DataFrame:
        truth = place_labels(rows, areas)
        return to_frame(
            {
                **inputs_of(Reading(rows, linker)),
                "label": truth.area if class_of_town is None else class_of_town[truth.place],
                "xyz": Ragged.of_matrix(to_xyz(truth.lat, truth.lon).astype(np.float32)),
                "role": rows["role"].to_numpy(),
                "fold_draw": fold_draws(rows),
            }
        )

    encoded = prepared.examples.map(lambda rows: pl.concat(map(inputs, in_batches(rows))))
    return Materials(blueprint, linker, classes, encoded.kept(), pretrained)


def _city_classes(examples: Shards, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """The classes as places, and each town's class."""
    earth = gazetteer()

    def count_users(rows: pl.DataFrame) -> pl.DataFrame:
        metros = gazetteer().places.metro[place_labels(rows).place]
        return pl.DataFrame({"user": owners(rows), "metro": metros}).unique()["metro"].value_counts()

    counts = examples.map(count_users).collect()
    users = np.bincount(counts["metro"].to_numpy(), counts["count"].to_numpy(), len(earth.places.level))
    return city_classes(earth, users, config.regions.min_users, config.regions.max_classes)


def _without_dev(blocks: list[Block]) -> list[Block]:
    return [functools.partial(lambda block: block().filter(pl.col("role") != DEV), block) for block in blocks]
