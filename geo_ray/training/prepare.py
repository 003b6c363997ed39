"""From posts to labelled examples, and the regions that they are labelled in."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
import polars as pl

from geo_ray.config import Config, LabelRule, Unit
from geo_ray.encoders import ENCODERS
from geo_ray.entities.knowledge_base import KnowledgeBase
from geo_ray.errors import UsageError
from geo_ray.features.given import Given
from geo_ray.features.targets import place_labels
from geo_ray.graph.edges import with_mentioners
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.areas import Areas
from geo_ray.places.regions.kdtree import kd_cells
from geo_ray.posts.contacts import CONTACT_COLUMNS
from geo_ray.posts.copies import distinct_posts
from geo_ray.posts.habits import HABITS
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, UNLABELLED, draw, owners, roles
from geo_ray.posts.labels import IS_TAGGED, NO_LABELS, labels_of
from geo_ray.posts.subjects import by_unit, subjects_of
from geo_ray.posts.tally import Tallies
from geo_ray.posts.user_table import relabel
from geo_ray.shards import Shards

LEAST_EXAMPLES = 10
KD_SAMPLE = 200_000
EXTRAS, RULES = {*HABITS, *CONTACT_COLUMNS}, get_args(LabelRule)


@dataclass(frozen=True)
class Prepared:
    """All that training needs, whatever its settings. No piece of a table shares a user with another."""

    unit: Unit
    examples: Shards  # subjects, their labels, and `role`
    everyone: Shards | None  # with the UNLABELLED users, where the graph needs them
    counts: dict[int, int]  # by role
    areas: Areas | None
    known: pl.DataFrame  # the accounts of --known-users
    dev_is_given: bool
    kb: KnowledgeBase | None
    tallies: Tallies = field(default_factory=lambda: Tallies([]))

    def having(self, *wanted: int, most: int | None = None) -> Shards:
        """The examples in these roles: all, or those of a fixed sample of users that comes to about `most`."""
        share = (most or np.inf) / max(sum(self.counts[role] for role in wanted), 1)
        is_wanted = pl.col("role").is_in(wanted)
        return self.examples.map(lambda rows: rows.filter(is_wanted, draw(owners(rows), "sample") < share))


def collect_subjects(posts: Shards, dev: Shards | None, unit: Unit, labels: pl.DataFrame | None) -> Shards:
    """With all that any model may ask for, and the label that each rule gives."""

    def collect(rows: pl.DataFrame, is_dev: bool = False) -> pl.DataFrame:
        rows = distinct_posts(relabel(rows, labels), unit)
        rows = rows if unit == "user" else rows.filter(IS_TAGGED)
        by_rule = (labels_of(rows, unit, rule).to_struct(rule) for rule in RULES)
        return _in_fixed_order(subjects_of(rows, unit, EXTRAS).with_columns(*by_rule, is_dev=is_dev))

    subjects = posts.regroup(by_unit(unit), collect, f"Collecting {unit}s and their geotags")
    if not dev:
        return subjects
    return subjects.union(dev.regroup(by_unit(unit), functools.partial(collect, is_dev=True), "Collecting dev"))


def prepare(subjects: Shards, unit: Unit, has_dev: bool, given: Given, configs: Sequence[Config]) -> Prepared:
    """For any of `configs`, which agree on their input and labels. Short of a dev input, some users are held out."""
    config, areas = configs[0], given.areas
    extras = {name for own in configs for name in ENCODERS[own.encoder.kind].asks}
    extras |= set(CONTACT_COLUMNS if any(own.uses_graph for own in configs) else ())
    has_graph = unit == "user" and "contacts" in extras

    def cast(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.drop(*RULES, *EXTRAS - extras).hstack(rows[config.labels.rule].struct.unnest())
        role = np.where(rows["is_dev"], DEV, roles(rows, config.train, hold_out_dev=not has_dev))
        role[~place_labels(rows, areas).is_usable(areas)] = UNLABELLED
        return rows.with_columns(role=role).filter((role != UNLABELLED) | has_graph)

    subjects = subjects.map(cast)
    if has_dev or unit == "post":
        subjects = subjects.regroup(owners, _without_dev_users if has_dev else _in_fixed_order)
    if has_graph and "mentioners" in extras:
        subjects = with_mentioners(subjects, lambda rows: rows)

    found = subjects.map(lambda rows: rows["role"].value_counts()).collect()
    counts = {role: int(found.filter(role=role)["count"].sum()) if len(found) else 0 for role in range(UNLABELLED + 1)}
    if has_dev and not counts[DEV]:
        raise UsageError(f"The --dev input has no usable geotag. {NO_LABELS}")
    _refuse_too_few(counts, unit)
    examples = subjects.map(lambda rows: rows.filter(pl.col("role") != UNLABELLED)).kept()
    everyone = subjects if has_graph else None
    prepared = Prepared(unit, examples, everyone, counts, areas, given.known, has_dev, given.kb)
    return replace(prepared, areas=_fit_cells(prepared, config)) if config.regions.scheme == "kdtree" else prepared


def _refuse_too_few(counts: dict[int, int], unit: Unit) -> None:
    if counts[FIT] < LEAST_EXAMPLES:
        total = counts[FIT] + counts[CALIBRATION] + counts[DEV]
        problem = (
            f"Only {total} {unit}s have a geotag: too few to learn from." if total else "No post has a usable geotag."
        )
        raise UsageError(
            f"{problem} {NO_LABELS}\n`geo-ray locate` without --model uses the built-in model, which needs none."
        )


def _without_dev_users(rows: pl.DataFrame) -> pl.DataFrame:
    """A user who is in both inputs, with a label in the dev one, is reported on and so not trained on."""
    claim = pl.when(pl.col("role") == DEV).then(2).when(~pl.col("is_dev")).then(1).otherwise(0)
    return _in_fixed_order(rows.filter(claim == claim.max().over(owners(rows))))


def _in_fixed_order(subjects: pl.DataFrame) -> pl.DataFrame:
    """The same however the files were."""
    return subjects[np.argsort(draw(subjects.to_series(0), "order"))]


def _fit_cells(prepared: Prepared, config: Config) -> Areas:
    def points(rows: pl.DataFrame) -> pl.DataFrame:
        truth = place_labels(rows)
        return pl.DataFrame({"lat": truth.lat, "lon": truth.lon, "user": draw(owners(rows), "user")})

    sample = prepared.having(FIT, CALIBRATION, most=KD_SAMPLE).map(points).collect()
    weights = sample.select(1 / pl.len().over("user")).to_series().to_numpy()
    cell_users = max(config.regions.cell_users, 2 * weights.sum() / config.regions.max_classes)
    cells = kd_cells(sample["lat"].to_numpy(), sample["lon"].to_numpy(), weights, cell_users)
    # A cell's centre is some user's geotag, which must not be kept or given out.
    places, towns = gazetteer().places, gazetteer().nearest_town(cells.lat, cells.lon)
    return replace(cells, lat=places.lat[towns], lon=places.lon[towns])
