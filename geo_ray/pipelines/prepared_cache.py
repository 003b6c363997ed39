"""Labelled subjects, kept for the next `train`, `tune` or `ablate` on the same data."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import polars as pl

from geo_ray.config import Unit
from geo_ray.errors import EXPECTED
from geo_ray.pipelines.engine import Engine
from geo_ray.pipelines.runtime import plain_errors
from geo_ray.pipelines.state import FORMAT, FORMAT_VERSION, State, decode_record, write_table
from geo_ray.posts.tally import Tallies
from geo_ray.progress import log
from geo_ray.shards import Shards
from geo_ray.storage import UNREADABLE, Location

MANIFEST = "prepared.json"


@dataclass(frozen=True)
class Collected:
    unit: Unit
    subjects: Shards
    tallies: Tallies


@dataclass(frozen=True)
class _Manifest:
    unit: Unit
    buckets: int
    pieces: list[str]
    tallies: Tallies
    format: str = FORMAT
    version: int = FORMAT_VERSION


def cached(state: State, data: str, settings: str, engine: Engine, collect: Callable[[], Collected]) -> Collected:
    """`data` and `settings` are digests. Training goes on without the cache where it cannot be read or written."""
    folder = state.prepared / f"{data}-{settings}"
    with suppress(*EXPECTED, *UNREADABLE, msgspec.DecodeError):
        found = _load(folder, engine)
        log.info(f"Using the prepared data in {folder}")
        return found
    # Other data may hold what has since been deleted or excluded.
    state.prepared.keep_only([name for name in state.prepared.names() if name.startswith(data) and name != folder.name])
    collected = collect()
    try:
        with plain_errors():
            _save(collected, state.make(folder))
        log.info(f"Kept the prepared data, which holds post text, in {folder}")
    except EXPECTED as error:
        log.warning(f"The prepared data is not kept for another run. {error}")
        folder.remove()
    return collected


def _load(folder: Location, engine: Engine) -> Collected:
    manifest = decode_record((folder / MANIFEST).read_bytes(), _Manifest)
    names, numbered = manifest.pieces, engine.numbered(range(len(manifest.pieces)), manifest.buckets)
    # Read now, since another run may clear the cache.
    with plain_errors():
        subjects = numbered.run(lambda number: (folder / names[number.item()]).read_parquet())
    return Collected(manifest.unit, subjects, manifest.tallies)


def _save(collected: Collected, folder: Location) -> None:
    def write(piece: pl.DataFrame) -> pl.DataFrame:
        name = uuid.uuid4().hex
        write_table(folder / name, piece)
        return pl.DataFrame({"name": name})

    pieces = [name for (name,) in collected.subjects.map(write).collect().iter_rows()]
    manifest = _Manifest(collected.unit, collected.subjects.buckets, pieces, collected.tallies)
    (folder / MANIFEST).write_bytes(msgspec.json.encode(manifest))
