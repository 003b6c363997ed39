import json
import shutil
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geo_ray
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import box_feature, gps, place, tweet, write_geojson

LOCATED = (
    "lat lon region resolution city geonames_id admin1 admin1_code country "
    "confidence admin1_confidence country_confidence source evidence"
)
TRAVELLER = [
    tweet(1, "9", location="Leeds", **gps(35.01, 135.76)),
    tweet(2, "3", location="Ames, IA"),
    tweet(3, "9", location="Leeds", **gps(35.69, 139.70)),
    tweet(4, "9", location="Leeds", **gps(35.68, 139.71)),
]


def test_by_user_post_and_author(builtin):
    users, posts, authors = (builtin.locate(TRAVELLER, by) for by in (None, "post", "author"))
    assert list(users) == ["user_id", *LOCATED.split()]
    assert list(posts) == list(authors) == ["post_id", "user_id", "created_at", "is_retweet", *LOCATED.split()]
    assert users[["user_id", "city", "source"]].values.tolist() == [["9", "Tokyo", "geotag"], ["3", "Ames", "model"]]
    assert posts.city.tolist() == ["Kyoto", "Ames", "Tokyo", "Tokyo"]
    assert authors.city.tolist() == ["Tokyo", "Ames", "Tokyo", "Tokyo"]
    assert users.evidence.tolist() == ["geotagged in Tokyo, Japan", "profile names Ames, Iowa"]


def test_a_geotag_gives_its_city_and_never_its_point(builtin):
    houston = place(29.52, -95.82, 30.15, -95.07, name="Houston")
    rows = builtin.locate([tweet(1, **gps(51.5211, -0.1011)), tweet(2, **houston), tweet(3, **gps(-45, -130))], "post")
    assert rows.city.tolist()[:2] == ["London", "Houston"]
    assert (rows.lat[0], rows.lon[0]) == tuple(builtin.locate([{"user_location": "London"}]).loc[0, ["lat", "lon"]])
    assert (rows.resolution[2], rows.confidence[2]) == ("none", 0)


def test_a_retweets_words_are_not_evidence(builtin):
    retweet = tweet(text="RT @news: floods in Manchester", retweeted_status=tweet(2, "8", location="Manchester"))
    assert builtin.locate([retweet], "post").loc[0, ["is_retweet", "resolution"]].tolist() == [True, "none"]


def test_language_and_time_zone_choose_between_namesakes(builtin):
    rows = builtin.locate([{"user_location": "Birmingham", "user_timezone": z} for z in ("London", "America/Chicago")])
    assert rows.country.tolist() == ["GB", "US"]
    assert builtin.locate([{"text": "おはようございます"}]).country[0] == "JP"


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.Table.from_pylist, iter])
@pytest.mark.parametrize(
    "records",
    [list(synthetic_tweets(9)), [{"id": 5, "text": "in Leeds"}, {"id": 4, "text": None, "x": 1}]],
)
def test_frames_and_tables_give_what_dicts_do(builtin, convert, records):
    pd.testing.assert_frame_equal(builtin.locate(convert(records)), builtin.locate(records))


def test_no_posts_give_no_rows(trained):
    assert list(trained.locate([])) == ["user_id", *LOCATED.split()]


def test_within_min_confidence_and_keep():
    locator = geo_ray.load(within="ca", min_confidence=0.5, keep=["note", "region"])
    rows = locator.locate([{"user_location": name, "note": "n", "region": None} for name in ("London", "Tokyo")])
    assert (rows.admin1_code[0], rows.resolution[1]) == ("CA-ON", "none")
    assert rows.lat.isna().tolist() == [False, True]
    assert list(rows)[-2:] == ["note", "input_region"]
    kept = geo_ray.load(keep=["user.screen_name", "text"]).locate([tweet()])
    assert kept.loc[0, ["user.screen_name", "text"]].tolist() == ["handle_7", "hello"]


def test_any_model_sums_its_belief_over_the_users_areas(tmp_path):
    halves = box_feature("north", 31, -107, 37, -93), box_feature("south", 25, -107, 31, -93)
    locator = geo_ray.load(regions=write_geojson(tmp_path / "texas.geojson", *halves))
    rows = locator.locate([{"user_location": name} for name in ("Amarillo", "Houston", "Texas", "Tokyo")])
    assert rows.region.tolist()[:2] == ["north", "south"]
    assert (rows.lat[0], rows.lon[0], rows.city[0]) == (34, -100, "Amarillo")
    assert rows.confidence[3] < 0.05 < 0.25 < rows.confidence[2] < 0.6 < rows.confidence[0]
    tagged = locator.locate([tweet(1, **gps(31.01, -100)), tweet(2, **gps(20, -100))], "post")
    assert tagged[["region", "confidence"]].values.tolist() == [["north", 1], ["south", 0]]


def test_a_region_label_gives_no_city_that_it_does_not_name(tmp_path):
    areas = write_geojson(tmp_path / "areas.geojson", box_feature("北海道", 41.6, 139.5, 45.6, 146))
    for locator in geo_ray.load(), geo_ray.load(regions=areas):
        rows = locator.locate([{"text": "hi", "region": name} for name in ("北海道", "Sapporo")])
        assert rows[["source", "resolution", "admin1_code"]].values.tolist() == [
            ["geotag", "admin1", "JP-01"],
            ["geotag", "city", "JP-01"],
        ]


def test_kd_cells_need_no_training():
    row = geo_ray.load(regions="kdtree").locate([{"user_location": "Leeds"}]).iloc[0]
    assert row.region.startswith("cell-") and abs(row.lat - 53.8) < 0.7 and row.confidence > 0.6


def test_training_learns_what_the_gazetteer_cannot(builtin, trained):
    tweets = list(synthetic_tweets(400, geotagging=1, seed=1))
    truth = builtin.locate(tweets).lat
    hidden = [{**tweet, "coordinates": None} for tweet in tweets]
    before, after = ((abs(locator.locate(hidden).lat - truth) < 1).mean() for locator in (builtin, trained))
    assert after > before + 0.15


def test_a_trained_model_names_towns_that_it_never_saw(trained):
    assert trained.locate([{"user_location": "Tromsø, Norway"}]).city[0] == "Tromsø"


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "text": st.text(),
                "user_location": st.text() | st.just("LA"),
                "lang": st.text(max_size=3),
                "user_timezone": st.text(),
            }
        ),
        min_size=1,
        max_size=4,
    )
)
def test_any_post_gets_one_answer_whatever_is_beside_it(trained, posts):
    posts = [{**post, "id": number} for number, post in enumerate(posts)]
    together = trained.locate(posts)
    pd.testing.assert_frame_equal(together.tail(1).reset_index(drop=True), trained.locate(posts[-1:]), check_exact=True)
    assert together.confidence.between(0, 1).all() and together.lat.notna().all()


def test_a_model_holds_no_pickle_handle_or_text(model_folder):
    kinds = {file.suffix for file in model_folder.iterdir() if "tfevents" not in file.name}
    assert kinds <= {".json", ".safetensors", ".parquet", ".md", ""}
    content = b"".join(file.read_bytes() for file in model_folder.iterdir())
    assert b"synthetic_" not in content and b"coffee" not in content


def test_later_and_damaged_models_say_so(model_folder, tmp_path):
    copy = shutil.copytree(model_folder, tmp_path / "copy")
    (copy / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(geo_ray.UsageError, match="damaged"):
        geo_ray.load(copy)
    (copy / "model.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(geo_ray.UsageError, match="Upgrade"):
        geo_ray.load(copy)


def test_heavy_imports_wait_until_they_are_used():
    script = """
import sys, geo_ray, geo_ray.cli
assert not {"numpy", "polars", "pydantic"} & sys.modules.keys()
geo_ray.load().locate([{"text": "hi"}])
assert not {"ray", "torch"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("by", ["user", "post", "author"])
def test_a_lone_post_gets_the_row_that_it_has_beside_a_stranger(builtin, trained, by):
    stranger = tweet("1", "stranger")
    retweet = tweet(5, "5", "RT @handle_1: Leeds", "Paris", lang="fr", retweeted_status={"user": {"id_str": "1"}})
    for locator in builtin, trained:
        for post in retweet, *list(synthetic_tweets(30, geotagging=0.3))[::12]:
            pd.testing.assert_frame_equal(locator.locate([post], by), locator.locate([post, stranger], by)[:1])
