"""Choose the engine for an archive, threads or Ray, and read the archive with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from geo_ray.config import InputConfig, RuntimeConfig
from geo_ray.pipelines.runtime import cluster_is_given, ray_runtime
from geo_ray.posts.amendments import amended
from geo_ray.posts.archive import Archive
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.shards import LocalShards, Shards, count_buckets, in_threads

# Ray costs about ten seconds and 2 GB before any work. Below this, threads need less of both.
POSTS_THAT_REPAY_RAY = 2_500_000


@dataclass(frozen=True)
class Engine:
    parse: Callable[[Archive, InputConfig], tuple[Shards, Tallies]]
    # A piece for each of some buckets, out of so many, that holds only its number as BUCKET.
    numbered: Callable[[Sequence[int], int], Shards]
    cpus: Callable[[], int]

    def read(self, archive: Archive, config: InputConfig) -> tuple[Shards, Tallies]:
        """A whole archive."""
        posts, tallies = self.parse(archive, config)
        tallies.refuse_if_empty()
        return amended(posts, tallies), tallies


def wants_ray(
    posts: int, runtime: RuntimeConfig, posts_that_repay: int = POSTS_THAT_REPAY_RAY, on_any_cluster: bool = True
) -> bool:
    repays = posts > posts_that_repay or (on_any_cluster and cluster_is_given(runtime))
    return runtime.engine == "ray" or (runtime.engine == "auto" and repays)


@contextmanager
def engine(runtime: RuntimeConfig, on_ray: bool) -> Iterator[Engine]:
    if not on_ray:
        yield THREADS
        return
    with ray_runtime(runtime):
        from geo_ray.pipelines.cluster import cpus_now
        from geo_ray.pipelines.on_ray import RayShards, read_on_ray

        yield Engine(read_on_ray, RayShards.numbered, cpus_now)


@contextmanager
def read_corpus(archive: Archive, config: InputConfig, runtime: RuntimeConfig) -> Iterator[tuple[Shards, Tallies]]:
    with engine(runtime, wants_ray(archive.estimated_posts, runtime)) as chosen:
        yield chosen.read(archive, config)


def _parse_in_threads(archive: Archive, config: InputConfig) -> tuple[LocalShards, Tallies]:
    def read(split: Split) -> tuple[Tally, list[pl.DataFrame]]:
        tally = Tally(split.name, split.start)
        return tally, list(archive.read(split, config, tally))

    results = in_threads(read, archive.splits, "Reading")
    tallies = Tallies.of_parts([tally for tally, _ in results])
    frames = [frame for _, own in results for frame in own if len(frame)]
    return LocalShards(frames, count_buckets(tallies.rows, pl.thread_pool_size())), tallies


THREADS = Engine(_parse_in_threads, LocalShards.numbered, pl.thread_pool_size)
