import numpy as np
import polars as pl
import pytest

from geo_ray import UsageError
from geo_ray.features.targets import place_labels
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.lookup import places_named
from geo_ray.places.regions.cities import city_classes
from geo_ray.places.regions.geojson import read_geojson
from tests.helpers import box_feature, write_geojson


def labels(*rows):
    return pl.DataFrame(rows, {"lat": pl.Float64, "lon": pl.Float64, "region": pl.String}, orient="row")


def test_a_geotag_goes_to_its_polygon_and_not_through_its_nearest_town(tmp_path):
    # The border runs just east of Ames, so the town is in the west and the point is not.
    halves = box_feature("west", 41, -95, 43, -93.61), box_feature("east", 41, -93.61, 43, -92)
    areas = read_geojson(write_geojson(tmp_path / "areas.geojson", *halves), "name")
    truth = place_labels(labels((42.03, -93.605, None), (42.03, -93.62, None), (10.0, 10.0, None)), areas)
    assert gazetteer().descriptions["name"].gather(truth.place[:2]).to_list() == ["Ames", "Ames"]
    assert truth.area.tolist() == [1, 0, -1]


def test_a_region_label_may_be_any_name_of_its_area(tmp_path):
    boxes = box_feature("京都府", 34.8, 135, 35.7, 136), box_feature("東京都", 35.5, 139, 35.9, 140)
    areas = read_geojson(write_geojson(tmp_path / "areas.geojson", *boxes), "name")
    names = "東京都", "Tokyo", "JP-13", "Kyoto", "Narnia"
    assert place_labels(labels(*((None, None, name) for name in names)), areas).area.tolist() == [1, 1, 1, 0, -1]


def test_a_polygon_that_crosses_itself_is_mended(tmp_path):
    bow_tie = box_feature("tie", 0, 0, 1, 1)
    bow_tie["geometry"]["coordinates"] = [[[0, 0], [2, 2], [2, 0], [0, 2], [0, 0]]]
    areas = read_geojson(write_geojson(tmp_path / "areas.geojson", bow_tie), "name")
    assert areas.holding(np.array([1.0, 1.0, 1.9]), np.array([0.2, 1.8, 1.0])).tolist() == [0, 0, -1]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (
            [box_feature("Polk", 0, 0, 1, 1) | {"id": n} for n in (1, 2)],
            "2 features have the `name` Polk.*--region-key.*id",
        ),
        ([box_feature("metres", 4e6, 5e5, 5e6, 6e5)], "WGS 84"),
        ([box_feature("dot", 0, 0, 1, 1) | {"geometry": {"type": "Point", "coordinates": [1, 1]}}], "not a polygon"),
        ([box_feature("void", 0, 0, 1, 1) | {"geometry": None}], "geometry of void"),
        ([], "no features"),
    ],
)
def test_unusable_geojson_says_why(tmp_path, features, message):
    with pytest.raises(UsageError, match=message):
        read_geojson(write_geojson(tmp_path / "areas.geojson", *features), "name")


def test_a_city_with_few_users_is_no_class_of_its_own():
    earth = gazetteer()
    towns = places_named(["Houston, TX", "Amarillo, TX", "Lubbock, TX", "Reykjavik"])
    users = np.bincount(earth.places.metro[towns], [5, 2, 1, 1], len(earth.places.level))
    classes, class_of = city_classes(earth, users, min_users=3, most=100)
    assert earth.descriptions["name"].gather(classes[class_of[towns]]).to_list() == ["Houston", "Texas", "Texas", None]
