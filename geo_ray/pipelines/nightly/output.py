"""The folder that `locate` writes: its parts, and the manifest of the run."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl

from geo_ray.pipelines.out_folder import SUCCESS, OutFolder
from geo_ray.posts.tally import Tallies
from geo_ray.shards import BUCKET
from geo_ray.storage import Location, parquet_bytes

FORMAT, FORMAT_VERSION, MANIFEST, RUNS = "geo-ray output", 2, "_manifest.json", "_runs"


@dataclass(frozen=True)
class Output:
    folder: OutFolder

    @classmethod
    def at(cls, location: Location) -> "Output":
        return cls(OutFolder(location, MANIFEST, FORMAT, FORMAT_VERSION, rf"part-\d{{5,}}\.parquet|{RUNS}"))

    def previous(self, request: dict[str, Any]) -> dict[str, Any] | None:
        """The manifest, as today's format has it. What an older one does not say is taken to be as in `request`."""
        if (found := self.folder.previous()) and found["version"] == 1:
            asked = {name: value for name, value in found["request"].items() if name != "inputs"}
            newer = {"files": {}, "parts": {}, "excluded": 0, "buckets": None, "contents": None}
            return found | newer | {"inputs": found["request"]["inputs"], "request": request | asked}
        return found

    def is_whole(self, manifest: dict[str, Any]) -> bool:
        sizes = self.folder.location.sizes()
        return SUCCESS in sizes and all(sizes.get(name) == size for name, size in manifest["parts"].items())

    def draft(self, bucket: int, rows: pl.DataFrame) -> pl.DataFrame:
        """Returns the part's name and size, beside its rows by source and resolution."""
        name, content = f"part-{bucket:05}.parquet", parquet_bytes(rows)
        self.folder.draft(name).write_bytes(content)
        counts = rows.group_by("source", "resolution").agg(rows=pl.len().cast(pl.Int64))
        part = pl.DataFrame({BUCKET: bucket, "part": name, "size": len(content)})
        return part.join(counts.with_columns(part=pl.lit(name)), "part", "left")

    def publish(self, manifest: dict[str, Any], tallies: Tallies, previous: dict[str, Any] | None) -> None:
        # Where rows may move between parts that exist, a reader could meet one twice.
        is_laid_out_alike = bool(previous and previous["buckets"] and previous["by"] == manifest["by"])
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
