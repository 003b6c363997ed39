"""Each post once: without its copies, its earlier versions, or itself if a notice deletes it."""

import polars as pl

from geo_ray.config import Unit
from geo_ray.posts.profiles import with_profiles
from geo_ray.posts.schema import IS_DELETION, IS_POST, IS_PROFILE, VISIBLE, Kind

# Two copies of a post agree this far, even if one of them was truncated.
SAME_START = 20


def distinct_posts(rows: pl.DataFrame, unit: Unit = "post") -> pl.DataFrame:
    """In the order given. By user, profiles stay too, since a user needs no post to have a row."""
    if rows["kind"].max():
        rows = with_profiles(undeleted(rows))
        is_wanted = IS_POST if unit == "post" else (pl.col("kind") == Kind.PROFILE) | IS_POST.any().over("user_id")
        rows = rows.filter(is_wanted)
    return without_copies(rows)


def undeleted(rows: pl.DataFrame) -> pl.DataFrame:
    """The posts and the profiles."""
    return rows.filter(IS_POST | IS_PROFILE).join(rows.filter(IS_DELETION), "post_id", "anti", maintain_order="left")


def without_copies(posts: pl.DataFrame) -> pl.DataFrame:
    repeated = posts["post_id"].is_duplicated()
    if not repeated.any():
        return posts
    rows = posts.with_row_index("row")
    edited = pl.col("edited_at")
    copies = rows.filter(repeated).filter(edited.eq_missing(edited.max().over("post_id", "user_id")))
    # Tables number their rows alike and spreadsheets zero an id's end, so an id alone does not tell.
    # Tools differ in what they give as a retweet's text.
    start = pl.when(~pl.col("is_retweet")).then(pl.col("text").str.head(SAME_START))
    identity = pl.struct("post_id", "user_id", "created_at", start)
    fullest_first = (-pl.col("text").str.len_bytes().cast(pl.Int64), *VISIBLE, pl.exclude(*VISIBLE, "row"))
    copies = copies.sort(fullest_first, nulls_last=True)
    best = copies.with_columns(pl.col("row").min().over(identity)).filter(identity.is_first_distinct())
    return pl.concat([rows.filter(~repeated), best]).sort("row").drop("row")
