"""Tell the formats of an archive's files from their content, and read them a split at a time."""

import codecs
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import NotPosts, UsageError
from geo_ray.posts.bundles import TAR, ZIP, bundle_kind, members, starts_of_splits
from geo_ray.posts.cleaning import clean
from geo_ray.posts.exclusions import Exclusions, read_exclusions
from geo_ray.posts.files import File, list_files
from geo_ray.posts.formats import FORMATS, SERVICE_JSON
from geo_ray.posts.formats.json_records import sample_records
from geo_ray.posts.splits import DAMAGE, HEAD_BYTES, Split, decompressed, is_utf8
from geo_ray.posts.tally import Tally, wrong_encoding
from geo_ray.storage import REQUESTS_AT_ONCE, Location

# Only for guessing the size of the work.
COMPRESSION_RATIO, BYTES_PER_BINARY_ROW, BYTES_PER_BUNDLED_POST = 8, 100, 500
DEEPEST_BUNDLE = 3
Finish = Callable[[pl.DataFrame, Tally], pl.DataFrame]


def read_split(excluded: Exclusions, split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    return read_drafts(split, config, tally, lambda draft, own: excluded.without(clean(draft, config, own)))


def read_drafts(
    split: Split, config: InputConfig, tally: Tally, finish: Finish, depth: int = 0
) -> Iterator[pl.DataFrame]:
    """`finish` takes each draft, with the tally of the file or the member that it is from."""
    if split.format in FORMATS:
        yield from (finish(draft, tally) for draft in FORMATS[split.format].read(split, config, tally))
        if not tally.formats:
            tally.formats[split.format] = tally.posts + tally.profiles
        return
    if depth == DEEPEST_BUNDLE:
        raise UsageError(f"{split.name} is a tar or zip inside {DEEPEST_BUNDLE} others, which is past the limit.")
    for member in members(split, tally):
        own = Tally(f"{split.name}/{member.name}")
        try:
            for inner in _open(replace(member, name=own.file), config, sys.maxsize).splits:
                yield from read_drafts(inner, config, own, finish, depth + 1)
        # Unlike a folder, a bundle cannot be tidied, so a stray member is only set aside.
        except NotPosts:
            own.reject(1, "not a file of posts")
        tally.absorb_member(member.name, own)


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
    starts: Sequence[int] | None = None
    if reader := FORMATS.get(kind):
        row_bytes = len(head) / (reader.posts_in(head) + 1) if reader.is_text else BYTES_PER_BINARY_ROW
        posts = int(file.size * (COMPRESSION_RATIO if is_compressed else 1) / max(row_bytes, 1))
        if not is_compressed and is_utf8(config.encoding) and reader.splittable(head.removeprefix(codecs.BOM_UTF8)):
            starts = range(0, file.size, split_bytes)
    else:
        posts = file.size // BYTES_PER_BUNDLED_POST
        if not is_compressed and file.size > split_bytes // COMPRESSION_RATIO:
            starts = starts_of_splits(file.location, kind, split_bytes // COMPRESSION_RATIO or 1)
    split = functools.partial(Split, file.location, file.name, kind)
    return OpenFile(file, [split(*own) for own in pairwise([*starts, file.size])] if starts else [split()], posts)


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
    if bundle := bundle_kind(head):
        return "Excel" if FORMATS["Excel"].recognises(head, config) else bundle
    if not is_utf8(config.encoding):
        text = head.decode(config.encoding, "replace").encode()
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise wrong_encoding(name)
    else:
        text = head.decode("utf-8-sig", "replace").encode()
    for kind, reader in FORMATS.items():
        if reader.recognises(text if reader.is_text else head, config):
            return kind
    # Too little is left to tell by, or no record is sound or within the limits. That reader says which.
    if not is_whole or (text.lstrip().startswith((b"{", b"[")) and not sample_records(text)):
        return SERVICE_JSON
    raise NotPosts(f"{name} is not in a format that geo-ray reads: {'; '.join([*FORMATS, TAR, ZIP])}.")
