"""Locate a Ray dataset that the user built."""

import functools

import polars as pl
import ray
from ray.data import Dataset

from geo_ray.config import By
from geo_ray.locator import Locator, choose_by
from geo_ray.pipelines.buckets import count_buckets, with_bucket
from geo_ray.pipelines.on_ray import cluster_cpus, map_buckets, map_frames
from geo_ray.posts.formats.table import find_columns
from geo_ray.posts.records import read_records

_ROW = "geo_ray_row"


def locate_dataset(records: Dataset, locator: Locator, by: By | None) -> Dataset:
    config, records = locator.config.input, records.materialize()
    names = records.columns() or []
    if "id_str" not in names and "id" not in find_columns(names, config):
        # A batch does not know which rows of the whole it holds.
        numbers = ray.data.range(records.count()).rename_columns({"id": _ROW})
        named = pl.format("input:{}", pl.col(_ROW) + 1)
        records = map_frames(records.zip(numbers), lambda rows: rows.with_columns(id=named))
    posts = map_frames(records, functools.partial(read_records, config=config)).materialize()
    has_users = any(block["user_id"].null_count < len(block) for block in posts.iter_batches(batch_format="pyarrow"))
    by = choose_by(by or locator.config.by, locator.model.unit, has_users)
    assign = functools.partial(with_bucket, by=by, buckets=count_buckets(posts.count(), cluster_cpus()))
    return map_buckets(posts, assign, functools.partial(locator.locate_posts, by=by))
