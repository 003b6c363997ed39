"""Files, local or remote, through fsspec."""

import io
import posixpath
from dataclasses import dataclass
from typing import IO

import fsspec
import polars as pl
from safetensors import SafetensorError

from geo_ray.errors import UsageError

# What reading a damaged folder of JSON, Parquet and safetensors raises.
UNREADABLE = ValueError, KeyError, TypeError, SafetensorError, pl.exceptions.PolarsError


@dataclass(frozen=True)
class Location:
    """A file or folder, as every worker can reach it."""

    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def of(cls, url: object) -> "Location":
        try:
            return cls(*fsspec.url_to_fs(str(url)))
        except (ImportError, ValueError) as error:
            raise UsageError(f"Cannot open {url}: {error}") from error

    def __truediv__(self, name: str) -> "Location":
        return Location(self.fs, posixpath.join(self.path, name))

    def __str__(self) -> str:
        return self.fs.unstrip_protocol(self.path).removeprefix("file://")

    def exists(self) -> bool:
        return self.fs.exists(self.path)

    def names(self) -> list[str]:
        return sorted(posixpath.basename(path) for path in self.fs.ls(self.path, detail=False))

    def open(self, mode: str = "rb") -> IO[bytes]:
        try:
            return self.fs.open(self.path, mode)
        except OSError as error:
            raise UsageError(f"Cannot open {self}: {error.strerror or 'no such file'}.") from error

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def read_parquet(self) -> pl.DataFrame:
        return pl.read_parquet(io.BytesIO(self.read_bytes()))

    def write_bytes(self, content: bytes) -> None:
        with self.open("wb") as file:
            file.write(content)

    def remove(self) -> None:
        if self.exists():
            self.fs.rm(self.path, recursive=True)


def parquet_bytes(table: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    table.write_parquet(stream)
    return stream.getvalue()
