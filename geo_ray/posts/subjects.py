"""Subjects: the things to be located, one row each. A subject is a user or a single post."""

from collections.abc import Collection

import polars as pl

from geo_ray.config import Unit
from geo_ray.posts.contacts import CONTACT_COLUMNS, contacts_of
from geo_ray.posts.habits import HABITS
from geo_ray.posts.schema import AUTHOR, BETWEEN_POSTS, KEPT, POST_KEYS, PROFILE, VISIBLE
from geo_ray.shards import Keys, Shards

NEWEST_POSTS = 200
# Two copies of a post agree this far, even if one of them was truncated.
SAME_START = 20


def by_unit(unit: Unit) -> Keys:
    """Keys that bring together all copies of a post or, by user, all of a user's posts."""
    return lambda posts: posts["post_id"] if unit == "post" else posts.select(AUTHOR).to_series()


def without_posts(posts: Shards, ids: Collection[str]) -> Shards:
    """For the notices that name no user, and so would not meet their post in its user's bucket."""
    listed = pl.Series(list(ids), dtype=pl.String).implode()
    return posts.map(lambda own: own.filter(~pl.col("post_id").is_in(listed))) if ids else posts


def distinct_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """Each post once, in the order given, and none that a notice deletes."""
    if posts["is_deleted"].any():
        posts = posts.join(posts.filter("is_deleted"), on="post_id", how="anti", maintain_order="left")
    repeated = posts["post_id"].is_duplicated()
    if not repeated.any():
        return posts
    # Tables number their rows alike and spreadsheets zero an id's end, so an id alone does not tell.
    identity = pl.struct("post_id", "user_id", "created_at", pl.col("text").str.head(SAME_START))
    fullest_first = (-pl.col("text").str.len_bytes().cast(pl.Int64), *VISIBLE, pl.exclude(*VISIBLE, "row"))
    rows = posts.with_row_index("row")
    copies = rows.filter(repeated).sort(fullest_first, nulls_last=True)
    best = copies.with_columns(pl.col("row").min().over(identity)).filter(identity.is_first_distinct())
    return pl.concat([rows.filter(~repeated), best]).sort("row").drop("row")


def subjects_of(posts: pl.DataFrame, unit: Unit, extras: Collection[str] = ()) -> pl.DataFrame:
    """Ids, what a model may see, and the kept columns, in order of first appearance. No geotag.

    `extras` may ask for CONTACT_COLUMNS and HABITS, which take time to work out.
    """
    if unit == "user":
        posts = posts.drop_nulls("user_id")
    subjects = _summarise(posts, unit, [name for name in HABITS if name in extras])
    if any(name in extras for name in CONTACT_COLUMNS):
        return subjects.hstack(contacts_of(posts, subjects["user_id"] if unit == "user" else None))
    return subjects


def _summarise(posts: pl.DataFrame, unit: Unit, listed: list[str]) -> pl.DataFrame:
    kept = [name for name in posts.columns if name.startswith(KEPT)]
    # A retweet's words and links are someone else's.
    posts = posts.with_columns(pl.when(~pl.col("is_retweet")).then(pl.col("text", "linked")))
    posts = posts.select(*POST_KEYS, *VISIBLE, *kept, **{name: HABITS[name] for name in listed})
    if unit == "post":
        return posts
    # Ties go by content, since the order of files must not matter.
    newest_first = posts.sort("created_at", *VISIBLE, *kept, *listed, descending=True, nulls_last=True)
    newest_first = newest_first.with_columns(uses=pl.col("lang").count().over("user_id", "lang"))
    users = newest_first.group_by("user_id").agg(
        pl.col("text", *listed).drop_nulls().head(NEWEST_POSTS),
        pl.col("lang").get(pl.col("uses").arg_max()),
        pl.col("source", *PROFILE, *kept).first(ignore_nulls=True),
    )
    order = posts.select("user_id").unique(maintain_order=True)
    joined = order.join(users, on="user_id", maintain_order="left")
    return joined.with_columns(pl.col("text", *listed).list.join(BETWEEN_POSTS))
