"""Subjects: the things to be located, one row each. A subject is a user or a single post."""

import polars as pl

from geo_ray.config import Unit
from geo_ray.posts.schema import KEPT, POST_KEYS, PROFILE, VISIBLE

NEWEST_POSTS = 200
# Two copies of a post agree this far, even if one of them was truncated.
SAME_START = 20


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


def subjects_of(posts: pl.DataFrame, unit: Unit) -> pl.DataFrame:
    """Ids, what a model may see, and the kept columns, in order of first appearance. No geotag."""
    kept = [name for name in posts.columns if name.startswith(KEPT)]
    # A retweet's words are someone else's.
    posts = posts.with_columns(text=pl.when(~pl.col("is_retweet")).then("text"))
    if unit == "post":
        return posts.select(*POST_KEYS, *VISIBLE, *kept)
    posts = posts.drop_nulls("user_id")
    # Ties go by content, since the order of files must not matter.
    newest_first = posts.sort("created_at", *VISIBLE, *kept, descending=True, nulls_last=True)
    newest_first = newest_first.with_columns(uses=pl.col("lang").count().over("user_id", "lang"))
    users = newest_first.group_by("user_id").agg(
        pl.col("text").drop_nulls().head(NEWEST_POSTS),
        pl.col("lang").get(pl.col("uses").arg_max()),
        pl.col("source", *PROFILE, *kept).first(ignore_nulls=True),
    )
    order = posts.select("user_id").unique(maintain_order=True)
    return order.join(users, on="user_id", maintain_order="left").with_columns(pl.col("text").list.join("\n"))
