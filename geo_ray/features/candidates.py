"""The places that the evidence proposes, and how much of each kind of evidence lies near each."""

from typing import NamedTuple

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.features.context import Contexts
from geo_ray.features.evidence import CONTACTS, CONTEXT, Evidence
from geo_ray.places.distance import chord_km, falloff
from geo_ray.places.tables import COUNTRY, HUBS, STATE, TOWN, WORLD, Places

MOST_CANDIDATES = 40
# A piece this heavy also proposes what surrounds it, or its main cities.
WORTH_EXPANDING = 0.15
CLOSE_KM, AROUND_KM = 25, 120
OWN_FEATURES = 7
# For each kind of evidence, its weight: at the candidate, close to it, around it (or, for an area, in it),
# on its state, on its country, anywhere in its country; and the kind's heaviest town and heaviest area.
AT, CLOSE, AROUND, ON_STATE, ON_COUNTRY, IN_COUNTRY, TOP_TOWN, TOP_AREA = range(8)
KIND_FEATURES = 8


class Candidates(NamedTuple):
    rows: np.ndarray  # [subjects + 1] each subject's first candidate
    place: np.ndarray
    features: np.ndarray  # [candidates, features]


def feature_count(kinds: int) -> int:
    return OWN_FEATURES + KIND_FEATURES * kinds


def has_kind(candidates: Candidates, kind: int) -> bool:
    return candidates.features.shape[1] > feature_count(kind)


def weight_at(candidates: Candidates, kind: int, where: int = AT) -> np.ndarray:
    """The weight that one kind of evidence puts on each candidate itself, or near it."""
    return np.square(np.square(candidates.features[:, OWN_FEATURES + KIND_FEATURES * kind + where]))


def list_candidates(evidence: Evidence, kinds: int, places: Places, contexts: Contexts, world: int) -> Candidates:
    """`world` is the place that stands for anywhere else, or -1 if there is nowhere else."""
    rows, place = _propose(evidence, places, world)
    features = _weigh_evidence(rows, place, evidence, feature_count(kinds), places)
    # Odds multiply, so small weights matter as on a log scale. The fourth root is as good, and far cheaper.
    np.sqrt(np.sqrt(features, out=features), out=features)
    _describe(rows, place, places, contexts, features)
    return Candidates(rows, place, features)


@kernel
def _propose(evidence: Evidence, places: Places, world: int) -> tuple:
    piece_rows, kind, place, weight, _, _ = evidence
    level, metro, state, country, hubs = places.level, places.metro, places.state, places.country, places.hubs
    rows, proposed = np.zeros(len(piece_rows), np.int64), np.empty(len(piece_rows) * MOST_CANDIDATES, np.int32)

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
            named = place[piece]
            add(named, row)
            if weight[piece] >= WORTH_EXPANDING:
                add(country[named], row)
                add(state[named] if kind[piece] != CONTEXT else -1, row)
                add(metro[named] if level[named] == TOWN else -1, row)
                for hub in range(HUBS):
                    add(hubs[named, hub], row)
    return rows, proposed[: rows[-1]]


@kernel
def _weigh_evidence(
    rows: np.ndarray, proposed: np.ndarray, evidence: Evidence, width: int, places: Places
) -> np.ndarray:
    piece_rows, kind, place, weight, _, _ = evidence
    level, state, country, xyz = places.level, places.state, places.country, places.xyz
    features, shared = np.empty((len(proposed), width), np.float32), np.empty(width, np.float32)
    for row in range(len(rows) - 1):
        shared[:] = 0
        for piece in range(piece_rows[row], piece_rows[row + 1]):
            top = OWN_FEATURES + KIND_FEATURES * kind[piece] + (TOP_TOWN if level[place[piece]] == TOWN else TOP_AREA)
            shared[top] = max(shared[top], weight[piece])
        for at in range(rows[row], rows[row + 1]):
            candidate, own_level = proposed[at], level[proposed[at]]
            for column in range(width):
                features[at, column] = shared[column]
            for piece in range(piece_rows[row], piece_rows[row + 1]):
                named, mass, block = place[piece], weight[piece], OWN_FEATURES + KIND_FEATURES * kind[piece]
                if named == candidate:
                    features[at, block + AT] += mass
                if own_level == TOWN and level[named] == TOWN:
                    km = chord_km(xyz, candidate, named)
                    if km < 4 * AROUND_KM:
                        features[at, block + CLOSE] += mass * falloff(km, CLOSE_KM)
                        features[at, block + AROUND] += mass * falloff(km, AROUND_KM)
                if country[named] != country[candidate]:
                    continue
                if level[named] == COUNTRY:
                    features[at, block + ON_COUNTRY] += mass
                    continue
                features[at, block + IN_COUNTRY] += mass
                if named == state[candidate]:
                    features[at, block + ON_STATE] += mass
                elif level[named] == TOWN and (candidate == state[named] or own_level == COUNTRY):
                    features[at, block + AROUND] += mass
    return features


@kernel
def _describe(rows: np.ndarray, proposed: np.ndarray, places: Places, contexts: Contexts, features: np.ndarray) -> None:
    """Fill in what is known of each candidate before any evidence."""
    level, zone, people, people_around = places.level, places.zone, places.people, places.people_around
    of_row, lift = contexts
    for row in range(len(rows) - 1):
        for at in range(rows[row], rows[row + 1]):
            candidate = proposed[at]
            own_lift = lift[of_row[row], zone[candidate]]
            for column, wide in enumerate((STATE, COUNTRY, WORLD)):
                features[at, column] = level[candidate] == wide
            features[at, 3] = (np.log(people[candidate]) - 13) / 4
            features[at, 4] = np.log(people_around[candidate] / people[candidate]) / 4
            features[at, 5] = (np.log(people_around[candidate] * own_lift) + 6) / 4
            features[at, 6] = np.log(own_lift / lift[0, zone[candidate]]) / 4
