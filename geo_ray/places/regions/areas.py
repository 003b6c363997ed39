"""Schemes that are made of shapes: k-d cells, and a user's own polygons."""

import functools
import re
from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely

from geo_ray.places.distance import distance_km
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.lookup import places_named

# Outlines are simplified, so a harbour or a beach often lies just outside its own region.
SHORE_DEGREES = 0.02
CITY_SIZED_KM, MOST_PEOPLE = 50, 0.85
_RANK = re.compile(r"(?i)[ -](prefecture|metropolis|ken|fu|to)$")


@dataclass(frozen=True, eq=False)
class Areas:
    names: list[str]
    shapes: np.ndarray
    lat: np.ndarray  # the centre that predictions give
    lon: np.ndarray
    are_named: bool  # users care whether the area is right, rather than how far off its centre is

    def holding(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """The area that holds each point, or -1. Where several do, the smallest."""
        points = shapely.points(lon, lat)
        holders = np.full(len(points), -1)
        area, point = shapely.STRtree(points).query(self.shapes, predicate="intersects")
        largest_first = np.lexsort((-area, -shapely.area(self.shapes)[area]))
        holders[point[largest_first]] = area[largest_first]
        outside = np.flatnonzero((holders < 0) & ~np.isnan(lat))
        point, area = self._tree.query_nearest(points[outside], SHORE_DEGREES, all_matches=False)
        holders[outside[point]] = area
        return holders

    def called(self, names: list[str]) -> np.ndarray:
        """The area of each name, or -1. Any of a place's names will do: 東京都, Tokyo or JP-13."""
        spelled = {name: area for area, name in enumerate(self.names)}
        meant = {place: area for area, place in enumerate(self._places) if place >= 0}
        places = places_named([_RANK.sub("", name) for name in names], self._countries)
        return np.array([spelled.get(n, meant.get(p, -1)) for n, p in zip(names, places, strict=True)], int)

    def nearest(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        return self._tree.nearest(shapely.points(lon, lat))

    def stands_for(self, other: "Areas") -> bool:
        """Whether these are what `other` asks for: the same polygons, or any k-d cells."""
        if not (self.are_named and other.are_named):
            return self.are_named == other.are_named
        return self.names == other.names and shapely.equals_exact(self.shapes, other.shapes).all()

    def to_table(self) -> pl.DataFrame:
        columns = {"name": self.names, "shape": list(shapely.to_wkb(self.shapes)), "lat": self.lat, "lon": self.lon}
        return pl.DataFrame(columns).with_columns(is_named=self.are_named)

    @classmethod
    def from_table(cls, table: pl.DataFrame) -> "Areas":
        shapes, lat, lon = (table[column].to_numpy() for column in ("shape", "lat", "lon"))
        return cls(table["name"].to_list(), shapely.from_wkb(shapes), lat, lon, table["is_named"][0])

    @functools.cached_property
    def of_towns(self) -> np.ndarray:
        earth = gazetteer()
        return self.holding(earth.places.lat[earth.towns], earth.places.lon[earth.towns])

    @functools.cached_property
    def within(self) -> np.ndarray:
        """The finest place that each area settles: a city, a state, a country or only the world."""
        earth, count = gazetteer(), len(self.names)
        places, town = earth.places, np.flatnonzero(self.of_towns >= 0)
        area, city = self.of_towns[town], earth.city_at(self.lat, self.lon)
        people = np.bincount(area, places.people[town], count)
        west, south, east, north = shapely.bounds(self.shapes).T
        settles = [distance_km(south, west, north, east) <= CITY_SIZED_KM]
        for wide in places.state, places.country:
            inside = np.bincount(area, places.people[town] * (wide[town] == wide[city][area]), count)
            settles.append((inside >= MOST_PEOPLE * people) & (wide[city] >= 0))
        return np.select(settles, [city, places.state[city], places.country[city]], earth.world)

    @functools.cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    @functools.cached_property
    def _countries(self) -> np.ndarray:
        return gazetteer().places.country[gazetteer().nearest_town(self.lat, self.lon)]

    @functools.cached_property
    def _places(self) -> np.ndarray:
        return places_named(self.names, self._countries)


def centres_of(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A point in each one's largest part: the centroid of a crescent or of islands can be at sea."""
    mainlands = (max(shapely.get_parts(shape), key=shapely.area) for shape in shapes)
    centres = [own.centroid if own.contains(own.centroid) else own.representative_point() for own in mainlands]
    return shapely.get_y(centres), shapely.get_x(centres)
