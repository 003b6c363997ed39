"""Labels as places, and how well each candidate accounts for a label."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import rows_of
from geo_ray.features.candidates import Candidates
from geo_ray.places.distance import arc_km, spread, to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.lookup import cities_at, places_named
from geo_ray.places.regions.atlas import Atlas
from geo_ray.places.tables import TOWN, WORLD, Places

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

LEAST_LIKELIHOOD = 1e-9


class Truth(NamedTuple):
    """Where subjects are. What is not known is NaN or -1."""

    lat: np.ndarray
    lon: np.ndarray
    place: np.ndarray  # a city; or the state or country, for a label that says no more
    area: np.ndarray

    def where(self, chosen: np.ndarray) -> "Truth":
        return Truth(*(column[chosen] for column in self))

    def is_usable(self, areas: "Areas | None") -> np.ndarray:
        return self.area >= 0 if areas else ~np.isnan(self.lat)


def place_labels(labels: pl.DataFrame, areas: "Areas | None" = None) -> Truth:
    """A point goes to the area that holds it. A `region` is an area's name, or else a place's."""
    earth = gazetteer()
    lat, lon = (labels[name].to_numpy().copy() for name in ("lat", "lon"))
    place, area = np.full(len(labels), -1), np.full(len(labels), -1)
    by_name = np.flatnonzero(np.isnan(lat) & labels["region"].is_not_null().to_numpy())
    if len(by_name):
        names, which = np.unique(labels["region"].gather(by_name).to_numpy(), return_inverse=True)
        place[by_name] = places_named(names.tolist())[which]
        towns = (place >= 0) & (earth.places.level[place] == TOWN)
        lat[towns], lon[towns] = earth.places.lat[place[towns]], earth.places.lon[place[towns]]
        if areas:
            area[by_name] = areas.called(names.tolist())[which]
            lat[area >= 0], lon[area >= 0] = areas.lat[area[area >= 0]], areas.lon[area[area >= 0]]
    has_point = ~np.isnan(lat)
    place[has_point] = cities_at(lat[has_point], lon[has_point], labels["region"].filter(has_point))
    if areas:
        unplaced = has_point & (area < 0)
        area[unplaced] = areas.holding(lat[unplaced], lon[unplaced])
    return Truth(lat, lon, place, area)


def likelihoods(candidates: Candidates, truth: Truth, places: Places, atlas: Atlas | None = None) -> np.ndarray:
    """How likely the label is if a candidate is right. A state or a country means any of its people."""
    row, place = rows_of(candidates.rows), candidates.place
    if atlas and atlas.areas.are_named:
        return atlas.shares[place, truth.area[row]] + LEAST_LIKELIHOOD
    town, level = truth.place[row], places.level[place]
    km = arc_km(np.linalg.norm(places.xyz[place] - to_xyz(truth.lat, truth.lon)[row], axis=1))
    holds = (place == places.state[town]) | (place == places.country[town]) | (level == WORLD)
    share = np.minimum(places.people_around[town] / places.people[place], 1)
    return np.where(level == TOWN, spread(km), holds * share) + LEAST_LIKELIHOOD
