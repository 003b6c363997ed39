"""Which users are held out, by a hash of their id that never changes."""

import numpy as np
import polars as pl

from geo_ray.config import TrainConfig
from geo_ray.text.hashing import hash_exactly

# The ranker is fitted on FIT users and calibrated on others. DEV users serve only to report on.
# UNLABELLED users take part in the graph alone.
FIT, CALIBRATION, DEV, UNLABELLED = range(4)


def roles(subjects: pl.DataFrame, config: TrainConfig, hold_out_dev: bool = True) -> np.ndarray:
    keys = owners(subjects)
    is_dev = hold_out_dev & (draw(keys, "dev") < config.dev_share)
    return np.select([is_dev, draw(keys, "calibration") < config.calibration_share], [DEV, CALIBRATION], FIT)


def folds(subjects: pl.DataFrame, count: int) -> np.ndarray:
    return pl.DataFrame({"fold_draw": fold_draws(subjects)}).select(fold_among(count)).to_series().to_numpy()


def fold_draws(subjects: pl.DataFrame) -> np.ndarray:
    """Kept as `fold_draw` by tables that have no ids, it settles a row's fold for any number of folds."""
    return draw(owners(subjects), "fold")


def fold_among(count: int) -> pl.Expr:
    return (pl.col("fold_draw") * count).cast(pl.Int64)


def owners(subjects: pl.DataFrame) -> pl.Series:
    """Whose each row is. Posts with no author go by their words, so that copies stay together."""
    return subjects.select(pl.coalesce("user_id", "text", "user_location")).to_series()


def draw(keys: pl.Series, purpose: str) -> np.ndarray:
    """A number in [0, 1) for each key. Draws for different purposes are independent."""
    return (hash_exactly(keys.fill_null("") + f"/{purpose}") >> np.uint64(11)) / 2.0**53
