"""Accuracy, distance and calibration figures, with bootstrap intervals."""

from typing import Any

import numpy as np
import polars as pl

from geo_ray.places.distance import NEAR_KM

BINS = 10
RESAMPLES = 500
# How each is shown.
FIGURES = {
    "acc161": ("within 161 km", "{:.1f}%"),
    "acc161_surest_half": ("  of the surest half", "{:.1f}%"),
    "median_km": ("median error", "{:,.0f} km"),
    "mean_km": ("mean error", "{:,.0f} km"),
    "accuracy": ("right region", "{:.1f}%"),
    "country_accuracy": ("right country", "{:.1f}%"),
    "calibration_error": ("calibration error", "{:.3f}"),
    "brier": ("Brier score", "{:.3f}"),
}


def measure(outcomes: pl.DataFrame) -> dict[str, Any]:
    """`outcomes`: km, in_region, in_country, confidence, and as_promised (what the confidence was of)."""
    # In a fixed order, so that the figures do not depend on how the input was split.
    ordered = outcomes.sort("confidence", pl.col("km").hash(), pl.exclude("confidence"))
    columns = {
        name: ordered[name].to_numpy() for name in ("km", "in_region", "in_country", "confidence", "as_promised")
    }
    figures = _figures(columns)
    generator = np.random.default_rng(0)
    draws = (np.sort(generator.integers(len(ordered), size=len(ordered))) for _ in range(RESAMPLES))
    resampled = [_figures({name: column[rows] for name, column in columns.items()}) for rows in draws]
    intervals = {name: np.percentile([f[name] for f in resampled], [2.5, 97.5]).round(4).tolist() for name in figures}
    return {"n": len(ordered), **{name: round(value, 4) for name, value in figures.items()}, "intervals": intervals}


def _figures(columns: dict[str, np.ndarray]) -> dict[str, float]:
    """Rows are in order of confidence."""
    km, gap = columns["km"], columns["confidence"] - columns["as_promised"]
    figures = {
        "accuracy": 100 * columns["in_region"].mean(),
        "acc161": 100 * (km <= NEAR_KM).mean(),
        "acc161_surest_half": 100 * (km[len(km) // 2 :] <= NEAR_KM).mean(),
        "mean_km": km.mean(),
        "median_km": np.median(km),
        "country_accuracy": 100 * columns["in_country"].mean(),
        "calibration_error": sum(abs(part.sum()) for part in np.array_split(gap, BINS)) / len(gap),
        "brier": (gap**2).mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def in_words(figures: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """Each figure and its interval as they are shown, by label."""
    return {
        label: (form.format(figures[name]), " to ".join(map(form.format, figures["intervals"][name])))
        for name, (label, form) in FIGURES.items()
    }
