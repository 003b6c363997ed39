"""Adapt a model's beliefs to an archive that is unlike the one that it was fitted on."""

import functools

from geo_ray.decoding.belief import Belief
from geo_ray.decoding.crowds import Crowds
from geo_ray.decoding.elsewhere import Elsewhere
from geo_ray.decoding.shift import Expectation, Shift
from geo_ray.features.candidates import Candidates
from geo_ray.places.tables import Places


class Adapter:
    def __init__(self, expectation: Expectation, elsewhere: Elsewhere | None, places: Places) -> None:
        self.expectation, self._elsewhere = expectation, elsewhere
        self._crowds = functools.lru_cache(1)(lambda own: Crowds(own, expectation.shares(own.strangers), places))

    def __call__(self, belief: Belief, candidates: Candidates, shift: Shift | None) -> Belief:
        """With no `shift`, nothing is known of the archive."""
        shift = shift or self.expectation.unshifted
        if self._elsewhere and shift.strangers:
            belief = self._elsewhere(belief, candidates, shift.strangers)
        return self._crowds(shift)(belief, candidates) if shift.states else belief
