"""Move belief towards the states that an archive is crowded in: Bayes' rule for a new prior."""

import numpy as np

from geo_ray.arrays import rows_of
from geo_ray.decoding.belief import Belief
from geo_ray.decoding.census import PLAIN
from geo_ray.decoding.shift import Shift
from geo_ray.features.candidates import Candidates, weight_at
from geo_ray.features.evidence import LOCATION
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import Places

# So many of them join every subject's belief, each with its main city.
LISTED = 4


class Crowds:
    def __init__(self, shift: Shift, expected: np.ndarray, places: Places) -> None:
        """`expected` is each state's share before the shift."""
        states, crowds, self._world = np.array(shift.states), np.array(shift.crowds), gazetteer().world
        of_country = np.bincount(places.country[: len(expected)].clip(0), expected, len(places.level)).clip(min=1e-30)
        of_state = np.zeros(len(places.level))
        of_state[states] = crowds / expected[states].clip(min=1e-30)
        of_area = np.bincount(places.country[states[LISTED:]], crowds[LISTED:], len(of_state)) / of_country
        of_area[self._world] = crowds[LISTED:].sum()
        self._lift = 1 - crowds.sum() + np.where(places.state >= 0, of_state[places.state], of_area)
        self._crowds, self._countries = crowds[:LISTED], places.country[states[:LISTED]]
        self._of_countries = of_country[self._countries]
        self._added = np.concatenate([states[:LISTED], places.hubs[states[:LISTED], 0]])

    def __call__(self, belief: Belief, candidates: Candidates) -> Belief:
        """Each subject's candidates stay first.

        A profile that plainly names a place still gets it: what the crowds would draw from it is left as doubt.
        """
        subjects, row = len(belief.rows) - 1, rows_of(belief.rows)
        is_plain = (weight_at(candidates, LOCATION) >= PLAIN) & ~np.isin(belief.place, self._countries)
        stays = np.maximum.reduceat(is_plain, belief.rows[:-1])

        def belief_in(place: int) -> np.ndarray:
            return np.bincount(row, belief.share * (belief.place == place), subjects)

        wide = np.column_stack([belief_in(country) for country in self._countries]) / self._of_countries
        drawn = (wide + belief_in(self._world)[:, None]) * self._crowds
        at = np.repeat(belief.rows[1:], len(self._added))
        rows = belief.rows + len(self._added) * np.arange(subjects + 1)
        lifted = belief.share * self._lift[belief.place] + (belief.place == self._world) * (drawn.sum(1) * stays)[row]
        drawn[stays] = 0
        share = np.insert(lifted, at, np.hstack([drawn, np.zeros_like(drawn)]).ravel())
        place = np.insert(belief.place, at, np.tile(self._added, subjects))
        return Belief(rows, place, share / np.add.reduceat(share, rows[:-1])[rows_of(rows)])
