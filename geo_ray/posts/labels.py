"""Labels: where each subject really is, going by its geotags."""

import numpy as np
import polars as pl

from geo_ray.arrays import offsets_of
from geo_ray.config import Unit
from geo_ray.places.distance import most_central, to_xyz
from geo_ray.posts.schema import GEOTAG
from geo_ray.posts.subjects import distinct_posts, subjects_of

NEWEST_POINTS = 300
IS_TAGGED = pl.col("lat").is_not_null() | pl.col("region").is_not_null()
NO_LABELS = (
    "A label is a GPS point, a tagged place up to 150 km across, a table's `lat` and `lon`, or a `region` that "
    "names a town. With --regions FILE.geojson, it must lie in one of those areas, or name one."
)


def examples_of(posts: pl.DataFrame, unit: Unit) -> pl.DataFrame:
    """The subjects that have a label, with it."""
    posts = distinct_posts(posts)
    posts = posts.filter(IS_TAGGED if unit == "post" else IS_TAGGED.any().over("user_id"))
    return subjects_of(posts, unit).hstack(labels_of(posts, unit))


def labels_of(posts: pl.DataFrame, unit: Unit) -> pl.DataFrame:
    """`lat`, `lon` and `region`, in step with `subjects_of`. A user's point is the most central of theirs."""
    if unit == "post":
        return posts.select(GEOTAG)
    users = posts.select("user_id").drop_nulls().unique(maintain_order=True)
    points = (
        posts.select("user_id", "created_at", *GEOTAG)
        .drop_nulls(["user_id", "lat"])
        .sort("user_id", "created_at", *GEOTAG, descending=True)
        .filter(pl.int_range(pl.len()).over("user_id") < NEWEST_POINTS)
    )
    groups = offsets_of(points["user_id"].rle_id().to_numpy().astype(np.int64), points["user_id"].n_unique())
    homes = points[most_central(groups, to_xyz(points["lat"].to_numpy(), points["lon"].to_numpy()))]
    by_name = posts.drop_nulls("region").join(homes, on="user_id", how="anti")
    regions = by_name.group_by("user_id").agg(pl.col("region").mode().sort().first())
    found = pl.concat([homes, regions], how="diagonal")
    return users.join(found, on="user_id", how="left", maintain_order="left").select(GEOTAG)
