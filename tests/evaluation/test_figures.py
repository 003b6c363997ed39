import numpy as np
import polars as pl
import pytest

from geo_ray.evaluation.calibration import calibrated, fit_calibration
from geo_ray.evaluation.metrics import measure


def test_figures_worked_by_hand():
    hits = [True] * 15 + [False] * 5
    outcomes = pl.DataFrame(
        {"km": [10.0] * 15 + [1000.0] * 5, "confidence": [0.9] * 10 + [0.8] * 5 + [0.3] * 5}
    ).with_columns(in_region=False, in_country=True, as_promised=pl.Series(hits))
    figures = measure(outcomes)
    expected = {"n": 20, "acc161": 75, "accuracy": 0, "country_accuracy": 100, "mean_km": 257.5, "median_km": 10}
    assert expected.items() <= figures.items()
    # In bins of two. The third holds a miss at 0.3 and a hit at 0.8.
    assert figures["calibration_error"] == pytest.approx((4 * 0.3 + 0.1 + 4 * 0.2 + 10 * 0.1) / 20)
    assert figures["brier"] == pytest.approx((10 * 0.01 + 5 * 0.04 + 5 * 0.09) / 20)
    assert figures["intervals"]["acc161"][0] < 75 < figures["intervals"]["acc161"][1]
    assert measure(outcomes.reverse()) == figures


def test_calibration_mends_overconfidence():
    chance = np.random.default_rng(0)
    shares = chance.uniform(0.05, 0.95, (20_000, 4))
    truth = shares[:, 0] ** 2
    weights = fit_calibration(shares, 0, chance.random(len(truth)) < truth)
    assert np.abs(calibrated(shares, 0, weights) - truth).mean() < 0.015
    assert calibrated(shares, 0, None) == pytest.approx(shares[:, 0])
