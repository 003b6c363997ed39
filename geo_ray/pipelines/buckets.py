"""Buckets: the units of work that posts are grouped into, by a hash of their user or id."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from geo_ray.config import By
from geo_ray.text.hashing import hash_exactly

Stage = Callable[[pl.DataFrame], pl.DataFrame]
BUCKET = "bucket"
LARGEST_BUCKET, SMALLEST_BUCKET = 100_000, 10_000


def count_buckets(posts: int, cpus: int) -> int:
    """A whole number of rounds for the CPUs, unless that would make buckets tiny."""
    return min(cpus * math.ceil(posts / LARGEST_BUCKET / cpus), math.ceil(posts / SMALLEST_BUCKET)) or 1


def bucket_of(keys: pl.Series, buckets: int) -> pl.Series:
    return pl.Series(BUCKET, (hash_exactly(keys) % np.uint64(buckets)).astype(np.int32))


def with_bucket(posts: pl.DataFrame, by: By, buckets: int) -> pl.DataFrame:
    keys = posts["post_id"] if by == "post" else posts["user_id"].fill_null(posts["post_id"])
    return posts.with_columns(bucket_of(keys, buckets))
