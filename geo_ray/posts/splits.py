"""A split: as much of one file as one task reads."""

import codecs
import io
import lzma
import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from isal import isal_zlib
from xopen import xopen, zstd

from geo_ray.errors import UsageError
from geo_ray.posts.lines import Lines, whole_lines
from geo_ray.posts.tally import Tally, wrong_encoding
from geo_ray.storage import Location

BATCH_ROWS = 16_384
CHUNK_BYTES = 16 << 20
# A decompressor that meets damage loses what it made in that call, so it is asked for little at a time.
PIECE_BYTES = 16 << 10
FETCH_BYTES = 8 << 20  # in one request to a server
HEAD_BYTES = 1 << 17  # what a format is told by
# What the decompressors raise for corrupt data.
DAMAGE: tuple[Any, ...] = OSError, lzma.LZMAError, zlib.error, isal_zlib.error, zstd.ZstdError


@dataclass(frozen=True)
class Split:
    file: Location
    name: str  # the file's path within the input
    format: str
    start: int = 0
    end: int | None = None  # a line belongs to the split that it starts in

    def chunks(self, encoding: str, tally: Tally) -> Iterator[bytes]:
        """The content in UTF-8, as far as it can be read. Whoever takes a chunk adds its lines to the tally."""
        held: list[bytes] = []
        size, mark, fault = 0, b"" if self.start else codecs.BOM_UTF8, None
        try:
            for piece in self._pieces() if is_utf8(encoding) else _in_utf8(self._pieces(), encoding):
                # Not before there is more, so that the end of the last line comes with the rest of it.
                if size >= CHUNK_BYTES and size + len(piece) > CHUNK_BYTES * 1.01:
                    yield b"".join(held).removeprefix(mark)
                    held, size, mark = [], 0, b""
                held.append(piece)
                size += len(piece)
        except UnicodeError as error:
            raise wrong_encoding(self.name, encoding=encoding) from error
        except (EOFError, *DAMAGE) as error:
            fault = error
        yield b"".join(held).removeprefix(mark)
        if isinstance(fault, EOFError):
            tally.note_cut(tally.lines + 1)
        elif fault:
            tally.damage = f"is damaged after line {tally.lines:,} ({fault})."

    def lines(self, encoding: str, tally: Tally) -> Iterator[bytes]:
        """One that is too long is set aside, and comes as a blank."""
        blocks: Iterable[Lines] = whole_lines(self.chunks(encoding, tally), tally)
        return (line for block in blocks for line in block.texts.to_pylist())

    def _pieces(self) -> Iterator[bytes]:
        end = self.end or math.inf
        with decompressed(self.file) as stream:
            at, piece = 0, b"\n"
            if self.start:
                at = stream.seek(self.start - 1)
                for skipped in _rest_of_line(stream):
                    if (at := at + len(skipped)) >= end:
                        return
            most = CHUNK_BYTES if self.end else PIECE_BYTES
            while at < end and (piece := stream.read1(min(most, end - at))):
                at += len(piece)
                yield piece
            if piece and not piece.endswith(b"\n"):
                yield from _rest_of_line(stream)


def _rest_of_line(stream: IO[bytes]) -> Iterator[bytes]:
    while piece := stream.readline(HEAD_BYTES):
        yield piece
        if piece.endswith(b"\n"):
            return


def _in_utf8(pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    return (text.encode() for text in codecs.iterdecode(pieces, encoding))


@contextmanager
def decompressed(file: Location, fetch_bytes: int = FETCH_BYTES) -> Iterator[Any]:
    with file.open(block_size=fetch_bytes) as raw:
        buffered: Any = io.BufferedReader(_Source(file, raw), min(fetch_bytes, 1 << 18))
        with xopen(buffered, "rb", threads=0) as stream:
            yield stream


class _Source(io.RawIOBase):
    """Keeps a failing disk or server from being taken for a damaged file."""

    def __init__(self, file: Location, raw: Any) -> None:
        self._file, self._raw = file, raw

    def readinto(self, buffer: Any) -> int:
        with self._file.reading():
            return self._raw.readinto(buffer)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._raw.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def is_utf8(encoding: str) -> bool:
    try:
        return codecs.lookup(encoding).name.startswith("utf-8")
    except LookupError as error:
        raise UsageError(f"There is no encoding `{encoding}`. Try cp1252, cp932 or utf-16.") from error
