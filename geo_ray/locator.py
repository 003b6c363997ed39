"""A saved model, ready to use: posts in, located rows out."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged
from geo_ray.config import By, Config, Unit
from geo_ray.decoding.answers import Answers, Decoder
from geo_ray.decoding.belief import rank
from geo_ray.decoding.columns import to_columns
from geo_ray.decoding.elsewhere import Elsewhere
from geo_ray.decoding.outcomes import outcomes_of
from geo_ray.encoders import EncoderWitness
from geo_ray.errors import UsageError
from geo_ray.features.featuriser import Featuriser
from geo_ray.features.targets import Truth, likelihoods, place_labels
from geo_ray.places.regions.atlas import Atlas, with_sites
from geo_ray.places.regions.schemes import scheme_areas
from geo_ray.places.tables import Places
from geo_ray.posts.labels import labels_of
from geo_ray.posts.records import read_records
from geo_ray.posts.schema import KEPT
from geo_ray.posts.subjects import distinct_posts, subjects_of
from geo_ray.saved_model import Model

if TYPE_CHECKING:
    import pandas as pd

# Few enough that their candidates' features stay in the processor's cache.
SUBJECTS_AT_ONCE = 4096
POST_KEYS = "post_id", "user_id", "created_at", "is_retweet"


class Locator:
    def __init__(self, model: Model, config: Config | None = None) -> None:
        self.model, self.config = model, config or Config()
        self.areas = scheme_areas(self.config.regions) if self.config.regions.scheme else model.areas
        if self.areas and model.areas and self.config.regions.scheme and model.areas.stands_for(self.areas):
            self.areas = model.areas

    def locate(self, posts: Any, by: By | None = None) -> "pd.DataFrame":
        """Locate dicts, a DataFrame or an Arrow table, taken as the whole corpus. Rows keep their order."""
        table = read_records(posts, self.config.input)
        has_users = table["user_id"].count() > 0 or table.is_empty()
        return self.locate_posts(table, self.choose_by(by or self.config.by, has_users)).to_pandas()

    def choose_by(self, asked: By | None, has_users: bool) -> By:
        if asked not in (None, "user", "post", "author"):
            raise UsageError(f"Locate by user, post or author, not by {asked}.")
        return choose_by(asked, self.model.unit, has_users)

    def locate_posts(self, posts: pl.DataFrame, by: By) -> pl.DataFrame:
        """One row for each user or post. By user or author, `posts` holds all of each user's posts."""
        posts = distinct_posts(posts)
        unit = unit_of(by)
        subjects = subjects_of(posts, unit)
        located = self._locate_subjects(subjects, place_labels(labels_of(posts, unit), self.areas))
        if by == "author":
            homes = located.with_columns(subjects["user_id"])
            subjects = subjects_of(posts, "post")
            located = subjects[["user_id"]].join(homes, on="user_id", how="left", maintain_order="left").drop("user_id")
            if (anonymous := subjects["user_id"].is_null()).any():
                located = _merge(located.filter(~anonymous), self.locate_posts(posts.filter(anonymous), "post")[located.columns], anonymous.to_numpy())
        rows = subjects[["user_id"] if by == "user" else list(POST_KEYS)].hstack(located)
        kept = (subjects[KEPT + name].rename(f"input_{name}" if name in rows else name) for name in self.config.input.keep)
        return rows.hstack(list(kept))

    def judge(self, examples: pl.DataFrame) -> pl.DataFrame:
        """The outcome for each labelled subject. The model sees none of the labels."""
        truth = place_labels(examples, self.areas)
        usable = truth.is_usable(self.areas)
        answers = self._answer(examples.filter(usable))
        return outcomes_of(answers, truth.where(usable), self._places, self.areas)

    def ranking_examples(self, examples: pl.DataFrame) -> dict[str, Ragged]:
        """What a ranker learns from: each candidate's features, and how well it accounts for the label."""
        _, candidates = self._featuriser(examples)
        fits = likelihoods(candidates, place_labels(examples, self.areas), self._places, self._atlas)
        features = candidates.features.astype(np.float16)
        return {
            "features": Ragged(candidates.rows * features.shape[1], features.ravel()),
            "likelihood": Ragged(candidates.rows, fits.astype(np.float32)),
        }

    def prepare(self) -> None:
        """Build now what is otherwise built on first use, so that a bad setting fails before any work."""
        _ = self._featuriser, self._decoder

    def _locate_subjects(self, subjects: pl.DataFrame, truth: Truth) -> pl.DataFrame:
        is_stated = truth.place >= 0
        describe = functools.partial(
            to_columns, places=self._places, areas=self.areas, min_confidence=self.config.output.min_confidence
        )
        if not is_stated.any():
            return describe(self._answer(subjects))
        inferred, stated = self._answer(subjects.filter(~is_stated)), self._decoder.from_labels(truth.where(is_stated))
        return _merge(describe(inferred), describe(stated), is_stated)

    def _answer(self, subjects: pl.DataFrame) -> Answers:
        def parts() -> Iterator[Answers]:
            for start in range(0, max(len(subjects), 1), SUBJECTS_AT_ONCE):
                evidence, candidates = self._featuriser(subjects[start : start + SUBJECTS_AT_ONCE])
                belief = rank(candidates, self.model.ranker)
                yield self._decoder(self._elsewhere(belief, candidates) if self._elsewhere else belief, evidence)

        return Answers(*map(np.concatenate, zip(*parts(), strict=True)))

    @functools.cached_property
    def _atlas(self) -> Atlas | None:
        return Atlas(self.areas, self._places) if self.areas else None

    @functools.cached_property
    def _places(self) -> Places:
        return with_sites(self.model.areas, None if self.areas is self.model.areas else self.areas)

    @functools.cached_property
    def _featuriser(self) -> Featuriser:
        witness = self.model.encoder and EncoderWitness(self.model.encoder, self._places)
        return Featuriser(self.model.priors, self._places, witness, self.config.output.within)

    @functools.cached_property
    def _elsewhere(self) -> Elsewhere | None:
        encoder = self.model.encoder
        return Elsewhere(encoder.classes, self._places, self.config.output.elsewhere) if encoder else None

    @functools.cached_property
    def _decoder(self) -> Decoder:
        is_own = self.areas is self.model.areas
        calibration = dict(self.model.calibration)
        # The chance that a named area is right was calibrated only if they are the model's own.
        if not is_own and any(areas and areas.are_named for areas in (self.areas, self.model.areas)):
            calibration.pop("confidence", None)
        is_exact = bool(is_own and self.areas and self.areas.are_named)
        return Decoder(self._places, calibration, self._atlas, is_exact, self.config.output.within)

    def __getstate__(self) -> dict[str, Any]:
        """Without the gazetteer, which each process maps for itself."""
        return {"model": self.model, "config": self.config, "areas": self.areas}


def choose_by(asked: By | None, trained_for: Unit | None, has_users: bool) -> By:
    if asked in ("user", "author") and not has_users:
        raise UsageError("The input has no user ids. Name their column (--column user_id=NAME), or use --by post.")
    return asked or (trained_for or "user" if has_users else "post")


def unit_of(by: By) -> Unit:
    return "post" if by == "post" else "user"


def _merge(others: pl.DataFrame, chosen: pl.DataFrame, is_chosen: np.ndarray) -> pl.DataFrame:
    """Put the two halves of a split back in their order."""
    return pl.concat([others, chosen])[np.argsort(np.argsort(is_chosen, kind="stable"))]
