"""The one featuriser that training and scoring share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from geo_ray.features.candidates import Candidates, list_candidates
from geo_ray.features.context import ContextPrior
from geo_ray.features.evidence import CONTEXT, ENCODER, KINDS, LOCATION, Evidence, Pieces, gather
from geo_ray.features.name_matches import FIELDS, NameMatcher
from geo_ray.features.reading import Reading
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import TOWN, Places
from geo_ray.places.typed_points import typed_points

# Says where subjects are, given which places are allowed.
Witness = Callable[[Reading, np.ndarray], Pieces]
MOST_PIECES = 6, 4, 4, 4, 16  # for each kind
LEAST_WEIGHT = 0.01
# Typed coordinates are too rare to fit a weight for.
TYPED_POINT_WEIGHT = 0.8


@dataclass(frozen=True)
class Priors:
    """Fitted once, with the built-in model. A trained model carries a copy."""

    adoption: Mapping[str, float]  # how much each country posts for its size
    trust: Mapping[str, np.ndarray]  # the network that weighs name matches


class Featuriser:
    def __init__(
        self, priors: Priors, places: Places, encoder: Witness | None = None, within: Sequence[str] = ()
    ) -> None:
        self._trust, self._places, self._encoder = priors.trust, places, encoder
        self._context, self._matcher = ContextPrior(priors.adoption, within), NameMatcher()
        self._world = -1 if within else gazetteer().world
        self._allowed = np.ones(len(places.level), bool)
        if within:
            self._allowed = np.isin(places.country, gazetteer().country_rows(list(within)))

    def __call__(self, subjects: pl.DataFrame) -> tuple[Evidence, Candidates]:
        reading = Reading(subjects)
        contexts, by_context = self._context(reading.subjects)
        testimony = [(LOCATION, _typed_points(reading.subjects))]
        for field, kind in FIELDS.items():
            named = self._matcher(field, reading.tokens(field), contexts).weighed(self._trust)
            testimony.append((kind, named.where(named.weight >= LEAST_WEIGHT)))
        testimony.append((CONTEXT, by_context))
        if self._encoder:
            testimony.append((ENCODER, self._encoder(reading, self._allowed)))
        allowed = [(kind, pieces.where(self._allowed[pieces.place])) for kind, pieces in testimony]
        evidence = gather(allowed, len(subjects), MOST_PIECES)
        kinds = len(KINDS) if self._encoder else ENCODER
        return evidence, list_candidates(evidence, kinds, self._places, contexts, self._world)


def _typed_points(subjects: pl.DataFrame) -> Pieces:
    rows, lat, lon = typed_points(subjects["user_location"])
    cities, is_there = gazetteer().city_at(lat, lon), gazetteer().is_inhabited(lat, lon)
    return Pieces(rows, cities, np.full(len(rows), TYPED_POINT_WEIGHT), np.full(len(rows), TOWN)).where(is_there)
