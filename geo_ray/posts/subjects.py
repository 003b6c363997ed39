"""Subjects: the things to be located, one row each. A subject is a user or a single post."""

from collections.abc import Collection

import polars as pl

from geo_ray.config import Unit
from geo_ray.posts.contacts import CONTACT_COLUMNS, contacts_of
from geo_ray.posts.habits import HABITS
from geo_ray.posts.schema import AUTHOR, BETWEEN_POSTS, KEPT, POST_KEYS, PROFILE, VISIBLE
from geo_ray.shards import Keys

NEWEST_POSTS = 200


def by_unit(unit: Unit) -> Keys:
    """Keys that bring together all copies of a post or, by user, all of a user's posts."""
    return lambda posts: posts["post_id"] if unit == "post" else posts.select(AUTHOR).to_series()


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
    newest_first = posts.sort(
        pl.col("user_id").hash(), "created_at", *VISIBLE, *kept, *listed, descending=True, nulls_last=True
    )
    # The language of retweets counts only for one who wrote nothing.
    uses = pl.col("lang").is_not_null() * pl.when("is_retweet").then(1).otherwise(1 << 30).cast(pl.Int64)
    newest_first = newest_first.with_columns(uses=uses.sum().over("user_id", "lang"))
    users = newest_first.group_by("user_id").agg(
        pl.col("text", *listed).drop_nulls().head(NEWEST_POSTS),
        pl.col("lang").get(pl.col("uses").arg_max()),
        pl.col("source", *PROFILE, *kept).first(ignore_nulls=True),
    )
    order = posts.select("user_id").unique(maintain_order=True)
    joined = order.join(users, on="user_id", maintain_order="left")
    return joined.with_columns(pl.col("text", *listed).list.join(BETWEEN_POSTS))
