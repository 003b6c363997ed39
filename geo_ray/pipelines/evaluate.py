"""`evaluate`: hide an archive's geotags, locate it, and compare."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from geo_ray.corpus_scorer import score_users
from geo_ray.errors import UsageError
from geo_ray.evaluation.metrics import measure
from geo_ray.features.given import read_labels
from geo_ray.locator import Locator, choose_by, unit_of
from geo_ray.pipelines.engine import read_corpus
from geo_ray.posts.archive import open_archive
from geo_ray.posts.labels import NO_LABELS, examples_of
from geo_ray.posts.subjects import by_unit
from geo_ray.posts.tally import Tallies
from geo_ray.posts.user_table import relabel
from geo_ray.progress import log


def evaluate_archive(inputs: Sequence[str], locator: Locator, alone: bool = False) -> tuple[dict[str, Any], Tallies]:
    """Users who are scored `alone` learn nothing from the other users of the archive."""
    config, scorer, accounts = locator.config, locator.scorer, locator.model.accounts
    archive = open_archive(inputs, config.input, config.runtime.split_bytes)
    scorer.prepare()
    labels = read_labels(config, scorer.areas)

    def judge(subjects: pl.DataFrame) -> pl.DataFrame:
        outcomes = scorer.judge(subjects)
        known = accounts.locates(scorer.usable(subjects)["accounts"]) if accounts and "accounts" in subjects else False
        return outcomes.with_columns(is_known=known)

    with read_corpus(archive, config.input, config.runtime) as (posts, tallies):
        unit = unit_of(choose_by(config.by, locator.model.unit, tallies.has_users))
        extras = scorer.extras(by_user=unit == "user")
        together = unit == "user" and "contacts" in extras and not alone

        def subjects(own: pl.DataFrame) -> pl.DataFrame:
            return examples_of(relabel(own, labels), unit, extras, config.labels.rule, everyone=together)

        if together:
            # Without votes to cast, the unlabelled users need no answer.
            summarise = scorer.summarise if accounts else lambda users: users
            judged = score_users(posts, scorer, subjects, summarise, judge, "Scoring")
        else:
            judged = posts.regroup(by_unit(unit), lambda own: judge(subjects(own)), "Scoring")
        outcomes = judged.collect()
    if outcomes.is_empty():
        raise UsageError(f"There is nothing to evaluate against. {NO_LABELS}")
    if known := outcomes["is_known"].sum():
        log.warning(f"The model was given the homes behind {known:,} of these {unit}s, so the figures flatter it.")
    return {"by": unit, **measure(outcomes)}, tallies
