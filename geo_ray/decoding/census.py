"""Count users by the state that their profile plainly names."""

import numpy as np
import polars as pl

from geo_ray.arrays import rows_of
from geo_ray.features.evidence import LOCATION, Evidence
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import STATE

# The weight of a plain name, and the fewest such profiles that say where an archive is.
PLAIN, LEAST_USERS = 0.5, 200


def states_named(evidence: Evidence) -> np.ndarray:
    """For each subject, the state that their profile's location plainly names, or names a town in; else -1."""
    state = gazetteer().places.state
    is_plain = (evidence.kind == LOCATION) & (evidence.reach <= STATE) & (evidence.weight >= PLAIN)
    named = np.full(len(evidence.rows) - 1, -1)
    row, heaviest = np.unique(rows_of(evidence.rows)[is_plain], return_index=True)
    named[row] = state[evidence.place[is_plain][heaviest]]
    return named


def count_states(states: np.ndarray) -> pl.DataFrame:
    """`place` and `users`. A negative state is none."""
    return pl.Series("place", states[states >= 0], pl.Int32).value_counts(name="users")


def as_shares(census: pl.DataFrame, places: int) -> np.ndarray:
    users = np.bincount(census["place"].to_numpy(), census["users"].to_numpy(), places)
    return users / max(users.sum(), 1e-30)
