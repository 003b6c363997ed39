"""Train the encoder: on all users and, where a ranker is to learn how far to trust it, without each fold of them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import torch

from geo_ray.arrays import from_frame
from geo_ray.config import Config, EncoderConfig
from geo_ray.encoders import ENCODERS, Blueprint, Encoder, set_weights, to_batch
from geo_ray.models.batch import to_device
from geo_ray.models.classifier import Classifier, RegionHead
from geo_ray.places.regions.areas import Areas
from geo_ray.places.regions.atlas import with_sites
from geo_ray.places.tables import TOWN
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, fold_among
from geo_ray.shards import Block
from geo_ray.training.loop import Lesson, Trainer, Weights
from geo_ray.training.materials import Materials
from geo_ray.training.prepare import Prepared

FAR_KM, SMOOTHING = 1e5, 0.3
ROWS_AT_ONCE = 512
# Is told, after each epoch, the percentage of dev examples whose class the encoder names.
Watcher = Callable[[float], None]


def train_encoders(
    prepared: Prepared, materials: Materials, config: Config, trainer: Trainer, watcher: Watcher | None = None
) -> list[Encoder]:
    """The first is the model's. With evidence, it saw everybody, and encoder k + 1 never saw the users of fold k.

    An encoder that answers alone leaves the calibration users unseen instead.
    """
    settings, blocks = config.encoder, materials.inputs.blocks()
    if settings.smoothing is None:
        # Among areas that the user names, a neighbour is as wrong as any other.
        are_named = config.regions.scheme and prepared.areas and prepared.areas.are_named
        settings = settings.model_copy(update={"smoothing": 0 if are_named else SMOOTHING})
    blueprint = replace(materials.blueprint, config=settings)
    lineage, xyz = _describe_classes(materials.classes, prepared.areas, settings)
    roles, folds = ([FIT, CALIBRATION], settings.folds) if config.evidence.enabled else ([FIT], 0)
    count, is_trained_on = sum(prepared.counts[role] for role in roles), pl.col("role").is_in(roles)
    lesson = functools.partial(
        Lesson,
        functools.partial(_new_classifier, blueprint, materials.pretrained, lineage, xyz),
        blocks,
        schedule=settings,
        seed=config.train.seed,
        sequence=ENCODERS[settings.kind].sequence,
    )
    after_epoch = (lambda network: watcher(_dev_accuracy(network, blocks))) if watcher else None
    fold = fold_among(folds)
    lessons = [
        lesson(count, wanted=is_trained_on, after_epoch=after_epoch),
        *(lesson(count - count // folds, wanted=is_trained_on & (fold != own)) for own in range(folds)),
    ]
    return [_encoder_of(weights, materials, blueprint) for weights in trainer(lessons, "Training the encoder")]


def _describe_classes(classes: np.ndarray, areas: Areas | None, config: EncoderConfig) -> tuple[np.ndarray, np.ndarray]:
    """Each class's lineage, and its position."""
    places = with_sites(areas)
    family = np.stack([classes, places.state[classes], places.country[classes]], axis=1)
    family = np.where(family < 0, classes[:, None], family) + np.arange(3) * len(places.level)
    family = family if config.share_by_area else family[:, :1]
    lineage = np.unique(family, return_inverse=True)[1].reshape(family.shape)
    return lineage, np.where(places.level[classes, None] == TOWN, places.xyz[classes], FAR_KM).astype(np.float32)


def _new_classifier(blueprint: Blueprint, pretrained: Weights, lineage: np.ndarray, xyz: np.ndarray) -> Classifier:
    encoder = ENCODERS[blueprint.config.kind].network(blueprint)
    set_weights(encoder, pretrained, pretrained)
    return Classifier(blueprint.config, encoder, torch.tensor(lineage), torch.tensor(xyz))


def _encoder_of(weights: Weights, materials: Materials, blueprint: Blueprint) -> Encoder:
    vectors = torch.tensor(weights["head.vectors"])
    head = RegionHead(vectors.shape[1] - 1, torch.tensor(weights["head.lineage"]))
    head.vectors.data = vectors
    own = {name.removeprefix("encoder."): array for name, array in weights.items() if name.startswith("encoder.")}
    flattened = head.flattened().detach().contiguous().numpy()
    return Encoder(**vars(blueprint), classes=materials.classes, weights=materials.pretrained | own, head=flattened)


@torch.no_grad()
def _dev_accuracy(classifier: Classifier, blocks: Sequence[Block]) -> float:
    classifier.eval()
    parts = (rows for block in blocks for rows in block().filter(role=DEV).iter_slices(ROWS_AT_ONCE))
    batches = (to_device(to_batch(from_frame(rows)), classifier.xyz.device) for rows in parts)
    hits = torch.cat([classifier.logits(batch).argmax(1) == batch["label"] for batch in batches])
    classifier.train()
    return 100 * hits.float().mean().item()
