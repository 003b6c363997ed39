"""Which users are held out, by a hash of their id that never changes."""

import numpy as np
import polars as pl

from geo_ray.text.hashing import hash_exactly


def owners(subjects: pl.DataFrame) -> pl.Series:
    """Whose each row is. Posts with no author go by their words, so that copies stay together."""
    return subjects.select(pl.coalesce("user_id", "text", "user_location")).to_series()


def draw(keys: pl.Series, purpose: str) -> np.ndarray:
    """A number in [0, 1) for each key. Draws for different purposes are independent."""
    return (hash_exactly(keys.fill_null("") + f"/{purpose}") >> np.uint64(11)) / 2.0**53
