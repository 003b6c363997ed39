"""Train with whole fields missing, as they are in real archives."""

import polars as pl

from geo_ray.posts.holdout import draw, owners
from geo_ray.posts.schema import VISIBLE

DAMAGED_COPIES = 2


def with_fields_dropped(subjects: pl.DataFrame, share: float) -> pl.DataFrame:
    """The subjects as they are, then copies of them that each lack about `share` of their fields."""
    keys = owners(subjects)
    copies = (
        subjects.with_columns(pl.when(draw(keys, f"drop {field} {copy}") >= share).then(field) for field in VISIBLE)
        for copy in range(DAMAGED_COPIES)
    )
    return pl.concat([subjects, *copies])
