"""Link the mentions in posts and profiles to a knowledge base's entities, and say how far each can be trusted."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import offsets_of
from geo_ray.config import EntitiesConfig
from geo_ray.entities.agreement import agreement
from geo_ray.entities.catalogue import Catalogue, catalogue_of, district_catalogue, gazetteer_catalogue
from geo_ray.entities.finders import FINDERS, Finder, find_in_dictionary, names_of
from geo_ray.entities.knowledge_base import KnowledgeBase
from geo_ray.entities.odds import log_odds
from geo_ray.places.distance import TOWN_KM
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import STATE, TOWN

FIELDS = "text", "user_location", "user_description"
# BACKGROUND is the profile location as the gazetteer reads it, which only helps to choose among candidates.
IN_TEXT, IN_LOCATION, IN_DESCRIPTION, BACKGROUND = range(4)
FIELD_LOG_ODDS = -1.7, -0.8, -2.5, -0.8
# The column of subjects that holds given links: lists of `start`, `end`, `mention` and `entity`.
GIVEN = "links"
GIVEN_ODDS = 10.0
DISTRICT_ODDS = 0.6
DISTRICT_KEYS = 1 << 40  # past those of any knowledge base
SIZE_POWER = 0.6  # a place ten times as large is meant four times as often
MOST_NAMES = 48  # in one field of one subject
# The dictionary also finds names that are mostly plain words. Below these odds they are evidence, but no link.
LINK_ODDS = 0.3

_find_in_profile = functools.partial(find_in_dictionary, in_prose=False)


class Links(NamedTuple):
    mentions: pl.DataFrame  # those of the text, in order: row, start, end (in bytes), name and the chosen entity
    beliefs: pl.DataFrame  # row, field, place, reach, and weight: about the chance that the subject is there

    def counts(self, subjects: int) -> pl.Series:
        return pl.Series(np.bincount(self.mentions["row"].to_numpy(), minlength=subjects))


class Linker:
    def __init__(self, config: EntitiesConfig, kb: KnowledgeBase | None) -> None:
        self.config, self.kb, self._catalogue = config, kb, kb and catalogue_of(kb)

    @property
    def catalogue(self) -> Catalogue:
        return self._catalogue or gazetteer_catalogue()

    def __call__(self, fields: Mapping[str, pl.Series], given: pl.Series | None = None) -> Links:
        catalogue, finder = self.catalogue, self.config.finder or "dictionary"
        text, location, description = (fields[name] for name in FIELDS)
        in_text = _found(FINDERS[finder], text, catalogue, IN_TEXT) if given is None else _given(given, catalogue)
        found = [
            (in_text, catalogue),
            (_found(_find_in_profile, location, catalogue, IN_LOCATION), catalogue),
            (_found(find_in_dictionary, description, catalogue, IN_DESCRIPTION), catalogue),
        ]
        if self.kb and self.config.context:
            found.append((_found(_find_in_profile, location, gazetteer_catalogue(), BACKGROUND), gazetteer_catalogue()))
        if self.config.districts and given is None:
            found.append((_districts_in(text, in_text), district_catalogue()))
        options = pl.concat(_seated(candidates, own, self.config.all_regions) for candidates, own in found)
        weighed = _weigh(options, len(text), self.config.context)
        beliefs = weighed.filter(pl.col("field") != BACKGROUND).group_by("row", "field", "place", maintain_order=True)
        return Links(
            _choose(in_text, weighed, LINK_ODDS if finder == "dictionary" else 0),
            beliefs.agg(pl.min("reach"), pl.sum("weight")),
        )


def _found(find: Finder, texts: pl.Series, catalogue: Catalogue, field: int) -> pl.DataFrame:
    """A row for each candidate of each mention, which share its `odds` by size. Equal `key`s are one name."""
    spans = find(texts, catalogue.names)
    mention, entity, size = catalogue.candidates(spans.name)
    size = size**SIZE_POWER
    odds = np.exp(FIELD_LOG_ODDS[field] + log_odds(spans, texts, catalogue.names))[mention]
    columns = {**{name: column[mention] for name, column in spans._asdict().items()}, "entity": entity}
    key = -1 - pl.col("name") if field == BACKGROUND else pl.col("name")
    candidates = pl.DataFrame(columns).cast(pl.Int64)
    return candidates.with_columns(odds=odds * size / np.bincount(mention, size)[mention], field=field, key=key)


def _districts_in(texts: pl.Series, named: pl.DataFrame) -> pl.DataFrame:
    """Those that are not within a name that is `named` already. Few are known words, so words do not bound them."""
    found = _found(functools.partial(find_in_dictionary, in_words=False), texts, district_catalogue(), IN_TEXT)
    # Plain words, such as 水道, are districts somewhere too.
    found = found.filter(district_catalogue().names.distinctness[found["name"].to_numpy()] >= 0)
    pairs = found.select("row", "start", "end").unique().join(named.select("row", "start", "end").unique(), "row")
    within = pairs.filter(pl.col("start_right") <= pl.col("start"), pl.col("end_right") >= pl.col("end"))
    return found.join(within, ["row", "start"], "anti", maintain_order="left").with_columns(
        pl.col("key") + DISTRICT_KEYS, pl.col("odds") * DISTRICT_ODDS
    )


def _given(given: pl.Series, catalogue: Catalogue) -> pl.DataFrame:
    links = given.to_frame(GIVEN).with_columns(row=pl.int_range(pl.len())).explode(GIVEN).drop_nulls().unnest(GIVEN)
    name = names_of(links["mention"], catalogue.names)
    # Past the keys of all names, since one name may be given two entities.
    key = pl.col("entity") + len(catalogue.names.words)
    return links.select("row", "start", "end", name=name, entity="entity", odds=GIVEN_ODDS, field=IN_TEXT, key=key)


def _seated(candidates: pl.DataFrame, catalogue: Catalogue, all_regions: bool) -> pl.DataFrame:
    """An option for each region of each candidate. A name that comes again is one option."""
    candidates = candidates.group_by("row", "field", "key", "entity", maintain_order=True).agg(pl.max("odds"))
    numbered = candidates.with_columns(number=pl.struct("row", "key").rle_id())
    candidates = candidates.filter(numbered.select(pl.col("number") - pl.min("number").over("row") < MOST_NAMES)[:, 0])
    which, seats = catalogue.seats_of(candidates["entity"].to_numpy(), all_regions)
    options, places = candidates[which], gazetteer().places
    xyz = catalogue.xyz[options["entity"].to_numpy()].astype(np.float32)
    is_in_town = np.linalg.norm(xyz - places.xyz[seats.place], axis=1) < TOWN_KM
    return options.with_columns(
        odds=pl.col("odds") * seats.weight,
        state=seats.state.astype(int),
        place=seats.place.astype(int),
        reach=np.maximum(places.level[seats.place], np.where(is_in_town, TOWN, STATE)),
        xyz=xyz,
    )


def _weigh(options: pl.DataFrame, subjects: int, with_context: bool) -> pl.DataFrame:
    """Add each option's `score`, and its `weight`: its share among the options of its field and none of them."""
    options = options.sort("row", maintain_order=True)
    row, key, odds, state, xyz = (options[name].to_numpy() for name in ("row", "key", "odds", "state", "xyz"))
    gain = agreement(offsets_of(row, subjects), key, odds, state, xyz) if with_context else 0
    score = pl.col("score")
    return options.with_columns(score=odds * np.exp(gain)).with_columns(
        weight=score / (1 + score.sum().over("row", "field"))
    )


def _choose(candidates: pl.DataFrame, weighed: pl.DataFrame, least_odds: float) -> pl.DataFrame:
    """Each mention's best candidate. With nothing to agree with, that is the one with the most links."""
    keys, score = ("row", "key", "entity"), pl.col("odds") * pl.col("gain").fill_null(1)
    gains = weighed.filter(field=IN_TEXT).group_by(keys).agg(gain=pl.sum("score") / pl.sum("odds"))
    candidates = candidates.join(gains, on=keys, how="left", maintain_order="left")
    ranked = candidates.filter(score.sum().over("row", "start") >= least_odds).sort("row", "start", -score, "entity")
    return ranked.filter(pl.struct("row", "start").is_first_distinct()).select("row", "start", "end", "name", "entity")
