"""The engine for large archives: Ray Data.

Each row of a dataset here holds one piece, whole, as Arrow bytes. So Ray never cuts a piece, and a shuffle moves
a few large rows whatever their columns.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Self

import polars as pl
import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset
from ray.data.context import ShuffleStrategy

from geo_ray.config import InputConfig
from geo_ray.pipelines.channel import Channel
from geo_ray.pipelines.cluster import cpus_now, gpus_within_reach
from geo_ray.posts.archive import Archive
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.progress import progress
from geo_ray.shards import BUCKET, Block, Joiner, Keys, Result, Stage, count_buckets, run_beside, with_bucket

# Sorting starts fewer processes than hashing does, but its cost grows with the square of the buckets.
FEW_BUCKETS = 12
# While one has the GPU, the others make features.
ACTORS_PER_GPU = 3
PIECES = pa.schema({BUCKET: pa.int32(), "piece": pa.large_binary()})


@dataclass(frozen=True)
class RayShards:
    dataset: Dataset
    buckets: int
    channel: Channel | None = None
    is_heavy: bool = False

    @classmethod
    def of(cls, dataset: Dataset, read: Callable[[pa.Table], pl.DataFrame], rows: int) -> Self:
        return cls(_map_blocks(dataset, lambda table: _pack([read(table)])), buckets_for(rows))

    @classmethod
    def numbered(cls, numbers: Sequence[int], buckets: int) -> Self:
        tables = [_pack([pl.DataFrame({BUCKET: [number]})]) for number in numbers]
        return cls(ray.data.from_arrow(tables or [_pack([])]), buckets, Channel())

    def map(self, stage: Stage) -> Self:
        return self._with(_map_blocks(self.dataset, _on_pieces(stage)))

    def run(self, stage: Stage, task: str | None = None) -> Self:
        work = _on_pieces(self._reporting(stage, task))
        return self._done(self._in_pool(work) if self.is_heavy else _map_blocks(self.dataset, work), task)

    def pooled(self, is_heavy: bool) -> Self:
        return replace(self, is_heavy=is_heavy)

    def regroup(self, keys: Keys, stage: Stage, task: str | None = None) -> Self:
        if self.is_heavy:
            return self.pooled(False).regroup(keys, lambda rows: rows).pooled(True).run(stage, task)
        buckets, stage = self.buckets, self._reporting(stage, task)

        def scatter(table: pa.Table) -> pa.Table:
            parts = with_bucket(_whole(table), keys, buckets).partition_by(BUCKET)
            return _pack(parts, [part[BUCKET][0] for part in parts])

        def gather(table: pa.Table) -> pa.Table:
            return _pack([stage(_whole(table))], [table[BUCKET][0].as_py()])

        scattered = _map_blocks(self.dataset, scatter)
        by_sorting = buckets <= FEW_BUCKETS
        scattered.context.shuffle_strategy = ShuffleStrategy["SORT_SHUFFLE_PULL_BASED" if by_sorting else "SHUFFLE_V2"]
        grouped = scattered.groupby(BUCKET, num_partitions=buckets)
        return self._done(grouped.map_groups(_shared(gather), batch_format="pyarrow"), task)

    def join(self, other: "RayShards", keys: Keys, stage: Joiner, task: str | None = None) -> Self:
        buckets = self.buckets
        blocks = other.into(buckets).regroup(keys, lambda rows: rows)._block_refs()
        # Not in the placement group of a trial that calls it, which has no CPU to spare.
        buckets_in: Any = ray.remote(scheduling_strategy="DEFAULT")(lambda block: block[BUCKET].to_pylist())
        listed = zip(blocks, ray.get([buckets_in.remote(block) for block in blocks]), strict=True)
        block_of = {bucket: block for block, own in listed for bucket in own}

        def other_in(bucket: int) -> pl.DataFrame | None:
            if bucket not in block_of:
                return None
            block = ray.get(block_of[bucket])
            return _whole(block.slice(block[BUCKET].to_pylist().index(bucket), 1))

        return self.run(lambda piece: run_beside(piece, keys, buckets, other_in, stage), task)

    def into(self, buckets: int) -> Self:
        return replace(self, buckets=buckets)

    def union(self, other: "RayShards") -> Self:
        return self._with(self.dataset.union(other.dataset))

    def kept(self) -> Self:
        return self._with(self.dataset.materialize())

    def blocks(self) -> list[Block]:
        return [functools.partial(_fetch_block, block) for block in self._block_refs()]

    def in_one_worker(self, work: Callable[[list[Block]], Result]) -> Result:
        remote: Any = ray.remote(lambda blocks: work(blocks))
        return ray.get(remote.remote(self.blocks()))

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

    def _with(self, dataset: Dataset) -> Self:
        return replace(self, dataset=dataset, is_heavy=False)

    def _reporting(self, stage: Stage, task: str | None) -> Stage:
        channel = self.channel

        def report(rows: pl.DataFrame) -> pl.DataFrame:
            result = stage(rows)
            if channel and task:
                channel.send(True)
            return result

        return report

    def _done(self, dataset: Dataset, task: str | None) -> Self:
        if not (self.channel and task):
            return self._with(dataset.materialize())
        with progress(task, self.buckets) as advance, self.channel.listening(lambda _: advance()):
            return self._with(dataset.materialize())

    def _in_pool(self, work: Callable[[pa.Table], pa.Table]) -> Dataset:
        """Work that is waiting goes first, since the actors may take every CPU."""
        gpus = gpus_within_reach()
        return self.dataset.materialize().map_batches(
            _Actor,
            fn_constructor_args=[_shared(work)],
            compute=ActorPoolStrategy(
                min_size=1,
                initial_size=min(gpus * ACTORS_PER_GPU or cpus_now(), self.buckets),
                max_size=min(gpus * ACTORS_PER_GPU or self.buckets, self.buckets),
            ),
            batch_size=1,  # a whole piece
            batch_format="pyarrow",
            num_cpus=1,
            num_gpus=1 / ACTORS_PER_GPU if gpus else 0,
        )


class _Actor:
    """Its network is built on first use, and stays on its device."""

    def __init__(self, work: Callable[[pa.Table], pa.Table]) -> None:
        self._work = work

    def __call__(self, table: pa.Table) -> pa.Table:
        return self._work(table)


def read_on_ray(archive: Archive, config: InputConfig) -> tuple[RayShards, Tallies]:
    channel, stored = Channel(), ray.put(archive)

    def read(batch: pa.Table) -> Iterator[pa.Table]:
        for number in batch["id"].to_pylist():
            split = _fetch(stored).splits[number]
            tally = Tally(split.name, split.start)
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
    return RayShards(posts, buckets_for(tallies.rows), channel), tallies


def buckets_for(posts: int) -> int:
    return count_buckets(posts, cpus_now())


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


def _on_pieces(stage: Stage) -> Callable[[pa.Table], pa.Table]:
    return lambda table: _pack(map(stage, _unpack(table)))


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
