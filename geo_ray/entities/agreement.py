"""Mentions of one post tend to be near one another, so each speaks for the nearby candidates of the others."""

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.places.distance import chord_km, falloff

# How much likelier a candidate becomes for another that is in its region, and for one that is close by.
SAME_REGION, CLOSE_BY, CLOSE_KM = 3.0, 30.0, 20


@kernel
def agreement(rows: np.ndarray, name: np.ndarray, odds: np.ndarray, state: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """The log of how much the other names of its subject raise each option's odds. A name's options are together."""
    gain = np.zeros(len(name))
    for row in range(len(rows) - 1):
        for option in range(rows[row], rows[row + 1]):
            support = 0.0
            for other in range(rows[row], rows[row + 1]):
                if name[other] != name[option]:
                    km = chord_km(xyz, option, other)
                    closeness = 0.0 if np.isnan(km) else falloff(km, CLOSE_KM)
                    support += odds[other] * (SAME_REGION * (state[other] == state[option]) + CLOSE_BY * closeness)
                if support and (other + 1 == rows[row + 1] or name[other + 1] != name[other]):
                    gain[option] += np.log1p(support)
                    support = 0.0
    return gain
