"""An engine reads an archive and runs a stage over its posts, in this process or on Ray."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import polars as pl

from geo_ray.config import By, InputConfig, RuntimeConfig
from geo_ray.pipelines.buckets import Stage
from geo_ray.pipelines.runtime import cluster_is_given, ray_runtime
from geo_ray.posts.archive import Archive
from geo_ray.posts.tally import Tallies

# Ray costs about ten seconds and 2 GB before any work. Below this, threads need less of both.
POSTS_THAT_REPAY_RAY = 2_500_000


class Corpus(Protocol):
    """An archive that has been read."""

    tallies: Tallies

    def in_buckets(self, by: By, stage: Stage, task: str) -> pl.DataFrame:
        """Run `stage` on buckets that each hold all copies of a post or, by user, all of a user's posts."""


@contextmanager
def read_corpus(archive: Archive, config: InputConfig, runtime: RuntimeConfig) -> Iterator[Corpus]:
    repays_ray = archive.estimated_posts > POSTS_THAT_REPAY_RAY or cluster_is_given(runtime)
    if runtime.engine == "ray" or (runtime.engine == "auto" and repays_ray):
        with ray_runtime(runtime):
            from geo_ray.pipelines.on_ray import RayCorpus

            yield RayCorpus(archive, config)
    else:
        from geo_ray.pipelines.in_process import LocalCorpus

        yield LocalCorpus(archive, config)
