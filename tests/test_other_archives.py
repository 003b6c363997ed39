"""Answers and confidence on an archive that is unlike the one that a model was fitted on."""

import numpy as np
import pandas as pd
import pytest

import geo_ray
from geo_ray.decoding.census import LEAST_USERS
from geo_ray.posts.synthetic import CITIES
from tests.helpers import QUICK, gps, tweet, write_lines

IOWA = {"Des Moines, IA": (41.6, -93.61), "Cedar Rapids, IA": (42.01, -91.64), "Ames, IA": (42.03, -93.62)}
WORLD = [f"{city.name}, {city.wider}" for city in CITIES]
ASKED = {"silent": None, "namesake": "Portland", "far": "Lagos, Nigeria", "abroad": "Germany"}


def archive(locations, users=LEAST_USERS + 100):
    others = {str(number): locations[number % len(locations)] for number in range(users)}
    return [tweet(f"{user}0", user, location=location, lang="en") for user, location in (ASKED | others).items()]


def asked(locator, tweets, by="user"):
    return locator.locate(tweets, by).set_index("user_id").loc[list(ASKED)]


@pytest.fixture(scope="module")
def regional(tmp_path_factory):
    """Some of its users claim to live far away."""
    folder, claims = tmp_path_factory.mktemp("regional"), [*IOWA] * 3 + [None] * 3 + WORLD[:1]
    homes = list(IOWA.values())
    tweets = [tweet(n, str(n), location=claims[n % 13], lang="en", **gps(*homes[n % 13 % 3])) for n in range(650)]
    return geo_ray.train(write_lines(folder / "in.jsonl", tweets), folder / "model", settings=QUICK)


def test_a_crowded_archive_settles_namesakes_and_guesses_but_not_plain_names(builtin):
    alone, in_maine = asked(builtin, archive([], 0)), asked(builtin, archive(["Bangor, ME", "Lewiston, Maine"]))
    assert (alone.admin1["namesake"], in_maine.admin1["namesake"]) == ("Oregon", "Maine")
    assert in_maine.region["silent"] == "Portland" and pd.isna(in_maine.city["silent"])
    assert in_maine.city["far"] == "Lagos" and in_maine.confidence["far"] < alone.confidence["far"]
    assert in_maine.country["abroad"] == "DE"


@pytest.mark.parametrize(
    ("users", "by", "settings"),
    [(LEAST_USERS - 10, "user", {}), (300, "post", {}), (300, "user", {"graph.enabled": False})],
    ids=["too few", "by post", "no graph"],
)
def test_otherwise_the_rest_of_the_archive_changes_nothing(users, by, settings):
    locator = geo_ray.load(settings=settings)
    pd.testing.assert_frame_equal(*(asked(locator, archive(["Bangor, ME"], own), by) for own in (0, users)))


def test_at_home_a_regional_model_keeps_to_its_region(regional):
    at_home, unknown = (asked(regional, archive(list(IOWA), users)) for users in (300, 0))
    assert at_home.lon["silent"] == pytest.approx(-93, abs=2)
    assert at_home.confidence["silent"] > unknown.confidence["silent"]
    assert unknown.city["far"] == "Lagos"


def test_among_strangers_a_regional_model_answers_as_the_built_in_one(regional, builtin):
    own, usual = (locator.locate(archive(WORLD)) for locator in (regional, builtin))
    assert own.region.tolist() == usual.region.tolist()
    assert np.abs(own.confidence - usual.confidence).quantile(0.9) < 0.02


def test_explaining_gives_the_answer_that_the_archive_settled(builtin):
    why = builtin.explain(archive(["Bangor, ME"]), user="namesake")
    assert (why.answer["admin1"], why.candidates.place[0]) == ("Maine", "Portland, Maine")
