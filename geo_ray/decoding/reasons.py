"""Which evidence backs an answer, and how fine an answer it justifies."""

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.features.evidence import CONTACTS, CONTEXT, ENCODER, KINDS, LOCATION, Evidence
from geo_ray.places.distance import NEAR_KM, chord_km
from geo_ray.places.tables import COUNTRY, STATE, TOWN, WORLD, Places

REASONS = 3
SAME_TOWN_KM = 30
WORTH_TELLING, CONVINCING_NAME, CONVINCED = 0.1, 0.2, 0.3
# With this much confidence, the rest of the evidence has settled which of its namesakes a profile means.
SETTLED = 0.7
# An encoder always has a favourite, so it needs far more than a name does. For a town, a state, a country.
CONVINCING_BELIEF = 0.5, 0.5, 0.8
_KINDS = len(KINDS)


@kernel
def finest_levels(evidence: Evidence, towns: np.ndarray, confidence: np.ndarray, places: Places) -> np.ndarray:
    """How far the evidence for each town goes: `Texas` justifies no city, whichever is likeliest."""
    rows, kind, place, weight, reach, _ = evidence
    level, state, country, xyz = places.level, places.state, places.country, places.xyz
    finest, belief = np.full(len(towns), WORLD, np.int8), np.empty(WORLD + 1)
    for row, town in enumerate(towns):
        belief[:] = 0
        for piece in range(rows[row], rows[row + 1]):
            named = place[piece]
            if level[named] == TOWN and chord_km(xyz, named, town) < SAME_TOWN_KM:
                agrees = TOWN
            elif state[named] == state[town] >= 0:
                agrees = STATE
            else:
                agrees = COUNTRY if country[named] == country[town] else WORLD
            justified = max(agrees, reach[piece])
            is_borne_out = kind[piece] == LOCATION and confidence[row] >= CONVINCED
            is_settled = kind[piece] == LOCATION and named == town and confidence[row] >= SETTLED
            if kind[piece] == ENCODER:
                belief[justified] += weight[piece]
            elif kind[piece] >= CONTACTS:
                # Many contacts live elsewhere, so they settle a town only when the whole belief agrees.
                if weight[piece] >= WORTH_TELLING and confidence[row] >= CONVINCED:
                    finest[row] = min(finest[row], justified)
            elif is_settled or weight[piece] >= (WORTH_TELLING if is_borne_out else CONVINCING_NAME):
                finest[row] = min(finest[row], justified)
        within = 0.0
        for coarser in range(WORLD):
            within += belief[coarser]
            if within >= CONVINCING_BELIEF[coarser]:
                finest[row] = min(finest[row], coarser)
    return finest


@kernel
def strongest_pieces(evidence: Evidence, towns: np.ndarray, places: Places) -> np.ndarray:
    """[subjects, REASONS], or -1: of the kinds that most back each town, the piece that backs it most."""
    rows, kind, place, weight, _, _ = evidence
    level, state, country, xyz = places.level, places.state, places.country, places.xyz
    reasons = np.full((len(towns), REASONS), -1)
    strength, strongest = np.empty(_KINDS), np.empty(_KINDS, np.int64)
    for row, town in enumerate(towns):
        strength[:] = 0
        for piece in range(rows[row], rows[row + 1]):
            named, own = place[piece], kind[piece]
            if named == town:
                tells = 1.0
            elif level[named] == TOWN:
                tells = 0.5 * (chord_km(xyz, named, town) < NEAR_KM)
            else:
                tells = 0.2 * (named == state[town]) + 0.1 * (named == country[town])
            least = CONVINCING_BELIEF[COUNTRY] if own == CONTEXT else WORTH_TELLING
            if own == LOCATION and named == town:
                least = 0.0
            elif own == ENCODER:
                least = WORTH_TELLING / 2 if level[named] == TOWN else CONVINCED
            if weight[piece] >= least and tells * weight[piece] > strength[own]:
                strength[own], strongest[own] = tells * weight[piece], piece
        for slot in range(REASONS):
            best = strength.argmax()
            if strength[best]:
                reasons[row, slot], strength[best] = strongest[best], 0
    return reasons


@kernel
def people_behind(evidence: Evidence, pieces: np.ndarray, places: Places) -> np.ndarray:
    """For each of the strongest pieces, the contacts in or by its town."""
    rows, kind, place, _, _, people = evidence
    counts = np.zeros(pieces.shape, np.int32)
    for row in range(len(pieces)):
        for slot, told in enumerate(pieces[row]):
            if told >= 0 and kind[told] == CONTACTS:
                for piece in range(rows[row], rows[row + 1]):
                    if chord_km(places.xyz, place[piece], place[told]) < SAME_TOWN_KM:
                        counts[row, slot] += people[piece]
    return counts
