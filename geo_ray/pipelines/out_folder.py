"""A folder that a command writes: never over someone else's files, by one run at a time, and never half a file."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from geo_ray import saved_model
from geo_ray.errors import EXPECTED, UsageError
from geo_ray.pipelines.lock import CLAIM, Lock
from geo_ray.posts.tally import Tallies
from geo_ray.storage import PARTIAL, Location

REJECTED, SUCCESS = "_rejected", "_SUCCESS"
_DRAFT = re.compile(r"_(.+)\.draft")


@dataclass(frozen=True)
class OutFolder:
    location: Location
    manifest: str  # the file that says what the folder is
    format: str
    version: int
    own_files: str  # a pattern

    def previous(self) -> dict[str, Any] | None:
        """The manifest of what is there, if anything is. Refuses a folder that holds something else."""
        folder = self.location
        if (folder.info() or {}).get("type") == "file":
            raise UsageError(f"{folder} is a file. --out names a folder.")
        names = [name for name in folder.names() if not (name[0] == "." or self._is_passing(name))]
        if not names:
            return None
        manifest = {}
        with suppress(ValueError, TypeError):
            manifest = dict(json.loads((folder / self.manifest).read_bytes()))
        is_ours = manifest.get("format") == self.format
        if is_ours and manifest["version"] > self.version:
            raise UsageError(f"{folder} was made by a later geo-ray. Upgrade geo-ray.")
        if foreign := [name for name in names if not (is_ours and self._is_own(name))]:
            raise UsageError(
                f"{folder} holds {foreign[0]}, which is not part of a {self.format}. "
                "Nothing was changed. Choose a new or empty folder for --out."
            )
        return manifest

    def refuse_any(self) -> None:
        if self.previous():
            what = self.format.removeprefix("geo-ray ")
            raise UsageError(f"{self.location} already holds a {what}. Choose another --out, or add --replace.")

    def refuse_other(self, before: Mapping[str, Any], request: Mapping[str, Any]) -> None:
        if differs := [name for name in {**request, **before} if before.get(name) != request.get(name)]:
            raise UsageError(
                f"{self.location} holds an earlier result that differs in: {', '.join(differs)}. "
                "Choose another --out, or add --replace."
            )

    def draft(self, name: str) -> Location:
        """Where a file is written until `publish`. Readers of the folder pass over it."""
        return self.location / f"_{name}.draft"

    @contextmanager
    def drafting(self) -> Iterator[Lock]:
        folder, lock = self.location, Lock(self.location)
        self.previous()
        is_new = folder.is_local and not folder.exists()
        folder.make_folder()
        try:
            with lock.held():
                self._discard_drafts()
                try:
                    yield lock
                finally:
                    # The next run does it, if this one cannot, and the error that matters is the first.
                    with suppress(*EXPECTED):
                        lock.check()
                        self._discard_drafts()
        finally:
            if is_new:
                with suppress(OSError):
                    folder.fs.rmdir(folder.path)

    def publish(
        self, contents: Mapping[str, bytes], tallies: Tallies, drafted: Sequence[str] = (), afresh: bool = False
    ) -> None:
        """Put `contents`, the rejected lines and the `drafted` files in place of what was there, in order of name.

        What is not replaced goes first. So does all that was there but the manifest, if `afresh`.
        """
        rejected = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in tallies.rejected).encode()
        contents = {**contents, **({REJECTED: rejected} if rejected else {})}
        for name, content in contents.items():
            self.draft(name).write_bytes(content)
        folder, names = self.location, {*contents, *drafted}
        (folder / SUCCESS).remove_file()
        for name in filter(self._is_own, folder.names()):
            if name not in (contents if afresh else names):
                (folder / name).remove_file()
        # The manifest leads, so that a folder left half done is still known to be ours.
        for name in sorted(names, key=lambda name: (name != self.manifest, name)):
            self.draft(name).move_to(folder / name)
        if not tallies.damage:
            (folder / SUCCESS).write_bytes(b"")

    def _is_own(self, name: str) -> bool:
        return name in (self.manifest, REJECTED, SUCCESS) or bool(re.fullmatch(self.own_files, name))

    def _is_draft(self, name: str) -> bool:
        return bool((match := _DRAFT.fullmatch(name)) and self._is_own(match[1]))

    def _is_passing(self, name: str) -> bool:
        return self._is_draft(name) or bool(CLAIM.fullmatch(name))

    def _discard_drafts(self) -> None:
        for name in self.location.names():
            if self._is_draft(name) or (name[0] == "." and name.endswith(PARTIAL) and not CLAIM.search(name)):
                (self.location / name).remove_file()


def model_folder(out: str) -> OutFolder:
    files = "|".join(saved_model.MODEL_FILES)
    return OutFolder(Location.of(out), saved_model.MANIFEST, saved_model.FORMAT, saved_model.FORMAT_VERSION, files)
