"""Bring the stored posts in line with an archive: read what is new, a wave at a time, and forget what must go."""

import functools
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import polars as pl

from geo_ray.config import Config, InputConfig, Unit
from geo_ray.pipelines.engine import Engine
from geo_ray.pipelines.nightly.buckets import Buckets, with_keys
from geo_ray.pipelines.nightly.ledger import Entry, Ledger, Segment
from geo_ray.pipelines.state import digest, release
from geo_ray.posts.amendments import scrubs_of
from geo_ray.posts.archive import Archive, OpenFile, open_files, read_split
from geo_ray.posts.exclusions import Exclusions
from geo_ray.posts.files import File
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.progress import log
from geo_ray.shards import BUCKET, column, count_buckets
from geo_ray.storage import Location
from geo_ray.text.hashing import hash_exactly

Result = TypeVar("Result")
# Each wave adds a segment to each bucket.
MOST_WAVES = 12


class PostStore:
    def __init__(self, folder: Location, config: Config, excluded: Exclusions, check_lock: Callable[[], None]) -> None:
        self._folder, self._posts = folder, folder / "posts"
        self._config, self._excluded, self._check_lock = config, excluded, check_lock
        self._posts.make_folder()
        self.ledger = Ledger.load(folder, digest(release(), config.input.model_dump(exclude={"exclude"})))
        self.read: set[str] = set()  # the files that this run has parsed
        self.forgotten = self.scrubbed = 0
        sizes = self._posts.sizes()
        if any(sizes.get(segment.name) != segment.size for segment in self.ledger.all_segments):
            log.warning(f"The working state in {folder} is damaged, so everything is read again.")
            self.clear()

    @property
    def buckets(self) -> Buckets:
        ledger = self.ledger
        return Buckets(self._posts, ledger.unit or "post", ledger.segments, not ledger.tallies.total("posts"))

    def clear(self) -> None:
        self.ledger = Ledger(self.ledger.reading)
        self.commit()

    def commit(self, published: str | None = None) -> None:
        self._check_lock()
        self.ledger.published = published
        self.ledger.save(self._folder)

    def unread(self, files: list[File]) -> list[OpenFile]:
        return open_files(self.ledger.keep(files, self.read), self._config.input, self._config.runtime.split_bytes)

    def take_in(self, files: list[OpenFile], engine: Engine, unit_for: Callable[[Tallies], Unit]) -> bool:
        """False if they turn out to need buckets of another kind. Then the store has been cleared."""
        waiting = files[::-1]
        total = left = sum(own.estimated_posts for own in files)
        while waiting:
            size, wave, estimate = max(self._config.runtime.posts_per_save * engine.cpus(), total / MOST_WAVES), [], 0
            while waiting and (estimate < size or left <= size / 2):
                wave.append(waiting.pop())
                estimate, left = estimate + wave[-1].estimated_posts, left - wave[-1].estimated_posts
            if len(wave) < len(files):
                log.info(f"Taking in {len(wave):,} files, with {len(waiting):,} more to come")
            if not self._take_wave(wave, left / max(estimate, 1), engine, unit_for):
                return False
        return self._settle_unit(unit_for(self.ledger.tallies))

    def tidy(self, engine: Engine) -> list[str]:
        """Returns the files to read again, since a notice that erased a post or a geotag of theirs is no more."""
        ledger, buckets, excluded = self.ledger, self.buckets, self._excluded
        numbers = pl.Series([entry.number for entry in ledger.files.values()], dtype=pl.Int64)
        deleted = pl.Series(hash_exactly(pl.Series(ledger.tallies.deleted, dtype=pl.String)))
        tidy = functools.partial(
            buckets.tidy, files=numbers, excluded=excluded, deleted=deleted, scrubs=scrubs_of(ledger.tallies)
        )
        tidied = self._each(engine, tidy, "Looking for posts to forget")
        ledger.segments = {bucket: own.segments for bucket, own in tidied.items() if own.segments}
        self.forgotten += sum(own.forgotten for own in tidied.values())
        self.scrubbed += sum(own.scrubbed for own in tidied.values())
        to_reread = {number for own in tidied.values() for number in own.to_reread}
        addresses = [address for address, entry in ledger.files.items() if entry.number in to_reread]
        for address in addresses:
            del ledger.files[address]
        self.commit()
        self._posts.keep_only([segment.name for segment in ledger.all_segments])
        return addresses

    def _take_wave(
        self, wave: list[OpenFile], more_to_come: float, engine: Engine, unit_for: Callable[[Tallies], Unit]
    ) -> bool:
        """`more_to_come` is how many times as much is still waiting."""
        ledger = self.ledger
        numbers = {own.file.name: number for number, own in enumerate(wave, ledger.next_number)}
        splits = [split for own in wave for split in own.splits]
        read = functools.partial(_read_keyed, self._excluded, numbers)
        archive = Archive(splits, sum(own.estimated_posts for own in wave), read)
        posts, tallies = engine.parse(archive, self._config.input) if splits else (None, Tallies([]))
        so_far = Tallies(ledger.tallies.files + tallies.files)
        if not self._settle_unit(unit_for(so_far)):
            return False
        self._make_room(so_far.rows + int(tallies.rows * more_to_come), engine)

        if posts:
            buckets, count = replace(self.buckets, segments={}), ledger.buckets
            write = _reporting(lambda _, rows: buckets.spread(rows, count))
            # A wave has few posts for each bucket, so one task takes several buckets, and the shuffle stays coarse.
            tasks = min(_power_of_two(posts.buckets), count)
            written = posts.into(tasks).regroup(column(buckets.key), write, "Storing the posts").collect()
            self._add(_reports(written))
        tally_of = {tally.file: tally for tally in tallies.files}
        for file in (own.file for own in wave):
            tally = tally_of.get(file.name, Tally(file.name))
            ledger.files[str(file.location)] = Entry(file.stamp, numbers[file.name], tally)
            self.read.add(str(file.location))
        ledger.next_number += len(wave)
        self.commit()
        return True

    def _settle_unit(self, unit: Unit) -> bool:
        is_usable = self.ledger.unit == unit or not self.ledger.segments
        if not is_usable:
            self.clear()
        self.ledger.unit = unit
        return is_usable

    def _make_room(self, posts: int, engine: Engine) -> None:
        """The number of buckets only ever doubles, so that a row only ever moves to a file that is new."""
        ledger, buckets, wanted = self.ledger, self.buckets, count_buckets(posts, engine.cpus())
        if wanted > ledger.buckets * (2 if ledger.segments else 1):
            count = _power_of_two(wanted)
            written = self._each(engine, lambda bucket: buckets.split(bucket, count), "Making room")
            ledger.segments, ledger.buckets = {}, count
            self._add(written)

    def _add(self, written: Mapping[int, Mapping[int, Segment]]) -> None:
        for bucket, segment in (pair for own in written.values() for pair in own.items()):
            self.ledger.segments.setdefault(bucket, []).append(segment)

    def _each(self, engine: Engine, work: Callable[[int], Result], task: str) -> dict[int, Result]:
        if not self.ledger.segments:
            return {}
        numbered = engine.numbered(sorted(self.ledger.segments), self.ledger.buckets)
        return _reports(numbered.run(_reporting(lambda bucket, _: work(bucket)), task).collect())


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _read_keyed(
    excluded: Exclusions, numbers: Mapping[str, int], split: Split, config: InputConfig, tally: Tally
) -> Iterator[pl.DataFrame]:
    return (with_keys(posts, numbers[split.name]) for posts in read_split(excluded, split, config, tally))


def _reporting(work: Callable[[int, pl.DataFrame], object]) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """A stage whose result is a small object for the driver."""
    return lambda rows: (
        rows[BUCKET].head(1).to_frame().with_columns(report=pl.lit(pickle.dumps(work(rows[BUCKET][0], rows))))
    )


def _reports(rows: pl.DataFrame) -> dict:
    return {bucket: pickle.loads(report) for bucket, report in rows.iter_rows()}
