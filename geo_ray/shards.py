"""A table in pieces, and the few things that a pipeline does with one, whichever engine holds it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from geo_ray.progress import progress
from geo_ray.text.hashing import hash_exactly

Stage = Callable[[pl.DataFrame], pl.DataFrame]
Joiner = Callable[[pl.DataFrame, pl.DataFrame | None], pl.DataFrame]
Keys = Callable[[pl.DataFrame], pl.Series]
Block = Callable[[], pl.DataFrame]
Item = TypeVar("Item")
Result = TypeVar("Result")

BUCKET = "bucket"
LARGEST_BUCKET, SMALLEST_BUCKET = 100_000, 10_000


class Shards(Protocol):
    """A stage never meets an empty piece. With a `task`, progress is shown under that name."""

    @property
    def buckets(self) -> int: ...

    def map(self, stage: Stage) -> Self:
        """The work may wait until it is needed, and be done again each time."""

    def run(self, stage: Stage, task: str | None = None) -> Self:
        """Like `map`, but the work is done now."""

    def pooled(self, is_heavy: bool) -> Self:
        """If the very next `run`, `regroup` or `join` has a heavy network, it gets lasting workers, and any GPUs."""

    def regroup(self, keys: Keys, stage: Stage, task: str | None = None) -> Self:
        """Run `stage` on buckets that each hold all rows with the same key, and their number as BUCKET."""

    def join(self, other: Any, keys: Keys, stage: Joiner, task: str | None = None) -> Self:
        """For pieces that are buckets by these keys already. `stage` also gets the rows of `other` in each, if any."""

    def into(self, buckets: int) -> Self:
        """The same pieces, to be regrouped into so many buckets."""

    def union(self, other: Any) -> Self:
        """Where pieces come together, a column that some lack is null there."""

    def kept(self) -> Self:
        """With all waiting work done, once."""

    def blocks(self) -> list[Block]:
        """Each piece, as a function that any worker can call to fetch it."""

    def in_one_worker(self, work: Callable[[list[Block]], Result]) -> Result:
        """For what cannot be done a piece at a time, and must not weigh on the driver."""

    def collect(self) -> pl.DataFrame:
        """For results that are small whatever the corpus. No rows come with no columns."""


def count_buckets(posts: int, cpus: int) -> int:
    """A whole number of rounds for the CPUs, unless that would make buckets tiny."""
    return min(cpus * math.ceil(posts / LARGEST_BUCKET / cpus), math.ceil(posts / SMALLEST_BUCKET)) or 1


def with_bucket(rows: pl.DataFrame, keys: Keys, buckets: int) -> pl.DataFrame:
    if buckets == 1:
        return rows.with_columns(pl.lit(0, pl.Int32).alias(BUCKET))
    own = keys(rows)
    hashes = own.to_numpy() if own.dtype == pl.UInt64 else hash_exactly(own)
    return rows.with_columns(pl.Series(BUCKET, (hashes % np.uint64(buckets)).astype(np.int32)))


def run_beside(
    piece: pl.DataFrame, keys: Keys, buckets: int, other_in: Callable[[int], pl.DataFrame | None], stage: Joiner
) -> pl.DataFrame:
    piece = with_bucket(piece, keys, buckets)
    return stage(piece, other_in(piece[BUCKET].unique().item()))


def column(name: str) -> Keys:
    return lambda rows: rows[name]


@dataclass(frozen=True)
class LocalShards:
    """The engine for small archives: threads in this process."""

    frames: list[pl.DataFrame]
    buckets: int = 1

    @classmethod
    def numbered(cls, numbers: Sequence[int], buckets: int) -> Self:
        return cls([pl.DataFrame({BUCKET: [number]}) for number in numbers], buckets)

    def map(self, stage: Stage) -> Self:
        return self.run(stage)

    def run(self, stage: Stage, task: str | None = None) -> Self:
        return self._of(stage, self.frames, task)

    def pooled(self, is_heavy: bool) -> Self:
        return self

    def regroup(self, keys: Keys, stage: Stage, task: str | None = None) -> Self:
        if not self.frames:
            return self
        rows = with_bucket(self.collect(), keys, self.buckets)
        return self._of(lambda bucket: stage(rows.filter(bucket=bucket)), rows[BUCKET].unique().sort().to_list(), task)

    def join(self, other: "LocalShards", keys: Keys, stage: Joiner, task: str | None = None) -> Self:
        regrouped = other.into(self.buckets).regroup(keys, lambda rows: rows)
        others = {rows[BUCKET][0]: rows for rows in regrouped.frames}
        return self._of(lambda piece: run_beside(piece, keys, self.buckets, others.get, stage), self.frames, task)

    def into(self, buckets: int) -> Self:
        return replace(self, buckets=buckets)

    def union(self, other: "LocalShards") -> Self:
        return replace(self, frames=self.frames + other.frames)

    def kept(self) -> Self:
        return self

    def blocks(self) -> list[Block]:
        return [frame.clone for frame in self.frames]

    def in_one_worker(self, work: Callable[[list[Block]], Result]) -> Result:
        return work(self.blocks())

    def collect(self) -> pl.DataFrame:
        return pl.concat(self.frames, how="diagonal") if self.frames else pl.DataFrame()

    def _of(self, work: Callable[[Item], pl.DataFrame], items: Sequence[Item], task: str | None) -> Self:
        return replace(self, frames=[frame for frame in in_threads(work, items, task) if len(frame)])


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], task: str | None) -> list[Result]:
    with progress(task, len(items)) if task else nullcontext(lambda: None) as advance:
        if len(items) <= 1:
            return list(map(work, items))
        results = []
        with threadpool_limits(1), ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            for result in pool.map(work, items):
                results.append(result)
                advance()
        return results
