"""The files that an input names, each with a stamp that changes when it does."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from geo_ray.errors import UsageError
from geo_ray.posts.personal_files import companions, without_extras
from geo_ray.storage import Location

STATE_FOLDER = "_geo-ray-state"
_CLUTTER = re.compile(
    r"(?i)(readme|licen[cs]e)(\.(md|txt|rst|pdf))?|twarc\.log|thumbs\.db|desktop\.ini|.+\.(md5|sha\d+)"
)


@dataclass(frozen=True)
class File:
    location: Location
    name: str  # its path within the input
    size: int
    stamp: str


def list_files(inputs: Sequence[str], skip: Location | None = None) -> list[File]:
    """In order of path. `skip` is a folder that is no part of the archive though it may lie inside it: the output."""
    found = {file: info for pattern in inputs for file, info in _matches(pattern) if not (skip and skip.holds(file))}
    wanted = set(without_extras([file.path for file in found]))
    root = posixpath.commonpath([file.parent.path.lstrip("/") for file in found] or [""])
    return [
        File(file, file.path.lstrip("/").removeprefix(root).lstrip("/"), info["size"], _whole_stamp(file, info))
        for file, info in sorted(found.items(), key=lambda entry: entry[0].path)
        if file.path in wanted
    ]


def companions_of(file: Location) -> list[Location]:
    """The files that are read with this one, whether or not the input names them."""

    def beside() -> Iterator[str]:
        yield from ((file.parent / name).path for name in file.parent.names())

    return [Location(file.fs, path) for path in companions(file.path, beside())]


def is_hidden(path: str) -> bool:
    parts = path.split("/")
    return any(part.startswith((".", "_", "~$")) for part in parts) or bool(_CLUTTER.fullmatch(parts[-1]))


def _matches(pattern: str) -> Iterator[tuple[Location, dict[str, Any]]]:
    where = Location.of(pattern)
    matches = {where.path: info} if (info := where.info()) else where.fs.glob(where.path, detail=True)
    if not matches:
        raise UsageError(f"There is no file or folder at {pattern}.")
    for match, info in matches.items():
        for path, own in ({match: info} if info["type"] == "file" else where.fs.find(match, detail=True)).items():
            below = path.removeprefix(match if match == where.path else posixpath.dirname(match))
            if not is_hidden(below) and STATE_FOLDER not in path.split("/") and not path.endswith("/"):
                yield Location(where.fs, path), _followed(Location(where.fs, path)) if own.get("islink") else own


def _followed(link: Location) -> dict[str, Any]:
    if not (info := link.info()):
        raise UsageError(f"{link} is a link to a file that is not there.")
    return info


def _whole_stamp(file: Location, info: dict[str, Any]) -> str:
    return " ".join(map(_stamp, [info, *map(_followed, companions_of(file))]))


def _stamp(info: dict[str, Any]) -> str:
    """`created` is the time of the last change to a local file, which no copy that keeps times can set back."""
    marks = [info["ETag"]] if info.get("ETag") else [info.get("mtime"), info.get("created")]
    return " ".join(str(mark).strip('"') for mark in (info["size"], *marks))
