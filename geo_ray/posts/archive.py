"""Find an archive's files, tell their formats from their content, and read them a split at a time."""

import codecs
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.cleaning import clean
from geo_ray.posts.formats import FORMATS
from geo_ray.posts.splits import DAMAGE, Split, decompressed, is_utf8
from geo_ray.posts.tally import Tally, wrong_encoding
from geo_ray.storage import Location

HEAD_BYTES = 1 << 17
# Only for guessing the size of the work.
COMPRESSION_RATIO, BYTES_PER_BINARY_ROW = 8, 100


def read_split(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    for draft in FORMATS[split.format].read(split, config, tally):
        yield clean(draft, config, tally)


@dataclass(frozen=True)
class Archive:
    splits: list[Split]
    estimated_posts: int
    read: Callable[[Split, InputConfig, Tally], Iterator[pl.DataFrame]] = read_split


def open_archive(inputs: Sequence[str], config: InputConfig, split_bytes: int, skip: Location | None = None) -> Archive:
    """`skip` is a folder that is no part of the archive though it may lie inside it: the output."""
    files = {file: size for pattern in inputs for file, size in list_files(pattern, skip)}
    root = posixpath.commonpath([posixpath.dirname(file.path).lstrip("/") for file in files] or [""])
    splits, posts = [], 0
    for file, size in sorted(files.items(), key=lambda entry: entry[0].path):
        name = file.path.lstrip("/").removeprefix(root).lstrip("/")
        head, is_compressed, is_whole = peek(file)
        if is_whole and not head.removeprefix(codecs.BOM_UTF8).strip():
            continue
        kind = _format_of(head, is_whole, name, config)
        in_head = sum(map(head.count, FORMATS[kind].between_posts)) + 1
        row_bytes = len(head) / in_head if FORMATS[kind].is_text else BYTES_PER_BINARY_ROW
        posts += int(size * (COMPRESSION_RATIO if is_compressed else 1) / max(row_bytes, 1))
        if FORMATS[kind].splittable and not is_compressed and is_utf8(config.encoding):
            splits += [Split(file, name, kind, at, at + split_bytes) for at in range(0, size, split_bytes)]
        else:
            splits.append(Split(file, name, kind))
    if not splits:
        raise UsageError(f"There are no posts in {', '.join(inputs)}.")
    return Archive(splits, posts)


def list_files(pattern: str, skip: Location | None) -> Iterator[tuple[Location, int]]:
    where = Location.of(pattern)
    matches = [where.path] if where.exists() else where.fs.glob(where.path)
    if not matches:
        raise UsageError(f"There is no file or folder at {pattern}.")
    for match in matches:
        for path in where.fs.find(match) or ([match] if where.fs.isfile(match) else []):
            below = path.removeprefix(match if match == where.path else posixpath.dirname(match))
            is_hidden = any(part.startswith((".", "_", "~$")) for part in below.split("/"))
            if not is_hidden and not (skip and f"{path}/".startswith(f"{skip.path}/")):
                yield Location(where.fs, path), where.fs.size(path)


def peek(file: Location) -> tuple[bytes, bool, bool]:
    """A file's first bytes, whether it is compressed, and whether it could be read that far."""
    head, is_whole = bytearray(), False
    with suppress(EOFError, *DAMAGE), decompressed(file) as stream:
        while len(head) < HEAD_BYTES and (block := stream.readline(HEAD_BYTES)):
            head += block
        is_whole = True
    with file.open() as raw:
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
