"""Files, local or on S3, through fsspec."""

import io
import os
import posixpath
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

import fsspec
import polars as pl
from fsspec.implementations.local import LocalFileSystem
from safetensors import SafetensorError

from geo_ray.errors import Outage, UsageError

# What reading a damaged folder of JSON, Parquet and safetensors raises.
UNREADABLE = ValueError, KeyError, TypeError, SafetensorError, pl.exceptions.PolarsError
# Ends the hidden name of a local file that is being written.
PARTIAL = ".partial"
REQUESTS_AT_ONCE = 10


@dataclass(frozen=True)
class Location:
    """A file or folder, as every worker can reach it."""

    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def of(cls, url: object) -> "Location":
        try:
            if str(url).startswith(("s3://", "s3a://")):
                from geo_ray.s3 import open_s3

                return cls(*open_s3(str(url)))
            return cls(*fsspec.url_to_fs(str(url)))
        except UsageError:
            raise
        except (ImportError, ValueError) as error:
            raise UsageError(f"Cannot open {url}: {error}") from error

    def __truediv__(self, name: str) -> "Location":
        return Location(self.fs, posixpath.join(self.path, name))

    def __str__(self) -> str:
        return self.fs.unstrip_protocol(self.path).removeprefix("file://")

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        return Location(self.fs, posixpath.dirname(self.path))

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def holds(self, other: "Location") -> bool:
        return f"{other}/".startswith(f"{self}/")

    def exists(self) -> bool:
        return self.info() is not None

    def info(self) -> dict[str, Any] | None:
        """None only if it is known not to be there. fsspec's own tests say no to any error."""
        try:
            return self.fs.info(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def sizes(self) -> dict[str, int]:
        """Of what a folder holds, by name. S3 has no empty folder, so a missing one counts as that."""
        try:
            entries = self.fs.ls(self.path, detail=True)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        return {name: own["size"] for own in entries if (name := own["name"].removeprefix(self.path).strip("/"))}

    def names(self) -> list[str]:
        return sorted(self.sizes())

    def open(self, mode: str = "rb", **options: Any) -> IO[bytes]:
        try:
            return self.fs.open(self.path, mode, **options)
        except OSError as error:
            raise UsageError(f"Cannot open {self}: {error.strerror or 'no such file'}.") from error

    def read_bytes(self) -> bytes:
        if (content := self.read_if_there()) is None:
            raise UsageError(f"Cannot open {self}: no such file.")
        return content

    def read_if_there(self) -> bytes | None:
        with self.reading():
            try:
                return self.fs.cat_file(self.path)
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                return None

    def read_parquet(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Only the `columns` are fetched."""
        if not columns:
            return pl.read_parquet(io.BytesIO(self.read_bytes()))
        from pyarrow.parquet import ParquetFile

        with self.open(cache_type="none") as file, self.reading():
            return pl.DataFrame(ParquetFile(file, pre_buffer=True).read(columns, use_threads=False))

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (UsageError, Outage):
            raise
        except Exception as error:  # the clients of disks and of servers share no other class
            raise Outage(f"Cannot read {self}: {getattr(error, 'strerror', None) or error!r}.") from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Outage(f"Cannot write {self}: {error.strerror}.") from error

    @contextmanager
    def on_this_disk(self) -> Iterator[str]:
        """A path, for a library that opens files itself."""
        if self.is_local:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            with self.reading():
                self.fs.get_file(self.path, copy := os.path.join(folder, self.name))
            yield copy

    def write_bytes(self, content: bytes) -> None:
        """The file appears, or is replaced, whole or not at all."""
        if not self.is_local:
            self.fs.pipe_file(self.path, content)
            return
        partial = self.parent / f".{self.name}.{uuid.uuid4().hex[:8]}{PARTIAL}"
        with self.writing():
            try:
                with open(partial.path, "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                partial.move_to(self)
            except FileNotFoundError as error:
                raise Outage(f"{self.parent} is missing. On a cluster, every node must see it: use s3://.") from error
            except OSError:
                partial.remove_file()
                raise

    def copy_to(self, other: "Location") -> None:
        self.fs.cp_file(self.path, other.path)

    def move_to(self, other: "Location") -> None:
        if self.is_local:
            os.replace(self.path, other.path)
        else:
            self.copy_to(other)
            self.remove_file()

    def make_folder(self, mode: int = 0o777) -> None:
        try:
            if self.is_local:
                os.makedirs(self.path, mode, exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot create {self}: {error.strerror}.") from error

    def remove_file(self) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.path)

    def remove(self) -> None:
        """A file, or a folder with all that it holds."""
        if not self.is_local:
            # `rm` would take a bracket in the path for a pattern.
            for path in self.fs.find(self.path):
                self.fs.rm_file(path)
        elif self.exists():
            self.fs.rm(self.path, recursive=True)

    def keep_only(self, names: Sequence[str]) -> None:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(lambda name: (self / name).remove(), set(self.names()).difference(names)))


def parquet_bytes(table: pl.DataFrame, **options: Any) -> bytes:
    stream = io.BytesIO()
    table.write_parquet(stream, **options)
    return stream.getvalue()
