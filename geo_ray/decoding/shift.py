"""How an archive's census differs from what a model expects."""

import msgspec
import numpy as np
import polars as pl

from geo_ray.decoding.census import LEAST_USERS, as_shares
from geo_ray.decoding.elsewhere import Elsewhere
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import STATE

# A column of subjects: the archive's Shift, as JSON.
SHIFT = "shift"
# The share of the counted profiles that name the right state.
TRUTHFUL = 0.85
# Profiles are a biased sample, so a state is crowded only by what it has past several times its share, and a few more.
CROWDED, CHANCE_USERS = 5, 3
LEAST_CROWDING, MOST_CROWDING = 0.15, 0.95
LEAST_STRANGERS, LEAST_CONTRAST = 0.1, 0.3
# What a trained model leaves for states that its users did not name.
UNSEEN = 0.02
# A model from before format 4 has no census, and was calibrated with little room for strangers.
UNCOUNTED_DOUBT = 0.1


class Shift(msgspec.Struct, frozen=True):
    strangers: float  # the share of the users who could be anywhere, and are not like those that it was trained on
    states: tuple[int, ...] = ()  # the crowded ones, the most crowded first
    crowds: tuple[float, ...] = ()  # each one's excess, as a share of all users

    @classmethod
    def of(cls, subjects: pl.DataFrame) -> "Shift | None":
        written = subjects[SHIFT].first() if SHIFT in subjects else None
        return msgspec.json.decode(written, type=cls) if isinstance(written, bytes) else None

    def marked_on(self, subjects: pl.DataFrame) -> pl.DataFrame:
        return subjects.with_columns(pl.lit(msgspec.json.encode(self)).alias(SHIFT))


class Expectation:
    def __init__(self, posters: np.ndarray, trained: pl.DataFrame | None, elsewhere: Elsewhere | None, doubt: float):
        """`posters` is each place's share of all who post, and `trained` the census of a trained model's users.

        Until an archive has been counted, the strangers are `doubt`, or less the more of the world the model knows.
        """
        posters = posters * (gazetteer().places.level == STATE)
        self._posters, self._elsewhere = posters, elsewhere if doubt else None
        self._is_uncounted = bool(elsewhere) and trained is None
        shares = posters * elsewhere.known[: len(posters)] if elsewhere else posters
        shares = shares if trained is None else as_shares(trained, len(posters)) * (posters > 0)
        self._trained = shares / max(shares.sum(), 1e-30) * (1 - UNSEEN) + posters * UNSEEN
        strangers = _settled(doubt * (1 - elsewhere.of_world) ** 4 if elsewhere else 0)
        self.unshifted = Shift(strangers * (UNCOUNTED_DOUBT if self._is_uncounted else 1))

    def shares(self, strangers: float) -> np.ndarray:
        """The share of each state that the model's beliefs take for granted."""
        return self._trained * (1 - strangers) + self._posters * strangers

    def shift_to(self, census: pl.DataFrame) -> Shift | None:
        """None if an archive with this census is as the model expects, or too small to tell."""
        users = int(census["users"].sum()) if len(census) else 0
        shift = self._estimate(as_shares(census, len(self._posters)), users) if users >= LEAST_USERS else None
        return None if shift == self.unshifted else shift

    def _estimate(self, found: np.ndarray, users: float) -> Shift:
        strangers = 0.0
        if self._elsewhere:
            known, world = self._elsewhere.known[: len(found)], self._elsewhere.of_world
            # With two standard errors to spare.
            inside = found @ known + 2 * np.sqrt(found @ known * max(1 - found @ known, 0) / users)
            strangers = _settled((self._trained @ known - inside) / max(self._trained @ known - world, LEAST_CONTRAST))
        expected = self.shares(strangers)
        excess = (found - CROWDED * expected - CHANCE_USERS / users).clip(min=0)
        if excess.sum() < LEAST_CROWDING or self._is_uncounted:
            return Shift(strangers)
        states = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess)]
        crowds = excess / excess.sum() * min((found - expected)[states].sum() / TRUTHFUL, MOST_CROWDING)
        return Shift(strangers, tuple(states.tolist()), tuple(crowds[states].tolist()))


def _settled(strangers: float) -> float:
    return min(float(strangers), 1.0) if strangers >= LEAST_STRANGERS else 0.0
