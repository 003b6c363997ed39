"""Which evidence backs an answer, and how fine an answer it justifies."""

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.features.evidence import CONTEXT, ENCODER, KINDS, Evidence
from geo_ray.places.distance import NEAR_KM, chord_km
from geo_ray.places.tables import COUNTRY, STATE, TOWN, WORLD, Places

REASONS = 3
SAME_TOWN_KM = 30
# For each kind, the weight at which it justifies a level. The encoder always has a favourite, so it needs more.
_ENOUGH = np.full(len(KINDS), 0.2)
_ENOUGH[[CONTEXT, ENCODER]] = 0.5
WORTH_TELLING = 0.1


@kernel
def backing(evidence: Evidence, towns: np.ndarray, places: Places) -> tuple:
    """The finest level that is justified [subjects], and the strongest pieces [subjects, REASONS], or -1."""
    rows, kind, place, weight, reach = evidence
    level, state, country, xyz = places.level, places.state, places.country, places.xyz
    finest, reasons = np.full(len(towns), WORLD, np.int8), np.full((len(towns), REASONS), -1)
    strength, strongest = np.empty(len(_ENOUGH)), np.empty(len(_ENOUGH), np.int64)
    support = np.empty(WORLD + 1)
    for row, town in enumerate(towns):
        strength[:] = 0
        for piece in range(rows[row], rows[row + 1]):
            named, own = place[piece], kind[piece]
            km = chord_km(xyz, named, town) if level[named] == TOWN else np.inf
            agrees = WORLD
            if km < SAME_TOWN_KM:
                agrees = TOWN
            elif state[named] == state[town] and state[town] >= 0:
                agrees = STATE
            elif country[named] == country[town]:
                agrees = COUNTRY
            # An encoder's pieces are shares of one belief, and add up. Names stand alone.
            if own != ENCODER or kind[piece - 1] != ENCODER:
                support[:] = 0
            for coarser in range(max(agrees, reach[piece]), WORLD):
                support[coarser] += weight[piece]
                if support[coarser] >= _ENOUGH[own] + (0.3 if own == ENCODER and coarser == COUNTRY else 0):
                    finest[row] = min(finest[row], coarser)
            tells = 1 if km < NEAR_KM else 0.6 if named == state[town] else 0.4 if named == country[town] else 0
            if weight[piece] >= max(WORTH_TELLING, _ENOUGH[own] * (own == CONTEXT)) and tells * weight[piece] > strength[own]:
                strength[own], strongest[own] = tells * weight[piece], piece
        for slot in range(REASONS):
            best = strength.argmax()
            if strength[best]:
                reasons[row, slot], strength[best] = strongest[best], 0
    return finest, reasons
