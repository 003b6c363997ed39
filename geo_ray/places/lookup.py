"""Look up whole names, such as the labels in a table's `region` column."""

import numpy as np
import polars as pl

from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.mentions import find_mentions
from geo_ray.places.tables import VICINITY
from geo_ray.text.tokens import tokenise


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
