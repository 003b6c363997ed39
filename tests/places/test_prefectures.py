import numpy as np
import polars as pl
import pytest

from geo_ray.entities.regions import region_names
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.prefectures import PREFECTURES, prefecture_areas, prefecture_states


@pytest.mark.parametrize(
    ("lat", "lon", "name"),
    [
        (35.68, 139.77, "東京都"),
        (35.55, 139.79, "東京都"),  # reclaimed land
        (27.09, 142.19, "東京都"),  # Ogasawara
        (34.34, 134.89, "兵庫県"),  # Awaji
        (34.2, 129.29, "長崎県"),  # Tsushima
        (24.34, 124.16, "沖縄県"),
        (35.1, 129.04, None),  # Busan
        (25.05, 121.55, None),
        (30.0, 135.0, None),
    ],
)
def test_a_point_finds_its_prefecture(lat, lon, name):
    assert [*PREFECTURES, None][prefecture_areas().holding(np.array([lat]), np.array([lon]))[0]] == name


def test_the_gazetteers_towns_are_in_their_prefectures():
    earth, areas = gazetteer(), prefecture_areas()
    state = earth.places.state[earth.towns]
    in_japan = np.isin(state, prefecture_states())
    assert (prefecture_states()[areas.of_towns[in_japan]] == state[in_japan]).mean() > 0.98
    assert (areas.of_towns[in_japan] >= 0).all()


def test_each_has_a_full_name_a_short_one_an_english_one_and_a_code():
    english = gazetteer().descriptions["admin1"].gather(prefecture_states()).to_list()
    for names in (
        region_names(pl.Series(prefecture_states())).to_list(),
        ["北海道", *(name[:-1] for name in PREFECTURES[1:])],
        english,
        [f"{name} Prefecture" for name in english],
        [f"{name.upper()}-ken" for name in english],
        [f"JP-{number:02}" for number in range(1, 48)],
    ):
        assert prefecture_areas().called(names).tolist() == list(range(47))
