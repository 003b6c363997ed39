"""Train with whole fields missing, as they are in real archives."""

import polars as pl

from geo_ray.posts.holdout import draw, owners
from geo_ray.posts.schema import VISIBLE

# The second copy is as bare as a table with one column.
SEVERITIES = 1, 2


def with_fields_dropped(subjects: pl.DataFrame, share: float) -> pl.DataFrame:
    """The subjects as they are, then copies of them that lack about `share` of their fields, and twice that."""
    keys = owners(subjects)
    copies = (
        subjects.with_columns(
            pl.when(draw(keys, f"drop {field} {times}") >= share * times).then(field) for field in VISIBLE
        )
        for times in SEVERITIES
    )
    return pl.concat([subjects, *copies])
