"""The folder that `locate` writes: its parts, and the manifest of the run."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from geo_ray.errors import UsageError
from geo_ray.pipelines.nightly.part_formats import ROWS_IN_A_SHEET, WRITERS, joined_csv
from geo_ray.pipelines.out_folder import SUCCESS, OutFolder
from geo_ray.posts.tally import Tallies
from geo_ray.shards import BUCKET
from geo_ray.storage import Location

FORMAT, FORMAT_VERSION, MANIFEST, RUNS = "geo-ray output", 3, "_manifest.json", "_runs"
_LAYOUT = "by", "parts_by"


@dataclass(frozen=True)
class Output:
    folder: OutFolder
    format: str

    @classmethod
    def at(cls, location: Location, format: str) -> "Output":
        own_files = rf"part-\d{{5,}}\.({'|'.join(WRITERS)})|{RUNS}"
        return cls(OutFolder(location, MANIFEST, FORMAT, FORMAT_VERSION, own_files), format)

    @staticmethod
    def manifest_in(location: Location) -> dict[str, Any]:
        """For a reader, to whom other files in the folder are no concern."""
        with suppress(ValueError, TypeError, KeyError):
            manifest = json.loads((location / MANIFEST).read_if_there() or b"")
            if manifest["format"] == FORMAT and manifest["version"] <= FORMAT_VERSION:
                return manifest
        raise UsageError(f"{location} is not a folder that `geo-ray locate` wrote, in this release or an earlier one.")

    def previous(self, request: dict[str, Any]) -> dict[str, Any] | None:
        """The manifest, as today's format has it. What format 1 does not say is taken to be as in `request`."""
        if (found := self.folder.previous()) and found["version"] == 1:
            asked = {name: value for name, value in found["request"].items() if name != "inputs"}
            newer = {"files": {}, "parts": {}, "excluded": 0, "buckets": None, "contents": None}
            found |= newer | {"inputs": found["request"]["inputs"], "request": request | asked}
        if found and found["version"] < 3:
            unit = "post" if found["by"] == "post" else "user"
            found |= {"request": found["request"] | {"format": "parquet"}, "parts_by": unit}
        return found

    def is_whole(self, manifest: dict[str, Any]) -> bool:
        sizes = self.folder.location.sizes()
        return SUCCESS in sizes and all(sizes.get(name) == size for name, size in manifest["parts"].items())

    def draft(self, bucket: int, rows: pl.DataFrame) -> pl.DataFrame:
        """Returns the part's name and size, beside its rows by source and resolution."""
        suffix, write = WRITERS[self.format]
        name, content = f"part-{bucket:05}.{suffix}", write(rows)
        self.folder.draft(name).write_bytes(content)
        counts = rows.group_by("source", "resolution").agg(rows=pl.len().cast(pl.Int64))
        part = pl.DataFrame({BUCKET: bucket, "part": name, "size": len(content)})
        return part.join(counts.with_columns(part=pl.lit(name)), "part", "left")

    def arranged(self, parts: dict[str, int], rows: int, unit: str) -> dict[str, Any]:
        """The manifest's account of the drafts. CSV that fits a spreadsheet becomes one file."""
        if self.format != "csv" or rows > ROWS_IN_A_SHEET:
            return {"parts": parts, "parts_by": unit}
        name, whole = "part-00000.csv", joined_csv([self.folder.draft(own).read_bytes() for own in parts])
        self.folder.draft(name).write_bytes(whole)
        return {"parts": {name: len(whole)}, "parts_by": None}

    def publish(self, manifest: dict[str, Any], tallies: Tallies, previous: dict[str, Any] | None) -> None:
        # Where rows may move between parts that exist, a reader could meet one twice.
        is_laid_out_alike = previous and previous["buckets"] and all(previous[own] == manifest[own] for own in _LAYOUT)
        self.folder.publish(self._records(manifest), tallies, list(manifest["parts"]), afresh=not is_laid_out_alike)

    def note_idle_run(self, manifest: dict[str, Any]) -> None:
        for name, content in self._records(manifest).items():
            (self.folder.location / name).write_bytes(content)

    def _records(self, manifest: dict[str, Any]) -> dict[str, bytes]:
        whole = {"format": FORMAT, "version": FORMAT_VERSION, **manifest}
        line = {name: manifest[name] for name in ("run", "posts", "rows", "rejected", "damaged")}
        history = (self.folder.location / RUNS).read_if_there() or b""
        runs = history + json.dumps(line | {"model": manifest["request"]["model"]}).encode() + b"\n"
        return {MANIFEST: json.dumps(whole, indent=1).encode(), RUNS: runs}
