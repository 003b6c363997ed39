"""The gazetteer's two tables, as columns that kernels can read."""

from typing import NamedTuple

import numpy as np

TOWN, STATE, COUNTRY, WORLD = range(4)
# How a name refers to a place. A VICINITY is a county or the like, which its largest town stands in for.
MAIN, OTHER, CODE, VICINITY = range(4)
USE_WEIGHTS = np.array([1, 0.15, 0.3, 0.1])
HUBS = 3
# Japanese, Chinese and Korean write a place with or without its rank: 豊中 or 豊中市.
RANKS = "市区町村県府省시군구"


class Places(NamedTuple):
    """Towns, states, countries and the world. A link that does not apply is -1."""

    level: np.ndarray
    lat: np.ndarray  # an area has its largest town's
    lon: np.ndarray
    xyz: np.ndarray
    people: np.ndarray
    state: np.ndarray  # a state is in itself, and so is a country
    country: np.ndarray
    zone: np.ndarray  # a row of the gazetteer's zones
    core: np.ndarray  # the far larger city whose built-up area holds this town, or itself
    city: np.ndarray  # what a prediction calls it: `core` for a district, what its area settles for a site, else itself
    metro: np.ndarray  # the city class of Han et al. (2012)
    hubs: np.ndarray  # [places, HUBS] an area's main cities, far apart
    people_around: np.ndarray  # weighted by `spread`
    people_near: np.ndarray  # [places, 2] within NEAR_KM, in the same state and in the same country


class Names(NamedTuple):
    """Every name, and every start of a longer one. A name's senses are the places that it can mean."""

    lookup: np.ndarray
    senses: np.ndarray  # [names + 1] each name's first sense; the largest place leads
    words: np.ndarray  # the most tokens that it is written in
    goes_on: np.ndarray  # a longer name starts with it
    commonness: np.ndarray  # as an ordinary word, on the Zipf scale
    distinctness: np.ndarray  # log10 of its largest place, less that: high for Leeds, below 0 for Home
    place: np.ndarray  # [senses]
    use: np.ndarray  # [senses] MAIN, OTHER, CODE or VICINITY
    people: np.ndarray  # [senses]
