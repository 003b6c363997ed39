"""The engine for large archives: Ray Data."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa
import ray
from ray.data import Dataset
from ray.data.context import ShuffleStrategy

from geo_ray.config import By, InputConfig
from geo_ray.pipelines.buckets import BUCKET, Keys, Stage, bucket_of, count_buckets, post_keys
from geo_ray.pipelines.channel import Channel
from geo_ray.posts.archive import Archive, read_split
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.progress import progress

# Sorting starts fewer processes than hashing does, but its cost grows with the square of the buckets.
FEW_BUCKETS = 12


class RayCorpus:
    def __init__(self, archive: Archive, config: InputConfig) -> None:
        self.channel = channel = Channel()
        splits = ray.put(archive.splits)

        def read(batch: pa.Table) -> Iterator[pa.Table]:
            for number in batch["id"].to_pylist():
                split = _fetch(splits)[number]
                tally = Tally(split.name, split.start)
                with channel.passing_errors():
                    yield from map(_to_arrow, read_split(split, config, tally))
                channel.send(tally)

        # By key, since Ray may run a task again.
        parts: dict[tuple[str, int], Tally] = {}
        count = len(archive.splits)
        with progress("Reading", count) as advance:

            def receive(tally: Tally) -> None:
                parts[tally.file, tally.start] = tally
                advance()

            with channel.listening(receive):
                numbers = ray.data.range(count, override_num_blocks=min(count, 2 * _buckets(archive.estimated_posts)))
                self._posts = numbers.map_batches(read, batch_size=None, batch_format="pyarrow").materialize()
        self.tallies = Tallies.of_parts(list(parts.values()))

    def in_buckets(self, by: By, stage: Stage, task: str) -> pl.DataFrame:
        return collect(self.to_dataset(by, stage, task))

    def to_dataset(self, by: By, stage: Stage, task: str) -> Dataset:
        channel, buckets = self.channel, _buckets(self.tallies.total("posts"))

        def watched(posts: pl.DataFrame) -> pl.DataFrame:
            with channel.passing_errors():
                result = stage(posts)
            channel.send(True)
            return result

        with progress(task, buckets) as advance, channel.listening(lambda _: advance()):
            return map_buckets(self._posts, post_keys(by), buckets, watched).materialize()


def map_frames(dataset: Dataset, stage: Callable[[pl.DataFrame], Any], rows: int | None = None) -> Dataset:
    return dataset.map_batches(_on_arrow(stage), batch_size=rows, batch_format="pyarrow")


def map_buckets(dataset: Dataset, keys: Keys, buckets: int, stage: Stage) -> Dataset:
    """Run `stage` on each bucket whole. Rows with the same key share a bucket."""
    assigned = map_frames(dataset, lambda rows: rows.with_columns(bucket_of(keys(rows), buckets)))
    by_sorting = buckets <= FEW_BUCKETS
    assigned.context.shuffle_strategy = ShuffleStrategy["SORT_SHUFFLE_PULL_BASED" if by_sorting else "SHUFFLE_V2"]
    return assigned.groupby(BUCKET, num_partitions=buckets).map_groups(_on_arrow(stage), batch_format="pyarrow")


def collect(dataset: Dataset) -> pl.DataFrame:
    """For results that are small whatever the corpus."""
    blocks = [pl.DataFrame(block) for block in ray.get(dataset.to_arrow_refs()) if len(block)]
    return pl.concat(blocks) if blocks else pl.DataFrame()


def cluster_cpus() -> int:
    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


def _buckets(posts: int) -> int:
    return count_buckets(posts, cluster_cpus())


def _on_arrow(stage: Callable[[pl.DataFrame], Any]) -> Callable[[pa.Table], pa.Table]:
    # Stored once and fetched once by each worker, so that a model is not set up again for every task.
    stored = ray.put(stage)

    def run(table: pa.Table) -> pa.Table:
        result = _fetch(stored)(pl.DataFrame(table))
        return _to_arrow(result) if isinstance(result, pl.DataFrame) else result

    return run


@functools.lru_cache(2)
def _fetch(stored: ray.ObjectRef) -> Any:
    return ray.get(stored)


def _to_arrow(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())
