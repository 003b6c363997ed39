"""The record of which files have been read and where their posts lie. Writing it is what makes a step count."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from geo_ray.config import Unit
from geo_ray.pipelines.state import FORMAT, FORMAT_VERSION, decode_record
from geo_ray.posts.files import File
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.storage import Location

LEDGER = "ledger.json"


class Segment(NamedTuple):
    """A file of some of one bucket's posts. It never changes."""

    name: str
    rows: int
    size: int


@dataclass
class Entry:
    stamp: str
    number: int  # marks the file's posts; reading it again gives it another
    tally: Tally

    def stands_for(self, file: File) -> bool:
        # A new file can change the names of the others, and with them the ids of the rows that have none.
        keeps_ids = self.tally.file == file.name or not self.tally.unnamed
        return self.stamp == file.stamp and keeps_ids


@dataclass
class Ledger:
    reading: str  # a digest of all that shapes a post, but its file
    format: str = FORMAT
    version: int = FORMAT_VERSION
    unit: Unit | None = None  # whose posts share a bucket
    buckets: int = 1
    next_number: int = 0
    files: dict[str, Entry] = field(default_factory=dict)  # by address
    segments: dict[int, list[Segment]] = field(default_factory=dict)  # by bucket
    published: str | None = None  # a digest of the output that was made from just this

    @classmethod
    def load(cls, folder: Location, reading: str) -> "Ledger":
        """An empty one, if what is there is damaged or was read in another way."""
        with suppress(msgspec.DecodeError):
            content = (folder / LEDGER).read_if_there() or b""
            found = decode_record(content, cls)
            if found.reading == reading:
                return found
        return cls(reading)

    def save(self, folder: Location) -> None:
        (folder / LEDGER).write_bytes(msgspec.json.encode(self))

    def keep(self, files: list[File], tried: Collection[str]) -> list[File]:
        """Strike out what is gone, changed, or damaged and not yet `tried` again. Returns the files to be read."""
        sound = {address: own for address, own in self.files.items() if not own.tally.damage or address in tried}
        known = ((str(file.location), file) for file in files if str(file.location) in sound)
        current = {address: file for address, file in known if sound[address].stands_for(file)}
        self.files = {address: self.files[address] for address in current}
        for address, file in current.items():
            self.files[address].tally.file = file.name
        return [file for file in files if str(file.location) not in current]

    @property
    def tallies(self) -> Tallies:
        return Tallies(sorted((entry.tally for entry in self.files.values()), key=lambda tally: tally.file))

    @property
    def all_segments(self) -> list[Segment]:
        return [segment for own in self.segments.values() for segment in own]
