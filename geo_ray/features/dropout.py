"""Train with whole fields missing, as they are in real archives."""

import polars as pl

from geo_ray.graph.votes import TOLD
from geo_ray.posts.contacts import CONTACT_COLUMNS
from geo_ray.posts.habits import HABITS
from geo_ray.posts.holdout import draw, owners
from geo_ray.posts.schema import VISIBLE

# The second copy is as bare as a table with one column.
SEVERITIES = 1, 2


def with_fields_dropped(subjects: pl.DataFrame, share: float) -> pl.DataFrame:
    """The subjects as they are, then copies of them that lack about `share` of their fields, and twice that."""
    keys = owners(subjects)
    fields = [*VISIBLE, *(name for name in (*HABITS, "mentioners", TOLD) if name in subjects)]
    groups = [[field] for field in fields] + ([[*CONTACT_COLUMNS]] if "contacts" in subjects else [])

    def kept(group: list[str], times: int) -> pl.Expr:
        return pl.when(pl.Series(draw(keys, f"drop {group[0]} {times}") >= share * times)).then(pl.col(group))

    return pl.concat([subjects, *(subjects.with_columns(kept(own, times) for own in groups) for times in SEVERITIES)])
