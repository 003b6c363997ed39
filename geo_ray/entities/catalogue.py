"""A knowledge base as the arrays that linking reads. Without one, the gazetteer serves."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import offsets_of, spread_out
from geo_ray.entities.knowledge_base import AREA, REGION, RELATED, KnowledgeBase
from geo_ray.places.distance import to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.name_index import index_senses
from geo_ray.places.tables import MAIN, TOWN, USE_WEIGHTS, Names
from geo_ray.text.hashing import hash_names

MOST_CANDIDATES = 12
RELATED_WEIGHT = 0.05
# The gazetteer has no text to train vectors on, so a place's is made of waves of these lengths along each axis.
WAVE_KM = np.geomspace(20, 40_000, 16)


class Seats(NamedTuple):
    """Each entity in each of its regions, the heaviest first."""

    rows: np.ndarray  # [entities + 1] each entity's first seat
    state: np.ndarray
    weight: np.ndarray
    place: np.ndarray  # the gazetteer's nearest town in that state, or the state


@dataclass(frozen=True, eq=False)
class Catalogue:
    names: Names  # whose places are entities
    titles: pl.Series
    xyz: np.ndarray  # NaN for an entity that is no one point
    first_state: np.ndarray
    seats: Seats
    entity_of_state: np.ndarray
    vectors: Callable[[np.ndarray], np.ndarray] | None

    def candidates(self, names: np.ndarray, most: int | None = MOST_CANDIDATES) -> tuple[np.ndarray, ...]:
        """For each sense of each name, the most linked first: which name it is of, its entity and its size."""
        senses = self.names.senses
        counts = (senses[names + 1] - senses[names]).clip(0, most) * (names >= 0)
        which, sense = spread_out(senses[names], counts)
        return which, self.names.place[sense], self.names.people[sense] * USE_WEIGHTS[self.names.use[sense]]

    def seats_of(self, entities: np.ndarray, all_regions: bool) -> tuple[np.ndarray, Seats]:
        """For each seat of these entities, which of them it is of. Short of `all_regions`, only the first counts."""
        rows, *columns = self.seats
        which, seat = spread_out(rows[entities], rows[entities + 1] - rows[entities])
        state, weight, place = (column[seat] for column in columns)
        if not all_regions:
            first, is_first = self.first_state[entities[which]], seat == rows[entities[which]]
            weight, place = np.bincount(which, weight)[which], np.where(state == first, place, first)
            which, state, weight, place = (column[is_first] for column in (which, first, weight, place))
        return which, Seats(offsets_of(which, len(entities)), state, weight, place)


def without_katakana_dots(texts: pl.Series) -> pl.Series:
    """The dot in ユニバーサル・スタジオ is a space, and takes as many bytes as the one that replaces it."""
    return texts.str.replace_all(r"([\p{Katakana}ー])・", "$1\u3000")


@functools.lru_cache(1)
def catalogue_of(kb: KnowledgeBase) -> Catalogue:
    # It imports shapely, which a model with no knowledge base can do without.
    from geo_ray.entities.regions import prefectures_called

    earth, entities = gazetteer(), kb.entities.with_row_index("entity")
    regions = entities.filter(kind=REGION)
    nearest = earth.places.state[earth.nearest_town(regions["lat"].to_numpy(), regions["lon"].to_numpy())]
    states = regions.select(prefectures_called(pl.col("title")).fill_null(pl.Series(nearest))).to_series()
    entity_of_state = np.full(len(earth.places.level), -1)
    entity_of_state[states] = regions["entity"]

    def states_called(names: pl.Series) -> np.ndarray:
        return names.replace_strict(regions["title"], states, default=-1, return_dtype=pl.Int64).to_numpy()

    points = entities.select(pl.when(~pl.col("kind").is_in([REGION, AREA])).then(pl.col("lat", "lon")))
    xyz = to_xyz(points["lat"].to_numpy(), points["lon"].to_numpy()).astype(np.float32)
    seats = entities.select("entity", "kind", "regions").explode("regions").drop_nulls().unnest("regions")
    entity, state = seats["entity"].to_numpy(), states_called(seats["region"])
    place, has_point = state.copy(), ~np.isnan(xyz[entity, 0])
    place[has_point] = earth.nearest_in_state(xyz[entity[has_point]], state[has_point])
    place = np.where(earth.places.state[earth.places.city[place]] == state, earth.places.city[place], place)
    weight = seats["weight"].to_numpy() * np.where(seats["kind"] == RELATED, RELATED_WEIGHT, 1)
    return Catalogue(
        _index(kb.mentions),
        entities["title"],
        xyz,
        states_called(entities["region"]),
        Seats(offsets_of(entity, len(entities)), state, weight, place),
        entity_of_state,
        None if kb.vectors is None else functools.partial(np.take, kb.vectors, axis=0),
    )


@functools.cache
def gazetteer_catalogue() -> Catalogue:
    earth = gazetteer()
    places, every, has_state = earth.places, np.arange(len(earth.places.level)), earth.places.state >= 0

    def vectors(entities: np.ndarray) -> np.ndarray:
        phases = (places.xyz[entities, :, None] * (2 * np.pi / WAVE_KM)).reshape(len(entities), 3 * len(WAVE_KM))
        return np.hstack([np.sin(phases), np.cos(phases)]) / np.sqrt(phases.shape[1])

    seated = np.flatnonzero(has_state)
    seats = Seats(offsets_of(seated, len(every)), places.state[seated], np.ones(len(seated)), places.city[seated])
    xyz = np.where(places.level[:, None] == TOWN, places.xyz, np.nan)
    return Catalogue(earth.names, earth.descriptions["title"], xyz, places.state, seats, every, vectors)


@functools.cache
def district_catalogue() -> Catalogue:
    return replace(gazetteer_catalogue(), names=gazetteer().districts)


def _index(mentions: pl.DataFrame) -> Names:
    """Spellings that differ only in case, width or spaces are one name."""
    mentions = mentions.with_columns(name=without_katakana_dots(mentions["mention"]))
    senses = mentions.group_by(key=pl.Series(hash_names(mentions["name"])), place="entity").agg(
        pl.max("name"), people=pl.sum("size"), use=pl.lit(MAIN), division=pl.lit(0)
    )
    return index_senses(senses.drop("key"))
