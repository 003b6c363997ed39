"""From stored posts to rows: score the subjects that have changed, go round the graph, and hand on each bucket."""

import functools
from collections.abc import Callable

import polars as pl

from geo_ray.config import By
from geo_ray.corpus_scorer import round_the_graph
from geo_ray.graph.edges import with_mentioners
from geo_ray.locator import Locator
from geo_ray.pipelines.engine import Engine
from geo_ray.pipelines.nightly.buckets import Buckets
from geo_ray.pipelines.nightly.memo import SUBJECT, Memo, stamps_of
from geo_ray.progress import Stopwatch
from geo_ray.shards import BUCKET, Stage, column, with_bucket

# Takes a bucket's number and its rows, and gives a few of its own about them.
Sink = Callable[[int, pl.DataFrame], pl.DataFrame]


def score_store(
    buckets: Buckets, memo: Memo, locator: Locator, by: By, sink: Sink, engine: Engine, watch: Stopwatch
) -> tuple[pl.DataFrame, int]:
    """What the sink gave, and how many subjects were scored."""
    scorer, task = locator.scorer, f"Locating by {by}"
    has_graph = by != "post" and scorer.model.accounts is not None
    users_of = functools.partial(locator.users_of, by=by)

    def finish(summaries: pl.DataFrame) -> pl.DataFrame:
        bucket = with_bucket(summaries.head(1), column("user_id"), memo.buckets)[BUCKET][0]
        return sink(bucket, locator.finish(summaries, by))

    def report(bucket: int, rows: pl.DataFrame, scored: int) -> pl.DataFrame:
        if rows.is_empty():
            return rows
        if has_graph:
            told = pl.DataFrame({BUCKET: bucket})
        else:
            told = sink(bucket, rows if by == "post" else locator.finish(rows, by))
        return told.with_columns(scored=scored * (pl.int_range(pl.len()) == 0))

    def refresh_from_posts(number: pl.DataFrame) -> pl.DataFrame:
        bucket = number.item()
        keys = buckets.keys(bucket)

        def make(subjects: pl.Series) -> pl.DataFrame:
            holds = (own[SUBJECT].is_in(subjects.implode()).any() for own in keys)
            segments = (own for own, is_needed in zip(buckets.segments[bucket], holds, strict=True) if is_needed)
            posts = buckets.posts(segments, subjects)
            return locator.locate_posts(posts) if by == "post" else _unless_empty(locator.summarise)(users_of(posts))

        return report(bucket, *memo.refresh(bucket, pl.concat(keys), make))

    def refresh_from_users(users: pl.DataFrame) -> pl.DataFrame:
        """For a model that also reads who mentions a user, which others' posts change."""
        bucket, users = users[BUCKET][0], users.drop(BUCKET)
        stamps = pl.DataFrame([memo.subjects_of(users), stamps_of(users)])

        def make(subjects: pl.Series) -> pl.DataFrame:
            return locator.summarise(users.filter(stamps[SUBJECT].is_in(subjects.implode())))

        return report(bucket, *memo.refresh(bucket, stamps, make))

    numbered = engine.numbered(sorted(buckets.segments), memo.buckets)
    with watch("scoring"):
        if by != "post" and scorer.needs_mentioners:
            posts = numbered.map(lambda number: buckets.posts(buckets.segments[number.item()]))
            users = posts.run(_unless_empty(users_of), "Gathering posts")
            reports = with_mentioners(users.pooled(scorer.is_heavy), refresh_from_users, task).collect()
        else:
            reports = numbered.pooled(scorer.is_heavy).run(refresh_from_posts, task).collect()
    if reports.is_empty():
        return reports, 0
    scored = int(reports["scored"].sum())
    if not has_graph:
        return reports, scored
    with watch("graph"):
        summaries = engine.numbered(reports[BUCKET].to_list(), memo.buckets).map(lambda own: memo.read(own.item()))
        return round_the_graph(summaries, scorer, finish, task).collect(), scored


def _unless_empty(stage: Stage) -> Stage:
    return lambda rows: stage(rows) if len(rows) else rows
