"""The one featuriser that training and scoring share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, to_frame
from geo_ray.entities.linker import Linker
from geo_ray.features.candidates import Candidates, list_candidates
from geo_ray.features.context import ContextPrior, Contexts, languages_of
from geo_ray.features.evidence import CONTEXT, ENCODER, KINDS, LOCATION, Evidence, Pieces, gather, with_last_kinds
from geo_ray.features.linked import entity_evidence
from geo_ray.features.name_matches import FIELDS, NameMatcher
from geo_ray.features.reading import Reading
from geo_ray.features.ties import graph_evidence
from geo_ray.graph.accounts import Accounts
from geo_ray.graph.votes import TOLD
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import TOWN, Places
from geo_ray.places.typed_points import typed_points
from geo_ray.posts.habits import HABITS

# Says where subjects are, given which places are allowed.
Witness = Callable[[Reading, np.ndarray], Pieces]
MOST_PIECES = 6, 4, 4, 4, 16, 6, 8  # for each kind
MOST_WITH_ENTITIES = 8, 6, 10, *MOST_PIECES[CONTEXT:]
LEAST_WEIGHT = 0.01
# Typed coordinates are too rare to fit a weight for.
TYPED_POINT_WEIGHT = 0.8
HEARD_COLUMNS = [f"heard.{name}" for name in Evidence._fields[1:]]


class Heard(NamedTuple):
    evidence: Evidence
    contexts: Contexts
    languages: pl.Series


@dataclass(frozen=True)
class Priors:
    """Fitted once, with the built-in model. A trained model carries a copy."""

    adoption: Mapping[str, float]  # how much each country posts for its size
    trust: Mapping[str, np.ndarray]  # the network that weighs name matches


class Featuriser:
    def __init__(
        self,
        priors: Priors,
        places: Places,
        encoder: Witness | None = None,
        accounts: Accounts | None = None,
        within: Sequence[str] = (),
        encoder_alone: bool = False,
        linker: Linker | None = None,
    ) -> None:
        self._trust, self._places, self._encoder, self._accounts = priors.trust, places, encoder, accounts
        self.context, self._matcher = ContextPrior(priors.adoption, within), NameMatcher()
        self._encoder_alone, self._linker = encoder_alone, linker
        self._world = -1 if within else gazetteer().world
        self._allowed = np.ones(len(places.level), bool)
        if within:
            self._allowed = np.isin(places.country, gazetteer().country_rows(list(within)))

    def __call__(self, subjects: pl.DataFrame, every_kind: bool = False) -> tuple[Evidence, Candidates]:
        return self.complete(subjects, self.hear(subjects), every_kind)

    def hear(self, subjects: pl.DataFrame) -> Heard:
        """What a subject's own words say. It is the costly part, and no other user changes it."""
        reading = Reading(subjects, self._linker)
        languages = languages_of(reading.subjects)
        contexts, by_context = self.context(reading.subjects, languages)
        if self._encoder_alone:
            # The context only offers a town to answer with.
            testimony = [(CONTEXT, by_context._replace(weight=np.zeros(len(by_context.row))))]
        else:
            testimony = [(LOCATION, _typed_points(reading.subjects)), (CONTEXT, by_context)]
            for field, kind in FIELDS.items():
                named = self._matcher(field, reading.tokens(field), contexts).weighed(self._trust)
                testimony.append((kind, named.where(named.weight >= LEAST_WEIGHT)))
            if self._linker:
                testimony += [
                    (kind, own.where(own.weight >= LEAST_WEIGHT)) for kind, own in entity_evidence(reading.links)
                ]
        if self._encoder:
            testimony.append((ENCODER, self._encoder(reading, self._allowed)))
        return Heard(self._gather(testimony, len(subjects)), contexts, languages)

    def recall(self, summaries: pl.DataFrame) -> Heard:
        """What `remember` kept."""
        return Heard(evidence_in(summaries), self.context(summaries, summaries["lang"])[0], summaries["lang"])

    def complete(self, subjects: pl.DataFrame, heard: Heard, every_kind: bool = False) -> tuple[Evidence, Candidates]:
        """Add the graph, and list the candidates. Short of `every_kind`, the last kinds go if they are silent."""
        evidence, kinds = heard.evidence, ENCODER + bool(self._encoder)
        if self._accounts and (len(self._accounts.table) or TOLD in subjects):
            ties = graph_evidence(subjects, self._accounts, self._places)
            ties = [(kind, pieces.where(pieces.weight >= LEAST_WEIGHT)) for kind, pieces in ties]
            evidence, kinds = with_last_kinds(evidence, self._gather(ties, len(subjects))), len(KINDS)
        kinds = len(KINDS) if every_kind else kinds
        return evidence, list_candidates(evidence, kinds, self._places, heard.contexts, self._world)

    def _gather(self, testimony: list[tuple[int, Pieces]], subjects: int) -> Evidence:
        allowed = [(kind, pieces.where(self._allowed[pieces.place])) for kind, pieces in testimony]
        return gather(allowed, subjects, MOST_WITH_ENTITIES if self._linker else MOST_PIECES)


def remember(subjects: pl.DataFrame, heard: Heard) -> pl.DataFrame:
    """The subjects, with their evidence in place of their words."""
    rows, *columns = heard.evidence
    evidence = to_frame({name: Ragged(rows, own) for name, own in zip(HEARD_COLUMNS, columns, strict=True)})
    return without_words(subjects.with_columns(heard.languages)).hstack(evidence)


def evidence_in(summaries: pl.DataFrame) -> Evidence:
    columns = [Ragged.of_lists(summaries[name]) for name in HEARD_COLUMNS]
    return Evidence(columns[0].offsets, *(own.values for own in columns))


def without_words(subjects: pl.DataFrame) -> pl.DataFrame:
    words = pl.col("text", "user_location", "user_description", "user_name", "source")
    return subjects.drop(*HABITS, strict=False).with_columns(pl.when(False).then(words))


def _typed_points(subjects: pl.DataFrame) -> Pieces:
    rows, lat, lon = typed_points(subjects["user_location"])
    if not len(rows):
        return Pieces(rows, rows, lat, rows)
    cities, is_there = gazetteer().city_at(lat, lon), gazetteer().is_inhabited(lat, lon)
    return Pieces(rows, cities, np.full(len(rows), TYPED_POINT_WEIGHT), np.full(len(rows), TOWN)).where(is_there)
