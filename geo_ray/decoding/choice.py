"""Choose the town with the best expected gain."""

import numpy as np

from geo_ray.arrays import kernel, rows_of
from geo_ray.decoding.belief import IN_CITY, IN_COUNTRY, NEAR, Belief, masses
from geo_ray.features.evidence import LOCATION, Evidence
from geo_ray.places.distance import chord_km
from geo_ray.places.tables import TOWN, Places

# Aiming only to be near would pick a point between two cities. The country's share keeps misses short.
CITY_GAIN, COUNTRY_GAIN = 0.4, 0.03
# Between neighbours that the belief hardly tells apart, the larger is the better guess.
SIZE_GAIN = 0.02
TIE_BREAK = 1e-9
# A town that the profile names wins over a larger neighbour.
PLAINLY_NAMED, NEIGHBOUR_KM = 0.3, 80


def choose_towns(belief: Belief, evidence: Evidence, eligible: np.ndarray, places: Places, by_mass: bool) -> np.ndarray:
    """`eligible` marks the candidates that may be the answer. A subject with none gets -1."""
    eligible = eligible & (places.level[belief.place] == TOWN)
    subjects, towns = rows_of(belief.rows)[eligible], belief.place[eligible]
    mass = masses(belief, towns, subjects, places)
    gain = mass[:, NEAR] + CITY_GAIN * mass[:, IN_CITY] + COUNTRY_GAIN * mass[:, IN_COUNTRY]
    gain *= places.people[towns] ** SIZE_GAIN
    if not by_mass:
        gain = belief.share[eligible] + TIE_BREAK * gain
    return _choose(subjects, towns, gain, evidence, places.xyz)


@kernel
def _choose(
    subjects: np.ndarray, towns: np.ndarray, gain: np.ndarray, evidence: Evidence, xyz: np.ndarray
) -> np.ndarray:
    rows, kind, place, weight, reach, _ = evidence
    chosen = np.full(len(rows) - 1, -1, np.int32)
    end = 0
    while end < len(subjects):
        start = best = end
        row = subjects[start]
        while end < len(subjects) and subjects[end] == row:
            best = end if gain[end] > gain[best] else best
            end += 1
        chosen[row] = towns[best]
        for piece in range(rows[row], rows[row + 1]):
            is_plain = kind[piece] == LOCATION and reach[piece] == TOWN and weight[piece] >= PLAINLY_NAMED
            if (
                is_plain
                and chord_km(xyz, place[piece], towns[best]) < NEIGHBOUR_KM
                and place[piece] in towns[start:end]
            ):
                chosen[row] = place[piece]
                break
    return chosen
