"""Compare answers with the truth."""

from typing import TYPE_CHECKING

import polars as pl

from geo_ray.decoding.answers import CONFIDENCES, Answers
from geo_ray.evaluation.calibration import fit_calibration
from geo_ray.features.targets import Truth
from geo_ray.places.distance import NEAR_KM, distance_km
from geo_ray.places.tables import Places

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas


def outcomes_of(answers: Answers, truth: Truth, places: Places, areas: "Areas | None") -> pl.DataFrame:
    if areas:
        km = distance_km(truth.lat, truth.lon, areas.lat[answers.area], areas.lon[answers.area])
        answered, true = answers.area, truth.area
    else:
        km = distance_km(truth.lat, truth.lon, places.lat[answers.town], places.lon[answers.town])
        answered, true = places.metro[answers.town], places.metro[truth.place]
    in_region = answered == true
    return pl.DataFrame(
        {
            "km": km,
            "in_region": in_region,
            "in_state": places.state[answers.town] == places.state[truth.place],
            "in_country": places.country[answers.town] == places.country[truth.place],
            "as_promised": in_region if areas and areas.are_named else km <= NEAR_KM,
            "confidence": answers.confidences[:, 0].round(4),
            **{f"share_{number}": share for number, share in enumerate(answers.shares.T)},
            "true_region": true.astype(int),
            "answered_region": answered.astype(int),
            "true_place": truth.place.astype(int),
            "reason": answers.reason_kinds[:, 0].astype(int),
        }
    )


def calibrate(outcomes: pl.DataFrame) -> dict[str, list[float]]:
    ordered = outcomes.sort(pl.all())
    shares, events = ordered.select("^share_.*$").to_numpy(), ordered["as_promised", "in_state", "in_country"]
    return {
        name: fit_calibration(shares, own, event.to_numpy())
        for (name, own), event in zip(CONFIDENCES.items(), events, strict=True)
    }
