"""The posts that have been read, in buckets of a few segments each, and what a worker does to one bucket.

Every copy of a post is kept, marked with its file, so that one file's going takes nothing from another.
"""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from geo_ray.config import Unit
from geo_ray.pipelines.nightly.ledger import Segment
from geo_ray.pipelines.nightly.memo import STAMP, SUBJECT, stamps_of
from geo_ray.pipelines.state import write_table
from geo_ray.posts.amendments import IS_BROADCAST, POST_NUMBER, reach, without_geotags
from geo_ray.posts.exclusions import HANDLE, POST, USER, Exclusions, keys_of
from geo_ray.posts.profiles import as_posts
from geo_ray.posts.schema import IS_DELETION, IS_POST
from geo_ray.shards import BUCKET, column, with_bucket
from geo_ray.storage import Location

FILE, KIND = "key.file", "key.kind"
# The id of a post that came with a geotag, as a number; and whether a notice has taken that off.
TAGGED, SCRUBBED = "key.tagged", "key.scrubbed"
KEYS = POST, USER, HANDLE, FILE, KIND, STAMP, TAGGED, SCRUBBED
# A notice and a post that it has erased keep only their keys.
LIVE, NOTICE, ERASED = range(3)
MOST_SEGMENTS = 16


class Tidied(NamedTuple):
    segments: list[Segment]
    forgotten: int  # posts
    scrubbed: int
    to_reread: list[int]  # the files with a post or a geotag that was erased by a notice that is no more


def with_keys(posts: pl.DataFrame, file: int) -> pl.DataFrame:
    marks = {
        FILE: pl.lit(file, pl.Int64),
        KIND: pl.when(IS_DELETION).then(NOTICE).otherwise(LIVE).cast(pl.Int8),
        TAGGED: pl.when(IS_POST, pl.col("precision").is_not_null()).then(POST_NUMBER),
        SCRUBBED: pl.lit(False),
    }
    keyed = posts.hstack(keys_of(posts)).with_columns(stamps_of(posts), **marks)
    # The file's tally has these.
    return _blanked(keyed.filter(~IS_BROADCAST))


@dataclass(frozen=True)
class Buckets:
    folder: Location
    unit: Unit
    segments: dict[int, list[Segment]]
    has_only_profiles: bool

    @property
    def key(self) -> str:
        return POST if self.unit == "post" else USER

    def keys(self, bucket: int) -> list[pl.DataFrame]:
        """For each segment, the SUBJECT and STAMP of its live posts."""
        found = ((self.folder / own.name).read_parquet([self.key, KIND, STAMP]) for own in self.segments[bucket])
        return [own.filter(pl.col(KIND) == LIVE).select(pl.col(self.key).alias(SUBJECT), STAMP) for own in found]

    def posts(self, segments: Iterable[Segment], subjects: pl.Series | None = None) -> pl.DataFrame:
        wanted = [pl.col(KIND) == LIVE, *([] if subjects is None else [pl.col(self.key).is_in(subjects.implode())])]
        rows = pl.concat(self._read(own).filter(wanted).drop(KEYS) for own in segments)
        return as_posts(rows) if self.has_only_profiles else rows

    def spread(self, rows: pl.DataFrame, count: int) -> dict[int, Segment]:
        """Write a segment for each of `count` buckets that any of the rows belong in."""
        parts = with_bucket(rows, column(self.key), count).partition_by(BUCKET, as_dict=True)
        return {bucket: self._write(bucket, own.drop(BUCKET)) for (bucket,), own in parts.items()}

    def split(self, bucket: int, count: int) -> dict[int, Segment]:
        return self.spread(pl.concat(map(self._read, self.segments[bucket])), count)

    def tidy(
        self, bucket: int, files: pl.Series, excluded: Exclusions, deleted: pl.Series, scrubs: pl.DataFrame
    ) -> Tidied:
        """Drop what is of none of the `files` or is excluded, erase what notices ask, and merge small segments."""
        segments = self.segments[bucket]
        found = ((self.folder / own.name).read_parquet(KEYS) for own in segments)
        keys = pl.concat(own.with_columns(segment=number) for number, own in enumerate(found))
        keys = keys.with_columns(stays=pl.col(FILE).is_in(files.implode()) & ~excluded.covers(keys))
        notices = keys.filter("stays", pl.col(KIND) == NOTICE)[POST]
        is_deleted = pl.col(POST).is_in(pl.concat([deleted, notices]).implode())
        is_reached = reach(scrubs, keys[USER], keys[TAGGED])
        keys = keys.with_columns(is_erased=is_deleted & (pl.col(KIND) == LIVE), to_scrub=is_reached & ~keys[SCRUBBED])
        going = keys.filter(~pl.col("stays") | pl.col("is_erased"))

        stale = {*going["segment"].unique(), *keys.filter("to_scrub")["segment"].unique()}
        if len(segments) > MOST_SEGMENTS:
            stale |= {number for number, own in enumerate(segments) if own.rows < len(keys) / 4}
        kept = [own for number, own in enumerate(segments) if number not in stale]
        if stale:
            marks = keys.filter(pl.col("segment").is_in(stale))
            rows = pl.concat(self._read(segments[number]) for number in sorted(stale))
            rows = rows.with_columns(pl.when(marks["is_erased"]).then(ERASED).otherwise(KIND).cast(pl.Int8).alias(KIND))
            rows = _scrubbed(rows, marks["to_scrub"])
            kept += [self._write(bucket, _blanked(rows))] if len(rows := rows.filter(marks["stays"])) else []
        orphans = keys.filter("stays", (pl.col(KIND) == ERASED) | (pl.col(SCRUBBED) & ~is_reached), ~is_deleted)
        staying = keys.filter("stays", ~pl.col("is_erased"), pl.col(KIND) == LIVE)
        forgotten = going.filter(pl.col(KIND) == LIVE).join(staying, POST, "anti")[POST].n_unique()
        return Tidied(kept, forgotten, int(keys["to_scrub"].sum()), orphans[FILE].unique().to_list())

    def _write(self, bucket: int, rows: pl.DataFrame) -> Segment:
        name = f"{bucket:05}-{uuid.uuid4().hex[:12]}"
        return Segment(name, len(rows), write_table(self.folder / name, rows))

    def _read(self, segment: Segment) -> pl.DataFrame:
        return (self.folder / segment.name).read_parquet()


def _scrubbed(rows: pl.DataFrame, to_scrub: pl.Series) -> pl.DataFrame:
    """With a new stamp, so that they are scored again."""
    return without_geotags(rows, to_scrub).with_columns(pl.col(SCRUBBED) | to_scrub, pl.col(STAMP) + to_scrub)


def _blanked(rows: pl.DataFrame) -> pl.DataFrame:
    is_live = rows[KIND] == LIVE
    return rows if is_live.all() else rows.with_columns(pl.when(is_live).then(pl.exclude(KEYS)))
