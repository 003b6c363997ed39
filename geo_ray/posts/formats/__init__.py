"""One small reader for each format. Each yields drafts of posts (`schema.DRAFT`)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.formats import delimited, json_table, parquet, research, twitter_v1, xlsx
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally


@dataclass(frozen=True)
class Format:
    recognises: Callable[[bytes, InputConfig], bool]  # given the file's first bytes
    read: Callable[[Split, InputConfig, Tally], Iterator[pl.DataFrame]]
    is_text: bool = True
    splittable: bool = False  # any line can be read without those before it
    between_posts: tuple[bytes, ...] = (b"\n",)


# In the order that they are tried.
FORMATS = {
    "Parquet": Format(parquet.recognises, parquet.read, is_text=False),
    "Excel": Format(xlsx.recognises, xlsx.read, is_text=False),
    "Twitter v1.1": Format(twitter_v1.recognises, twitter_v1.read, splittable=True),
    "JSON Lines table": Format(json_table.recognises, json_table.read),
    "research": Format(research.recognises, research.read, splittable=True, between_posts=(b"\n", research.BETWEEN)),
    "CSV": Format(delimited.recognises, delimited.read),
}
