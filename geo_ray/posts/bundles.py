"""Tar and zip files. Each member in turn is put on the disk as a file of its own, so any reader can take it."""

import math
import posixpath
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from geo_ray.posts.files import File, is_hidden
from geo_ray.posts.personal_files import COMPANION, DELETED, TWEETS, companions, without_extras
from geo_ray.posts.splits import DAMAGE, Split, decompressed
from geo_ray.posts.tally import Tally
from geo_ray.storage import Location

TAR, ZIP = "tar", "zip"
# zipfile raises RuntimeError for a password or an unknown compression, and ValueError for some damage.
_DAMAGE: tuple[Any, ...] = tarfile.TarError, zipfile.BadZipFile, RuntimeError, ValueError, EOFError, *DAMAGE


def bundle_kind(head: bytes) -> str | None:
    if head[257:262] == b"ustar":
        return TAR
    return ZIP if head.startswith(b"PK\x03\x04") else None


def starts_of_splits(file: Location, kind: str, split_bytes: int) -> list[int]:
    """Offsets of members, about `split_bytes` apart. Whoever reads the last split meets any damage."""
    starts = [0]
    with suppress(*_DAMAGE), decompressed(file, tarfile.BLOCKSIZE) as stream:
        if kind == TAR:
            offsets: Iterable[int] = (member.offset for member in _open_tar(stream, "r:"))
        else:
            offsets = sorted(member.header_offset for member in zipfile.ZipFile(stream).infolist())
        starts += (offset for offset in offsets if offset >= starts[-1] + split_bytes)
    return starts


def members(split: Split, tally: Tally) -> Iterator[File]:
    """Each is there until the next is asked for."""
    with tempfile.TemporaryDirectory() as path:
        folder, name, copy = Location.of(path), "its start", None
        try:
            for name, content in _contents(split):
                own = posixpath.basename(name)
                if COMPANION.fullmatch(own) or DELETED.fullmatch(own):
                    continue
                _unpack_companions(name, split, folder)
                _write(content, copy := folder / (own if TWEETS.fullmatch(own) else "member"))
                yield File(copy, name, folder.sizes()[copy.name], "")
                folder.keep_only([])
                copy = None
        except _DAMAGE as error:
            if copy:
                yield File(copy, name, folder.sizes()[copy.name], "")
            tally.damage = f"is damaged or cut short {'in' if copy else 'after'} {name} ({error})."


def _contents(split: Split) -> Iterator[tuple[str, IO[bytes]]]:
    with decompressed(split.file) as stream:
        yield from (_in_tar if split.format == TAR else _in_zip)(stream, split)


def _unpack_companions(name: str, split: Split, folder: Location) -> None:
    """They may lie anywhere in the bundle. Its damage is for the split that has it to report."""
    if TWEETS.fullmatch(posixpath.basename(name)):
        with suppress(*_DAMAGE):
            for other, content in _contents(replace(split, start=0, end=None)):
                if companions(name, [other]):
                    _write(content, folder / posixpath.basename(other))


def _write(content: IO[bytes], copy: Location) -> None:
    """Only a failure to read is damage. A full disk is not."""
    with copy.open("wb") as file:
        while piece := content.read(1 << 16):
            with copy.writing():
                file.write(piece)
                file.flush()


def _in_tar(stream: IO[bytes], split: Split) -> Iterator[tuple[str, IO[bytes]]]:
    if split.start:
        stream.seek(split.start)
    tar = _open_tar(stream, "r|")
    for member in tar:
        if split.end is not None and split.start + member.offset >= split.end:
            return
        name = _plain(member.name)
        if member.isfile() and not is_hidden(name) and (content := tar.extractfile(member)):
            yield name, content


def _in_zip(stream: IO[bytes], split: Split) -> Iterator[tuple[str, IO[bytes]]]:
    bundle = zipfile.ZipFile(stream)
    listed = [(_plain(own.filename), own) for own in bundle.infolist() if not own.is_dir()]
    wanted = {name for name in without_extras([name for name, _ in listed]) if not is_hidden(name)}
    for name, own in listed:
        is_wanted = name in wanted or COMPANION.fullmatch(posixpath.basename(name))
        if is_wanted and split.start <= own.header_offset < (split.end or math.inf):
            yield name, bundle.open(own)


def _plain(name: str) -> str:
    return posixpath.normpath(f"/{name}").lstrip("/")


def _open_tar(stream: IO[bytes], mode: Any) -> tarfile.TarFile:
    """Tars that were joined end to end are read to the last."""
    return tarfile.open(
        fileobj=stream, mode=mode, ignore_zeros=True, tarinfo=_Header, errors="replace", bufsize=1 << 16
    )


class _Header(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Any:
        """Left alone, tarfile passes over a damaged header in silence."""
        try:
            return super().fromtarfile(tar)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(str(error)) from error
