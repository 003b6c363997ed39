"""`evaluate`: hide an archive's geotags, locate it, and compare."""

from collections.abc import Sequence
from typing import Any

from geo_ray.errors import UsageError
from geo_ray.evaluation.metrics import measure
from geo_ray.locator import Locator, choose_by, unit_of
from geo_ray.pipelines.engine import read_corpus
from geo_ray.posts.archive import open_archive
from geo_ray.posts.labels import NO_LABELS, examples_of
from geo_ray.posts.tally import Tallies


def evaluate_archive(inputs: Sequence[str], locator: Locator) -> tuple[dict[str, Any], Tallies]:
    config = locator.config
    archive = open_archive(inputs, config.input, config.runtime.split_bytes)
    locator.scorer.prepare()
    with read_corpus(archive, config.input, config.runtime) as corpus:
        unit = unit_of(choose_by(config.by, locator.model.unit, corpus.tallies.has_users))
        outcomes = corpus.in_buckets(unit, lambda posts: locator.scorer.judge(examples_of(posts, unit)), "Scoring")
    if outcomes.is_empty():
        raise UsageError(f"There is nothing to evaluate against. {NO_LABELS}")
    return {"by": unit, **measure(outcomes)}, corpus.tallies
