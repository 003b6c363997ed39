"""A split: as much of one file as one task reads."""

import codecs
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from isal import isal_zlib
from xopen import xopen, zstd

from geo_ray.errors import UsageError
from geo_ray.posts.tally import Tally, wrong_encoding
from geo_ray.storage import Location

BATCH_ROWS = 16_384
FETCH_BYTES = 8 << 20  # in one request to a server
# What the decompressors raise for corrupt data.
DAMAGE: tuple[Any, ...] = OSError, lzma.LZMAError, zlib.error, isal_zlib.error, zstd.ZstdError


@dataclass(frozen=True)
class Split:
    file: Location
    name: str  # the file's path within the input
    format: str
    start: int = 0
    end: int | None = None  # a line belongs to the split that it starts in

    def lines(self, encoding: str, tally: Tally) -> Iterator[bytes]:
        """Each line in UTF-8, as far as the file can be read."""
        try:
            for line in self._lines(encoding):
                tally.lines += 1
                yield line
        except UnicodeError as error:
            raise wrong_encoding(self.name, encoding=encoding) from error
        except EOFError:
            tally.damage = f"ends in the middle of line {tally.lines + 1:,}: it may have been cut short."
        except DAMAGE as error:
            tally.damage = f"is damaged after line {tally.lines:,} ({error})."

    def _lines(self, encoding: str) -> Iterator[bytes]:
        with decompressed(self.file) as stream:
            if not is_utf8(encoding):
                yield from (line.encode() for line in io.TextIOWrapper(stream, encoding, newline="\n"))
                return
            at = stream.seek(self.start - 1) + len(stream.readline()) if self.start else 0
            for line in stream:
                if self.end is not None and at >= self.end:
                    return
                yield line if at else line.removeprefix(codecs.BOM_UTF8)
                at += len(line)


@contextmanager
def decompressed(file: Location, fetch_bytes: int = FETCH_BYTES) -> Iterator[IO[bytes]]:
    with file.open(block_size=fetch_bytes) as raw:
        buffered: Any = io.BufferedReader(_Source(file, raw), 1 << 18)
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
