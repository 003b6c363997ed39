"""`inspect`: what an archive holds."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from geo_ray.config import Config
from geo_ray.errors import UsageError
from geo_ray.graph.edges import mention_edges
from geo_ray.graph.shape import describe_graph
from geo_ray.pipelines.engine import read_corpus
from geo_ray.posts.archive import open_archive
from geo_ray.posts.contacts import contacts_of
from geo_ray.posts.labels import IS_TAGGED
from geo_ray.posts.schema import VISIBLE
from geo_ray.posts.subjects import by_unit, distinct_posts
from geo_ray.posts.tally import Tallies
from geo_ray.progress import progress
from geo_ray.storage import Location


@dataclass(frozen=True)
class Survey:
    formats: Counter[str]
    counts: dict[str, int]  # posts, users, tagged_posts, tagged_users, retweets, and the posts with each field
    languages: list[tuple[str, int]]
    first: datetime | None
    last: datetime | None
    graph: dict[str, int]
    tallies: Tallies


def inspect_archive(inputs: Sequence[str], config: Config, graph_file: str | None = None) -> Survey:
    export = Location.of(graph_file) if graph_file else None
    if export and not export.path.endswith(".graphml"):
        raise UsageError(f"--graph names the file to write, which must end in .graphml, not {graph_file}.")
    archive = open_archive(inputs, config.input, config.runtime.split_bytes, skip=export)
    with read_corpus(archive, config.input, config.runtime) as (posts, tallies):
        surveyed = posts.regroup(by_unit("user"), _survey, "Counting")
        parts = surveyed.map(lambda part: part.drop("graph")).collect()
        with progress("Building the mention graph"):
            users = surveyed.map(lambda part: part["graph"].explode().struct.unnest())
            rows = users.map(lambda own: own.select("user_id", "is_located")).union(mention_edges(users))
            graph = rows.in_one_worker(functools.partial(describe_graph, export=export))
    languages = parts["languages"].explode().drop_nulls().struct.unnest().group_by("lang").sum()
    return Survey(
        Counter(split.format for split in archive.splits if not split.start),
        parts.select(pl.selectors.integer().cast(pl.Int64).sum()).row(0, named=True),
        languages.sort(-pl.col("count").cast(pl.Int64), "lang").rows(),
        parts.select(pl.min("first")).item(),
        parts.select(pl.max("last")).item(),
        graph,
        tallies,
    )


def _survey(posts: pl.DataFrame) -> pl.DataFrame:
    """One row: the counts, and in `graph` each user's accounts and contacts."""
    user, posts = pl.col("user_id"), distinct_posts(posts)
    users = posts.drop_nulls("user_id").group_by("user_id").agg(is_located=IS_TAGGED.any())
    users = users.hstack(contacts_of(posts, users["user_id"])).drop("contact_handles")
    return posts.select(
        pl.col(VISIBLE).count(),
        posts=pl.len(),
        users=user.drop_nulls().n_unique(),
        tagged_posts=IS_TAGGED.sum(),
        tagged_users=user.filter(IS_TAGGED).drop_nulls().n_unique(),
        retweets=pl.sum("is_retweet"),
        first=pl.min("created_at"),
        last=pl.max("created_at"),
        languages=pl.col("lang").drop_nulls().value_counts().implode(),
        graph=pl.lit(users.to_struct()).implode(),
    )
