"""A table of users and where they are, as --labels and --known-users give it."""

from typing import ClassVar

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.cleaning import whole_ids
from geo_ray.posts.contacts import account_of
from geo_ray.posts.geotags import is_on_map
from geo_ray.posts.schema import GEOTAG
from geo_ray.posts.side_table import read_side_table, refuse_rows


class _UserTable(InputConfig):
    synonyms: ClassVar = {
        **InputConfig.synonyms,
        **dict.fromkeys(["handle", "screen_name", "user"], "user_id"),
        # WNUT's names.
        "user_city": "region",
        "user_city_latitude": "lat",
        "user_city_longitude": "lon",
    }
    needs: ClassVar = {"user_id", "user_handle"}
    lack: ClassVar = "has no `user` column. {has} It needs a header of user,lat,lon or user,region."


def read_user_table(path: str, encoding: str) -> pl.DataFrame:
    """`account`, the GEOTAG columns, and `source`, which is the file and line."""
    rows = read_side_table(path, _UserTable(encoding=encoding), "a user and a place", "users")
    rows = rows.select(*GEOTAG, "source", user=whole_ids(pl.coalesce("user_id", "user_handle")))
    has_place = is_on_map(pl.col("lat"), pl.col("lon")).fill_null(pl.col("region").is_not_null())
    refuse_rows(rows.filter(~has_place), "the user has no `lat` and `lon` on the map, and no `region`")
    rows = rows.with_columns(account=account_of(rows["user"])).unique(
        ["account", *GEOTAG], keep="first", maintain_order=True
    )
    refuse_rows(rows.filter(~pl.col("account").is_first_distinct()), "an earlier line gives this user another place")
    return rows.select("account", *GEOTAG, "source")


def relabel(posts: pl.DataFrame, labels: pl.DataFrame | None) -> pl.DataFrame:
    """Posts with their author's label in place of any geotag. The table may name a user by id or by handle."""
    if labels is None:
        return posts
    accounts, numbers = labels["account"], pl.int_range(len(labels), eager=True)
    by_id, by_handle = (
        account_of(posts[name]).replace_strict(accounts, numbers, default=None) for name in ("user_id", "user_handle")
    )
    return posts.with_columns(labels.select(pl.col(GEOTAG).gather(by_id.fill_null(by_handle))))
