"""Move belief towards the states that an archive is crowded in: Bayes' rule for a new prior (Saerens et al., 2002)."""

import numpy as np

from geo_ray.arrays import rows_of
from geo_ray.decoding.belief import Belief
from geo_ray.decoding.census import Shift
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import Places

# So many of them join every subject's belief, each with its main city.
LISTED = 4


class Crowds:
    def __init__(self, shift: Shift, expected: np.ndarray, places: Places) -> None:
        """`expected` is each state's share before the shift."""
        states, crowds, self._world = np.array(shift.states), np.array(shift.crowds), gazetteer().world
        of_country = np.bincount(places.country[: len(expected)].clip(0), expected, len(places.level)).clip(min=1e-30)
        lift = np.zeros(len(places.level))
        lift[states] = crowds / expected[states].clip(min=1e-30)
        lift = np.where(places.state >= 0, lift[places.state], 0)
        lift += np.bincount(places.country[states[LISTED:]], crowds[LISTED:], len(lift)) / of_country
        lift[self._world] = crowds[LISTED:].sum()
        self._lift, self._crowds = lift + 1 - crowds.sum(), crowds[:LISTED]
        self._countries = places.country[states[:LISTED]]
        self._of_countries = of_country[self._countries]
        self._added = np.concatenate([states[:LISTED], places.hubs[states[:LISTED], 0]])

    def __call__(self, belief: Belief) -> Belief:
        """Each subject's candidates stay first."""
        subjects, row = len(belief.rows) - 1, rows_of(belief.rows)

        def belief_in(place: int) -> np.ndarray:
            return np.bincount(row, belief.share * (belief.place == place), subjects)

        wide = np.column_stack([belief_in(country) for country in self._countries]) / self._of_countries
        drawn = (wide + belief_in(self._world)[:, None]) * self._crowds
        at, rows = (
            np.repeat(belief.rows[1:], len(self._added)),
            belief.rows + len(self._added) * np.arange(subjects + 1),
        )
        share = np.insert(belief.share * self._lift[belief.place], at, np.hstack([drawn, np.zeros_like(drawn)]).ravel())
        place = np.insert(belief.place, at, np.tile(self._added, subjects))
        return Belief(rows, place, share / np.add.reduceat(share, rows[:-1])[rows_of(rows)])
