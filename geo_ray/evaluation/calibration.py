"""Turn a share of belief into the chance of being right (Platt scaling)."""

from typing import NamedTuple

import numpy as np

# Pulls a fit towards no change, so that a handful of users cannot bend it far.
PULL = 3.0
CERTAINTY = 1e-4


class Calibration(NamedTuple):
    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, belief: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-self.slope * _logit(belief) - self.shift))

    @classmethod
    def fit(cls, belief: np.ndarray, was_right: np.ndarray) -> "Calibration":
        from scipy.optimize import minimize

        logit, sign = _logit(belief), np.where(was_right, -1, 1)

        def loss(line: np.ndarray) -> float:
            misfit = np.logaddexp(0, sign * (line[0] * logit + line[1])).sum()
            return misfit + PULL * ((line[0] - 1) ** 2 + line[1] ** 2)

        return cls(*minimize(loss, [1, 0], bounds=[(0.2, 5), (-5, 5)]).x.tolist())


def _logit(belief: np.ndarray) -> np.ndarray:
    belief = np.clip(belief.astype(np.float64), CERTAINTY, 1 - CERTAINTY)
    return np.log(belief / (1 - belief))
