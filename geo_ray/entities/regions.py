"""An entity's regions: prefectures in Japan, and first-level divisions elsewhere. Each is a state of the gazetteer."""

import numpy as np
import polars as pl

from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.prefectures import PREFECTURES, prefecture_areas, prefecture_states

# Full names only. A search takes the leftmost, so 東京都府中市 does not hold 京都府.
ANY_PREFECTURE = "|".join(sorted(PREFECTURES, key=len, reverse=True))


def prefectures_called(names: pl.Expr) -> pl.Expr:
    return names.replace_strict(PREFECTURES, prefecture_states().tolist(), default=None, return_dtype=pl.Int64)


def states_at(lat: pl.Series, lon: pl.Series) -> pl.Series:
    """Null without a point, or far from any town."""
    earth, states, known = gazetteer(), np.full(len(lat), -1), lat.is_not_null().to_numpy()
    point = lat.drop_nulls().to_numpy(), lon.filter(known).to_numpy()
    nearest = np.where(earth.is_inhabited(*point), earth.places.state[earth.nearest_town(*point)], -1)
    prefecture = prefecture_areas().holding(*point)
    states[known] = np.where(prefecture >= 0, prefecture_states()[prefecture], nearest)
    return pl.Series(states).replace(-1, None)


def region_names(states: pl.Series) -> pl.Series:
    """東京都, or `Texas, United States`."""
    titles = gazetteer().descriptions["title"].gather(states)
    return states.replace_strict(prefecture_states().tolist(), PREFECTURES, default=titles, return_dtype=pl.String)
