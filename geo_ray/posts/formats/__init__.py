"""One small reader for each format. Each yields drafts of posts (`schema.DRAFT`)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.formats import delimited, json_table, parquet, research, service_json, xlsx
from geo_ray.posts.formats.json_records import is_in_lines
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally

SERVICE_JSON = "JSON from Twitter, GNIP, Mastodon or Bluesky"


@dataclass(frozen=True)
class Format:
    recognises: Callable[[bytes, InputConfig], bool]  # given the file's first bytes
    read: Callable[[Split, InputConfig, Tally], Iterator[pl.DataFrame]]
    is_text: bool = True
    splittable: Callable[[bytes], bool] = lambda head: False  # any line can be read without those before it
    # What each post has about one of, to guess their number by.
    posts_in: Callable[[bytes], int] = lambda head: head.count(b"\n")


# In the order that they are tried.
FORMATS = {
    "Parquet": Format(parquet.recognises, parquet.read, is_text=False),
    "Excel": Format(xlsx.recognises, xlsx.read, is_text=False),
    SERVICE_JSON: Format(service_json.recognises, service_json.read, True, is_in_lines, service_json.posts_in),
    "JSON table": Format(json_table.recognises, json_table.read, posts_in=lambda head: head.count(b"{")),
    "research": Format(research.recognises, research.read, True, lambda head: True, research.posts_in),
    "CSV": Format(delimited.recognises, delimited.read),
}
