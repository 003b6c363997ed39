"""A region scheme laid over the gazetteer: which area each place is in, or spreads over."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from geo_ray.places.distance import EARTH_KM, to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import Places

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from geo_ray.places.regions.areas import Areas

# Rings around a town, by their outer radius, on which its spread is sampled.
_RING_KM = np.array([8, 20, 40, 80, 200])
_BEARINGS = 6
# The share of the belief in a town that each ring gets. Set by judgement; docs/benchmarks.md has how it holds.
_RING_SHARES = np.array([0.62, 0.2, 0.1, 0.05, 0.03])
_SAMPLE_SHARES = np.concatenate([_RING_SHARES[:1], np.repeat(_RING_SHARES[1:] / _BEARINGS, _BEARINGS)])


def with_sites(*schemes: "Areas | None") -> Places:
    """The gazetteer's places, then a site at the centre of each area, so that one with no town can be named."""
    earth = gazetteer()
    places = earth.places
    for areas in filter(None, schemes):
        cities = earth.city_at(areas.lat, areas.lon)
        sites = Places(*(column[cities] for column in earth.places))
        xyz = to_xyz(areas.lat, areas.lon).astype(np.float32)
        sites = sites._replace(lat=areas.lat, lon=areas.lon, xyz=xyz, city=areas.within.astype(np.int32))
        places = Places(*map(np.concatenate, zip(places, sites, strict=True)))
    return places


def site_rows(areas: "Areas") -> np.ndarray:
    """A model's own areas have the first sites."""
    return len(gazetteer().places.level) + np.arange(len(areas.names))


def towns_of(rows: np.ndarray, places: Places) -> np.ndarray:
    """In the gazetteer, where a site is the city that it lies in."""
    return np.where(rows < len(gazetteer().places.level), rows, places.core[rows])


class Atlas:
    def __init__(self, areas: "Areas", places: Places) -> None:
        """`places` ends with the sites of `areas`."""
        self.areas, self._places = areas, places
        self.sites = np.arange(len(places.level) - len(areas.names), len(places.level))
        self.area_of = np.full(len(places.level), -1)
        others = slice(len(gazetteer().places.level), None)
        self.area_of[: len(areas.of_towns)] = areas.of_towns
        self.area_of[others] = areas.holding(places.lat[others], places.lon[others])
        self.area_of[self.sites] = np.arange(len(self.sites))
        self._surroundings = np.full((len(places.level), 1 + _BEARINGS * (len(_RING_KM) - 1)), -2, np.int32)

    @functools.cached_property
    def shares(self) -> "csr_array":
        """[places, areas]: a town is wholly in its area. A state or country is shared out by its people."""
        from scipy.sparse import csr_array

        places, earth = self._places, gazetteer()
        points = np.flatnonzero(self.area_of >= 0)
        towns = points[points < len(earth.towns)]
        rows, inside = [points], [points]
        for wide in places.state[towns], places.country[towns], np.full(len(towns), earth.world):
            rows.append(wide[wide >= 0])
            inside.append(towns[wide >= 0])
        row, town = np.concatenate(rows), np.concatenate(inside)
        shape = len(places.level), len(self.sites)
        return csr_array((places.people[town] / places.people[row].astype(float), (row, self.area_of[town])), shape)

    def reaching(self, countries: np.ndarray | None) -> np.ndarray:
        """Which areas have a town or their centre in one of these countries; all, for None."""
        inside = self.area_of if countries is None else self.area_of[np.isin(self._places.country, countries)]
        return np.isin(np.arange(len(self.sites)), inside)

    def surroundings(self, towns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The areas around each town [towns, samples], and the share of its people at each sample."""
        new = np.unique(towns[self._surroundings[towns, 0] == -2])
        km = np.repeat((_RING_KM[1:] + _RING_KM[:-1]) / 2, _BEARINGS)
        bearing = np.arange(len(km)) * 2 * np.pi / _BEARINGS + km
        lat = self._places.lat[new, None] + np.degrees(km * np.cos(bearing) / EARTH_KM)
        lon = self._places.lon[new, None] + np.degrees(km * np.sin(bearing) / EARTH_KM) / np.cos(np.radians(lat))
        # By way of the nearest town, since nobody lives at a sample that falls in the sea.
        around = self.area_of[gazetteer().nearest_town(lat.ravel(), lon.ravel())].reshape(lat.shape)
        self._surroundings[new] = np.column_stack([self.area_of[new], around])
        return self._surroundings[towns], _SAMPLE_SHARES
