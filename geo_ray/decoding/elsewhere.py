"""Leave room for places that the training users never were in.

A model trained on one region learns that everybody is there, even those whose profile says otherwise. So the built-in
ranker is asked too. The less a subject's evidence fits that region, the more its belief counts.
"""

from collections.abc import Mapping

import numpy as np

from geo_ray.arrays import kernel, rows_of
from geo_ray.decoding.belief import Belief, rank
from geo_ray.features.candidates import Candidates
from geo_ray.places.distance import EARTH_KM, NEAR_KM, chord_km
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import STATE, Places

NEVER_CERTAIN = 1e-6


class Elsewhere:
    def __init__(self, classes: np.ndarray, places: Places, posters: np.ndarray, ranker: Mapping[str, np.ndarray]):
        """`classes` are where the encoder was trained. `posters` is each place's share of all who post."""
        earth, self._ranker = gazetteer(), ranker
        towns = earth.towns
        is_known = _are_near(places.lat[towns], classes[places.level[classes] < STATE], places.lat, places.xyz)
        is_known |= np.isin(places.state[towns], classes[places.level[classes] == STATE])
        # For each place, the share of its posters who are where the model was trained. The sites of areas all are.
        self.known = np.ones(len(places.level))
        self.known[: len(posters)] = earth.summed(posters[towns] * is_known) / posters.clip(min=1e-30)
        self.of_world = max(float(self.known[earth.world]), NEVER_CERTAIN)

    def __call__(self, belief: Belief, candidates: Candidates, strangers: float) -> Belief:
        """`strangers` is the share of the archive's subjects who could be anywhere."""
        row, starts = rows_of(belief.rows), belief.rows[:-1]
        untrained = rank(candidates, self._ranker).share * ~candidates.by_encoder
        untrained /= np.add.reduceat(untrained, starts)[row]
        fit = np.add.reduceat(untrained * self.known[belief.place], starts).clip(min=NEVER_CERTAIN) / self.of_world
        trust = ((1 - strangers) * fit / ((1 - strangers) * fit + strangers))[row]
        return belief._replace(share=trust * belief.share + (1 - trust) * untrained)


@kernel
def _are_near(town_lat: np.ndarray, trained: np.ndarray, lat: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """Towns run from south to north."""
    are_near, degrees = np.zeros(len(town_lat), np.bool_), np.degrees(NEAR_KM / EARTH_KM)
    for centre in trained:
        south, north = (
            np.searchsorted(town_lat, lat[centre] - degrees),
            np.searchsorted(town_lat, lat[centre] + degrees),
        )
        for town in range(south, north):
            are_near[town] |= chord_km(xyz, town, centre) < NEAR_KM
    return are_near
