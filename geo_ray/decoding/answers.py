"""Answers: one town, and perhaps one area, for each subject."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from geo_ray.arrays import rows_of
from geo_ray.decoding.areas import choose_areas
from geo_ray.decoding.belief import IN_COUNTRY, IN_STATE, NEAR, Belief, masses
from geo_ray.decoding.choice import choose_towns
from geo_ray.decoding.reasons import REASONS, backing
from geo_ray.errors import UsageError
from geo_ray.evaluation.calibration import Calibration
from geo_ray.features.evidence import Evidence
from geo_ray.features.targets import Truth
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.atlas import Atlas
from geo_ray.places.tables import COUNTRY, TOWN, WORLD, Places

CONFIDENCES = "confidence", "admin1_confidence", "country_confidence"
# A language alone can settle the country.
SETTLED_COUNTRY = 0.85
GEOTAG = -2


class Answers(NamedTuple):
    town: np.ndarray  # a place, which may be an area's site
    area: np.ndarray  # -1 in the `cities` scheme
    level: np.ndarray  # how far the evidence goes
    confidences: np.ndarray  # [subjects, CONFIDENCES]
    reason_kinds: np.ndarray  # [subjects, REASONS]; -1 for none, or GEOTAG
    reason_places: np.ndarray


class Decoder:
    def __init__(
        self, places: Places, calibration: Mapping[str, Calibration], atlas: Atlas | None = None,
        is_exact: bool = False, within: Sequence[str] = (),
    ) -> None:
        """`is_exact`: the model was trained on the atlas's areas, and its calibration is for them."""
        self._places, self._atlas, self._is_exact = places, atlas, is_exact
        self._calibration = [calibration.get(name, Calibration()) for name in CONFIDENCES]
        if atlas:
            self._allowed = atlas.reaching(gazetteer().country_rows(list(within)) if within else None)
            if not self._allowed.any():
                raise UsageError(f"None of the regions lies in {', '.join(within)}.")

    def __call__(self, belief: Belief, evidence: Evidence) -> Answers:
        places, atlas, subjects = self._places, self._atlas, np.arange(len(belief.rows) - 1)
        if atlas:
            area, share = choose_areas(belief, atlas, places, self._is_exact, self._allowed)
            inside = atlas.area_of[belief.place] == area[rows_of(belief.rows)]
            town = choose_towns(belief, evidence, inside, places)
            town = np.where(town < 0, atlas.sites[area], town).astype(np.int32)
        else:
            area = np.full(len(subjects), -1)
            town = choose_towns(belief, evidence, np.ones(len(belief.place), bool), places)
        shares = masses(belief, town, subjects, places)[:, [NEAR, IN_STATE, IN_COUNTRY]]
        if atlas and atlas.areas.are_named:
            shares[:, 0] = share
        elif atlas:
            shares[:, 0] = masses(belief, atlas.sites[area].astype(np.int32), subjects, places)[:, NEAR]
        confidences = np.stack([fit(s) for fit, s in zip(self._calibration, shares.T, strict=True)], axis=1)
        confidences[:, 1] = confidences[:, 1:].min(axis=1)

        level, reasons = backing(evidence, town, places)
        level[(level == WORLD) & (confidences[:, 2] >= SETTLED_COUNTRY)] = COUNTRY
        kinds = np.where(reasons < 0, -1, evidence.kind[reasons])
        return Answers(town, area, level, confidences, kinds, evidence.place[reasons])

    def from_labels(self, truth: Truth) -> Answers:
        """What the input says itself, made no finer than a city. Every subject has a place."""
        places, subjects = self._places, np.arange(len(truth.place))
        level = places.level[truth.place]
        town = np.where(level == TOWN, places.core[truth.place], places.hubs[truth.place, 0])
        stated = Belief(np.arange(len(town) + 1), np.where(level == TOWN, town, truth.place).astype(np.int32), np.ones(len(town)))
        confidences = masses(stated, town, subjects, places)[:, [NEAR, IN_STATE, IN_COUNTRY]].clip(max=1)
        points = np.flatnonzero(level == TOWN)
        at_sea = points[~gazetteer().is_inhabited(truth.lat[points], truth.lon[points])]
        level[at_sea], confidences[at_sea] = WORLD, 0
        area = truth.area
        if self._atlas:
            likeliest, share = choose_areas(stated, self._atlas, places, True, self._allowed)
            confidences[:, 0] = np.where(area >= 0, 1, share * (level != TOWN))
            area = np.where(area >= 0, area, likeliest)
            area[points] = np.where(truth.area[points] < 0, self._atlas.areas.nearest(truth.lat[points], truth.lon[points]), area[points])
        kinds = np.full((len(town), REASONS), -1)
        kinds[:, 0] = GEOTAG
        return Answers(town, area, level, confidences, kinds, np.repeat(stated.place[:, None], REASONS, axis=1))
