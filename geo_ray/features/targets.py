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
    place: np.ndarray  # the city at that point
    area: np.ndarray
    stated: np.ndarray  # the finest place that the label vouches for: an area's name may settle only a state

    def where(self, chosen: np.ndarray) -> "Truth":
        return Truth(*(column[chosen] for column in self))

    def is_usable(self, areas: "Areas | None") -> np.ndarray:
        return self.area >= 0 if areas else ~np.isnan(self.lat)


def place_labels(labels: pl.DataFrame, areas: "Areas | None" = None) -> Truth:
    """A point goes to the area that holds it. A `region` is an area's name, or else a place's."""
    places = gazetteer().places
    lat, lon = (labels[name].to_numpy().copy() for name in ("lat", "lon"))
    place, area, stated = np.full((3, len(labels)), -1)
    has_point = ~np.isnan(lat)
    by_name = np.flatnonzero(~has_point & labels["region"].is_not_null().to_numpy())
    if len(by_name):
        names, which = np.unique(labels["region"].gather(by_name).to_numpy(), return_inverse=True)
        named = places_named(names.tolist())[which]
        stated[by_name] = np.where(named < 0, -1, places.city[named])
        towns = (stated >= 0) & (places.level[stated] == TOWN)
        lat[towns], lon[towns] = places.lat[stated[towns]], places.lon[stated[towns]]
        if areas:
            area[by_name] = areas.called(names.tolist())[which]
            known = area[area >= 0]
            lat[area >= 0], lon[area >= 0], stated[area >= 0] = areas.lat[known], areas.lon[known], areas.within[known]
    placed = ~np.isnan(lat)
    if not placed.any():
        return Truth(lat, lon, place, area, stated)
    place[placed] = cities_at(lat[placed], lon[placed], labels["region"].filter(placed))
    stated[has_point] = place[has_point]
    if areas:
        unsorted = placed & (area < 0)
        area[unsorted] = areas.holding(lat[unsorted], lon[unsorted])
    return Truth(lat, lon, place, area, stated)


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
