"""Locate a Ray dataset that the user built."""

import functools
from itertools import accumulate
from typing import Any, cast

import pyarrow as pa
import ray
from ray.data import Dataset

from geo_ray.config import By
from geo_ray.locator import Locator
from geo_ray.pipelines.on_ray import RayShards
from geo_ray.posts.formats.columns import find_columns
from geo_ray.posts.formats.json_records import SAMPLE_RECORDS
from geo_ray.posts.formats.service_json import are_from_a_service
from geo_ray.posts.records import read_records


def locate_dataset(records: Dataset, locator: Locator, by: By | None) -> Dataset:
    config, records = locator.config.input, records.materialize()
    columns = find_columns(records.columns() or [], config)
    needs_ids = "id" not in columns and bool(columns.keys() & {"text", "created_at"} or "user_id" not in columns)
    if needs_ids and not are_from_a_service(records.take(SAMPLE_RECORDS), config):
        records = _numbered(records)
    posts = RayShards.of(records, functools.partial(read_records, config=config), records.count()).kept()
    return cast(RayShards, locator.locate_shards(posts, by)[0]).to_dataset()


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
