"""`locate`: an archive in, a folder of located rows out."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from geo_ray.config import By
from geo_ray.errors import UsageError
from geo_ray.locator import Locator, choose_by
from geo_ray.pipelines.engine import read_corpus
from geo_ray.pipelines.out_folder import OutFolder
from geo_ray.posts.archive import open_archive
from geo_ray.posts.tally import Tallies
from geo_ray.saved_model import fingerprint
from geo_ray.storage import Location

FORMAT, FORMAT_VERSION, MANIFEST = "geo-ray output", 1, "_manifest.json"


@dataclass(frozen=True)
class Located:
    by: By
    counts: pl.DataFrame  # rows by source and resolution
    tallies: Tallies


def locate_archive(inputs: Sequence[str], out: str, locator: Locator, replace: bool = False) -> Located:
    config = locator.config
    folder = OutFolder(Location.of(out), MANIFEST, FORMAT, r"part-\d{5,}\.parquet")
    request = {
        "inputs": sorted(str(Location.of(path)) for path in inputs),
        "model": fingerprint(locator.model),
        **config.model_dump(mode="json", include={"by", "input", "regions", "output"}),
    }
    folder.previous_for(request, replace)
    archive = open_archive(inputs, config.input, config.runtime.split_bytes, skip=folder.location)
    locator.scorer.prepare()

    with folder.drafting(), read_corpus(archive, config.input, config.runtime) as (posts, tallies):
        by = choose_by(config.by, locator.model.unit, tallies.has_users)

        def write(rows: pl.DataFrame, bucket: int) -> pl.DataFrame:
            with folder.draft(f"part-{bucket:05}.parquet").open("wb") as file:
                rows.write_parquet(file)
            return rows.group_by("source", "resolution").agg(rows=pl.len().cast(pl.Int64))

        counts = locator.locate_shards(posts, by, write, f"Locating by {by}").collect()
        if counts.is_empty():
            raise UsageError("Every post in the input has been deleted.")
        manifest = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "request": request,
            "by": by,
            "posts": tallies.total("posts"),
            "rows": counts["rows"].sum(),
            "rejected": tallies.causes,
            "damaged": tallies.damage,
        }
        folder.publish({MANIFEST: json.dumps(manifest, indent=1).encode()}, tallies)
    return Located(by, counts, tallies)
