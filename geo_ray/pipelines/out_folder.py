"""A folder that a command writes: never over someone else's files, and never half a file."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from geo_ray.errors import UsageError
from geo_ray.posts.tally import Tallies
from geo_ray.storage import Location

REJECTED, SUCCESS = "_rejected", "_SUCCESS"
_DRAFT = re.compile(r"_(.+)\.draft")


@dataclass(frozen=True)
class OutFolder:
    location: Location
    manifest: str  # the file that says what the folder is
    format: str
    own_files: str  # a pattern

    def previous(self) -> dict[str, Any] | None:
        """The manifest of what is there, if anything is. Refuses a folder that holds something else."""
        folder = self.location
        if folder.fs.isfile(folder.path):
            raise UsageError(f"{folder} is a file. --out names a folder.")
        names = sorted(set(self._names()) - self._drafts().keys())
        if not names:
            return None
        manifest = {}
        with suppress(ValueError, TypeError):
            manifest = dict(json.loads((folder / self.manifest).read_bytes()))
        is_ours = manifest.get("format") == self.format
        if foreign := [name for name in names if not (is_ours and self._is_own(name))]:
            raise UsageError(
                f"{folder} holds {foreign[0]}, which is not part of a {self.format}. "
                "Nothing was changed. Choose a new or empty folder for --out."
            )
        return manifest

    def previous_for(self, request: Mapping[str, Any], replace: bool) -> dict[str, Any] | None:
        """The same, and unless it is to be replaced, refuses a result that was asked for in another way."""
        if (previous := self.previous()) and not replace:
            before = previous.get("request", {})
            if differs := [name for name in {**request, **before} if before.get(name) != request.get(name)]:
                raise UsageError(
                    f"{self.location} holds an earlier result that differs in: {', '.join(differs)}. "
                    "Choose another --out, or add --replace."
                )
        return previous

    def put(self, name: str, content: bytes) -> None:
        """Write or replace one file, whole."""
        self.draft(name).write_bytes(content)
        self.location.fs.mv(self.draft(name).path, (self.location / name).path)

    def draft(self, name: str) -> Location:
        """Where a file is written until `publish`. Readers of the folder pass over it."""
        return self.location / f"_{name}.draft"

    @contextmanager
    def drafting(self) -> Iterator[None]:
        folder, is_new = self.location, not self.location.exists()
        try:
            folder.fs.makedirs(folder.path, exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot create {folder}: {error.strerror}.") from error
        self._discard_drafts()
        try:
            yield
        finally:
            self._discard_drafts()
            if is_new and folder.exists() and not folder.names():
                folder.remove()

    def publish(self, contents: Mapping[str, bytes], tallies: Tallies) -> None:
        """Put `contents`, the rejected lines and all drafts in place of what was there."""
        rejected = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in tallies.rejected).encode()
        for name, content in {**contents, **({REJECTED: rejected} if rejected else {})}.items():
            self.draft(name).write_bytes(content)
        folder = self.location
        drafted = set(self._drafts().values())
        (folder / SUCCESS).remove()
        # The manifest goes first, so that a folder left half done is still known to be ours.
        for name in sorted(drafted, key=lambda name: name != self.manifest):
            folder.fs.mv(self.draft(name).path, (folder / name).path)
        for name in self._names():
            if name not in drafted and self._is_own(name):
                (folder / name).remove()
        if not tallies.damage:
            (folder / SUCCESS).write_bytes(b"")

    def _is_own(self, name: str) -> bool:
        return name in (self.manifest, REJECTED, SUCCESS) or bool(re.fullmatch(self.own_files, name))

    def _names(self) -> list[str]:
        return [name for name in self.location.names() if name[0] != "."] if self.location.exists() else []

    def _drafts(self) -> dict[str, str]:
        """Each draft, and the file that it is to become."""
        matches = filter(None, map(_DRAFT.fullmatch, self._names()))
        return {match[0]: match[1] for match in matches if self._is_own(match[1])}

    def _discard_drafts(self) -> None:
        for name in self._drafts():
            (self.location / name).remove()
