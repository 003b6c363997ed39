"""What a post says of its author's habits: the categorical fields of Ebrahimi et al. (2018)."""

import polars as pl

from geo_ray.posts.schema import BETWEEN_POSTS

BIN_MINUTES = 10

_clock = pl.col("created_at").dt
_urls = pl.coalesce("linked", "text").str.extract_all(r"https?://[\w.-]+")
# A user has one value for each post, and a post may have several domains.
HABITS = {
    "languages": pl.coalesce("user_lang", "lang"),
    "time_bins": ((_clock.hour().cast(pl.Int32) * 60 + _clock.minute()) // BIN_MINUTES).cast(pl.String),
    "domains": _urls.list.join(BETWEEN_POSTS).str.to_lowercase().str.replace_all(r"https?://(www\.)?", ""),
    "sources": pl.col("source"),
}
