"""Turn a share of belief into the chance of being right: beta calibration (Kull et al., 2017), with covariates."""

import numpy as np

# Pulls a fit towards no change, so that a handful of users cannot bend it far.
PULL = 3.0
CERTAINTY = 1e-4


def calibrated(shares: np.ndarray, own: int, weights: list[float] | None) -> np.ndarray:
    """shares: [subjects, events]. The chance of event `own`; the other shares say how the belief is spread."""
    terms = _terms(shares, own)
    return 1 / (1 + np.exp(-(terms * (weights or _no_change(terms))).sum(axis=1)))


def fit_calibration(shares: np.ndarray, own: int, happened: np.ndarray) -> list[float]:
    from scipy.optimize import minimize

    terms = _terms(shares, own) * np.where(happened, -1, 1)[:, None]
    start = _no_change(terms)
    # The other shares may only nudge, or the fit would hold for no archive but its own.
    pull = PULL * np.where(np.arange(len(start)) < 3, 1, 10)

    def loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, terms @ weights).sum() + pull @ (weights - start) ** 2

    bounds = [(0.1, None)] * 2 + [(None, None)] * (len(start) - 2)
    return minimize(loss, start, bounds=bounds).x.round(5).tolist()


def _terms(shares: np.ndarray, own: int) -> np.ndarray:
    share = shares[:, own].clip(CERTAINTY, 1 - CERTAINTY)
    others = np.delete(shares, own, axis=1).clip(0.02, 0.98)
    return np.column_stack([np.log(share), -np.log(1 - share), np.ones(len(share)), np.log(others / (1 - others))])


def _no_change(terms: np.ndarray) -> np.ndarray:
    return (np.arange(terms.shape[1]) < 2).astype(float)
