"""The places that the evidence proposes, and how much of each kind of evidence lies near each."""

from typing import NamedTuple

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.features.context import Contexts
from geo_ray.features.evidence import CONTACTS, CONTEXT, ENCODER, Evidence
from geo_ray.places.distance import falloff_of_square
from geo_ray.places.tables import COUNTRY, HUBS, STATE, TOWN, WORLD, Places

MOST_CANDIDATES = 40
LANES = 48  # the same, in whole vectors of the processor
# A piece this heavy also proposes what surrounds it, or its main cities.
WORTH_EXPANDING = 0.15
CLOSE_KM, AROUND_KM = 25, 120
_REACH_SQUARED = np.float32(4 * AROUND_KM) ** 2
OWN_FEATURES = 7
_USUAL_LOGS = np.array([[13], [0], [-6], [0]], np.float32)
# For each kind of evidence, its weight: at the candidate, close to it, around it (or, for an area, in it),
# on its state, on its country, anywhere in its country; and the kind's heaviest town and heaviest area.
AT, CLOSE, AROUND, ON_STATE, ON_COUNTRY, IN_COUNTRY, TOP_TOWN, TOP_AREA = range(8)
KIND_FEATURES = 8


class Candidates(NamedTuple):
    rows: np.ndarray  # [subjects + 1] each subject's first candidate
    place: np.ndarray
    by_encoder: np.ndarray  # without the encoder, it would not be listed
    features: np.ndarray  # [features, candidates]


def feature_count(kinds: int) -> int:
    return OWN_FEATURES + KIND_FEATURES * kinds


def has_kind(candidates: Candidates, kind: int) -> bool:
    return len(candidates.features) > feature_count(kind)


def weight_at(candidates: Candidates, kind: int, where: int = AT) -> np.ndarray:
    """The weight that one kind of evidence puts on each candidate itself, or near it."""
    return np.square(np.square(candidates.features[OWN_FEATURES + KIND_FEATURES * kind + where]))


def list_candidates(evidence: Evidence, kinds: int, places: Places, contexts: Contexts, world: int) -> Candidates:
    """`world` is the place that stands for anywhere else, or -1 if there is nowhere else."""
    rows, place, by_encoder = _propose(evidence, places, world)
    features = _weigh_evidence(rows, place, evidence, feature_count(kinds), places)
    _describe(rows, place, places, contexts, features)
    features[3:OWN_FEATURES] = (np.log(features[3:OWN_FEATURES]) - _USUAL_LOGS) / 4
    return Candidates(rows, place, by_encoder, features)


@kernel
def _propose(evidence: Evidence, places: Places, world: int) -> tuple:
    piece_rows, kind, place, weight, _, _ = evidence
    level, metro, state, country, hubs = places.level, places.metro, places.state, places.country, places.hubs
    rows, proposed = np.zeros(len(piece_rows), np.int64), np.empty(len(piece_rows) * MOST_CANDIDATES, np.int32)
    by_encoder = np.zeros(len(proposed), np.bool_)

    def add(candidate: int, row: int) -> None:
        if candidate < 0 or rows[row + 1] - rows[row] == MOST_CANDIDATES:
            return
        for slot in range(rows[row], rows[row + 1]):
            if proposed[slot] == candidate:
                return
        proposed[rows[row + 1]] = candidate
        rows[row + 1] += 1

    for row in range(len(rows) - 1):
        rows[row + 1] = rows[row]
        add(world, row)
        # The context comes first, since it always offers a town to answer with.
        for piece in range(piece_rows[row], piece_rows[row + 1]):
            add(place[piece] if kind[piece] == CONTEXT else -1, row)
        # The graph's pieces come last, but must not find the list full.
        for piece in range(piece_rows[row], piece_rows[row + 1]):
            add(place[piece] if kind[piece] >= CONTACTS else -1, row)
        for piece in range(piece_rows[row], piece_rows[row + 1]):
            named, before = place[piece], rows[row + 1]
            add(named, row)
            if weight[piece] >= WORTH_EXPANDING:
                add(country[named], row)
                add(state[named] if kind[piece] != CONTEXT else -1, row)
                add(metro[named] if level[named] == TOWN else -1, row)
                for hub in range(HUBS):
                    add(hubs[named, hub], row)
            for slot in range(before, rows[row + 1]):
                by_encoder[slot] = kind[piece] == ENCODER
    return rows, proposed[: rows[-1]], by_encoder[: rows[-1]]


@kernel
def _weigh_evidence(
    rows: np.ndarray, proposed: np.ndarray, evidence: Evidence, width: int, places: Places
) -> np.ndarray:
    """The inner loops take all of a subject's candidates at once, so they have no branch and no look-up."""
    piece_rows, kind, place, weight, _, _ = evidence
    level, state, country, xyz = places.level, places.state, places.country, places.xyz
    features, sums = np.empty((width, len(proposed)), np.float32), np.empty((width, LANES), np.float32)
    x, y, z = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    own, own_state, own_country = np.zeros(LANES, np.int32), np.zeros(LANES, np.int32), np.zeros(LANES, np.int32)
    is_town, heaviest, spoken = np.zeros(LANES, np.float32), np.empty(width, np.float32), np.empty(width, np.bool_)
    for row in range(len(rows) - 1):
        start, count = rows[row], rows[row + 1] - rows[row]
        for lane in range(count):
            own[lane] = candidate = proposed[start + lane]
            x[lane], y[lane], z[lane] = xyz[candidate, 0], xyz[candidate, 1], xyz[candidate, 2]
            own_state[lane], own_country[lane] = state[candidate], country[candidate]
            is_town[lane] = level[candidate] == TOWN
        sums[:], heaviest[:], spoken[:] = 0, 0, False
        for piece in range(piece_rows[row], piece_rows[row + 1]):
            named, mass, block = place[piece], weight[piece], OWN_FEATURES + KIND_FEATURES * kind[piece]
            in_state, in_country = state[named], country[named]
            top = block + (TOP_TOWN if level[named] == TOWN else TOP_AREA)
            heaviest[top], spoken[kind[piece]] = max(heaviest[top], mass), True
            wide = block + (ON_COUNTRY if level[named] == COUNTRY else IN_COUNTRY)
            for lane in range(LANES):
                sums[block + AT, lane] += mass * np.float32(own[lane] == named)
            for lane in range(LANES):
                sums[wide, lane] += mass * np.float32(own_country[lane] == in_country)
            if level[named] == STATE:
                for lane in range(LANES):
                    sums[block + ON_STATE, lane] += mass * np.float32(own_state[lane] == named)
            elif level[named] == TOWN:
                at_x, at_y, at_z = xyz[named, 0], xyz[named, 1], xyz[named, 2]
                for lane in range(LANES):
                    square = (x[lane] - at_x) ** 2 + (y[lane] - at_y) ** 2 + (z[lane] - at_z) ** 2
                    reaching = mass * is_town[lane] * np.float32(square < _REACH_SQUARED)
                    holding = mass * np.float32((own[lane] == in_state) | (own[lane] == in_country))
                    sums[block + CLOSE, lane] += reaching * falloff_of_square(square, CLOSE_KM)
                    sums[block + AROUND, lane] += reaching * falloff_of_square(square, AROUND_KM) + holding
        for column in range(OWN_FEATURES, width):
            top, is_spoken = heaviest[column], spoken[(column - OWN_FEATURES) // KIND_FEATURES]
            for lane in range(LANES if is_spoken else 0):
                # Odds multiply, so small weights matter as on a log scale. The fourth root is as good, and far cheaper.
                sums[column, lane] = np.sqrt(np.sqrt(sums[column, lane] + top))
            for lane in range(count):
                features[column, np.uint64(start + lane)] = sums[column, lane]
    return features


@kernel
def _describe(rows: np.ndarray, proposed: np.ndarray, places: Places, contexts: Contexts, features: np.ndarray) -> None:
    """Fill in what is known of each candidate before any evidence: its level, and four sizes."""
    level, zone, people, people_around = places.level, places.zone, places.people, places.people_around
    of_row, lift = contexts
    for row in range(len(rows) - 1):
        for at in range(rows[row], rows[row + 1]):
            candidate = proposed[at]
            own_lift = lift[of_row[row], zone[candidate]]
            for column, wide in enumerate((STATE, COUNTRY, WORLD)):
                features[column, at] = level[candidate] == wide
            features[3, at], features[4, at] = people[candidate], people_around[candidate] / people[candidate]
            features[5, at], features[6, at] = people_around[candidate] * own_lift, own_lift / lift[0, zone[candidate]]
