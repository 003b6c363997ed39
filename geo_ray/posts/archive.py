"""Tell the formats of an archive's files from their content, and read them a split at a time."""

import codecs
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.cleaning import clean
from geo_ray.posts.exclusions import Exclusions, read_exclusions
from geo_ray.posts.files import File, list_files
from geo_ray.posts.formats import FORMATS
from geo_ray.posts.splits import DAMAGE, Split, decompressed, is_utf8
from geo_ray.posts.tally import Tally, wrong_encoding
from geo_ray.storage import REQUESTS_AT_ONCE, Location

HEAD_BYTES = 1 << 17
# Only for guessing the size of the work.
COMPRESSION_RATIO, BYTES_PER_BINARY_ROW = 8, 100


def read_split(excluded: Exclusions, split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    for draft in FORMATS[split.format].read(split, config, tally):
        yield excluded.without(clean(draft, config, tally))


@dataclass(frozen=True)
class Archive:
    splits: list[Split]
    estimated_posts: int
    read: Callable[[Split, InputConfig, Tally], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class OpenFile:
    file: File
    splits: list[Split]  # none if it is empty
    estimated_posts: int


def open_archive(inputs: Sequence[str], config: InputConfig, split_bytes: int, skip: Location | None = None) -> Archive:
    return archive_of(open_files(list_files(inputs, skip), config, split_bytes), read_exclusions(config), inputs)


def archive_of(files: Sequence[OpenFile], excluded: Exclusions, inputs: Sequence[str]) -> Archive:
    if not (splits := [split for own in files for split in own.splits]):
        raise UsageError(f"There are no posts in {', '.join(inputs)}.")
    return Archive(splits, sum(own.estimated_posts for own in files), functools.partial(read_split, excluded))


def open_files(files: Sequence[File], config: InputConfig, split_bytes: int) -> list[OpenFile]:
    with ThreadPoolExecutor(1 if all(file.location.is_local for file in files) else REQUESTS_AT_ONCE) as pool:
        return list(pool.map(lambda file: _open(file, config, split_bytes), files))


def _open(file: File, config: InputConfig, split_bytes: int) -> OpenFile:
    head, is_compressed, is_whole = peek(file.location)
    if is_whole and not head.removeprefix(codecs.BOM_UTF8).strip():
        return OpenFile(file, [], 0)
    kind = _format_of(head, is_whole, file.name, config)
    in_head = sum(map(head.count, FORMATS[kind].between_posts)) + 1
    row_bytes = len(head) / in_head if FORMATS[kind].is_text else BYTES_PER_BINARY_ROW
    posts = int(file.size * (COMPRESSION_RATIO if is_compressed else 1) / max(row_bytes, 1))
    split = functools.partial(Split, file.location, file.name, kind)
    if FORMATS[kind].splittable and not is_compressed and is_utf8(config.encoding):
        return OpenFile(file, [split(at, at + split_bytes) for at in range(0, file.size, split_bytes)], posts)
    return OpenFile(file, [split()], posts)


def peek(file: Location) -> tuple[bytes, bool, bool]:
    """A file's first bytes, whether it is compressed, and whether it could be read that far."""
    head, is_whole = bytearray(), False
    with suppress(EOFError, *DAMAGE), decompressed(file, HEAD_BYTES) as stream:
        while len(head) < HEAD_BYTES and (block := stream.readline(HEAD_BYTES)):
            head += block
        is_whole = True
    with file.open(cache_type="none") as raw, file.reading():
        return bytes(head), not head or raw.read(8) != head[:8], is_whole


def _format_of(head: bytes, is_whole: bool, name: str, config: InputConfig) -> str:
    if not is_utf8(config.encoding):
        text = head.decode(config.encoding, "replace").encode()
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise wrong_encoding(name)
    else:
        text = head.decode("utf-8-sig", "replace").encode()
    for kind, reader in FORMATS.items():
        if reader.recognises(text if reader.is_text else head, config):
            return kind
    if not is_whole:
        return "Twitter v1.1"  # too little is left to tell by, and any reader of lines reports the damage
    raise UsageError(f"{name} is not in a format that geo-ray reads: {', '.join(FORMATS)}.")
