"""Locate a Ray dataset that the user built."""

import functools
from itertools import accumulate
from typing import Any, cast

import pyarrow as pa
import ray
from ray.data import Dataset

from geo_ray.config import By
from geo_ray.locator import Locator, choose_by
from geo_ray.pipelines.on_ray import RayShards
from geo_ray.posts.formats.table import find_columns
from geo_ray.posts.records import read_records
from geo_ray.posts.schema import IS_BARE_NOTICE
from geo_ray.posts.subjects import without_posts


def locate_dataset(records: Dataset, locator: Locator, by: By | None) -> Dataset:
    config, records = locator.config.input, records.materialize()
    names = records.columns() or []
    if "id_str" not in names and "id" not in find_columns(names, config):
        records = _numbered(records)
    posts = RayShards.of(records, functools.partial(read_records, config=config), records.count()).kept()
    has_users = len(posts.map(lambda own: own.select("user_id").drop_nulls().head(1)).collect()) > 0
    notices = posts.map(lambda own: own.filter(IS_BARE_NOTICE).select("post_id")).collect()
    wanted = without_posts(posts.map(locator.excluded.without), [post for (post,) in notices.iter_rows()])
    located = locator.locate_shards(wanted, choose_by(by or locator.config.by, locator.model.unit, has_users))
    return cast(RayShards, located).to_dataset()


def _numbered(records: Dataset) -> Dataset:
    """Give each row an id. A batch on its own does not know which rows of the whole it holds."""

    @ray.remote
    def number(block: pa.Table, before: int) -> pa.Table:
        return block.append_column("id", pa.array([f"input:{before + row + 1}" for row in range(len(block))], "string"))

    @ray.remote
    def count(block: pa.Table) -> int:
        return len(block)

    blocks: list[Any] = records.to_arrow_refs()
    starts = accumulate(ray.get([count.remote(block) for block in blocks]), initial=0)
    numbered: list[Any] = [number.remote(*pair) for pair in zip(blocks, starts, strict=False)]
    return ray.data.from_arrow_refs(numbered)
