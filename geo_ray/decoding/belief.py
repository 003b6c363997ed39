"""A belief over candidate places, and how much of it lies near a town."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from geo_ray.arrays import kernel, rows_of
from geo_ray.features.candidates import Candidates, weight_at
from geo_ray.features.evidence import ENCODER
from geo_ray.perceptron import perceptron
from geo_ray.places.distance import NEAR_KM, falloff_of_square
from geo_ray.places.tables import STATE, TOWN, WORLD, Places

SAME_CITY_KM = 20
# A miss of more than this is no worse.
FAR_KM = 2500
NEAR, IN_STATE, IN_COUNTRY, IN_CITY, MISS = range(5)
LANES = 32
_REACH_SQUARED = np.float32(3 * NEAR_KM) ** 2


class Belief(NamedTuple):
    """Belief in a state or a country is spread over its people."""

    rows: np.ndarray  # [subjects + 1] each subject's first place
    place: np.ndarray
    share: np.ndarray


def rank(candidates: Candidates, ranker: Mapping[str, np.ndarray]) -> Belief:
    scores = perceptron(candidates.features, ranker).astype(np.float64)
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
    """[5, pairs] of a town and a subject: the belief NEAR it, IN_STATE, IN_COUNTRY and IN_CITY, and the expected MISS
    as a share of FAR_KM. The inner loops take several of a subject's towns at once."""
    rows, place, share = belief
    level, state, country, xyz, people = places.level, places.state, places.country, places.xyz, places.people
    people_near, people_around = places.people_near, places.people_around
    found, sums = np.empty((5, len(towns))), np.empty((5, LANES), np.float32)
    point, holders = np.zeros((3, LANES), np.float32), np.zeros((2, LANES), np.int32)
    # The people of each town's state, then of its country, who are NEAR it and so on.
    crowds = np.zeros((2, 4, LANES), np.float32)
    end = 0
    while end < len(towns):
        start, row = end, subjects[end]
        while end < min(len(towns), start + LANES) and subjects[end] == row:
            town, lane = towns[end], end - start
            point[0, lane], point[1, lane], point[2, lane] = xyz[town, 0], xyz[town, 1], xyz[town, 2]
            holders[0, lane], holders[1, lane] = state[town], country[town]
            for wide in range(2):
                crowds[wide, NEAR, lane] = people_near[town, wide]
                crowds[wide, IN_CITY, lane] = min(people_around[town], people_near[town, wide])
                crowds[wide, IN_STATE, lane] = people[state[town]] if state[town] >= 0 else 0
            crowds[1, IN_COUNTRY, lane] = people[country[town]]
            end += 1
        sums[:] = 0
        for at in range(rows[row], rows[row + 1]):
            other, mass = place[at], np.float32(share[at])
            x, y, z, in_state, in_country = xyz[other, 0], xyz[other, 1], xyz[other, 2], state[other], country[other]
            in_town, is_world = mass * np.float32(level[other] == TOWN), level[other] == WORLD
            for lane in range(LANES):
                square = (point[0, lane] - x) ** 2 + (point[1, lane] - y) ** 2 + (point[2, lane] - z) ** 2
                reaching = in_town * np.float32(square < _REACH_SQUARED)
                sums[NEAR, lane] += reaching * falloff_of_square(square, NEAR_KM)
                sums[IN_CITY, lane] += reaching * falloff_of_square(square, SAME_CITY_KM)
                sums[IN_STATE, lane] += in_town * np.float32(holders[0, lane] == in_state)
                sums[IN_COUNTRY, lane] += mass * np.float32(holders[1, lane] == in_country)
                miss = min(np.sqrt(square) * np.float32(1 / FAR_KM), np.float32(1))
                sums[MISS, lane] += mass * max(miss, np.float32(is_world))
            if level[other] != TOWN:
                wide, each = int(level[other] != STATE), mass / people[other]
                for event in range(4):
                    own = each * np.float32(is_world or event != IN_COUNTRY)
                    for lane in range(LANES):
                        holds = np.float32(is_world | (holders[wide, lane] == other))
                        sums[event, lane] += own * holds * crowds[wide, event, lane]
        for event in range(5):
            for lane in range(end - start):
                found[event, start + lane] = sums[event, lane]
    return found


def shares_at(belief: Belief, towns: np.ndarray, places: Places) -> np.ndarray:
    """[subjects, 4]: NEAR each subject's one town, IN_STATE, IN_COUNTRY and IN_CITY."""
    return masses(belief, towns, np.arange(len(towns)), places)[:MISS].T.clip(max=1)
