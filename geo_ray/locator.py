"""A saved model, ready to use: posts in, located rows out."""

from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import polars as pl

from geo_ray.config import By, Config, Unit
from geo_ray.decoding.answers import Answers
from geo_ray.decoding.columns import to_columns
from geo_ray.errors import UsageError
from geo_ray.features.targets import place_labels
from geo_ray.posts.labels import labels_of
from geo_ray.posts.records import read_records
from geo_ray.posts.schema import KEPT, POST_KEYS
from geo_ray.posts.subjects import distinct_posts, subjects_of
from geo_ray.saved_model import Model
from geo_ray.scorer import Scorer

if TYPE_CHECKING:
    import pandas as pd


class Locator:
    def __init__(self, model: Model, config: Config | None = None) -> None:
        self.model, self.config = model, config or Config()
        self.scorer = Scorer(model, self.config)

    def locate(self, posts: Any, by: By | None = None) -> "pd.DataFrame":
        """Locate dicts, a DataFrame or an Arrow table, taken as the whole corpus. Rows keep their order."""
        table = read_records(posts, self.config.input)
        has_users = table["user_id"].count() > 0 or table.is_empty()
        rows = self.locate_posts(table, choose_by(by or self.config.by, self.model.unit, has_users))
        return rows.to_pandas().astype({"geonames_id": "Int64"})

    def locate_posts(self, posts: pl.DataFrame, by: By) -> pl.DataFrame:
        """One row for each user or post. By user or author, `posts` holds all of each user's posts."""
        posts = distinct_posts(posts)
        subjects = subjects_of(posts, "user" if by == "user" else "post")
        located = self._locate_authors(posts) if by == "author" else self._locate(subjects, labels_of(posts, by))
        rows = subjects[["user_id"] if by == "user" else list(POST_KEYS)].hstack(located)
        names = {KEPT + name: f"input_{name}" if name in rows else name for name in self.config.input.keep}
        return rows.hstack([subjects[kept].rename(name) for kept, name in names.items()])

    def _locate_authors(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A post with no user is taken for the only post of its author."""
        stand_ins = pl.format("\n{}", pl.int_range(pl.len()))
        posts = posts.with_columns(pl.col("user_id").fill_null(stand_ins))
        users = subjects_of(posts, "user")
        homes = self._locate(users, labels_of(posts, "user")).with_columns(users["user_id"])
        return posts[["user_id"]].join(homes, on="user_id", maintain_order="left").drop("user_id")

    def _locate(self, subjects: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
        scorer = self.scorer
        truth = place_labels(labels, scorer.areas)
        is_stated = truth.stated >= 0
        answers = scorer.answer(subjects.filter(~is_stated))
        if is_stated.any():
            both = zip(answers, scorer.decoder.from_labels(truth.where(is_stated)), strict=True)
            order = np.argsort(np.argsort(is_stated, kind="stable"))
            answers = Answers(*(np.concatenate(halves)[order] for halves in both))
        return to_columns(answers, scorer.places, scorer.areas, self.config.output.min_confidence)


def choose_by(asked: By | None, trained_for: Unit | None, has_users: bool) -> By:
    if asked not in (None, *get_args(By)):
        raise UsageError(f"Locate by user, post or author, not by {asked}.")
    if asked in ("user", "author") and not has_users:
        raise UsageError("The input has no user ids. Name their column (--column user_id=NAME), or use --by post.")
    return asked or ((trained_for or "user") if has_users else "post")


def unit_of(by: By) -> Unit:
    return "post" if by == "post" else "user"
