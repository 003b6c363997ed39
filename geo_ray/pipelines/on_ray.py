"""The engine for large archives: Ray Data.

Each row of a dataset here holds one piece, whole, as Arrow bytes. So Ray never cuts a piece, and a shuffle moves
a few large rows whatever their columns.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Self

import polars as pl
import pyarrow as pa
import ray
from ray.data import Dataset
from ray.data.context import ShuffleStrategy

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.pipelines.channel import Channel
from geo_ray.posts.archive import Archive
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.progress import progress
from geo_ray.shards import BUCKET, Block, Joiner, Keys, Result, Stage, count_buckets, run_beside, with_bucket

# Sorting starts fewer processes than hashing does, but its cost grows with the square of the buckets.
FEW_BUCKETS = 12
PIECES = pa.schema({BUCKET: pa.int32(), "piece": pa.large_binary()})


@dataclass(frozen=True)
class RayShards:
    dataset: Dataset
    buckets: int
    channel: Channel | None = None

    @classmethod
    def of(cls, dataset: Dataset, read: Callable[[pa.Table], pl.DataFrame], rows: int) -> Self:
        return cls(_map_blocks(dataset, lambda table: _pack([read(table)])), buckets_for(rows))

    def map(self, stage: Stage) -> Self:
        return replace(self, dataset=_map_blocks(self.dataset, lambda table: _pack(map(stage, _unpack(table)))))

    def regroup(self, keys: Keys, stage: Stage, task: str | None = None) -> Self:
        buckets, channel = self.buckets, self.channel if task else None

        def scatter(table: pa.Table) -> pa.Table:
            parts = with_bucket(_whole(table), keys, buckets).partition_by(BUCKET)
            return _pack(parts, [part[BUCKET][0] for part in parts])

        def gather(table: pa.Table) -> pa.Table:
            with _reporting(channel):
                return _pack([stage(_whole(table))], [table[BUCKET][0].as_py()])

        scattered = _map_blocks(self.dataset, scatter)
        by_sorting = buckets <= FEW_BUCKETS
        scattered.context.shuffle_strategy = ShuffleStrategy["SORT_SHUFFLE_PULL_BASED" if by_sorting else "SHUFFLE_V2"]
        grouped = scattered.groupby(BUCKET, num_partitions=buckets)
        return self._run(grouped.map_groups(_shared(gather), batch_format="pyarrow"), task)

    def join(self, other: "RayShards", keys: Keys, stage: Joiner, task: str | None = None) -> Self:
        buckets, channel = self.buckets, self.channel if task else None
        blocks = replace(other, buckets=buckets).regroup(keys, lambda rows: rows)._block_refs()
        # Not in the placement group of a trial that calls it, which has no CPU to spare.
        buckets_in: Any = ray.remote(scheduling_strategy="DEFAULT")(lambda block: block[BUCKET].to_pylist())
        listed = zip(blocks, ray.get([buckets_in.remote(block) for block in blocks]), strict=True)
        block_of = {bucket: block for block, own in listed for bucket in own}

        def other_in(bucket: int) -> pl.DataFrame | None:
            if bucket not in block_of:
                return None
            block = ray.get(block_of[bucket])
            return _whole(block.slice(block[BUCKET].to_pylist().index(bucket), 1))

        def run(piece: pl.DataFrame) -> pl.DataFrame:
            with _reporting(channel):
                return run_beside(piece, keys, buckets, other_in, stage)

        return self._run(self.map(run).dataset, task)

    def union(self, other: "RayShards") -> Self:
        return replace(self, dataset=self.dataset.union(other.dataset))

    def kept(self) -> Self:
        return replace(self, dataset=self.dataset.materialize())

    def blocks(self) -> list[Block]:
        return [functools.partial(_fetch_block, block) for block in self._block_refs()]

    def in_one_worker(self, work: Callable[[list[Block]], Result]) -> Result:
        attempt: Any = ray.remote(_attempt)
        result, error = ray.get(attempt.remote(work, self.blocks()))
        if error:
            raise error
        return result

    def collect(self) -> pl.DataFrame:
        frames = [block() for block in self.blocks()]
        return pl.concat(frames) if frames else pl.DataFrame()

    def to_dataset(self) -> Dataset:
        """With the pieces' own rows."""
        return _map_blocks(self.dataset, lambda table: _whole(table).to_arrow(compat_level=pl.CompatLevel.oldest()))

    def _block_refs(self) -> list[Any]:
        bundles = self.dataset.iter_internal_ref_bundles()
        listed = (pair for bundle in bundles for pair in zip(bundle.block_refs, bundle.metadata, strict=True))
        return [block for block, described in listed if described.num_rows]

    def _run(self, dataset: Dataset, task: str | None) -> Self:
        if not (self.channel and task):
            return replace(self, dataset=dataset.materialize())
        with progress(task, self.buckets) as advance, self.channel.listening(lambda _: advance()):
            return replace(self, dataset=dataset.materialize())


def read_on_ray(archive: Archive, config: InputConfig) -> tuple[RayShards, Tallies]:
    channel, stored = Channel(), ray.put(archive)

    def read(batch: pa.Table) -> Iterator[pa.Table]:
        for number in batch["id"].to_pylist():
            split = _fetch(stored).splits[number]
            tally = Tally(split.name, split.start)
            with channel.passing_errors():
                yield from (_pack([posts]) for posts in _fetch(stored).read(split, config, tally))
            channel.send(tally)

    # By key, since Ray may run a task again.
    parts: dict[tuple[str, int], Tally] = {}
    count = len(archive.splits)
    with progress("Reading", count) as advance:

        def receive(tally: Tally) -> None:
            parts[tally.file, tally.start] = tally
            advance()

        with channel.listening(receive):
            numbers = ray.data.range(count, override_num_blocks=min(count, 2 * buckets_for(archive.estimated_posts)))
            posts = numbers.map_batches(read, batch_size=None, batch_format="pyarrow").materialize()
    tallies = Tallies.of_parts(list(parts.values()))
    return RayShards(posts, buckets_for(tallies.total("posts")), channel), tallies


def buckets_for(posts: int) -> int:
    return count_buckets(posts, max(int(ray.cluster_resources().get("CPU", 1)), 1))


def _pack(frames: Iterable[pl.DataFrame], buckets: Iterable[int] = ()) -> pa.Table:
    rows = [
        {BUCKET: bucket, "piece": frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()}
        for frame, bucket in zip(frames, buckets or repeat(0), strict=False)
        if len(frame)
    ]
    return pa.Table.from_pylist(rows, PIECES)


def _unpack(table: pa.Table) -> Iterator[pl.DataFrame]:
    return (pl.DataFrame(pa.ipc.open_stream(piece.as_buffer()).read_all()) for piece in table["piece"])


def _whole(table: pa.Table) -> pl.DataFrame:
    return pl.concat(_unpack(table), how="diagonal")


def _fetch_block(block: ray.ObjectRef) -> pl.DataFrame:
    return _whole(ray.get(block))


def _map_blocks(dataset: Dataset, work: Callable[[pa.Table], pa.Table]) -> Dataset:
    return dataset.map_batches(_shared(work), batch_size=None, batch_format="pyarrow")


def _shared(work: Callable[[pa.Table], pa.Table]) -> Callable[[pa.Table], pa.Table]:
    """Stored once and fetched once by each worker, so that a model is not set up again for every task."""
    stored = ray.put(work)

    def run(table: pa.Table) -> pa.Table:
        return _fetch(stored)(table) if len(table) else table

    return run


@functools.lru_cache(6)
def _fetch(stored: ray.ObjectRef) -> Any:
    return ray.get(stored)


@contextmanager
def _reporting(channel: Channel | None) -> Iterator[None]:
    if not channel:
        yield
        return
    with channel.passing_errors():
        yield
    channel.send(True)


def _attempt(work: Callable[[list[Block]], Result], blocks: list[Block]) -> tuple[Any, UsageError | None]:
    """Ray would wrap a message for the user in a traceback."""
    try:
        return work(blocks), None
    except UsageError as error:
        return None, error
