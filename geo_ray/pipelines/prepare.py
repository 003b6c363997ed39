"""From an archive to labelled examples, and the regions that they are labelled in."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from ray.data import Dataset

from geo_ray.config import Config, Unit
from geo_ray.errors import UsageError
from geo_ray.features.targets import place_labels
from geo_ray.pipelines.buckets import BUCKET, Stage
from geo_ray.pipelines.on_ray import RayCorpus, collect, map_buckets, map_frames
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.areas import Areas
from geo_ray.places.regions.kdtree import kd_cells
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, draw, owners, roles
from geo_ray.posts.labels import NO_LABELS, examples_of

LEAST_EXAMPLES = 10
KD_SAMPLE = 200_000
EXAMPLES_IN_BUCKET = 5_000


@dataclass(frozen=True)
class Prepared:
    examples: Dataset  # subjects, their labels, and `role`
    counts: dict[int, int]  # by role
    areas: Areas | None

    def having(self, *wanted: int, most: int | None = None) -> Dataset:
        """The examples in these roles: all, or those of a fixed sample of users that comes to about `most`."""
        share = (most or np.inf) / max(sum(self.counts[role] for role in wanted), 1)
        is_wanted = pl.col("role").is_in(wanted)
        return map_frames(self.examples, lambda rows: rows.filter(is_wanted, draw(owners(rows), "sample") < share))


def prepare(corpus: RayCorpus, unit: Unit, areas: Areas | None, config: Config, dev: RayCorpus | None) -> Prepared:
    """Without a `dev` corpus, some users are held out to be one."""

    def label(posts: pl.DataFrame, is_dev: bool = False) -> pl.DataFrame:
        examples = examples_of(posts, unit)
        examples = examples.filter(place_labels(examples, areas).is_usable(areas))
        role = np.full(len(examples), DEV) if is_dev else roles(examples, config.train, hold_out_dev=dev is None)
        # In an order that is mixed, and the same however the files were.
        return examples.with_columns(role=role)[np.argsort(draw(examples[f"{unit}_id"], "order"))]

    examples = corpus.to_dataset(unit, label, f"Collecting geotagged {unit}s")
    if dev:
        dev_examples = dev.to_dataset(unit, functools.partial(label, is_dev=True), f"Collecting dev {unit}s")
        if not dev_examples.count():
            raise UsageError(f"The --dev input has no usable geotag. {NO_LABELS}")
        examples = by_owner(examples.union(dev_examples).materialize(), _without_dev_users).materialize()
    found = collect(map_frames(examples, lambda rows: rows["role"].value_counts()))
    counts = {
        role: int(found.filter(role=role)["count"].sum()) if len(found) else 0 for role in (FIT, CALIBRATION, DEV)
    }
    if counts[FIT] < LEAST_EXAMPLES:
        total = sum(counts.values())
        problem = (
            f"Only {total} {unit}s have a geotag: too few to learn from." if total else "No post has a usable geotag."
        )
        raise UsageError(
            f"{problem} {NO_LABELS}\n`geo-ray locate` without --model uses the built-in model, which needs none."
        )
    prepared = Prepared(examples, counts, areas)
    return Prepared(examples, counts, _fit_cells(prepared, config)) if config.regions.scheme == "kdtree" else prepared


def by_owner(examples: Dataset, stage: Stage) -> Dataset:
    """Run `stage` on buckets that each hold all of a user's examples."""
    return map_buckets(examples, owners, example_buckets(examples), stage)


def example_buckets(examples: Dataset) -> int:
    return examples.count() // EXAMPLES_IN_BUCKET + 1


def _without_dev_users(rows: pl.DataFrame) -> pl.DataFrame:
    """A user who is in both inputs is reported on, and so not trained on."""
    is_dev = pl.col("role") == DEV
    rows = rows.filter(is_dev | ~is_dev.any().over(owners(rows))).drop(BUCKET)
    return rows[np.argsort(draw(rows.to_series(0), "order"))]


def _fit_cells(prepared: Prepared, config: Config) -> Areas:
    def points(rows: pl.DataFrame) -> pl.DataFrame:
        truth = place_labels(rows)
        return pl.DataFrame({"lat": truth.lat, "lon": truth.lon, "user": draw(owners(rows), "user")})

    sample = collect(map_frames(prepared.having(FIT, CALIBRATION, most=KD_SAMPLE), points))
    weights = sample.select(1 / pl.len().over("user")).to_series().to_numpy()
    cell_users = max(config.regions.cell_users, 2 * weights.sum() / config.regions.max_classes)
    cells = kd_cells(sample["lat"].to_numpy(), sample["lon"].to_numpy(), weights, cell_users)
    # A cell's centre is some user's geotag, which must not be kept or given out.
    places, towns = gazetteer().places, gazetteer().nearest_town(cells.lat, cells.lon)
    return replace(cells, lat=places.lat[towns], lon=places.lon[towns])
