"""The one schema that every format is read into."""

import functools
from enum import IntEnum
from typing import Any

import polars as pl

PROFILE = "user_location", "user_description", "user_name", "user_timezone", "user_utc_offset"
# All that a model may see of a post or a user. Geotags are not among them.
VISIBLE = "text", "lang", "source", *PROFILE
POST_KEYS = "post_id", "user_id", "created_at", "is_retweet"
GEOTAG = "lat", "lon", "region"
TABLE_COLUMNS = "id", "user_id", "user_handle", "created_at", *VISIBLE, *GEOTAG
# What only some formats state. `mentioned` holds `id=handle` pairs and `linked` holds URLs, between spaces.
STATED = "user_lang", "mentioned", "linked"
# Columns that the user asked to keep travel under this prefix, out of every model's sight.
KEPT = "kept:"
# In a user's text and habits, which run from the newest post to the oldest.
BETWEEN_POSTS = "\x1e"
# A post with no user is taken for the only post of its author.
AUTHOR = pl.col("user_id").fill_null("\n" + pl.col("post_id"))


class Kind:
    """What a row is."""

    POST = 0
    PROFILE = 1  # a user's, with no post
    SPARE_PROFILE = 2  # one that counts only if its user has a post
    DELETION = 3  # of the post with this id
    SCRUB = 4  # of the user's geotags, up to the post with this id


class Precision(IntEnum):
    """What a post's geotag was. The last two are no city's label."""

    POINT = 0
    PLACE = 1
    NAME = 2
    PROVINCE = 3  # small enough to score against
    TOO_WIDE = 4


IS_POST = pl.col("kind") == Kind.POST
IS_PROFILE = pl.col("kind").is_in([Kind.PROFILE, Kind.SPARE_PROFILE])
IS_DELETION = pl.col("kind") == Kind.DELETION

# What a format hands over, or some of it: values as they were written, and the line that they were on.
DRAFT: dict[str, Any] = {
    "line": pl.Int64,
    "row": pl.Int64,  # where several share a line
    **dict.fromkeys(TABLE_COLUMNS, pl.String),
    "lat": pl.Float64,
    "lon": pl.Float64,
    "precision": pl.Int8,
    "kind": pl.Int8,
    "is_retweet": pl.Boolean,
    "edited_at": pl.String,  # a time that sorts as text, where a post keeps its id through an edit
    **dict.fromkeys(STATED, pl.String),
    "lists_mentions": pl.Boolean,  # `mentioned` has them all, so the text need not be searched
}
POSTS: dict[str, Any] = {
    "post_id": pl.String,
    **{name: kind for name, kind in DRAFT.items() if name not in ("line", "row", "id")},
    "created_at": pl.Datetime("us", "UTC"),
    "user_utc_offset": pl.Int32,
}
_DEFAULTS = {"kind": Kind.POST, "is_retweet": False, "lists_mentions": False}


def completed(draft: pl.DataFrame) -> pl.DataFrame:
    """With every column of DRAFT, and the KEPT ones."""
    return draft.select(_completing(tuple(draft.columns))) if draft.width else pl.DataFrame(schema=DRAFT)


@functools.lru_cache(64)
def _completing(names: tuple[str, ...]) -> list[pl.Expr]:
    def column(name: str) -> pl.Expr:
        if name not in names:
            return pl.repeat(_DEFAULTS.get(name), pl.len(), dtype=DRAFT[name]).alias(name)
        given = pl.col(name).cast(DRAFT[name])
        return given.fill_null(_DEFAULTS[name]) if name in _DEFAULTS else given

    return [*map(column, DRAFT), pl.selectors.starts_with(KEPT)]


def no_posts(keep: list[str]) -> pl.DataFrame:
    return pl.DataFrame(schema={**POSTS, **{KEPT + name: pl.String for name in keep}})
