"""Labels: where each subject really is, going by its geotags."""

from collections.abc import Collection

import numpy as np
import polars as pl

from geo_ray.arrays import offsets_of
from geo_ray.config import LabelRule, Unit
from geo_ray.places.distance import most_central, to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.lookup import cities_at
from geo_ray.posts.copies import distinct_posts
from geo_ray.posts.schema import GEOTAG
from geo_ray.posts.subjects import subjects_of

NEWEST_POINTS = 300
IS_TAGGED = pl.col("lat").is_not_null() | pl.col("region").is_not_null()
# The text that these apps write repeats the geotag: "I'm at Leeds Station", "Just posted a photo @ Leeds".
IS_CHECK_IN = (
    pl.col("source")
    .str.contains(
        r"(?i)instagram|foursquare|swarm|untappd|gowalla|brightkite|yelp|flickr|picplz|ロケタッチ|今ココ|^path$"
    )
    .fill_null(False)
)
NO_LABELS = (
    "A label is a GPS point, a tagged town up to 150 km across, a table's `lat` and `lon`, or a `region` that "
    "names a town. With --regions prefectures or FILE.geojson, it must lie in one of those areas, or name one."
)


def examples_of(
    posts: pl.DataFrame, unit: Unit, extras: Collection[str] = (), rule: LabelRule = "central", everyone: bool = False
) -> pl.DataFrame:
    """The subjects that have a label, or `everyone`, with their labels."""
    posts = distinct_posts(posts, unit)
    if not everyone:
        posts = posts.filter(IS_TAGGED if unit == "post" else IS_TAGGED.any().over("user_id"))
    return labelled_subjects(posts, unit, extras, rule)


def labelled_subjects(
    posts: pl.DataFrame, unit: Unit, extras: Collection[str], rule: LabelRule = "central"
) -> pl.DataFrame:
    """Of posts that are distinct already."""
    return subjects_of(posts, unit, extras).hstack(labels_of(posts, unit, rule))


def labels_of(posts: pl.DataFrame, unit: Unit, rule: LabelRule = "central") -> pl.DataFrame:
    """`lat`, `lon` and `region`, in step with `subjects_of`. A user's point is the most central that `rule` leaves."""
    if unit == "post":
        return posts.select(GEOTAG)
    users = posts.select("user_id").drop_nulls().unique(maintain_order=True)
    points = posts.select("user_id", "created_at", *GEOTAG).drop_nulls(["user_id", "lat"])
    if rule == "first":
        points = points.sort(pl.all(), nulls_last=True).unique("user_id", keep="first")
    elif rule == "majority":
        points = _in_commonest_city(points)
    points = points.sort(pl.all(), descending=True).filter(pl.int_range(pl.len()).over("user_id") < NEWEST_POINTS)
    groups = offsets_of(points["user_id"].rle_id().to_numpy().astype(np.int64), points["user_id"].n_unique())
    homes = points[most_central(groups, to_xyz(points["lat"].to_numpy(), points["lon"].to_numpy()))]
    by_name = posts.drop_nulls("region").join(homes, on="user_id", how="anti")
    regions = by_name.group_by("user_id").agg(pl.col("region").mode().sort().first())
    found = pl.concat([homes, regions], how="diagonal")
    return users.join(found, on="user_id", how="left", maintain_order="left").select(GEOTAG)


def _in_commonest_city(points: pl.DataFrame) -> pl.DataFrame:
    cities = cities_at(points["lat"].to_numpy(), points["lon"].to_numpy(), points["region"])
    metro = pl.col("metro")
    points = points.with_columns(metro=gazetteer().places.metro[cities])
    return points.filter(metro == metro.mode().min().over("user_id")).drop("metro")
