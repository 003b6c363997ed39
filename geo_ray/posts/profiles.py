"""Profiles that come apart from their users' posts."""

import polars as pl

from geo_ray.posts.schema import IS_POST, IS_PROFILE, KEPT, PROFILE, Kind

_LENT = "user_handle", "user_lang", *PROFILE


def with_profiles(rows: pl.DataFrame) -> pl.DataFrame:
    """Each post gets the profile fields that it lacks. What it has itself is of its own time, and stands."""
    profiles = rows.filter(IS_PROFILE).drop_nulls("user_id")
    if profiles.is_empty():
        return rows
    names = [name for name in rows.columns if name.removeprefix(KEPT) in _LENT]
    # Ties go by content, since the order of files must not matter.
    newest_first = profiles.sort("created_at", *names, descending=True, nulls_last=True)
    fields = newest_first.group_by("user_id").agg(pl.col(names).first(ignore_nulls=True))
    lent = rows.select(pl.when(IS_POST).then("user_id")).join(fields, "user_id", "left", maintain_order="left")
    return rows.with_columns(pl.coalesce(name, lent[name]) for name in names)


def as_posts(rows: pl.DataFrame) -> pl.DataFrame:
    """For an input that has nothing but profiles: each then stands for a post."""
    return rows.with_columns(kind=pl.col("kind").replace(Kind.PROFILE, Kind.POST))
