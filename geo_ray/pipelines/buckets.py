"""Buckets: the units of work that posts are grouped into, by a hash of their user or id."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from geo_ray.config import By
from geo_ray.text.hashing import hash_exactly

Stage = Callable[[pl.DataFrame], pl.DataFrame]
Keys = Callable[[pl.DataFrame], pl.Series]
BUCKET = "bucket"
LARGEST_BUCKET, SMALLEST_BUCKET = 100_000, 10_000


def count_buckets(posts: int, cpus: int) -> int:
    """A whole number of rounds for the CPUs, unless that would make buckets tiny."""
    return min(cpus * math.ceil(posts / LARGEST_BUCKET / cpus), math.ceil(posts / SMALLEST_BUCKET)) or 1


def bucket_of(keys: pl.Series, buckets: int) -> pl.Series:
    hashes = keys.to_numpy() if keys.dtype == pl.UInt64 else hash_exactly(keys)
    return pl.Series(BUCKET, (hashes % np.uint64(buckets)).astype(np.int32))


def post_keys(by: By) -> Keys:
    return lambda posts: posts["post_id"] if by == "post" else posts["user_id"].fill_null(posts["post_id"])
