import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_ray.decoding.belief import IN_COUNTRY, IN_STATE, NEAR, Belief, masses
from geo_ray.decoding.choice import choose_towns
from geo_ray.features.evidence import CONTEXT, KINDS, Pieces, gather
from geo_ray.places.distance import NEAR_KM, distance_km
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.lookup import places_named

SILENCE = gather([(CONTEXT, Pieces(*np.zeros((4, 0))))], 1, [1] * len(KINDS))


def belief_in(towns, shares):
    return Belief(np.array([0, len(towns)]), np.array(towns, np.int32), np.array(shares, float))


def km_between(one, others):
    places = gazetteer().places
    return distance_km(places.lat[one], places.lon[one], places.lat[others], places.lon[others])


@pytest.mark.parametrize(("shares", "is_between"), [([0.5, 0.5], True), ([0.9, 0.1], False)])
def test_the_answer_lies_between_two_cities_only_when_neither_is_likely(shares, is_between):
    cities = places_named(["Des Moines, Iowa", "Omaha, Nebraska"])
    (chosen,) = choose_towns(belief_in(cities, shares), SILENCE, None, gazetteer().places, True)
    assert km_between(chosen, cities).max() < NEAR_KM if is_between else chosen == cities[0]


@given(st.integers(0, 200_000), st.lists(st.integers(0, 3000), min_size=1, max_size=70))
def test_masses_are_the_plain_sums_for_any_number_of_towns(first, steps):
    places, towns = gazetteer().places, np.array(steps, np.int32) + first
    found = masses(belief_in(towns, np.ones(len(towns)) / len(towns)), towns, np.zeros(len(towns), int), places)
    km = np.array([km_between(town, towns) for town in towns])
    assert found[NEAR] == pytest.approx((1 / (1 + (km / NEAR_KM) ** 4)).mean(axis=1), abs=0.013)
    for event, area in (IN_STATE, places.state[towns]), (IN_COUNTRY, places.country[towns]):
        assert found[event] == pytest.approx((area == area[:, None]).mean(axis=1), abs=1e-5)
