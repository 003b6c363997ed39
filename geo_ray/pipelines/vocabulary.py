"""Choose the tokens that a model keeps, by how many users use each."""

import numpy as np
import polars as pl
from ray.data import Dataset

from geo_ray.arrays import rows_of
from geo_ray.config import EncoderConfig
from geo_ray.encoders import ENCODERS
from geo_ray.features.reading import Reading
from geo_ray.pipelines.on_ray import collect, map_buckets
from geo_ray.pipelines.prepare import by_owner, example_buckets
from geo_ray.posts.holdout import owners

# A rarer word could give a person away.
LEAST_USERS = 3


def choose_vocabulary(examples: Dataset, config: EncoderConfig) -> np.ndarray:
    buckets = example_buckets(examples)

    def count_users(subjects: pl.DataFrame) -> pl.DataFrame:
        user = owners(subjects).rank("dense").fill_null(0).to_numpy()
        bags = ENCODERS[config.kind].tokens(Reading(subjects))
        uses = pl.concat(pl.DataFrame({"token": bag.values, "user": user[rows_of(bag.offsets)]}) for bag in bags)
        return uses.group_by("token").agg(users=pl.col("user").n_unique())

    def commonest(counts: pl.DataFrame, most: int = 2 * config.max_tokens // buckets + 1000) -> pl.DataFrame:
        totals = counts.group_by("token").agg(pl.sum("users")).filter(pl.col("users") >= LEAST_USERS)
        return totals.sort("users", "token", descending=True).head(most)

    counts = by_owner(examples, count_users)
    shortlist = collect(map_buckets(counts, lambda rows: rows["token"], buckets, commonest))
    return commonest(shortlist, config.max_tokens)["token"].to_numpy() if len(shortlist) else np.empty(0, np.uint64)
