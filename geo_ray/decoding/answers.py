"""Answers: one town, and perhaps one area, for each subject."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import rows_of
from geo_ray.decoding.areas import choose_areas
from geo_ray.decoding.belief import IN_COUNTRY, IN_STATE, NEAR, Belief, shares_at
from geo_ray.decoding.choice import choose_towns
from geo_ray.decoding.reasons import REASONS, finest_levels, people_behind, strongest_pieces
from geo_ray.errors import UsageError
from geo_ray.evaluation.calibration import calibrated
from geo_ray.features.evidence import Evidence
from geo_ray.features.targets import Truth
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.atlas import Atlas
from geo_ray.places.tables import COUNTRY, TOWN, WORLD, Places

# Each confidence, and the share of belief that it comes from.
CONFIDENCES = {"confidence": NEAR, "admin1_confidence": IN_STATE, "country_confidence": IN_COUNTRY}
# A language alone can settle the country.
SETTLED_COUNTRY = 0.85
NO_REASON, GEOTAG = -1, -2


class Answers(NamedTuple):
    town: np.ndarray  # a place, which may be an area's site
    area: np.ndarray  # -1 in the `cities` scheme
    level: np.ndarray  # how far the evidence goes
    shares: np.ndarray  # [subjects, 4] as `shares_at` gives them; with named areas, NEAR is the area's share
    confidences: np.ndarray  # [subjects, CONFIDENCES]
    reason_kinds: np.ndarray  # [subjects, REASONS] a kind of evidence, NO_REASON or GEOTAG
    reason_places: np.ndarray
    reason_is_vague: np.ndarray  # the place stands in for a wider area
    reason_people: np.ndarray  # how many contacts

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            {name: own.astype(kind) for (name, kind), own in zip(ANSWER_COLUMNS.items(), self, strict=True)}
        )

    @classmethod
    def of_frame(cls, frame: pl.DataFrame) -> "Answers":
        return cls(*(frame[name].to_numpy() for name in ANSWER_COLUMNS))


_TYPES = np.int32, np.int32, np.int8, np.float64, np.float64, np.int8, np.int32, np.int8, np.int32
ANSWER_COLUMNS = {f"answer.{name}": kind for name, kind in zip(Answers._fields, _TYPES, strict=True)}


class Decoder:
    def __init__(
        self, places: Places, atlas: Atlas | None, is_exact: bool, within: Sequence[str], by_mass: bool
    ) -> None:
        """`is_exact`: the model was trained to tell the atlas's areas apart. Not `by_mass`, the likeliest town wins."""
        self._by_mass = by_mass
        self._places, self._atlas, self._is_exact = places, atlas, is_exact
        if atlas:
            self._allowed = atlas.reaching(gazetteer().country_rows(list(within)) if within else None)
            if not self._allowed.any():
                raise UsageError(f"None of the regions lies in {', '.join(within)}.")

    def __call__(self, belief: Belief, evidence: Evidence, calibration: Mapping[str, list[float]]) -> Answers:
        places = self._places
        town, area, shares = self._choose(belief, evidence)
        near, in_state, in_country = (
            calibrated(shares, own, calibration.get(name)) for name, own in CONFIDENCES.items()
        )
        level = np.maximum(finest_levels(evidence, town, near, places), places.level[places.city[town]])
        level[(level == WORLD) & (in_country >= SETTLED_COUNTRY)] = COUNTRY
        confidences = np.column_stack([near, np.minimum(in_state, in_country), in_country])
        pieces = strongest_pieces(evidence, town, places)
        pieces[level == WORLD] = -1
        kinds, named = np.where(pieces < 0, NO_REASON, evidence.kind[pieces]), places.city[evidence.place[pieces]]
        is_vague, people = evidence.reach[pieces] > places.level[named], people_behind(evidence, pieces, places)
        return Answers(town, area, level, shares, confidences, kinds, named, is_vague, people)

    def from_labels(self, truth: Truth) -> Answers:
        """What the input says itself, made no finer than a city. Every subject has a place."""
        places = self._places
        level, named = places.level[truth.stated], truth.stated.astype(np.int32)
        town = np.where(level == TOWN, named, places.hubs[named, 0])
        stated = Belief(np.arange(len(town) + 1), named, np.ones(len(town)))
        shares = shares_at(stated, town, places)
        points = np.flatnonzero(level == TOWN)
        at_sea = points[~gazetteer().is_inhabited(truth.lat[points], truth.lon[points])]
        level[at_sea], shares[at_sea] = WORLD, 0
        area = truth.area.copy()
        if self._atlas:
            wide, outside = np.isnan(truth.lat), (area < 0) & ~np.isnan(truth.lat)
            likeliest, share = choose_areas(stated, self._atlas, places, True, self._allowed)
            shares[:, NEAR] = np.where(wide, share, area >= 0)
            area[wide], area[outside] = (
                likeliest[wide],
                self._atlas.areas.nearest(truth.lat[outside], truth.lon[outside]),
            )
        kinds = np.tile([GEOTAG] + [NO_REASON] * (REASONS - 1), (len(town), 1))
        confidences = shares[:, list(CONFIDENCES.values())]
        nothing = np.zeros_like(kinds)
        return Answers(
            town, area, level, shares, confidences, kinds, np.tile(named[:, None], REASONS), nothing, nothing
        )

    def _choose(self, belief: Belief, evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        places, atlas = self._places, self._atlas
        if not atlas:
            town = choose_towns(belief, evidence, None, places, self._by_mass)
            return town, np.full(len(town), -1), shares_at(belief, town, places)
        area, share = choose_areas(belief, atlas, places, self._is_exact, self._allowed)
        site = atlas.sites[area].astype(np.int32)
        is_inside = atlas.area_of[belief.place] == area[rows_of(belief.rows)]
        town = choose_towns(belief, evidence, is_inside & (belief.place < gazetteer().world), places, self._by_mass)
        town = np.where(town < 0, site, town)
        shares = shares_at(belief, town, places)
        shares[:, NEAR] = share if atlas.areas.are_named else shares_at(belief, site, places)[:, NEAR]
        return town, area, shares
