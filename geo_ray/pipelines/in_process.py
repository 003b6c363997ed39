"""The engine for small archives: threads in this process."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl
from threadpoolctl import threadpool_limits

from geo_ray.config import By, InputConfig
from geo_ray.pipelines.buckets import BUCKET, Stage, bucket_of, count_buckets, post_keys
from geo_ray.posts.archive import Archive, read_split
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class LocalCorpus:
    def __init__(self, archive: Archive, config: InputConfig) -> None:
        def read(split: Split) -> tuple[Tally, list[pl.DataFrame]]:
            tally = Tally(split.name, split.start)
            return tally, list(read_split(split, config, tally))

        results = _in_threads(read, archive.splits, "Reading")
        self.tallies = Tallies.of_parts([tally for tally, _ in results])
        self._posts = pl.concat(batch for _, batches in results for batch in batches)

    def in_buckets(self, by: By, stage: Stage, task: str) -> pl.DataFrame:
        count = count_buckets(len(self._posts), pl.thread_pool_size())
        posts = self._posts.with_columns(bucket_of(post_keys(by)(self._posts), count))
        buckets = posts[BUCKET].unique().to_list()
        return pl.concat(_in_threads(lambda bucket: stage(posts.filter(bucket=bucket)), buckets, task))


def _in_threads(work: Callable[[Item], Result], items: Sequence[Item], task: str) -> list[Result]:
    results = []
    with progress(task, len(items)) as advance, threadpool_limits(1), ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for result in pool.map(work, items):
            results.append(result)
            advance()
    return results
