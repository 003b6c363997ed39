"""Count the training users by state, as an archive's users will be counted."""

import numpy as np
import polars as pl

from geo_ray.decoding.census import LEAST_USERS, count_states, states_named
from geo_ray.features.featuriser import without_words
from geo_ray.features.reading import in_batches
from geo_ray.features.targets import place_labels
from geo_ray.posts.holdout import CALIBRATION, FIT
from geo_ray.scorer import Scorer
from geo_ray.training.prepare import Prepared

MOST_COUNTED = 100_000


def census_of(prepared: Prepared, scorer: Scorer) -> pl.DataFrame:
    """Where few have a profile that names a place, their labels stand in."""

    def count(rows: pl.DataFrame) -> pl.DataFrame:
        profiles = in_batches(without_words(rows).with_columns(rows["user_location"]))
        named = np.concatenate([states_named(scorer.featuriser.hear(own).evidence) for own in profiles])
        labelled = scorer.places.state[place_labels(rows, prepared.areas).place]
        return pl.concat(count_states(own).with_columns(is_label=own is labelled) for own in (named, labelled))

    counts = prepared.having(FIT, CALIBRATION, most=MOST_COUNTED).map(count).collect()
    if counts.is_empty():
        return count_states(np.empty(0, int))
    weight = pl.when("is_label").then(LEAST_USERS / pl.col("users").filter("is_label").sum()).otherwise(1)
    counts = counts.group_by("place", "is_label").agg(pl.sum("users")).with_columns(pl.col("users") * weight)
    return counts.group_by("place").agg(pl.sum("users")).sort("place")
