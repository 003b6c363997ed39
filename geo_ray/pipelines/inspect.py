"""`inspect`: what an archive holds."""

import functools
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
from geo_ray.posts.copies import distinct_posts, undeleted
from geo_ray.posts.labels import IS_TAGGED
from geo_ray.posts.schema import IS_POST, VISIBLE, Precision
from geo_ray.posts.subjects import by_unit
from geo_ray.posts.tally import Tallies
from geo_ray.progress import progress
from geo_ray.storage import Location


@dataclass(frozen=True)
class Survey:
    counts: dict[str, int]  # as `_survey` names them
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
        parts.select(pl.selectors.integer().cast(pl.Int64).sum()).row(0, named=True),
        languages.sort(-pl.col("count").cast(pl.Int64), "lang").rows(),
        parts.select(pl.min("first")).item(),
        parts.select(pl.max("last")).item(),
        graph,
        tallies,
    )


def _survey(rows: pl.DataFrame) -> pl.DataFrame:
    """One row: the counts, and in `graph` each user's accounts and contacts."""
    with_copies, rows = len(undeleted(rows).filter(IS_POST)), distinct_posts(rows, "user")
    users = rows.drop_nulls("user_id").group_by("user_id").agg(is_located=IS_TAGGED.any())
    users = users.hstack(contacts_of(rows, users["user_id"])).drop("contact_handles")
    return rows.filter(IS_POST).select(
        pl.col(VISIBLE).count(),
        **{own.name: (pl.col("precision") == own.value).sum() for own in Precision},
        posts=pl.len(),
        copies=with_copies - pl.len(),
        users=len(users),
        tagged_posts=IS_TAGGED.sum(),
        tagged_users=users["is_located"].sum(),
        retweets=pl.sum("is_retweet"),
        first=pl.min("created_at"),
        last=pl.max("created_at"),
        languages=pl.col("lang").drop_nulls().value_counts().implode(),
        graph=pl.lit(users.to_struct()).implode(),
    )
