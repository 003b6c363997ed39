"""A table of users and where they are, as --labels and --known-users give it."""

from typing import ClassVar

import polars as pl

from geo_ray.config import InputConfig, RuntimeConfig
from geo_ray.errors import UsageError
from geo_ray.posts.archive import open_archive
from geo_ray.posts.cleaning import refuse_rounded_ids, whole_ids
from geo_ray.posts.contacts import account_of
from geo_ray.posts.formats import FORMATS
from geo_ray.posts.geotags import is_on_map
from geo_ray.posts.schema import GEOTAG
from geo_ray.posts.tally import Tally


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
    """`account`, the GEOTAG columns, and `source`, which is the file and line. A doubtful row is an error."""
    config, parts = _UserTable(encoding=encoding), []
    for split in open_archive([path], config, RuntimeConfig().split_bytes << 20).splits:
        tally = Tally(split.name)
        for draft in FORMATS[split.format].read(split, config, tally):
            refuse_rounded_ids(draft, split.name)
            user = whole_ids(pl.coalesce("user_id", "user_handle"))
            parts.append(draft.select(*GEOTAG, user=user, source=pl.format("{}, line {}", pl.lit(split.name), "line")))
        for line, _ in tally.rejected:
            raise UsageError(f"{split.name}, line {line:,}: not a user and a place, in the columns of the header.")
        if tally.damage:
            raise UsageError(f"{split.name} {tally.damage}")
    if not sum(map(len, parts)):
        raise UsageError(f"{path} lists no users.")
    rows = pl.concat(parts)
    has_place = is_on_map(pl.col("lat"), pl.col("lon")).fill_null(pl.col("region").is_not_null())
    refuse_rows(rows.filter(~has_place), "the user has no `lat` and `lon` on the map, and no `region`")
    rows = rows.with_columns(account=account_of(rows["user"])).unique(
        ["account", *GEOTAG], keep="first", maintain_order=True
    )
    refuse_rows(rows.filter(~pl.col("account").is_first_distinct()), "an earlier line gives this user another place")
    return rows.select("account", *GEOTAG, "source")


def describe_rows(rows: pl.DataFrame, fault: str) -> str:
    return f"{rows['source'][0]}: {fault}." + (f" The same goes for {len(rows) - 1:,} more." if len(rows) > 1 else "")


def refuse_rows(rows: pl.DataFrame, fault: str) -> None:
    if len(rows):
        raise UsageError(describe_rows(rows, fault))


def relabel(posts: pl.DataFrame, labels: pl.DataFrame | None) -> pl.DataFrame:
    """Posts with their author's label in place of any geotag. The table may name a user by id or by handle."""
    if labels is None:
        return posts
    accounts, numbers = labels["account"], pl.int_range(len(labels), eager=True)
    by_id, by_handle = (
        account_of(posts[name]).replace_strict(accounts, numbers, default=None) for name in ("user_id", "user_handle")
    )
    return posts.with_columns(labels.select(pl.col(GEOTAG).gather(by_id.fill_null(by_handle))))
