"""Look up whole names, such as a tagged place's, or the labels in a table's `region` column."""

import numpy as np
import polars as pl

from geo_ray.arrays import kernel
from geo_ray.places.distance import to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.mentions import find_mentions
from geo_ray.places.tables import MAIN, TOWN, VICINITY, Names, Places
from geo_ray.text.hashing import find, hash_names
from geo_ray.text.tokens import tokenise

# The centre of a city's box can be nearer to a village than to the city's own centre. Bogotá's is 60 km from it.
OWN_NAME_KM, HALF_A_BOX_KM = 50, 75


def cities_at(lat: np.ndarray, lon: np.ndarray, hints: pl.Series) -> np.ndarray:
    """The city at each point: the one that its hint names, if that is near."""
    named = towns_called(hints.str.replace(",.*", ""), lat, lon, HALF_A_BOX_KM)
    named[named < 0] = gazetteer().city_at(lat[named < 0], lon[named < 0])
    return named


def towns_called(names: pl.Series, lat: np.ndarray, lon: np.ndarray, within_km: float = OWN_NAME_KM) -> np.ndarray:
    """The town of that name near each point, or -1."""
    return _towns_near(hash_names(names), to_xyz(lat, lon), gazetteer().names, gazetteer().places, float(within_km))


@kernel
def _towns_near(hashes: np.ndarray, xyz: np.ndarray, names: Names, places: Places, within_km: float) -> np.ndarray:
    found = np.full(len(hashes), -1)
    for row, key in enumerate(hashes):
        name, nearest = find(names.lookup, key), within_km
        for sense in range(names.senses[name], names.senses[name + 1] if name >= 0 else 0):
            town = names.place[sense]
            if places.level[town] == TOWN and names.use[sense] != VICINITY:
                km = np.sqrt(((places.xyz[town] - xyz[row]) ** 2).sum()) * (1 if names.use[sense] == MAIN else 1.5)
                if km < nearest:
                    found[row], nearest = places.city[town], km
    return found


def places_named(texts: list[str], countries: np.ndarray | None = None) -> np.ndarray:
    """The largest place that each text names in full, or -1. `Paris, TX` is the Paris inside Texas."""
    earth = gazetteer()
    places, names = earth.places, earth.names
    tokens = tokenise(pl.Series(texts, dtype=pl.String))
    mentions = find_mentions(tokens, names, in_prose=False)
    found = np.full(len(texts), -1)
    for row in range(len(texts)):
        own = slice(mentions.rows[row], mentions.rows[row + 1])
        covered = (mentions.end[own] - mentions.first[own]).sum()
        if not covered or covered < tokens.rows[row + 1] - tokens.rows[row]:
            continue
        spans = (slice(names.senses[name], names.senses[name + 1]) for name in mentions.name[own])
        senses, *qualifiers = (names.place[span][names.use[span] != VICINITY] for span in spans)
        for areas in qualifiers if countries is None else [*qualifiers, countries]:
            senses = senses[np.isin(places.state[senses], areas) | np.isin(places.country[senses], areas)]
        found[row] = senses[0] if len(senses) else -1
    return found
