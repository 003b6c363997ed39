"""Train the encoder: one member for each fold, and one on all users."""

import functools
from typing import cast

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from ray.data import Dataset

from geo_ray.arrays import Ragged, to_table
from geo_ray.config import Config, EncoderConfig
from geo_ray.encoders import ENCODERS, Encoder
from geo_ray.features.reading import Reading
from geo_ray.features.targets import place_labels
from geo_ray.models.classifier import FoldedClassifier, RegionHead
from geo_ray.pipelines.ddp import fit
from geo_ray.pipelines.on_ray import collect, map_frames
from geo_ray.pipelines.prepare import Prepared, by_owner
from geo_ray.pipelines.vocabulary import choose_vocabulary
from geo_ray.places.distance import to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.areas import Areas
from geo_ray.places.regions.atlas import site_rows, with_sites
from geo_ray.places.regions.cities import city_classes
from geo_ray.places.tables import TOWN
from geo_ray.posts.holdout import CALIBRATION, FIT, folds, owners
from geo_ray.progress import progress
from geo_ray.text.hashing import build_index

FAR_KM = 1e5


def train_encoders(prepared: Prepared, config: Config) -> list[Encoder]:
    """Encoder k never saw the users of fold k. The last one saw everybody."""
    examples, areas, settings = prepared.having(FIT, CALIBRATION).materialize(), prepared.areas, config.encoder
    with progress("Choosing the vocabulary and the classes"):
        vocabulary = choose_vocabulary(examples, settings)
        classes, class_of_town = (site_rows(areas), None) if areas else _city_classes(examples, config)
    index = build_index(vocabulary)

    def inputs(rows: pl.DataFrame) -> pa.Table:
        truth = place_labels(rows, areas)
        return to_table(
            {
                **ENCODERS[settings.kind].inputs(Reading(rows), index),
                "label": truth.area if class_of_town is None else class_of_town[truth.place],
                "xyz": Ragged.of_matrix(to_xyz(truth.lat, truth.lon).astype(np.float32)),
                "fold": folds(rows, settings.folds),
            }
        )

    new_classifier = functools.partial(_classifier_for, settings, len(vocabulary), *_describe_classes(classes, areas))
    first, *_ = fit(new_classifier, map_frames(examples, inputs), settings, config.train, "Training the encoder")
    return _members_of(new_classifier(), first.weights, settings, vocabulary, classes)


def _describe_classes(classes: np.ndarray, areas: Areas | None) -> tuple[np.ndarray, np.ndarray]:
    """Each class's lineage, and its position."""
    places = with_sites(areas)
    family = np.stack([classes, places.state[classes], places.country[classes]], axis=1)
    family = np.where(family < 0, classes[:, None], family) + np.arange(3) * len(places.level)
    lineage = np.unique(family, return_inverse=True)[1].reshape(family.shape)
    return lineage, np.where(places.level[classes, None] == TOWN, places.xyz[classes], FAR_KM).astype(np.float32)


def _classifier_for(config: EncoderConfig, tokens: int, lineage: np.ndarray, xyz: np.ndarray) -> FoldedClassifier:
    new_encoder = functools.partial(ENCODERS[config.kind].network, config, tokens)
    return FoldedClassifier(config, new_encoder, torch.tensor(lineage), torch.tensor(xyz))


def _members_of(
    classifier: FoldedClassifier,
    weights: dict[str, np.ndarray],
    config: EncoderConfig,
    vocabulary: np.ndarray,
    classes: np.ndarray,
) -> list[Encoder]:
    classifier.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, assign=True)
    return [
        Encoder(
            config,
            vocabulary,
            classes,
            {name: tensor.numpy() for name, tensor in encoder.state_dict().items()},
            cast(RegionHead, head).flattened().detach().contiguous().numpy(),
        )
        for encoder, head in zip(classifier.encoders, classifier.heads, strict=True)
    ]


def _city_classes(examples: Dataset, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """The classes as places, and each town's class."""
    earth = gazetteer()

    def count_users(rows: pl.DataFrame) -> pl.DataFrame:
        metros = gazetteer().places.metro[place_labels(rows).place]
        return pl.DataFrame({"user": owners(rows), "metro": metros}).unique()["metro"].value_counts()

    counts = collect(by_owner(examples, count_users))
    users = np.bincount(counts["metro"].to_numpy(), counts["count"].to_numpy(), len(earth.places.level))
    return city_classes(earth, users, config.regions.min_users, config.regions.max_classes)
