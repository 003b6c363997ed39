"""An edit gives a tweet a new id, and the tweet lists the ids of all its versions."""

import polars as pl

from geo_ray.posts.schema import Kind


def with_earlier_versions_deleted(draft: pl.DataFrame) -> pl.DataFrame:
    """`versions` runs from the oldest. A tweet that was fetched late also lists those that came after it."""
    edited = draft.filter(pl.col("versions").list.len() > 1).with_row_index("post")
    if edited.is_empty():
        return draft
    versions = edited.select("post", "line", "id", "user_id", "created_at", "versions").explode("versions")
    is_itself = pl.col("versions") == pl.col("id")
    earlier = versions.filter(is_itself.cum_sum().over("post") == 0, is_itself.any().over("post"))
    # With the date of the edit, so that --until keeps the version of its time.
    notices = earlier.select("line", "user_id", "created_at", id="versions", kind=pl.lit(Kind.DELETION, pl.Int8))
    return pl.concat([draft, notices], how="diagonal_relaxed")
