"""Leave room for places that the training users never were in.

A model trained on one region learns that everybody is there, even those whose profile says otherwise. That
holds for its geotagged sample, and not for the archives that it goes on to locate.
"""

import numpy as np

from geo_ray.arrays import kernel, rows_of
from geo_ray.decoding.belief import Belief
from geo_ray.features.candidates import Candidates, has_kind, weight_at
from geo_ray.features.evidence import CONTACTS, CONTEXT, DESCRIPTION, LOCATION
from geo_ray.places.distance import NEAR_KM, chord_km
from geo_ray.places.tables import TOWN, Places

# A named town says more than the state that is named beside it.
AREA_SHARE = 0.2
SAMPLED_PEOPLE = 500


class Elsewhere:
    def __init__(self, classes: np.ndarray, places: Places, most_moved: float) -> None:
        """`classes` are where the encoder was trained. The less of the world they cover, the more belief moves."""
        self._places, self._towns = places, classes[places.level[classes] == TOWN]
        # 1 for known, -1 for unknown, and 0 until it is asked.
        self._known = np.where(places.level == TOWN, 0, -1).astype(np.int8)
        for area in places.state[classes], places.country[classes]:
            self._known[area[area >= 0]] = 1
        people = np.cumsum(places.people * (places.level == TOWN), dtype=float)
        sample = np.searchsorted(people, (np.arange(SAMPLED_PEOPLE) + 0.5) / SAMPLED_PEOPLE * people[-1])
        self._moved = most_moved * self._is_unknown(sample).mean() ** 4

    def __call__(self, belief: Belief, candidates: Candidates) -> Belief:
        kinds = (kind for kind in (LOCATION, DESCRIPTION, CONTEXT, CONTACTS) if has_kind(candidates, kind))
        named = np.maximum.reduce([weight_at(candidates, kind) for kind in kinds])
        named[named > 0] *= self._is_unknown(belief.place[named > 0])
        row, starts = rows_of(belief.rows), belief.rows[:-1]
        moved = self._moved * np.maximum.reduceat(named, starts).clip(max=1)[row]
        named *= np.where(self._places.level[belief.place] == TOWN, 1, AREA_SHARE)
        arrives = named / np.add.reduceat(named, starts).clip(min=1e-9)[row]
        return belief._replace(share=belief.share * (1 - moved) + arrives * moved)

    def _is_unknown(self, places: np.ndarray) -> np.ndarray:
        _look_around(places.astype(np.int64), self._towns, self._places.xyz, self._known)
        return self._known[places] < 0


@kernel
def _look_around(asked: np.ndarray, trained: np.ndarray, xyz: np.ndarray, known: np.ndarray) -> None:
    for place in asked:
        if not known[place]:
            verdict = -1
            for town in trained:
                if chord_km(xyz, place, town) < NEAR_KM:
                    verdict = 1
                    break
            known[place] = verdict
