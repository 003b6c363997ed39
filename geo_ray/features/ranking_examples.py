"""What the ranker learns from: labelled subjects' candidates, with whole fields dropped at random."""

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged
from geo_ray.features.featuriser import Featuriser
from geo_ray.features.targets import Truth, likelihoods
from geo_ray.places.regions.atlas import Atlas
from geo_ray.places.tables import Places
from geo_ray.posts.holdout import draw, owners
from geo_ray.posts.schema import VISIBLE

# Each subject is seen whole, and then again with fields missing, as they are in real archives.
COPIES = 3


def drop_fields(subjects: pl.DataFrame, share: float, copy: int) -> pl.DataFrame:
    keys = owners(subjects)
    return subjects.with_columns(
        pl.when(draw(keys, f"drop {field} {copy}") >= share).then(field) for field in VISIBLE if copy
    )


def ranking_examples(
    subjects: pl.DataFrame, truth: Truth, featuriser: Featuriser, places: Places, atlas: Atlas | None = None
) -> dict[str, Ragged]:
    _, candidates = featuriser(subjects)
    features = candidates.features.astype(np.float16)
    return {
        "features": Ragged(candidates.rows * features.shape[1], features.ravel()),
        "likelihood": Ragged(candidates.rows, likelihoods(candidates, truth, places, atlas).astype(np.float32)),
    }
