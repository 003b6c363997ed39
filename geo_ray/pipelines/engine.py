"""Choose the engine for an archive, threads or Ray, and read the archive with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl

from geo_ray.config import InputConfig, RuntimeConfig
from geo_ray.pipelines.runtime import cluster_is_given, ray_runtime
from geo_ray.posts.archive import Archive
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.shards import LocalShards, Shards, count_buckets, in_threads

Reader = Callable[[Archive, InputConfig], tuple[Shards, Tallies]]
# Ray costs about ten seconds and 2 GB before any work. Below this, threads need less of both.
POSTS_THAT_REPAY_RAY = 2_500_000


def wants_ray(archive: Archive, runtime: RuntimeConfig, posts_that_repay: int = POSTS_THAT_REPAY_RAY) -> bool:
    repays = archive.estimated_posts > posts_that_repay or cluster_is_given(runtime)
    return runtime.engine == "ray" or (runtime.engine == "auto" and repays)


@contextmanager
def engine(runtime: RuntimeConfig, on_ray: bool) -> Iterator[Reader]:
    if not on_ray:
        yield read_in_threads
        return
    with ray_runtime(runtime):
        from geo_ray.pipelines.on_ray import read_on_ray

        yield read_on_ray


@contextmanager
def read_corpus(archive: Archive, config: InputConfig, runtime: RuntimeConfig) -> Iterator[tuple[Shards, Tallies]]:
    with engine(runtime, wants_ray(archive, runtime)) as read:
        yield read(archive, config)


def read_in_threads(archive: Archive, config: InputConfig) -> tuple[LocalShards, Tallies]:
    def read(split: Split) -> tuple[Tally, list[pl.DataFrame]]:
        tally = Tally(split.name, split.start)
        return tally, list(archive.read(split, config, tally))

    results = in_threads(read, archive.splits, "Reading")
    tallies = Tallies.of_parts([tally for tally, _ in results])
    frames = [frame for _, own in results for frame in own if len(frame)]
    return LocalShards(frames, count_buckets(tallies.total("posts"), pl.thread_pool_size())), tallies
