"""Where working state goes. It holds post text, so it is never in an output. All of it can be made again."""

import functools
import hashlib
import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import polars as pl

from geo_ray.cache import cache_root
from geo_ray.config import RuntimeConfig
from geo_ray.errors import UsageError
from geo_ray.places.gazetteer import DATA_PACKAGES
from geo_ray.posts.files import STATE_FOLDER
from geo_ray.storage import Location, parquet_bytes

Record = TypeVar("Record")
FORMAT, FORMAT_VERSION = "geo-ray working state", 1
OWNER_ONLY = 0o700


@dataclass(frozen=True)
class State:
    root: Location  # shared by the outputs of one folder
    out: Location

    @classmethod
    def of(cls, out: Location, config: RuntimeConfig) -> "State":
        parent = Location.of(config.state) if config.state else out.parent
        root = parent if parent.name == STATE_FOLDER else parent / STATE_FOLDER
        if out.holds(root) or not parent.path:
            raise UsageError(f"Working state holds post text, so it must be outside {out}. Give --state FOLDER.")
        nearest = next((own for own in (root, parent) if root.is_local and own.exists()), None)
        if nearest and not (config.state or os.access(nearest.path, os.W_OK)):
            root = Location.of(cache_root() / STATE_FOLDER)
        return cls(root, out)

    @property
    def prepared(self) -> Location:
        return self.root / "prepared"

    def own(self, command: str) -> Location:
        """What only the run that holds the output's lock may touch."""
        return self.root / f"{command}-{self.out.name[:40]}-{digest(str(self.out))[:8]}"

    def make(self, folder: Location) -> Location:
        self.root.make_folder()
        # Neither git nor `ray job submit --working-dir` is to carry it off.
        if self.root.is_local and not (self.root / ".gitignore").exists():
            (self.root / ".gitignore").write_bytes(b"*\n")
        folder.make_folder(OWNER_ONLY)
        return folder

    def discard(self, folder: Location) -> None:
        folder.remove()
        if self.root.names() == [".gitignore"]:
            (self.root / ".gitignore").remove_file()
            with suppress(OSError):
                os.rmdir(self.root.path)


def digest(*parts: Any) -> str:
    """Of anything that JSON holds, and of tables and bytes."""

    def described(part: Any) -> Any:
        if isinstance(part, pl.DataFrame):
            # As text, since other layouts change from one polars to the next.
            return part.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_csv().encode()
        return hashlib.sha256(part).hexdigest() if isinstance(part, bytes | memoryview) else str(part)

    return hashlib.sha256(json.dumps(parts, default=described, sort_keys=True).encode()).hexdigest()[:16]


@functools.cache
def release() -> str:
    """Changes with the code and its reference data. State from another release is made anew, never trusted."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.rglob("*.py"), *package.glob("builtin/*.*")])
    return digest(FORMAT_VERSION, list(map(Path.read_bytes, sources)), list(map(version, DATA_PACKAGES)))


def decode_record(content: bytes, kind: type[Record]) -> Record:
    """The one type among them that msgspec does not know is Counter."""
    return msgspec.json.decode(content, type=kind, dec_hook=lambda _, counts: Counter(counts))


def write_table(file: Location, table: pl.DataFrame) -> int:
    """Returns the file's size. Packed for speed, since it is read again every night."""
    content = parquet_bytes(table, compression="lz4", statistics=False)
    file.write_bytes(content)
    return len(content)
