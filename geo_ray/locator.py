"""A saved model, ready to use: posts in, located rows out."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import polars as pl
import pyarrow as pa

from geo_ray.config import By, Config, Unit
from geo_ray.corpus_scorer import score_users
from geo_ray.decoding.answers import Answers
from geo_ray.decoding.columns import to_columns
from geo_ray.errors import UsageError
from geo_ray.explanation import Explanation, explain
from geo_ray.features.featuriser import without_words
from geo_ray.features.targets import Truth, place_labels
from geo_ray.model_settings import as_configured
from geo_ray.posts.amendments import amended, tallies_of, without_geotags
from geo_ray.posts.contacts import account_of
from geo_ray.posts.copies import distinct_posts
from geo_ray.posts.exclusions import read_exclusions
from geo_ray.posts.labels import labelled_subjects, labels_of
from geo_ray.posts.records import read_records
from geo_ray.posts.schema import AUTHOR, IS_POST, KEPT, POST_KEYS, Kind, no_posts
from geo_ray.posts.schema import GEOTAG as LABEL
from geo_ray.posts.subjects import by_unit, subjects_of
from geo_ray.saved_model import Model
from geo_ray.scorer import Scorer
from geo_ray.shards import LocalShards, Shards

if TYPE_CHECKING:
    import pandas as pd

    from geo_ray.places.regions.areas import Areas


class Locator:
    def __init__(self, model: Model, config: Config | None = None, areas: "Areas | None" = None) -> None:
        self.config = config or Config()
        self.model = as_configured(model, self.config)
        self.scorer = Scorer(self.model, self.config, areas)
        self.excluded = read_exclusions(self.config.input)

    def locate(self, posts: Any, by: By | None = None) -> "pd.DataFrame":
        """Locate dicts, a DataFrame or an Arrow table, taken as the whole corpus. Rows keep their order."""
        table = read_records(posts, self.config.input)
        if len(table) == 1 and table["kind"].item() == Kind.POST and not self.scorer.needs_mentioners:
            # A lone post is all that there is of its user, and there is nobody to go round the graph with.
            by = choose_by(by or self.config.by, self.model.unit, not table["user_id"].has_nulls())
            found = _keyed_by(self.locate_posts(self.excluded.without(table)), by)
        else:
            rows, by = self.locate_shards(LocalShards([table] if len(table) else []), by)
            found = rows.collect()
        return _to_pandas(found if len(found) else self.no_rows(by))

    def explain(self, posts: Any, user: str | int | None = None, top: int = 5) -> Explanation:
        """Why a user is placed where they are. `posts` are theirs, or a corpus in which `user` is their id or handle.

        Their own geotags are hidden, so that it is the model that answers.
        """
        rows = read_records(posts, self.config.input)
        shards = LocalShards([rows] if len(rows) else [])
        rows = amended(shards, tallies_of(shards)).map(self.excluded.without).collect()
        rows, chosen = _with_user_chosen(distinct_posts(rows, "user") if len(rows) else no_posts([]), user)
        subjects = []

        def summarise(users: pl.DataFrame) -> pl.DataFrame:
            subjects.append(users.filter(user_id=chosen))
            return self.summarise(users)

        users_of = functools.partial(self.users_of, by="user")
        summaries = score_users(LocalShards([rows]), self.scorer, users_of, summarise, lambda own: own, None)
        summary = summaries.collect().filter(user_id=chosen)
        answer = self.finish(summary, "user").row(0, named=True)
        return explain(self.scorer, pl.concat(subjects), summary, answer, rows, top)

    def locate_shards(self, posts: Shards, by: By | None) -> tuple[Shards, By]:
        """One row for each user or post of a whole corpus, and which of them it is."""
        tallies = tallies_of(posts)
        by = choose_by(by or self.config.by, self.model.unit, tallies.has_users or not tallies.rows)
        return self._located(amended(posts, tallies).map(self.excluded.without), by), by

    def _located(self, posts: Shards, by: By) -> Shards:
        if by == "post":
            return posts.pooled(self.scorer.is_heavy).regroup(by_unit("post"), self.locate_posts)
        users_of, finish = (functools.partial(stage, by=by) for stage in (self.users_of, self.finish))
        return score_users(posts, self.scorer, users_of, self.summarise, finish, None)

    def no_rows(self, by: By) -> pl.DataFrame:
        return _keyed_by(self.locate_posts(no_posts(self.config.input.keep)), by)

    def locate_posts(self, posts: pl.DataFrame) -> pl.DataFrame:
        posts, scorer = distinct_posts(posts), self.scorer
        subjects = subjects_of(posts, "post", scorer.extras(by_user=False))
        truth = place_labels(labels_of(posts, "post"), scorer.areas)
        answers = self._with_stated(scorer.answer(subjects.filter(truth.stated < 0)).to_frame(), subjects, truth)
        return self._rows(subjects, POST_KEYS, self._columns(Answers.of_frame(answers)))

    def users_of(self, posts: pl.DataFrame, by: By) -> pl.DataFrame:
        posts, extras = distinct_posts(posts, "user"), self.scorer.extras(by_user=True)
        if by == "user":
            return labelled_subjects(posts, "user", extras)
        posts = posts.with_columns(user_id=AUTHOR, author="user_id")
        kept = pl.selectors.starts_with(KEPT)
        listed = pl.struct(pl.col(POST_KEYS).exclude("user_id"), kept, "order", user_id="author")
        own = posts.with_row_index("order").filter(IS_POST).group_by("user_id").agg(posts=listed)
        return labelled_subjects(posts, "user", extras).join(own, "user_id", "left", maintain_order="left")

    def summarise(self, users: pl.DataFrame) -> pl.DataFrame:
        truth, users = place_labels(users, self.scorer.areas), users.drop(LABEL)
        return self._with_stated(self.scorer.summarise(users.filter(truth.stated < 0)), without_words(users), truth)

    def finish(self, summaries: pl.DataFrame, by: By) -> pl.DataFrame:
        """The rows, from summaries and whatever they were TOLD."""
        located = self._columns(self.scorer.revise(summaries))
        if by == "user":
            return self._rows(summaries, ["user_id"], located)
        own = summaries.select("posts", user=pl.int_range(pl.len())).explode("posts").drop_nulls("posts")
        own = own.unnest("posts").sort("order")
        return self._rows(own, POST_KEYS, located[own["user"]])

    def _with_stated(self, inferred: pl.DataFrame, subjects: pl.DataFrame, truth: Truth) -> pl.DataFrame:
        """Rows for all the subjects, given those for the ones whose place the input does not state."""
        is_stated = truth.stated >= 0
        if not is_stated.any():
            return inferred
        stated = self.scorer.decoder.from_labels(truth.where(is_stated)).to_frame()
        stated = stated.hstack([own.filter(is_stated) for own in subjects if own.name in inferred])
        return pl.concat([inferred, stated], how="diagonal")[np.argsort(np.argsort(is_stated, kind="stable"))]

    def _columns(self, answers: Answers) -> pl.DataFrame:
        return to_columns(answers, self.scorer.places, self.scorer.areas, self.config.output.min_confidence)

    def _rows(self, subjects: pl.DataFrame, keys: Sequence[str], located: pl.DataFrame) -> pl.DataFrame:
        rows = subjects[list(keys)].hstack(located)
        names = {KEPT + name: f"input_{name}" if name in rows else name for name in self.config.input.keep}
        return rows.hstack([subjects[kept].rename(name) for kept, name in names.items()])


def _keyed_by(of_posts: pl.DataFrame, by: By) -> pl.DataFrame:
    return of_posts.drop(set(POST_KEYS) - {"user_id"}) if by == "user" else of_posts


def _to_pandas(rows: pl.DataFrame) -> "pd.DataFrame":
    import pandas as pd

    return rows.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False)


def _with_user_chosen(rows: pl.DataFrame, user: str | int | None) -> tuple[pl.DataFrame, str]:
    """The rows less that user's geotags, and their id. Posts that name no user are all one's."""
    rows = rows if rows["user_id"].count() else rows.with_columns(user_id=pl.lit(""))
    is_named = (pl.col("user_id") == str(user)) | (
        account_of(rows["user_handle"]) == account_of(pl.Series([str(user)]))[0]
    )
    ids = (rows if user is None else rows.filter(is_named))["user_id"].drop_nulls().unique()
    if len(ids) != 1:
        advice = "Give one user's posts, or say whom to explain: explain(posts, user=ID)."
        raise UsageError(f"The posts are of {len(ids):,} users{'' if user is None else f' called {user}'}. {advice}")
    return without_geotags(rows, rows["user_id"].eq_missing(ids[0])), ids[0]


def choose_by(asked: By | None, trained_for: Unit | None, has_users: bool) -> By:
    if asked not in (None, *get_args(By)):
        raise UsageError(f"Locate by user, post or author, not by {asked}.")
    if asked in ("user", "author") and not has_users:
        raise UsageError("The input has no user ids. Name their column (--column user_id=NAME), or use --by post.")
    return asked or ((trained_for or "user") if has_users else "post")


def unit_of(by: By) -> Unit:
    return "post" if by == "post" else "user"
