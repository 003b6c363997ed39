"""`inspect`: what an archive holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from geo_ray.config import Config
from geo_ray.pipelines.engine import read_corpus
from geo_ray.posts.archive import open_archive
from geo_ray.posts.labels import IS_TAGGED
from geo_ray.posts.schema import VISIBLE
from geo_ray.posts.subjects import distinct_posts
from geo_ray.posts.tally import Tallies


@dataclass(frozen=True)
class Survey:
    formats: Counter[str]
    counts: dict[str, int]  # posts, users, tagged_posts, tagged_users, retweets, and the posts with each field
    languages: list[tuple[str, int]]
    first: datetime | None
    last: datetime | None
    tallies: Tallies


def inspect_archive(inputs: Sequence[str], config: Config) -> Survey:
    archive = open_archive(inputs, config.input, config.runtime.split_bytes)
    with read_corpus(archive, config.input, config.runtime) as corpus:
        parts = corpus.in_buckets("user", _survey, "Counting")
    languages = parts["languages"].explode().drop_nulls().struct.unnest().group_by("lang").sum()
    return Survey(
        Counter(split.format for split in archive.splits if not split.start),
        parts.select(pl.selectors.integer().cast(pl.Int64).sum()).row(0, named=True),
        languages.sort(-pl.col("count").cast(pl.Int64), "lang").rows(),
        parts.select(pl.min("first")).item(),
        parts.select(pl.max("last")).item(),
        corpus.tallies,
    )


def _survey(posts: pl.DataFrame) -> pl.DataFrame:
    user = pl.col("user_id")
    return distinct_posts(posts).select(
        pl.col(VISIBLE).count(),
        posts=pl.len(),
        users=user.drop_nulls().n_unique(),
        tagged_posts=IS_TAGGED.sum(),
        tagged_users=user.filter(IS_TAGGED).drop_nulls().n_unique(),
        retweets=pl.sum("is_retweet"),
        first=pl.min("created_at"),
        last=pl.max("created_at"),
        languages=pl.col("lang").drop_nulls().value_counts().implode(),
    )
