"""Answers as the columns that users get."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from geo_ray.decoding.answers import CONFIDENCES, GEOTAG, Answers
from geo_ray.features.evidence import KINDS
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.atlas import towns_of
from geo_ray.places.tables import COUNTRY, STATE, TOWN, Places

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

RESOLUTIONS = pl.Series(["city", "admin1", "country", "none"])
# For each kind of evidence: how a piece is told, and how one that stands in for a wider area is.
_PHRASES = {
    "location": ("profile names ", "profile names the area of "),
    "description": ("description names ", "description names the area of "),
    "text": ("text names ", "text names the area of "),
    "context": ("language or time zone suggests ",) * 2,
    "encoder": ("wording suggests ",) * 2,
    "contacts": (" contacts near ", " contact near "),  # after their number; the second is for one
    "shared": ("shares contacts with users near ",) * 2,
}
# GEOTAG and NO_REASON count from the end.
_OPENINGS = pl.Series([*(phrase for kind in KINDS for phrase in _PHRASES[kind]), "geotagged in ", None, None, None])


def to_columns(answers: Answers, places: Places, areas: "Areas | None", min_confidence: float) -> pl.DataFrame:
    descriptions = gazetteer().descriptions
    town = towns_of(answers.town, places)
    named = descriptions[town]
    if areas:
        lat, lon, region = areas.lat[answers.area], areas.lon[answers.area], pl.Series(areas.names)[answers.area]
    else:
        lat, lon, region = places.lat[town], places.lon[town], named["name"]
    confidences = answers.confidences.round(4)
    is_given = confidences[:, 0] >= min_confidence
    level = np.where(is_given, answers.level, len(RESOLUTIONS) - 1)

    def where(given: np.ndarray, values: pl.Series) -> pl.Series:
        return values if given.all() else values.set(pl.Series(~given), None)

    def reason(slot: int) -> pl.Series:
        people = answers.reason_people[:, slot]
        opening = _OPENINGS.gather(
            2 * answers.reason_kinds[:, slot] + (answers.reason_is_vague[:, slot] | (people == 1))
        )
        if (counted := np.flatnonzero(people)).size:
            opening.scatter(counted, pl.Series(people[counted]).cast(pl.String) + opening.gather(counted))
        return opening.rename(str(slot)) + descriptions["title"].gather(answers.reason_places[:, slot])

    reasons = pl.DataFrame(map(reason, range(answers.reason_kinds.shape[1])))
    evidence = reasons.select(pl.concat_str(pl.all(), separator="; ", ignore_nulls=True)).to_series()
    return pl.DataFrame(
        {
            "lat": where(is_given, pl.Series(lat.round(5))),
            "lon": where(is_given, pl.Series(lon.round(5))),
            "region": where(is_given, region),
            "resolution": RESOLUTIONS.gather(level),
            "city": where(level == TOWN, named["name"]),
            "geonames_id": where(level == TOWN, named["geonames_id"]),
            "admin1": where(level <= STATE, named["admin1"]),
            "admin1_code": where(level <= STATE, named["admin1_code"]),
            "country": where(level <= COUNTRY, named["country"]),
            **dict(zip(CONFIDENCES, confidences.T, strict=True)),
            "source": pl.Series(["model", "geotag"]).gather((answers.reason_kinds[:, 0] == GEOTAG).astype(int)),
            "evidence": where(is_given, evidence),
        }
    )
