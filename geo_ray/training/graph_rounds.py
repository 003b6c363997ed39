"""Take training users round the graph as if they were being located, so that no label comes back to its user."""

import functools
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from geo_ray.corpus_scorer import round_the_graph
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, UNLABELLED, fold_among, folds
from geo_ray.progress import progress
from geo_ray.saved_model import Model
from geo_ray.scorer import Scorer
from geo_ray.shards import Shards
from geo_ray.training.prepare import Prepared

Test = Callable[[pl.DataFrame], pl.Series]
# Each fold that meets the graph costs a pass over the unlabelled users. The folds past this many go without.
MOST_VOTERS = 1_000_000


def hidden_labels(prepared: Prepared, members: int) -> list[pl.Expr]:
    """For the saved model, the one that is reported on, and each member.

    Once they have been reported on, the users who were held out of the input are as good contacts as any.
    """
    is_dev, fold = pl.col("role") == DEV, fold_among(members)
    return [is_dev & prepared.dev_is_given, is_dev, *(is_dev | (fold == own) for own in range(members))]


def told_by_fold(prepared: Prepared, members: list[Model]) -> Prepared:
    """Each fold meets the graph through the member that has none of its labels."""
    heard = max(MOST_VOTERS // (prepared.counts[UNLABELLED] + sum(prepared.counts.values()) // len(members)), 1)
    trained_on, parts = prepared.having(FIT, CALIBRATION), []
    with progress("Going round the graph", len(members)) as advance:
        for number, member in enumerate(members):
            in_fold = functools.partial(_in_fold, number, len(members))
            own = trained_on.map(functools.partial(_having, in_fold))
            parts.append(told(own, prepared, member, in_fold) if number < heard else own)
            advance()
    dev = prepared.having(DEV)
    return replace(prepared, examples=functools.reduce(lambda some, more: some.union(more), parts, dev))


def told(examples: Shards, prepared: Prepared, model: Model, is_hidden: Test | None = None) -> Shards:
    """The examples, with what they are told by all the users whose labels the model does not have."""
    if not (prepared.everyone and model.accounts):
        return examples

    def is_stranger(rows: pl.DataFrame) -> pl.Series:
        return rows["role"].is_in([DEV, UNLABELLED]) | (is_hidden(rows) if is_hidden else False)

    scorer = Scorer(model)
    summaries = prepared.everyone.map(functools.partial(_having, is_stranger)).map(scorer.summarise)
    return round_the_graph(summaries, scorer, lambda rows: rows, None, examples)


def _in_fold(number: int, count: int, rows: pl.DataFrame) -> pl.Series:
    return pl.Series(folds(rows, count) == number)


def _having(test: Test, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(test(rows))
