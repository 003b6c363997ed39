"""Choose the town with the best expected gain."""

import numpy as np

from geo_ray.arrays import kernel, rows_of
from geo_ray.decoding.belief import IN_CITY, MISS, NEAR, Belief, masses
from geo_ray.features.evidence import LOCATION, Evidence
from geo_ray.places.distance import NEAR_KM, cell_at, chord_km
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import TOWN, Places

# Aiming only to be near would pick a point between two cities. The belief at the city counts squared, so that
# happens only where no city is likely.
CITY_GAIN, MISS_COST = 0.3, 0.12
# Between neighbours that the belief hardly tells apart, the larger is the better guess.
SIZE_GAIN = 0.005
TIE_BREAK = 1e-9
# A town that the profile names wins over a larger neighbour.
PLAINLY_NAMED, NEIGHBOUR_KM = 0.3, 80
# On the way to the middle of the belief, what is this close to the best town pulls half as hard.
COVERED_KM = 100


def choose_towns(
    belief: Belief, evidence: Evidence, eligible: np.ndarray | None, places: Places, by_mass: bool
) -> np.ndarray:
    """`eligible` marks the candidates that may be the answer, and a subject with none gets -1. Without it, the answer
    may also be a town that lies between the candidates."""
    is_town = places.level[belief.place] == TOWN
    is_town &= True if eligible is None else eligible
    subjects, towns = rows_of(belief.rows)[is_town], belief.place[is_town]
    gain = _gain(belief, towns, subjects, places)
    if not by_mass:
        gain = belief.share[is_town] + TIE_BREAK * gain
    best, most = _best(subjects, towns, gain, len(belief.rows) - 1)
    if by_mass and eligible is None:
        between = _towns_between(belief, best, places)
        tried = np.flatnonzero((between >= 0) & (between != best) & (places.country[between] == places.country[best]))
        better = tried[_gain(belief, between[tried], tried, places) > most[tried]]
        best[better] = between[better]
    return _as_named(best, subjects, towns, evidence, places.xyz)


def _gain(belief: Belief, towns: np.ndarray, subjects: np.ndarray, places: Places) -> np.ndarray:
    mass = masses(belief, towns, subjects, places)
    size = 1 + SIZE_GAIN * np.log(places.people[towns])
    return (mass[NEAR] + CITY_GAIN * mass[IN_CITY] ** 2) * size - MISS_COST * mass[MISS]


def _towns_between(belief: Belief, best: np.ndarray, places: Places) -> np.ndarray:
    x, y, z = _middles(belief, best, places.level, places.xyz)
    lat, lon = np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
    return gazetteer().largest_in_cell[cell_at(lat, lon)]


@kernel
def _best(subjects: np.ndarray, towns: np.ndarray, gain: np.ndarray, count: int) -> tuple:
    best, most = np.full(count, -1, np.int32), np.full(count, -np.inf)
    for pair, row in enumerate(subjects):
        if gain[pair] > most[row]:
            best[row], most[row] = towns[pair], gain[pair]
    return best, most


@kernel
def _middles(belief: Belief, best: np.ndarray, level: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """[3, subjects]: the direction of the middle of the towns that one answer could be near along with the best."""
    rows, place, share = belief
    middles = np.zeros((3, len(best)))
    for row, town in enumerate(best):
        for at in range(rows[row], rows[row + 1]):
            km = chord_km(xyz, town, place[at])
            pull = share[at] * (level[place[at]] == TOWN) * ((km < 2 * NEAR_KM) - 0.5 * (km < COVERED_KM))
            for axis in range(3):
                middles[axis, row] += pull * xyz[place[at], axis]
    return middles


@kernel
def _as_named(
    best: np.ndarray, subjects: np.ndarray, towns: np.ndarray, evidence: Evidence, xyz: np.ndarray
) -> np.ndarray:
    rows, kind, place, weight, reach, _ = evidence
    end = 0
    while end < len(subjects):
        start, row = end, subjects[end]
        while end < len(subjects) and subjects[end] == row:
            end += 1
        for piece in range(rows[row], rows[row + 1]):
            is_plain = kind[piece] == LOCATION and reach[piece] == TOWN and weight[piece] >= PLAINLY_NAMED
            if is_plain and chord_km(xyz, place[piece], best[row]) < NEIGHBOUR_KM and place[piece] in towns[start:end]:
                best[row] = place[piece]
                break
    return best
