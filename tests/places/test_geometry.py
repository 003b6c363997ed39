import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_ray.places.distance import EARTH_KM, distance_km, most_central, to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.kdtree import kd_cells
from geo_ray.places.typed_points import typed_points

points = st.tuples(st.floats(-89, 89), st.floats(-179.9, 179.9)).map(lambda p: (round(p[0], 4), round(p[1], 4)))


@given(points, points)
def test_distance_is_the_haversine(one, other):
    (a, b), (c, d) = map(math.radians, one), map(math.radians, other)
    half = math.sin((c - a) / 2) ** 2 + math.cos(a) * math.cos(c) * math.sin((d - b) / 2) ** 2
    assert distance_km(*one, *other) == pytest.approx(2 * EARTH_KM * math.asin(min(1, half**0.5)), abs=0.01)


def test_the_most_central_point_across_the_date_line():
    xyz = to_xyz(np.zeros(3), np.array([178.0, -179.0, 179.9]))
    assert most_central(np.array([0, 3]), xyz).tolist() == [2]


@given(st.lists(points, min_size=1, max_size=60, unique=True), st.integers(1, 8))
def test_kd_cells_tile_the_earth_and_keep_to_their_size(cloud, size):
    lat, lon = np.array(cloud).T
    cells = kd_cells(lat, lon, np.ones(len(cloud)), size)
    assert sum(shape.area for shape in cells.shapes) == pytest.approx(360 * 180)
    assert 0 < np.bincount(cells.holding(lat, lon)).min() <= np.bincount(cells.holding(lat, lon)).max() <= size
    assert cells.holding(cells.lat, cells.lon).tolist() == list(range(len(cells.names)))


@given(points.filter(any), st.sampled_from(["ÜT: {:.4f},{:.4f}", "{:.5f}, {:.5f}", "at ({:.4f}; {:.4f})"]))
def test_typed_points_read_back(point, form):
    rows, lat, lon = typed_points(pl.Series([None, form.format(*point)]))
    assert (rows.tolist(), (lat[0], lon[0])) == ([1], point)


@pytest.mark.parametrize("text", ["33.87° S, 151.2° E", "S 33°52' 12'' / E 151°12' 0''", "151.2 E 33.87 S"])
def test_hemispheres(text):
    assert np.concatenate(typed_points(pl.Series([text]))[1:]) == pytest.approx([-33.87, 151.2])


@pytest.mark.parametrize("text", ["0.0, 0.0", "95.1, 10.2", "12.05.2019", "version 2.0 of 3.5", "1.5 2.5 3.5"])
def test_other_numbers_are_no_points(text):
    assert not len(typed_points(pl.Series([text]))[0])


@given(points)
def test_the_nearest_town_is_that_of_a_full_search(point):
    earth = gazetteer()
    km = distance_km(*point, earth.places.lat[earth.towns], earth.places.lon[earth.towns])
    assert km[earth.nearest_town(*np.array([point]).T)[0]] == pytest.approx(km.min(), abs=0.01)
