"""The one schema that every format is read into."""

from typing import Any

import polars as pl

PROFILE = "user_location", "user_description", "user_name", "user_timezone", "user_utc_offset"
# All that a model may see of a post or a user. Geotags are not among them.
VISIBLE = "text", "lang", "source", *PROFILE
POST_KEYS = "post_id", "user_id", "created_at", "is_retweet"
GEOTAG = "lat", "lon", "region"
TABLE_COLUMNS = "id", "user_id", "user_handle", "created_at", *VISIBLE, *GEOTAG
# What only some formats state. `mentioned` holds `id:handle` pairs and `linked` holds URLs, between spaces.
STATED = "user_lang", "mentioned", "linked"
# Columns that the user asked to keep travel under this prefix, out of every model's sight.
KEPT = "kept:"
# In a user's text and habits, which run from the newest post to the oldest.
BETWEEN_POSTS = "\x1e"
# A post with no user is taken for the only post of its author.
AUTHOR = pl.col("user_id").fill_null("\n" + pl.col("post_id"))
IS_BARE_NOTICE = pl.col("is_deleted") & pl.col("user_id").is_null()

# What a format hands over: values as they were written, and the line that they were on.
DRAFT: dict[str, Any] = {
    "line": pl.Int64,
    **dict.fromkeys(TABLE_COLUMNS, pl.String),
    "lat": pl.Float64,
    "lon": pl.Float64,
    "is_retweet": pl.Boolean,
    "is_deleted": pl.Boolean,
    **dict.fromkeys(STATED, pl.String),
}
POSTS: dict[str, Any] = {
    "post_id": pl.String,
    **{name: kind for name, kind in DRAFT.items() if name not in ("line", "id")},
    "created_at": pl.Datetime("us", "UTC"),
    "user_utc_offset": pl.Int32,
}


def no_posts(keep: list[str]) -> pl.DataFrame:
    return pl.DataFrame(schema={**POSTS, **{KEPT + name: pl.String for name in keep}})
