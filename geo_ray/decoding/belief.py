"""A belief over candidate places, and how much of it lies near a town."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from geo_ray.arrays import in_tiles, kernel, rows_of
from geo_ray.features.candidates import Candidates, weight_at
from geo_ray.features.evidence import ENCODER
from geo_ray.perceptron import perceptron
from geo_ray.places.distance import NEAR_KM, chord_km, falloff
from geo_ray.places.tables import STATE, TOWN, WORLD, Places

SAME_CITY_KM = 20
NEAR, IN_STATE, IN_COUNTRY, IN_CITY = range(4)


class Belief(NamedTuple):
    """Belief in a state or a country is spread over its people."""

    rows: np.ndarray  # [subjects + 1] each subject's first place
    place: np.ndarray
    share: np.ndarray


def rank(candidates: Candidates, ranker: Mapping[str, np.ndarray]) -> Belief:
    # The features of kinds that had nothing to say are left off, and so are their weights.
    width = candidates.features.shape[1]
    weights = {**ranker, "hidden": ranker["hidden"][:width], "direct": ranker["direct"][:width]}
    scores = in_tiles(lambda tile: perceptron(tile, weights), candidates.features, 512).astype(np.float64)
    row, starts = rows_of(candidates.rows), candidates.rows[:-1]
    odds = np.exp(scores - np.maximum.reduceat(scores, starts)[row])
    return Belief(candidates.rows, candidates.place, odds / np.add.reduceat(odds, starts)[row])


def encoders_belief(candidates: Candidates, places: Places) -> Belief:
    """With no ranker, what the encoder said stands. What it spread too thinly to list is on the world."""
    share = weight_at(candidates, ENCODER).astype(np.float64)
    rest = (1 - np.add.reduceat(share, candidates.rows[:-1])).clip(min=0)[rows_of(candidates.rows)]
    return Belief(candidates.rows, candidates.place, share + rest * (places.level[candidates.place] == WORLD))


@kernel
def masses(belief: Belief, towns: np.ndarray, subjects: np.ndarray, places: Places) -> np.ndarray:
    """For each pair of a town and a subject: the belief NEAR it, IN_STATE, IN_COUNTRY and IN_CITY."""
    rows, place, share = belief
    level, state, country, xyz, people = places.level, places.state, places.country, places.xyz, places.people
    people_near, people_around = places.people_near, places.people_around
    found = np.zeros((len(towns), 4))
    for pair, town in enumerate(towns):
        for at in range(rows[subjects[pair]], rows[subjects[pair] + 1]):
            other = place[at]
            if level[other] == TOWN:
                km = chord_km(xyz, town, other)
                if km < 3 * NEAR_KM:
                    found[pair, NEAR] += share[at] * falloff(km, NEAR_KM)
                    found[pair, IN_CITY] += share[at] * falloff(km, SAME_CITY_KM)
                found[pair, IN_STATE] += share[at] * (state[other] == state[town])
                found[pair, IN_COUNTRY] += share[at] * (country[other] == country[town])
            elif other == state[town] or other == country[town] or level[other] == WORLD:
                each, near = share[at] / people[other], people_near[town, 0 if level[other] == STATE else 1]
                found[pair, NEAR] += each * near
                found[pair, IN_CITY] += each * min(people_around[town], near)
                found[pair, IN_STATE] += each * (people[state[town]] if state[town] >= 0 else 0)
                found[pair, IN_COUNTRY] += each * min(people[country[town]], people[other])
            else:
                found[pair, IN_COUNTRY] += share[at] * (country[other] == country[town])
    return found
