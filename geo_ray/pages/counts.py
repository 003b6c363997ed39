"""Counts by place at each setting of the slider, without any place that too few users are in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import COUNTRY, STATE, TOWN

FEWEST_USERS = 5
# Of one level. It bounds the page's size, and only an archive of millions reaches it.
MOST_PLACES = 20_000
# The slider's settings are the least confidences 0, 0.1 and so on.
STEPS = 10
STEP = (pl.col("confidence") * STEPS + 1e-6).floor().clip(0, STEPS - 1).cast(pl.Int8).alias("step")
# The columns that name a place of each level, from the widest.
LEVELS = {COUNTRY: ["country"], STATE: ["country", "admin1"], TOWN: ["country", "admin1", "geonames_id"]}
SUMMED = pl.selectors.by_name("n", "right", "geotagged", require_all=False)


def condensed(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """From `user`, `step` and SUMMED: the sums for each group and step, and each group's few surest users.

    Its size does not grow with the rows, and condensing several together loses nothing that `by_step` needs.
    """
    sums = rows.group_by(*keys, "step").agg(SUMMED.sum())
    users = rows.drop_nulls("user").group_by(*keys, "user").agg(pl.max("step"))
    surest = users.sort("step", descending=True).group_by(keys).head(FEWEST_USERS)
    return pl.concat([sums, surest], how="diagonal").with_columns(SUMMED.fill_null(0).cast(pl.Int64))


def by_step(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """For each group that has enough users: SUMMED as lists, of what each step keeps for as long as it has enough."""
    rows = condensed(rows.drop_nulls(keys[-1]), keys)
    groups = rows.drop_nulls("user").group_by(keys).agg(users=pl.len(), last=pl.min("step"))
    groups = groups.filter(pl.col("users") == FEWEST_USERS)
    sizes = rows.group_by(keys).agg(size=pl.sum("n"))
    largest = groups.join(sizes, keys, nulls_equal=True).sort(-pl.col("size"), *keys).head(MOST_PLACES)
    groups = largest.sort(keys).with_row_index("group")
    rows = rows.join(groups, keys, nulls_equal=True)
    kept = (pl.Series(own.name, _kept(rows["group"], rows["step"], own, len(groups))) for own in rows.select(SUMMED))
    return groups.with_columns(kept).select(*keys, SUMMED.as_expr().arr.to_list().list.head(pl.col("last") + 1))


def totals(rows: pl.DataFrame) -> dict[str, list[int]]:
    everyone = np.zeros(len(rows), int)
    return {own.name: _kept(everyone, rows["step"], own, 1)[0].tolist() for own in rows.select(SUMMED)}


def place_tree(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """Countries, states and cities, each after its `parent`, which counts it also where it is not listed."""
    places: list[dict[str, Any]] = []
    number_of: dict[tuple, int] = {}
    for depth, (level, keys) in enumerate(LEVELS.items()):
        described = by_step(rows, keys).join(
            _described(level), keys[-1:] if level == TOWN else keys, maintain_order="left"
        )
        for place in described.iter_rows(named=True):
            key = tuple(place.pop(name) for name in keys)
            # A city may be in no state.
            parent = number_of.get(key[:-1], number_of.get(key[:1], -1))
            number_of[key] = len(places)
            places.append({**place, "level": depth, "parent": parent})
    return places


def _kept(groups: Any, steps: pl.Series, values: pl.Series, count: int) -> np.ndarray:
    at_step = np.zeros((count, STEPS), np.int64)
    np.add.at(at_step, (np.asarray(groups), steps.to_numpy()), values.to_numpy())
    return at_step[:, ::-1].cumsum(axis=1)[:, ::-1]


def _described(level: int) -> pl.DataFrame:
    """`name`, `lat` and `lon`. A state or a country stands amid its people."""
    earth = gazetteer()
    places, keys = earth.places, LEVELS[level]
    lat, lon = places.lat.astype(float), places.lon.astype(float)
    if level != TOWN:
        owner = (places.state if level == STATE else places.country)[earth.towns] % len(lat)
        x, y, z = (np.bincount(owner, own * places.people[earth.towns], len(lat)) for own in places.xyz[earth.towns].T)
        has_people = np.hypot(x, y) > 0
        lat[has_people] = np.degrees(np.arctan2(z, np.hypot(x, y)))[has_people]
        lon[has_people] = np.degrees(np.arctan2(y, x))[has_people]
    table = earth.descriptions.with_columns(lat=lat.round(2), lon=lon.round(2)).filter(places.level == level)
    keys = keys[-1:] if level == TOWN else keys
    return table.select(*keys, "name", "lat", "lon").unique(keys, keep="first")
